"""The report is the executed notebooks' cells that are tagged `report`, in order."""

import posixpath
import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode

from tansig.study.folder import Folder
from tansig.study.report.formats import to_html, to_pdf
from tansig.study.report.markdown import code_block

TAG = "report"
_CAPTION = re.compile(r"^\*\*(Table|Figure)\.\*\*", re.MULTILINE)
_BARE_OBJECT = re.compile(r"\[?<.*>\]?", re.DOTALL)  # such as <Axes: >, which a plotting call leaves behind


def report_files(notebooks: Iterable[bytes], full: bool = False) -> dict[str, bytes]:
    """README.md, report.html, report.pdf and their figures, by their paths in a study's folder."""
    folder = Folder(Path(), full)
    figures, reports = folder.relative(folder.figures), folder.relative(folder.reports)
    parts: list[str] = []
    files: dict[str, bytes] = {}
    images: dict[str, bytes] = {}  # by their links in the Markdown
    for cell in _report_cells(notebooks):
        if cell.cell_type == "markdown":
            parts.append(cell.source)
        for output in cell.get("outputs", ()):
            if "image/png" not in output.get("data", {}):
                parts.append(_as_markdown(output))
                continue
            path = output.metadata.get("file") or f"{figures}/unnamed/{len(images) + 1}.png"
            link = quote(posixpath.relpath(path, reports))
            files[path] = images[link] = b64decode(output.data["image/png"])
            parts.append(f"![Figure]({link})")
    markdown = _numbered("\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n")
    return files | {
        f"{reports}/README.md": markdown.encode(),
        f"{reports}/report.html": to_html(markdown, images).encode(),
        f"{reports}/report.pdf": to_pdf(markdown, images),
    }


def _report_cells(notebooks: Iterable[bytes]) -> Iterator[NotebookNode]:
    for notebook in notebooks:
        cells = nbformat.reads(notebook.decode(), as_version=4).cells
        yield from (cell for cell in cells if TAG in cell.metadata.get("tags", ()))


def _as_markdown(output: NotebookNode) -> str:
    """Warnings are left out."""
    if output.output_type == "stream":
        return code_block(output.text) if output.name == "stdout" else ""
    if "text/markdown" in output.get("data", {}):
        return output.data["text/markdown"]
    text = output.get("data", {}).get("text/plain", "")
    return code_block(text) if text and not _BARE_OBJECT.fullmatch(text) else ""


def _numbered(markdown: str) -> str:
    """Captions, which start with **Table.** or **Figure.**, get their numbers."""
    seen: Counter[str] = Counter()

    def number(caption: re.Match[str]) -> str:
        seen[caption[1]] += 1
        return f"**{caption[1]} {seen[caption[1]]}.**"

    return _CAPTION.sub(number, markdown)
