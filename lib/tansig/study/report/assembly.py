"""The report is the executed notebooks' cells that are tagged `report`, in order."""

import posixpath
import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode

from tansig.study.folder import Folder
from tansig.study.report.formats import to_html, to_pdf
from tansig.study.report.markdown import code_block, escape

TAG = "report"
# A notebook's figures in cells with this tag become one item in a list of links. In HTML, that is a picker.
PICKER_TAG = "picker"
_CAPTION = re.compile(r"^\*\*(Table|Figure)\.\*\*", re.MULTILINE)
_BARE_OBJECT = re.compile(r"\[?<.*>\]?", re.DOTALL)  # such as <Axes: >, which a plotting call leaves behind


def report_files(notebooks: Iterable[bytes], full: bool = False) -> dict[str, bytes]:
    """README.md, report.html, report.pdf and their figures, by their paths in a study's folder."""
    folder = Folder(Path(), full)
    figures, reports = folder.relative(folder.figures), folder.relative(folder.reports)
    parts: list[str] = []
    files: dict[str, bytes] = {}
    images: dict[str, bytes] = {}  # by their links in the Markdown

    def link(output: NotebookNode) -> str:
        path = output.metadata.get("file") or f"{figures}/unnamed/{len(images) + 1}.png"
        address = quote(posixpath.relpath(path, reports))
        files[path] = images[address] = b64decode(output.data["image/png"])
        return address

    for notebook in notebooks:
        cells = nbformat.reads(notebook.decode(), as_version=4).cells
        for cell in _tagged(cells, TAG):
            if cell.cell_type == "markdown":
                parts.append(cell.source)
            for output in cell.get("outputs", ()):
                parts.append(f"![Figure]({link(output)})" if _is_figure(output) else _as_markdown(output))
        outputs = (output for cell in _tagged(cells, PICKER_TAG) for output in cell.get("outputs", ()))
        if named := [output for output in outputs if _is_figure(output) and "name" in output.metadata]:
            links = ", ".join(f"[{escape(output.metadata.name)}]({link(output)})" for output in named)
            parts.append(f"* **{escape(named[0].metadata.of)}**: {links}")
    markdown = _numbered("\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n")
    with ThreadPoolExecutor(1) as pool:
        page = pool.submit(to_html, markdown, images)
        return files | {
            f"{reports}/README.md": markdown.encode(),
            f"{reports}/report.pdf": to_pdf(markdown, images),
            f"{reports}/report.html": page.result().encode(),
        }


def _tagged(cells: list[NotebookNode], tag: str) -> list[NotebookNode]:
    return [cell for cell in cells if tag in cell.metadata.get("tags", ())]


def _is_figure(output: NotebookNode) -> bool:
    return "image/png" in output.get("data", {})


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
