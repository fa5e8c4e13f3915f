"""Writing a document in every format."""

import json
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import pandas as pd
import typst

from tansig.files import write_file
from tansig.io.writing import write_table
from tansig.study.document.latex import to_latex
from tansig.study.document.markdown import to_markdown
from tansig.study.document.model import Document, Table
from tansig.study.document.names import safe_name
from tansig.study.document.outline import outline

_TEMPLATES = files("tansig.study.document")


def write_report(document: Document, folder: Path) -> list[Path]:
    """Write README.md, report.html, report.pdf and tables/NAME.csv and .tex, and return their paths."""
    folder = Path(folder)
    blocks = [block for block in document.blocks if isinstance(block, Table)]
    tables = {f"tables/{safe_name(table.name)}": table for table in blocks}
    if len({name.casefold() for name in tables}) < len(blocks):
        raise ValueError(f"Each table needs a name of its own: {[table.name for table in blocks]}")
    # All is rendered before anything is written, so that a failure leaves an earlier report whole.
    contents = {
        "README.md": to_markdown(document, folder).encode(),
        "report.html": to_html(document).encode(),
        "report.pdf": to_pdf(document),
        **{f"{name}.tex": to_latex(table).encode() for name, table in tables.items()},
    }
    for name, table in tables.items():
        write_csv(table.frame, folder / f"{name}.csv")
    for name, content in contents.items():
        write_file(folder / name, content)
    return [folder / name for name in (*contents, *(f"{name}.csv" for name in tables))]


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """At full precision, and safe to open in a spreadsheet. A column may mix numbers and words."""
    mixed = {column: "str" for column, kind in frame.dtypes.items() if kind.kind == "O"}
    write_table(frame.astype(mixed).rename(columns=str), path)


def to_html(document: Document) -> str:
    """One page with its images inside, which loads nothing."""
    data, images = outline(document)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((_TEMPLATES / "template.html").read_text(encoding="utf-8"))
    return template.render(data, images={name: b64encode(png).decode() for name, png in images.items()})


def to_pdf(document: Document) -> bytes:
    """The text reaches Typst as JSON, and so is never read as Typst's own language."""
    from matplotlib import get_data_path

    data, images = outline(document)
    project = {
        "main.typ": (_TEMPLATES / "template.typ").read_bytes(),
        "report.json": json.dumps(data).encode(),
        **{f"{name}.png": png for name, png in images.items()},
    }
    with TemporaryDirectory() as folder:
        for name, content in project.items():
            Path(folder, name).write_bytes(content)
        # DejaVu, which comes with matplotlib, has the symbols that Typst's own fonts lack.
        return typst.compile(Path(folder, "main.typ"), font_paths=[Path(get_data_path(), "fonts", "ttf")])
