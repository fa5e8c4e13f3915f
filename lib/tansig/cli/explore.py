"""`tansig explore`."""

from typing import Annotated

from typer import Option

from tansig.extras import require


def explore(
    port: Annotated[int, Option(metavar="N", min=1, max=65535, help="The port on this machine.")] = 8866,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    dark: Annotated[bool, Option("--dark", help="Use a dark theme.")] = False,
) -> None:
    """Train and predict in the browser, without code."""
    require("lab", "explore")
    from tansig.interactive.server import serve

    serve(port, browser, "dark" if dark else "light")
