"""The two widgets that need a little JavaScript."""

from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from anywidget import AnyWidget
from traitlets import Unicode

_HERE = Path(__file__).parent


class Frame(AnyWidget):
    """Gives the page its style, and keeps keys that are pressed in it from JupyterLab's shortcuts."""

    _css = (_HERE / "page.css").read_text(encoding="utf-8")
    _esm = """export default { render({ el }) {
        const mark = () => {
            const page = el.closest(".tansig-page");
            if (!page) return setTimeout(mark, 100);
            page.dataset.lmSuppressShortcuts = "true";
            page.tabIndex = -1; // A click on plain text then leaves the focus in the page too.
            // The notebook answers these by moving the focus from a list to the cell.
            for (const kind of ["mousedown", "keydown"]) {
                page.addEventListener(kind, (event) => event.stopPropagation());
            }
        };
        mark();
    } }"""


class Upload(AnyWidget):
    """A file chooser. It sends the file in pieces, since Jupyter's server drops a message over 10 MB."""

    _esm = (_HERE / "upload.js").read_text(encoding="utf-8")
    label = Unicode().tag(sync=True)

    def __init__(self, label: str, folder: Path, received: Callable[[Path], None]) -> None:
        super().__init__(label=label)
        self.folder, self.received = folder, received
        self.on_msg(lambda _, piece, buffers: self.take(piece, buffers[0]))

    def take(self, piece: dict[str, Any], content: bytes) -> None:
        """`piece` has the file's `name`, and says whether it is the `first` and the `last`."""
        try:
            if piece["first"]:  # A folder of its own keeps it from replacing an earlier file of this name.
                self._path = Path(mkdtemp(dir=self.folder), Path(piece["name"]).name)
            with self._path.open("ab") as file:
                file.write(content)
        except OSError as error:
            self.send({"error": f"{piece['name']} could not be stored: {error.strerror}."})
            return
        self.send({})
        if piece["last"]:
            self.received(self._path)
