"""A study's notebooks on a cluster. Inputs and results travel as bytes, so no disk need be shared."""

from dataclasses import replace
from threading import Event

from distributed import Client, get_worker
from distributed.worker import thread_state

from tansig.cluster.shards import Held
from tansig.errors import InputError
from tansig.files import write_file
from tansig.study.jobs import Job, notebook_key, notebook_source
from tansig.study.kernel import Outcome, execute
from tansig.study.store import Store

_RUNS = "results/runs/"  # where a kernel without a store of its own keeps its runs


def execute_on(client: Client, job: Job, files: dict[str, bytes], store: Store, cancelled: Event) -> Outcome:
    """As `kernel.execute`. The job's stored runs go along, and its new ones are stored here."""
    paths = [store.path(store.key(run)) for run in job.runs]
    files = files | {_RUNS + path.name: path.read_bytes() for path in paths if path.is_file()}
    arguments = Held((notebook_source(job.notebook), job.parameters, files, job.timeout))
    future = client.submit(_execute, arguments, job.notebook, notebook_key(job.notebook), pure=False)
    while not future.done():
        if cancelled.wait(0.05):
            future.cancel()
            return Outcome(b"", error="cancelled")
    outcome = future.result().value
    outputs = dict(outcome.files)
    for name in [name for name in outputs if name.startswith(_RUNS)]:
        write_file(store.path(name.rpartition("/")[2].partition(".")[0]), outputs.pop(name))
    if not outcome.error and not all(map(store.has, job.runs)):
        raise InputError(f"The worker that ran {job.name} has other data or other code than this machine.")
    return replace(outcome, files=outputs)


def _execute(arguments: Held, notebook: str, key: str) -> Held:
    if notebook_key(notebook) != key:
        raise InputError("A worker has other versions of tansig or its libraries. Install the same on all.")
    source, parameters, files, timeout = arguments.value
    return Held(execute(source, parameters, files, timeout, cancelled=_Abandoned()))


class _Abandoned(Event):
    """Set once no one waits for this task: the caller cancelled it or died, or the worker is closing."""

    def __init__(self) -> None:
        super().__init__()
        self._worker, self._key = get_worker(), thread_state.key

    def is_set(self) -> bool:
        task = self._worker.state.tasks.get(self._key)
        return task is None or task.state == "cancelled" or self._worker.status.name in ("closing", "closed")
