"""`tansig notebooks`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from tansig.data.locations import bundled
from tansig.errors import InputError
from tansig.files import write_file


def notebooks(
    folder: Annotated[Path, Argument(help="Where to put the copies.")] = Path("notebooks"),
) -> None:
    """Copy the notebooks out, to run or edit them by hand."""
    copies = {folder / path.name: path.read_bytes() for path in sorted(bundled("notebooks").glob("*.ipynb"))}
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and differs. Move it, or name another folder.")
    for path, content in copies.items():
        write_file(path, content)
    print(f"Copied {len(copies)} notebooks to {folder}. To run them: tansig study --notebooks {folder}")
