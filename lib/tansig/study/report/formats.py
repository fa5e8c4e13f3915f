"""The report's Markdown as HTML and as PDF. Both templates read one outline of it."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jinja2
import typst
from markdown_it.tree import SyntaxTreeNode
from matplotlib import get_data_path
from PIL import Image

from tansig.study.report.markdown import PARSER

# A piece of the outline. Its "kind" is markdown-it's type of node, "figure" or "picker".
Node = dict[str, Any]

_TEMPLATES = files("tansig.study.report")
_CAPTION = re.compile(r"(Table|Figure) \d+\. ")


def to_html(markdown: str, images: Mapping[str, bytes]) -> str:
    """One page with its images inside, which loads nothing. `images` are PNG files by their links."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((_TEMPLATES / "template.html").read_text(encoding="utf-8"))
    with ThreadPoolExecutor() as pool:
        return template.render(_outline(markdown, images), images=list(pool.map(_as_webp, images.values())))


def to_pdf(markdown: str, images: Mapping[str, bytes]) -> bytes:
    """The text reaches Typst as JSON, and so is never read as Typst's own language."""
    project = {
        "main.typ": (_TEMPLATES / "template.typ").read_bytes(),
        "report.json": json.dumps(_outline(markdown, images)).encode(),
        **{f"{number}.png": png for number, png in enumerate(images.values())},
    }
    with TemporaryDirectory(prefix="tansig-") as folder:
        for name, content in project.items():
            Path(folder, name).write_bytes(content)
        # DejaVu, which comes with matplotlib, has the symbols that Typst's own fonts lack.
        fonts = Path(get_data_path(), "fonts", "ttf")
        # Tags for screen readers would add over a third to the size. The HTML serves those readers.
        return typst.compile(Path(folder, "main.typ"), font_paths=[fonts], pdf_tags=False)


def _as_webp(png: bytes) -> str:
    """The same pixels in a third fewer bytes, as base64."""
    webp = BytesIO()
    with Image.open(BytesIO(png)) as image:
        image.save(webp, "webp", lossless=True, method=2, quality=40)
    return b64encode(webp.getvalue()).decode()


def _outline(markdown: str, images: Mapping[str, bytes]) -> Node:
    """The title, and the blocks. A table takes the caption above it, and a figure the one below."""
    blocks: list[Node] = []
    for block in (_node(child, images) for child in SyntaxTreeNode(PARSER.parse(markdown)).children):
        last: Node = blocks[-1] if blocks else {"kind": "", "text": ""}
        if block["kind"] == "table" and _is_caption(last, "Table"):
            block["caption"] = blocks.pop()
        if last["kind"] == "figure" and _is_caption(block, "Figure"):
            last["caption"] = block
        else:
            blocks.append(block)
    titled = blocks and blocks[0]["kind"] == "heading" and blocks[0]["level"] == 1
    return {"title": blocks.pop(0)["text"] if titled else "Report", "blocks": blocks}


def _is_caption(block: Node, of: str) -> bool:
    found = _CAPTION.match(block["text"]) if block["kind"] == "paragraph" else None
    return found is not None and found[1] == of


def _node(node: SyntaxTreeNode, images: Mapping[str, bytes]) -> Node:
    fields: Node = {"kind": node.type, "text": _text(node), "caption": None}
    if node.type == "table":
        header, *rows = [row.children for part in node.children for row in part.children]
        return fields | {
            "header": list(map(_text, header)),
            "rows": [list(map(_text, row)) for row in rows],
            "numeric": [cell.attrs.get("style") == "text-align:right" for cell in header],
        }
    inline = node.children[0].children if node.type == "paragraph" else []
    if len(inline) == 1 and (link := str(inline[0].attrs.get("src"))) in images:
        return fields | _figure(link, images)
    if node.type == "bullet_list" and all(choices := [_choice(item, images) for item in node.children]):
        return fields | {"kind": "picker", "choices": choices}
    if node.type == "heading":
        fields["level"] = int(node.tag[1])
    if node.type in ("link", "image"):  # Any other image becomes a link, so that the page loads nothing.
        fields |= {"kind": "link", "address": node.attrs.get("href") or node.attrs.get("src") or "#"}
    return fields | {"children": [_node(child, images) for child in node.children]}


def _figure(link: str, images: Mapping[str, bytes]) -> Node:
    with Image.open(BytesIO(images[link])) as image:
        inches = [pixels / image.info.get("dpi", (100,))[0] for pixels in image.size]
    return {"kind": "figure", "image": list(images).index(link), "inches": inches}


def _choice(item: SyntaxTreeNode, images: Mapping[str, bytes]) -> Node | None:
    """A name and its figures, if this item of a list is a name in bold and links to figures."""
    names = [_text(node) for node in item.walk() if node.type == "strong"]
    links = {str(node.attrs["href"]): _text(node) for node in item.walk() if node.type == "link"}
    if not (names and links and links.keys() <= images.keys()):
        return None
    figures = [
        _figure(link, images) | {"text": f"{names[0]}: {links[link]}", "caption": None} for link in links
    ]
    return {"name": names[0], "figures": figures}


def _text(node: SyntaxTreeNode) -> str:
    if node.children:
        return "".join(map(_text, node.children))
    return " " if node.type.endswith("break") else node.content
