"""Executing notebooks with papermill, in a kernel of the caller's own Python."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import STDOUT
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client import BlockingKernelClient, KernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from tansig.errors import InputError

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
CELL_TIMEOUT = 24 * 3600  # seconds after which a cell is taken to hang
_START_TIMEOUT, _CLEAR_TIMEOUT = 300, 60

# papermill would log errors that `execute` also returns, and complain of kernels that Ctrl-C has ended.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class Outcome(NamedTuple):
    notebook: bytes  # as far as it was executed
    error: str  # empty if there was none


class Executor(ExitStack):
    """Runs notebooks in the working folder, one at a time. Each can import the files beside it.

    With `reuse`, a kernel is cleared and used again as long as the notebook stays the same, which saves
    starting it. Otherwise every run has a kernel of its own.
    """

    def __init__(
        self,
        environment: Mapping[str, str] | None = None,
        cancelled: Event | None = None,
        reuse: bool = False,
    ) -> None:
        super().__init__()
        self.environment, self.cancelled, self.reuse = environment or {}, cancelled or Event(), reuse
        self._serving: Path | None = None  # the notebook that the kernel can run again

    def execute(self, notebook: Path, parameters: Mapping[str, object]) -> Outcome:
        _check_parameters(notebook, parameters)
        if notebook != self._serving:
            self._start(notebook)
        executed, error = self._scratch / "executed.ipynb", ""
        executed.unlink(missing_ok=True)
        try:
            if self._serving:
                self._manager.clear()
            papermill.execute_notebook(
                _literal(notebook),
                _literal(executed),
                dict(parameters),
                request_save_on_cell_execute=False,
                progress_bar=False,
                start_timeout=_START_TIMEOUT,
                execution_timeout=CELL_TIMEOUT,
                km=self._manager,
            )
        except papermill.PapermillExecutionError as failure:
            error = f"cell {failure.exec_count}: {failure.ename}: {failure.evalue}\n\n{failure.source}\n"
        except (RuntimeError, TimeoutError) as failure:  # The kernel died, or it hangs.
            said = (self._scratch / "kernel.log").read_text(errors="replace")[-1000:]
            error = f"its kernel: {failure}\n{said}"
        finally:
            self._manager.close_clients()
        self._serving = notebook if self.reuse and not error else None
        return Outcome((executed if executed.is_file() else notebook).read_bytes(), error)

    def _start(self, notebook: Path) -> None:
        self.close()
        paths = [str(Path(entry).absolute()) for entry in (*sys.path, str(notebook.parent)) if entry]
        variables = {**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(paths), **self.environment}
        self._scratch = Path(
            self.enter_context(TemporaryDirectory(prefix="tansig-", ignore_cleanup_errors=True))
        )
        self._manager = self.enter_context(_kernel(self._scratch, variables, self.cancelled))
        self._serving = None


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

    def close_clients(self) -> None:
        for client in self.clients:
            client.stop_channels()
        self.clients = ()

    def clear(self) -> None:
        """Forget all variables, and number the cells from 1 again."""
        client = BlockingKernelClient(parent=self)
        client.load_connection_info(self.get_connection_info())
        self.clients += (client,)
        client.execute("get_ipython().reset()", silent=True, reply=True, timeout=_CLEAR_TIMEOUT)


@contextmanager
def _kernel(scratch: Path, variables: dict[str, str], cancelled: Event) -> Iterator[_OwnPython]:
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
        manager.shutdown_kernel(now=True)
