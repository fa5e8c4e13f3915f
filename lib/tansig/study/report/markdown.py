"""Text and tables as Markdown, in which nothing that a user wrote is read as markup."""

import html
import re

from markdown_it import MarkdownIt

from tansig.study.report.cells import Cells, one_line

# Raw HTML is shown as text.
PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])

# Markup anywhere; underscores, unless inside a word; and a git host's :emoji: and automatic links.
_MARKUP = re.compile(r"[\\`*\[\]#|$~]|(?<![^\W_])_|_(?![^\W_])|:(?=[a-z+/-])|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def escape(text: object) -> str:
    """One line of Markdown that shows exactly this text."""
    line = _MARKUP.sub(r"\\\g<0>", html.escape(one_line(text), quote=False))
    return _LIST_NUMBER.sub(r"\1\\\2", re.sub(r"^([-+])(?![\d.])", r"\\\1", line))


def to_markdown(table: Cells) -> str:
    header, *rows = ([escape(cell) for cell in row] for row in (table.header, *table.rows))
    rule = ["--:" if numeric else ":--" for numeric in table.numeric]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def code_block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"
