"""A report as plain data. Every string in it is literal text: no renderer reads markup from one."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image

from tansig.errors import check_choice


@dataclass(frozen=True)
class Span:
    """A run of text in one style. Its `tag` is the style's name in HTML."""

    text: str
    tag: ClassVar[str] = ""


class Strong(Span):
    tag = "strong"


class Emphasis(Span):
    tag = "em"


class Code(Span):
    tag = "code"


Text = str | Span | Sequence[str | Span]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1  # 1 to 3


class Paragraph:
    def __init__(self, *parts: str | Span) -> None:
        self.parts = parts


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]


@dataclass(frozen=True, eq=False)
class Table:
    """`name` names its CSV and LaTeX files. `formats` holds a column's format string, or a function."""

    name: str
    caption: Text
    frame: pd.DataFrame  # Its index is not shown.
    formats: Mapping[str, str | Callable[[Any], str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for column in self.formats:
            check_choice(f"column of table {self.name}", column, self.frame.columns)

    @property
    def header(self) -> list[str]:
        return [one_line(column).strip() for column in self.frame.columns]

    @property
    def columns(self) -> list[list[str]]:
        return [
            [_cell(value, self.formats.get(name)) for value in cells] for name, cells in self.frame.items()
        ]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))

    @property
    def numeric(self) -> list[bool]:
        """Which columns to align right: those mostly of numbers, bounds and intervals."""
        return [2 * sum(map(_reads_as_number, cells)) > len(cells) for cells in self.columns]


@dataclass(frozen=True)
class Figure:
    """A PNG file. It is shown at its own size, but no wider than `width` times the text."""

    path: Path
    caption: Text
    width: float = 1.0

    @property
    def inches(self) -> tuple[float, float]:
        with Image.open(self.path) as image:
            dots = image.info.get("dpi", (150,))[0]
            return image.width / dots, image.height / dots


@dataclass(frozen=True)
class PageBreak:
    """Only the PDF, and the HTML when printed, have pages."""


Block = Heading | Paragraph | Bullets | Table | Figure | PageBreak


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str = ""
    blocks: Sequence[Block] = ()

    def labelled(self) -> Iterator[tuple[Block, str]]:
        """Each block with its kind and number, such as "Table 2": the same in every format."""
        seen: Counter[str] = Counter()
        for block in self.blocks:
            kind = type(block).__name__
            seen[kind] += 1
            yield block, f"{kind} {seen[kind]}"


def spans(text: Text) -> list[tuple[str, str]]:
    """Text as (tag, words) pairs."""
    parts = [text] if isinstance(text, str | Span) else text
    return [
        (part.tag, one_line(part.text)) if isinstance(part, Span) else ("", one_line(part)) for part in parts
    ]


def plain(text: Text) -> str:
    return "".join(words for _, words in spans(text))


def one_line(text: object) -> str:
    """With a space for each line break or control character, which no format could show."""
    return str(text).translate(_CONTROLS)


_CONTROLS = dict.fromkeys([*range(32), *range(127, 160), 0x2028, 0x2029], " ")
_MISSING = "\N{EN DASH}"


def _cell(value: Any, form: str | Callable[[Any], str] | None) -> str:
    if pd.isna(value) is True:
        return _MISSING
    if callable(form):
        return one_line(form(value))
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return one_line(value).strip()
    if math.isinf(value):
        return "∞" if float(value) > 0 else "-∞"
    whole = isinstance(value, Integral) or 1000 <= abs(float(value)) < 1e12
    usual = "{:,}" if isinstance(value, Integral) else "{:,.0f}" if whole else "{:.4g}"
    return (form or usual).format(value)


def _reads_as_number(cell: str) -> bool:
    start = cell.lstrip("<>≤≥≈+-\N{MINUS SIGN}([ .")[:1]
    return cell == _MISSING or ((start.isdigit() or start == "∞") and sum(map(str.isalpha, cell)) <= 3)
