"""The `explore` page by itself, served by Voilà to this machine alone."""

import logging
import os
import secrets
import sys
import webbrowser
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import nbformat
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from traitlets.config import Config
from voila.app import Voila

# Voilà's template would fetch its icons from another site.
_OWN_FILES_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'"


def serve(port: int = 8866, browser: bool = True, theme: str = "light") -> None:
    """Until Ctrl-C. If the port is taken, a nearby one is used."""
    token = secrets.token_hex(24)
    with TemporaryDirectory(prefix="tansig-", ignore_cleanup_errors=True) as name:
        folder = Path(name)

        class Server(Voila):
            def launch_browser(self) -> None:
                address = f"http://127.0.0.1:{self.port}/?token={token}"
                print(f"The page is at {address}\nPress Ctrl-C here when you are done.", flush=True)
                if browser:  # Through a private file, since other users can read a command's arguments.
                    (folder / "open.html").write_text(
                        f'<meta http-equiv="refresh" content="0;url={escape(address)}">'
                    )
                    Thread(
                        target=webbrowser.open, args=[(folder / "open.html").as_uri()], daemon=True
                    ).start()

        config = Config()
        config.Voila.update(ip="127.0.0.1", port=port, token=token, open_browser=True, log_level="ERROR")
        config.Voila.tornado_settings = {"headers": {"Content-Security-Policy": _OWN_FILES_ONLY}}
        logging.getLogger("tornado").setLevel(logging.ERROR)  # It warns of Jupyter's own settings.
        config.VoilaConfiguration.update(theme=theme, kernel_spec_manager_class=_ThisPython)
        if sys.platform != "win32":  # Local sockets are closed to other users. Their paths must be short.
            config.KernelManager.transport, config.Voila.connection_dir_root = "ipc", "/tmp"
        # The kernels keep their uploads in this folder, so those go with it even if a kernel is killed.
        os.environ["TMPDIR"] = name
        Server.launch_instance([str(_notebook(folder))], config=config)


class _ThisPython(KernelSpecManager):
    """With no folders to search, the one kernel is that of the running Python."""

    def _kernel_dirs_default(self) -> list[str]:
        return []


def _notebook(folder: Path) -> Path:
    """A path that is typed in the page counts from the working folder."""
    code = f"import os\nimport tansig\n\nos.chdir({str(Path.cwd())!r})\ntansig.explore()"
    kernel = {"name": NATIVE_KERNEL_NAME, "display_name": "Python", "language": "python"}
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(code)], metadata={"kernelspec": kernel, "title": "tansig"}
    )
    path = folder / "served" / "tansig.ipynb"
    path.parent.mkdir()
    nbformat.write(notebook, path)
    return path
