"""The widgets of `explore`."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from tansig.algorithms import ALGORITHMS
from tansig.data.catalogue import BUNDLED, DATASETS
from tansig.data.task import TASKS, define_problem
from tansig.errors import InputError, worded
from tansig.files import temporary_folder
from tansig.interactive.comparing import AUTOMATIC, Comparison, compare, dataset_file
from tansig.interactive.markup import Html, card, remark, table, tag
from tansig.interactive.window import FRAME, SPELLING
from tansig.io.cells import ReadOptions
from tansig.io.describing import HEADINGS, describe
from tansig.io.reading import Reading, open_table
from tansig.plots.style import png_bytes

# The field for each of `ReadOptions`, and what to type there.
_READING = {
    "missing": ("Missing", "codes for a gap: -200; age=999"),
    "not_missing": ("Not missing", "such codes that are real values"),
    "text": ("Text", "columns of categories: zip; code"),
    "number": ("Number", "columns of amounts, such as 0042"),
    "decimal": ("Decimal", ". or ,"),
    "dates": ("Dates", "dmy, mdy or ymd"),
    "sheet": ("Sheet", "its name or number"),
    "range": ("Range", "the table's cells: B3:H40"),
    "targets_from": ("Targets from", "the path of a second file"),
    "header_row": ("Header row", "from 1, or 0 for none"),
    "separator": ("Separator", "a character, tab or space"),
    "encoding": ("Encoding", "such as cp1250"),
    "samples": ("Samples", "rows or columns"),
}
_LISTS = ("missing", "not_missing", "text", "number")  # Their entries are separated by semicolons.
# The page's other fields, by the name of their option in Python.
_CHOICES = {
    "target": "Target",
    "task": "Task",
    "groups": "Group by",
    "drop": "Leave out",
    "algorithm": "Algorithms",
    "hidden": "Hidden units",
    "epochs": "Most epochs",
    "keep_extremes": "Keep extreme targets",
}
_PLOTS = {
    "classification": ("confusion", "roc", "calibration", "gains", "lift"),
    "regression": ("regression", "error-histogram"),
}
_MEASURES = {
    "classification": {"accuracy": "Accuracy", "auc": "AUC"},
    "regression": {"r2": "R²", "mse": "MSE"},
}


class Page(widgets.VBox):
    def __init__(self) -> None:
        self.folder = temporary_folder(self)
        self.file: Path | None = None
        self.comparison = Comparison()
        self._busy = False

        sets = [
            (f"{entry.title}{' (download)' * (name not in BUNDLED)}", name)
            for name, entry in DATASETS.items()
        ]
        self.dataset = _field(widgets.Dropdown, "Data set", options=sets, value=None)
        self.upload = widgets.FileUpload(
            description="Upload a table (up to 10 MB)", layout={"width": "260px"}
        )
        self.path = _field(
            widgets.Text, "Or a path", placeholder="to a file of any size", continuous_update=False
        )
        self.options = {
            name: _field(widgets.Text, label, placeholder=hint, continuous_update=False)
            for name, (label, hint) in _READING.items()
        }
        self.reading = widgets.Accordion([_row(*self.options.values())], titles=["How to read the file"])
        self.target = _field(widgets.Dropdown, _CHOICES["target"])
        self.task = _field(widgets.Dropdown, _CHOICES["task"], options=[AUTOMATIC, *TASKS])
        self.group = _field(widgets.Dropdown, _CHOICES["groups"])
        self.drop = _field(widgets.SelectMultiple, _CHOICES["drop"], rows=6)
        self.algorithms = _field(
            widgets.SelectMultiple,
            _CHOICES["algorithm"],
            options=[AUTOMATIC, *ALGORITHMS],
            value=[AUTOMATIC],
            rows=6,
        )
        self.hidden = _field(widgets.Text, _CHOICES["hidden"], placeholder=f"{AUTOMATIC}, or 15, or 20,10")
        self.epochs = _field(widgets.Text, _CHOICES["epochs"], placeholder=AUTOMATIC)
        self.keep_extremes = widgets.Checkbox(description=_CHOICES["keep_extremes"])
        self.start = widgets.Button(description="Train", button_style="primary")
        self.plot = _field(widgets.Dropdown, "Plot")
        self.columns, self.file_notes, self.notes = (widgets.HTML() for _ in range(3))
        self.window, self.scores, self.figures = (widgets.HTML() for _ in range(3))
        self.results = widgets.VBox()

        self.dataset.observe(self._handler(self._pick, self.file_notes), "value")
        self.upload.observe(self._handler(self._receive, self.file_notes), "value")
        self.path.observe(self._handler(self._locate, self.file_notes), "value")
        for option in self.options.values():
            option.observe(self._handler(self._read, self.file_notes), "value")
        self.start.on_click(self._handler(self._train, self.notes))
        self.plot.observe(self._handler(self._draw, self.figures), "value")
        super().__init__(
            [
                *(_heading("1. Choose a table"), _row(self.dataset, self.upload, self.path)),
                *(self.file_notes, self.reading, self.columns),
                _heading("2. Choose what to learn, and how"),
                _row(widgets.VBox([self.target, self.task, self.group]), self.drop),
                _row(
                    widgets.VBox([self.hidden, self.epochs, self.keep_extremes, self.start]), self.algorithms
                ),
                *(self.notes, self.window, self.results),
            ]
        )

    def _handler(self, action: Callable[[], None], place: widgets.HTML) -> Callable[[object], None]:
        """Jupyter sends a handler's errors to a log that nobody sees, so they are caught and shown."""

        def handle(_: object) -> None:
            if self._busy:  # The change is the page's own.
                return
            self._busy = self.start.disabled = True
            place.value = card("Working…")
            try:
                action()
            except (Exception, KeyboardInterrupt) as error:
                text = worded(error, as_field) if isinstance(error, InputError | OSError) else repr(error)
                place.value = card(remark(text, "#D55E00"))
            finally:
                self._busy = self.start.disabled = False

        return handle

    def _pick(self) -> None:
        self._forget(keep=self.dataset)
        self.file, target, group = dataset_file(self.dataset.value, self.folder)
        self._read()
        self.target.value, self.group.value = target, group

    def _receive(self) -> None:
        (sent,) = self.upload.value
        self._forget()
        path = self.folder / Path(sent["name"]).name
        path.write_bytes(sent["content"])
        self.file = path
        self._read()

    def _locate(self) -> None:
        self._forget(keep=self.path)
        self.file = Path(self.path.value.strip('" ')).expanduser() if self.path.value else None
        self._read()

    def _forget(self, keep: object = None) -> None:
        """One file's missing-value codes, say, must not be applied to the next."""
        for field in (self.path, *self.options.values(), self.dataset):
            if field is not keep:
                field.value = "" if isinstance(field, widgets.Text) else None
        self.file, self.upload.value, self.columns.value, self.task.value = None, (), "", AUTOMATIC
        self.target.options = self.group.options = self.drop.options = ()
        self.keep_extremes.value = False
        self._clear_results()

    def _clear_results(self) -> None:
        self.comparison, self.results.children = Comparison(), ()
        self.window.value = self.scores.value = self.figures.value = self.notes.value = ""

    def _open(self, drop: tuple[str, ...] = (), needed: tuple[str, ...] = ()) -> Reading:
        if self.file is None:
            raise InputError("Choose a data set or a file first.")
        typed: dict[str, Any] = {name: field.value for name, field in self.options.items() if field.value}
        for name in typed.keys() & _LISTS:
            typed[name] = [entry.strip() for entry in typed[name].split(";") if entry.strip()]
        if "header_row" in typed:
            typed["header_row"] = _whole("Header row", typed["header_row"])
        return open_table(self.file, ReadOptions(**typed), drop=drop, needed=needed)

    def _read(self) -> None:
        self._clear_results()
        self.columns.value, unfolded, self.reading.selected_index = "", self.reading.selected_index, 0
        reading = self._open()
        names = list(reading.cells.columns)
        target, group, drop = self.target.value, self.group.value, self.drop.value
        self.target.options = self.drop.options = names
        self.group.options = [("", None), *zip(names, names, strict=True)]
        self.target.value, self.group.value = (name if name in names else None for name in (target, group))
        self.drop.value = [name for name in drop if name in names]
        described = tag("div", table(describe(reading), HEADINGS), style="max-height:20em;overflow:auto")
        self.columns.value = card(tag("b", f"{reading.path.name}: {len(reading.cells):,} rows"), described)
        reading.check()  # On any error the options stay unfolded, since they are the way out.
        self.reading.selected_index = unfolded
        self.file_notes.value = _remarks(reading.cells.notes)

    def _train(self) -> None:
        self._clear_results()
        chosen = self.target.value not in (None, *self.drop.value)
        reading = self._open(self.drop.value, (self.target.value,) * chosen)
        if not chosen:
            raise InputError("Choose a target, and do not leave it out.")
        settings: dict[str, Any] = {"verbose": True, "keep_extremes": self.keep_extremes.value}
        if self.hidden.value.strip():
            settings["hidden"] = tuple(
                _whole(_CHOICES["hidden"], size) for size in self.hidden.value.split(",")
            )
        if self.epochs.value.strip():
            settings["epochs"] = _whole(_CHOICES["epochs"], self.epochs.value)
        task = None if self.task.value == AUTOMATIC else self.task.value
        problem = define_problem(
            reading.frame(),
            self.target.value,
            task,
            group=self.group.value,
            keep_extremes=self.keep_extremes.value,
        )
        self.notes.value = card("Working…")
        frame = FRAME.set(lambda html: setattr(self.window, "value", html))
        spelling = SPELLING.set(as_field)
        try:
            self.comparison = compare(reading, problem, self.algorithms.value, **settings)
        finally:
            FRAME.reset(frame)
            SPELLING.reset(spelling)
        self.scores.value = self._score_table(_MEASURES[problem.task])
        self.plot.options = (*_PLOTS[problem.task], "performance", "training-state", "importance", "network")
        self.plot.index = 0
        self.results.children = _heading("3. Compare on the test rows"), self.scores, self.plot, self.figures
        self._draw()
        self.notes.value = _remarks(self.comparison.notes)

    def _score_table(self, measures: dict[str, str]) -> Html:
        rows = []
        for name, scores in self.comparison.scores.items():
            rows.append([name, *(f"{scores[measure]:#.4g}" for measure in measures), *[""] * 4])
            if trained := self.comparison.trained.get(name):
                record, path = trained.model.record_, self.folder / "models" / f"{name}.json"
                trained.model.save(path)
                address = f"data:application/json;base64,{b64encode(path.read_bytes()).decode()}"
                link = f'<a download="model-{path.name}" href="{address}"><u>Download model</u></a>'
                seconds = record.columns["seconds"][-1]
                rows[-1][-4:] = f"{record.epochs:,}", f"{seconds:.2f}", record.stop, Html(link)
        return card(table(rows, ["Model", *measures.values(), "Epochs", "Seconds", "Stopped by", ""]))

    def _draw(self) -> None:
        images = []
        for name, trained in self.comparison.trained.items():
            figure = trained.model.plot(self.plot.value, trained.problem.inputs, trained.problem.target)
            source = f"data:image/png;base64,{b64encode(png_bytes(figure)).decode()}"
            width = round(figure.get_figwidth() * 85)
            image = f'<img src="{source}" alt="{escape(f"{self.plot.value} of {name}")}" width="{width}">'
            images.append(tag("div", tag("div", tag("b", name)), Html(image)))
        self.figures.value = tag("div", *images, style="display:flex;flex-wrap:wrap;gap:8px 16px")


def _field(kind: type, label: str, **options: Any) -> Any:
    return kind(description=label, layout={"width": "360px"}, style={"description_width": "95px"}, **options)


def _row(*children: Any) -> widgets.HBox:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


def _heading(text: str) -> widgets.HTML:
    return widgets.HTML(tag("h3", text, style="margin:12px 0 0"))


def _whole(label: str, text: str) -> int:
    if not text.strip().isdecimal():
        raise InputError(f"“{label}” takes a whole number, not {text!r}.")
    return int(text)


def _remarks(notes: Sequence[str | Exception]) -> Html:
    return card(*map(remark, dict.fromkeys(worded(note, as_field) for note in notes)))


def as_field(option: str, value: object) -> str | None:
    """An option as the page's field for it, or None if the page has none."""
    label = _READING[option][0] if option in _READING else _CHOICES.get(option)
    if label is None or value is None:
        return label and f"“{label}”"
    if value is True:
        return f"a tick at “{label}”"
    if isinstance(value, Mapping):
        value = [f"{column}={code}" for column, code in value.items()]
    if isinstance(value, list | tuple):
        value = ("; " if option in _LISTS else ",").join(map(str, value))
    return f"{value} under “{label}”"
