"""A document as the lists and dictionaries that the HTML and PDF templates read."""

from pathlib import Path
from typing import Any

from tansig.study.document.model import (
    Block,
    Bullets,
    Document,
    Figure,
    Heading,
    Paragraph,
    Table,
    one_line,
    spans,
)


def outline(document: Document) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The document as JSON data, and its images by the names that the data gives them."""
    blocks, images = [], {}
    for block, label in document.labelled():
        name = label.lower().replace(" ", "-")
        blocks.append({"kind": type(block).__name__, "label": label, "id": name, **_fields(block)})
        if isinstance(block, Figure):
            images[name] = Path(block.path).read_bytes()
    data = {"title": one_line(document.title), "subtitle": one_line(document.subtitle), "blocks": blocks}
    return data, images


def _fields(block: Block) -> dict[str, Any]:
    match block:
        case Heading():
            return {"text": one_line(block.text), "level": block.level}
        case Paragraph():
            return {"text": spans(block.parts)}
        case Bullets():
            return {"bullets": [spans(item) for item in block.items]}
        case Table():
            cells = {"header": block.header, "rows": block.rows, "numeric": block.numeric}
            return {"caption": spans(block.caption), **cells}
        case Figure():
            return {"caption": spans(block.caption), "width": block.width, "inches": block.inches}
    return {}
