"""Showing text, tables and figures in a notebook. Those in a cell tagged `report` reach the report too."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import Image, display
from matplotlib.figure import Figure

from tansig.files import safe_name, write_file
from tansig.io.writing import write_table
from tansig.plots.style import png_bytes
from tansig.study.folder import Folder
from tansig.study.report.cells import Formats, cells_of, flat
from tansig.study.report.latex import to_latex
from tansig.study.report.markdown import PARSER, code_block, escape, to_markdown

MOST_ROWS = 200  # of a data frame that is shown as it stands
_FULL_DPI = 120  # keeps the full study's PDF small enough for the repository


class Show:
    """All text is shown literally, so it may hold a user's column names and classes.

    Named tables and figures are also saved in `out`, unless that is empty. Their files start with `prefix`.
    Figures have `dpi` pixels to the inch.
    """

    def __init__(
        self, out: str | os.PathLike[str] = "", full: bool = False, *prefix: str, dpi: int = 150
    ) -> None:
        self.folder, self.saving, self.prefix, self.dpi = Folder(Path(out), full), bool(out), prefix, dpi

    def heading(self, text: str, level: int = 2) -> None:
        _display(f"{'#' * level} {escape(text)}")

    def text(self, *sentences: str, lead: str = "") -> None:
        """A paragraph, which opens with `lead` in bold."""
        _display(_led(lead, " ".join(filter(None, sentences))))

    def code(self, text: str) -> None:
        _display(code_block(text))

    def bullets(self, items: Iterable[str] | Mapping[str, str]) -> None:
        """A list. In a mapping, each key opens its item in bold."""
        pairs = items.items() if isinstance(items, Mapping) else (("", item) for item in items)
        _display("\n".join(f"- {_led(lead, text)}" for lead, text in pairs))

    def table(
        self, table: pd.DataFrame | pd.Series, caption: str, name: str = "", formats: Formats | None = None
    ) -> None:
        """With a name, it is also saved as reports/tables/PREFIX-NAME.csv and .tex."""
        frame = flat(table)
        cells = cells_of(frame, formats)
        _display(f"{_led('Table.', caption)}\n\n{to_markdown(cells)}")
        if name:
            stem = "tables/" + "-".join(map(safe_name, [*self.prefix, name]))
            self._write_csv(frame, stem)
            if self.saving:
                write_file(self.folder.reports / f"{stem}.tex", to_latex(cells, caption).encode())

    def figure(self, figure: Figure, caption: str, name: str = "") -> None:
        """With a name, it is also saved as figures/PREFIX/NAME.png."""
        figure.set_dpi(min(self.dpi, _FULL_DPI) if self.folder.full else self.dpi)
        png = png_bytes(figure)
        path = self.folder.figures.joinpath(*map(safe_name, self.prefix), f"{safe_name(name)}.png")
        if name and self.saving:
            write_file(path, png)
        image = Image(png, width=round(100 * figure.get_figwidth()))
        about = {"file": self.folder.relative(path), "name": name, "of": "".join(self.prefix[-1:])}
        display(image, metadata=about if name else {})
        _display(_led("Figure.", caption))

    def save_csv(self, table: pd.DataFrame, name: str) -> None:
        """Save a table that is too long to show, as reports/NAME.csv."""
        self._write_csv(flat(table), safe_name(name))

    def _write_csv(self, frame: pd.DataFrame, stem: str) -> None:
        """At full precision, and safe to open in a spreadsheet. A column may mix numbers and words."""
        if self.saving:
            mixed = {column: "string" for column, kind in frame.dtypes.items() if kind.kind == "O"}
            write_table(frame.astype(mixed), self.folder.reports / f"{stem}.csv")


def load_ipython_extension(shell: InteractiveShell) -> None:
    """In a study's kernels, a data frame at the end of a cell has a Markdown form too, for the report."""
    formatter = shell.display_formatter.formatters["text/markdown"]  # type: ignore[union-attr]
    for kind in (pd.DataFrame, pd.Series):
        formatter.for_type(kind, _frame_as_markdown)
    formatter.for_type_by_name(
        "pandas.io.formats.style", "Styler", lambda styled: _frame_as_markdown(styled.data)
    )


def _frame_as_markdown(table: pd.DataFrame | pd.Series) -> str:
    more = f"\n\nThese are the first {MOST_ROWS} of {len(table):,} rows." if len(table) > MOST_ROWS else ""
    return to_markdown(cells_of(flat(table.head(MOST_ROWS)))) + more


def _led(lead: str, text: str) -> str:
    return f"**{escape(lead)}** {escape(text)}" if lead else escape(text)


def _display(markdown: str) -> None:
    # Jupyter shows the HTML, whose classes keep MathJax from reading a name such as "$5 to $10".
    html = f'<div class="tex2jax_ignore mathjax_ignore">{PARSER.render(markdown)}</div>'
    display({"text/markdown": markdown, "text/html": html}, raw=True)
