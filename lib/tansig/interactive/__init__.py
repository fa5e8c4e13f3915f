"""tansig in Jupyter and in a terminal: the live training window, displays, and the `explore` page."""

from typing import TYPE_CHECKING

from tansig.extras import require
from tansig.interactive.window import TrainingWindow

if TYPE_CHECKING:
    from tansig.interactive.page.whole import Page

__all__ = ["TrainingWindow", "explore"]


def explore() -> "Page":
    """A page on which to train networks and predict without writing code. End a notebook's cell with it."""
    require("lab", "explore")
    from tansig.interactive.page.whole import Page

    return Page()
