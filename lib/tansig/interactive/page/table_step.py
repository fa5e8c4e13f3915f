"""Step 1: choosing a table, and seeing how it is read."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import ipywidgets as widgets

from tansig.data.catalogue import BUNDLED, DATASETS
from tansig.errors import InputError
from tansig.interactive.markup import card, table, tag
from tansig.interactive.page.browser import Upload
from tansig.interactive.page.fields import ReadingFields, field, heading, remarks, row
from tansig.interactive.page.training import dataset_file
from tansig.interactive.page.worker import Worker
from tansig.io.describing import HEADINGS, describe
from tansig.io.reading import Reading, open_table


class TableStep(widgets.VBox):
    """`offer` gets the columns whenever they may have changed, and the roles that a new table comes with."""

    def __init__(
        self, worker: Worker, folder: Path, offer: Callable[[list[str], dict[str, str | None] | None], None]
    ) -> None:
        self.folder, self.offer = folder, offer
        self.file: Path | None = None
        self.status, self.columns = widgets.HTML(), widgets.HTML()
        self.upload = Upload(
            "Upload a table", folder, lambda path: worker.do(partial(self._take, path), self.status)
        )
        self.path = field(widgets.Text, "Or type its path", continuous_update=False)
        examples = [
            (f"{DATASETS[name].title}{' (download)' * (name not in BUNDLED)}", name) for name in DATASETS
        ]
        self.dataset = field(widgets.Dropdown, "Or try an example", options=examples, value=None)
        self.reading = ReadingFields("How to read the file")

        worker.on_edit(self.path, self._locate, self.status)
        worker.on_edit(self.dataset, self._pick, self.status)
        for one in self.reading.fields.values():
            worker.on_edit(one, self._read, self.status)
        about = (
            "It has a row for each case and a column for each fact. Excel, CSV, SPSS and MATLAB files work."
        )
        sources = row(self.upload, self.path, self.dataset)
        super().__init__(
            [heading("1. Choose a table", about), sources, self.status, self.columns, self.reading]
        )

    def read_file(self, drop: Sequence[str] = (), needed: Sequence[str] = ()) -> Reading:
        if self.file is None:
            raise InputError("Choose a table first.")
        return open_table(self.file, self.reading.options(), drop=drop, needed=needed)

    def _locate(self) -> None:
        if self.path.value.strip():
            self._take(Path(self.path.value.strip('" ')).expanduser(), self.path)

    def _pick(self) -> None:
        name = self.dataset.value
        self._forget()
        self.status.value = card(f"Fetching {name}…")
        file, target, group = dataset_file(name, self.folder)  # After a failure, it can be picked again.
        self.dataset.value = name
        self._take(file, self.dataset, target=target, group=group)

    def _take(self, file: Path, source: widgets.Widget | None = None, **roles: str | None) -> None:
        self._forget(keep=source)
        self.file = file
        self._read(roles)

    def _forget(self, keep: widgets.Widget | None = None) -> None:
        """So that Train can never use an earlier table in the place of one that failed to load."""
        self.file, self.columns.value = None, ""
        for source, empty in ((self.path, ""), (self.dataset, None)):
            if source is not keep:
                source.value = empty
        self.reading.clear()
        self.offer([], {})

    def _read(self, roles: dict[str, str | None] | None = None) -> None:
        # The fields stay unfolded after an error, since they are the way out.
        self.columns.value, before, self.reading.selected_index = "", self.reading.selected_index, 0
        reading = self.read_file()
        self.offer(list(reading.cells.columns), roles)
        described = tag("div", table(describe(reading), HEADINGS), style="max-height:20em;overflow:auto")
        self.columns.value = card(tag("b", f"{reading.path.name}: {len(reading.cells):,} rows"), described)
        reading.check()
        self.reading.selected_index = before if roles is None else None
        self.status.value = remarks(reading.cells.notes)
