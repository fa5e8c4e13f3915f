"""Executing one notebook with papermill, in a kernel of the caller's own Python."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from subprocess import STDOUT
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client import KernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from tansig.errors import InputError

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
CELL_TIMEOUT = 24 * 3600  # seconds after which a cell is taken to hang

# papermill would log errors that `execute` also returns, and complain of kernels that Ctrl-C has ended.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class Outcome(NamedTuple):
    notebook: bytes  # as far as it was executed
    error: str  # empty if there was none


def execute(
    notebook: Path,
    parameters: Mapping[str, object],
    environment: Mapping[str, str] | None = None,
    cancelled: Event | None = None,
) -> Outcome:
    """Run a notebook in the working folder. It can import the files beside it, as in Jupyter."""
    _check_parameters(notebook, parameters)
    paths = [str(Path(entry).absolute()) for entry in (*sys.path, str(notebook.parent)) if entry]
    variables = {**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(paths), **(environment or {})}
    with TemporaryDirectory(prefix="tansig-", ignore_cleanup_errors=True) as name:
        scratch, error = Path(name), ""
        executed = scratch / "executed.ipynb"
        with _kernel(scratch, variables, cancelled or Event()) as manager:
            try:
                papermill.execute_notebook(
                    _literal(notebook),
                    _literal(executed),
                    dict(parameters),
                    request_save_on_cell_execute=False,
                    progress_bar=False,
                    start_timeout=300,
                    execution_timeout=CELL_TIMEOUT,
                    km=manager,
                )
            except papermill.PapermillExecutionError as failure:
                error = f"cell {failure.exec_count}: {failure.ename}: {failure.evalue}\n\n{failure.source}\n"
            except (RuntimeError, TimeoutError) as failure:  # The kernel died, or it hangs.
                said = (scratch / "kernel.log").read_text(errors="replace")[-1000:]
                error = f"its kernel: {failure}\n{said}"
        return Outcome((executed if executed.is_file() else notebook).read_bytes(), error)


def _check_parameters(notebook: Path, parameters: Iterable[str]) -> None:
    """papermill would only warn of one that the notebook lacks."""
    try:
        cells = nbformat.read(notebook, as_version=4).cells
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{notebook} is not a notebook.") from error
    declared = "\n".join(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    if lacking := [name for name in parameters if not re.search(rf"(?m)^{name}\s*[:=]", declared)]:
        raise InputError(f"The cell tagged `parameters` in {notebook} lacks {', '.join(lacking)}.")


def _literal(path: Path) -> str:
    """papermill passes paths through `str.format`."""
    return str(path).replace("{", "{{").replace("}", "}}")


class _OwnPython(KernelManager):
    """Starts the caller's Python, whatever the notebook names, and remembers its clients to close them."""

    clients: tuple[KernelClient, ...] = ()

    @property
    def kernel_spec(self) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        settings = ["--HistoryManager.enabled=False", "--ext=tansig.study.report.display"]
        return KernelSpec(argv=[*launch, *settings], language="python")

    def client(self, **options: Any) -> Any:
        self.clients += (super().client(**options),)
        return self.clients[-1]


@contextmanager
def _kernel(scratch: Path, variables: dict[str, str], cancelled: Event) -> Iterator[KernelManager]:
    # Local sockets cannot race for a port. Windows has none, and their paths have a short limit.
    sockets = str(scratch / "ipc")
    local = sys.platform != "win32" and len(os.fsencode(sockets)) < 95
    manager = _OwnPython(
        client_class="jupyter_client.asynchronous.AsyncKernelClient",
        connection_file=str(scratch / "kernel.json"),
        transport="ipc" if local else "tcp",
        ip=sockets if local else "127.0.0.1",
    )
    variables["IPYTHONDIR"] = str(scratch / "ipython")  # The user's start-up files must not run.
    with (scratch / "kernel.log").open("wb") as log:
        manager.start_kernel(env=variables, stdout=log, stderr=STDOUT)
    process, finished = manager.provisioner.process, Event()  # type: ignore[union-attr]

    def watch() -> None:
        while not finished.wait(0.1):
            if cancelled.is_set():
                process.kill()

    Thread(target=watch, daemon=True).start()
    try:
        yield manager
    finally:
        finished.set()
        for client in manager.clients:
            client.stop_channels()
        manager.shutdown_kernel(now=True)
