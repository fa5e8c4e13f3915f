"""`tansig study`: has papermill execute the notebooks whose results are not up to date, and publishes all."""

import os
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from datetime import datetime
from hashlib import sha256
from io import BytesIO
from itertools import count
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

from joblib import cpu_count
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from tansig.algorithms import ALGORITHMS
from tansig.errors import InputError
from tansig.files import replacing, write_file
from tansig.study.experiment import Setting
from tansig.study.folder import BUNDLED_STUDY, Folder
from tansig.study.jobs import TABLE, Job, notebook_source, plan_jobs
from tansig.study.plan import EPOCHS, Plan, make_plan
from tansig.study.store import Source, Store, store_folder

if TYPE_CHECKING:
    from tansig.data.task import Problem

_NOTEBOOK = "executed.ipynb"  # in a job's archive, beside its output files
_MAIN_FILES = ("README.md", "report.html", "report.pdf", "runs.csv")


class NotebookError(InputError):
    """A notebook failed. The message gives the cell, the error, and the path of the executed notebook."""


def run_study(
    datasets: list[str] | None = None,
    algorithms: list[str] | None = None,
    seeds: int | None = None,
    full: bool = False,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    *,
    scheduler: str | None = None,
    problem: "Problem | None" = None,
    name: str = "table",
    source: Path | None = None,
    metadata: dict[str, Any] | None = None,
    epochs: int = EPOCHS,
) -> Path:
    """Write the study's figures and reports under `out`, or in a new folder, and return that folder.

    With a `problem`, the study is of that table, called `name` and read from `source`.
    With a `scheduler`, the notebooks run on that Dask cluster's workers.
    """
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"The number of jobs must be a whole number from 1 up, not {jobs!r}.")
    sources, inputs, study = {}, {}, BUNDLED_STUDY
    if problem is not None:
        from tansig.study.own_table import OwnSetup, pack, unpack
        from tansig.study.scoring import target_names

        if datasets is not None:
            raise InputError("Give either data sets of the catalogue or a table of your own, not both.")
        inputs[TABLE] = pack(problem, name, metadata)
        data = unpack(BytesIO(inputs[TABLE]))
        datasets, sources[data.name] = [data.name], Source(data, OwnSetup)
        study = f"the study of {', '.join(map(repr, target_names(data)))} in {name!r}"
    plan = make_plan(datasets, algorithms, seeds, full, epochs, own=problem is not None)
    for table in sources.values():
        _check_table(table, plan)

    folder = Folder(_new_folder() if out is None else Path(out).expanduser(), full)
    store = Store(store_folder(folder.runs))
    store.sources |= sources
    everything = plan_jobs(plan, store, sha256(inputs.get(TABLE, b"")).hexdigest())
    folder.check(study, [(Folder(Path(), full).reports / file).as_posix() for file in _MAIN_FILES], source)
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with ExitStack() as stack:
        client = None
        if scheduler is not None:
            from tansig.cluster.connection import connected

            client = stack.enter_context(connected(scheduler))
            jobs = jobs or sum(client.nthreads().values())
        stack.enter_context(folder.locked())
        try:
            _execute_all(everything, folder, store, inputs, jobs or cpu_count(), console, client)
        except KeyboardInterrupt:
            console.print(f"Finished runs are kept. To resume, repeat the command with --out {folder.root}")
            raise
        folder.publish(study, _outputs(everything, folder))
        _keep_notebooks(everything, folder)
    return folder.root


def _check_table(table: Source, plan: Plan) -> None:
    """Refuse now what would fail in a notebook."""
    setups = map(table.setup, range(plan.seeds))
    weights = max(setup.network(Setting(plan.algorithms[0])).n_weights for setup in setups)
    for algorithm in plan.algorithms:
        ALGORITHMS[algorithm].check_memory(weights)


def _new_folder() -> Path:
    stem = f"tansig-study-{datetime.now():%Y%m%d-%H%M%S}"
    names = (Path(f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(name for name in names if not name.exists())


def _execute_all(
    jobs: list[Job],
    folder: Folder,
    store: Store,
    inputs: dict[str, bytes],
    workers: int,
    console: Console,
    client: Any,
) -> None:
    waiting: list[Job] = []
    for job in jobs:
        if not _is_fresh(job, folder, store) or any(earlier in waiting for earlier in job.reads):
            waiting.append(job)
    console.print(f"{len(waiting)} of {len(jobs)} notebooks to run.")
    if not waiting:
        return
    from tansig.study.kernel import execute

    def work(job: Job) -> None:
        files = inputs | _outputs(job.reads, folder)
        if client is None:
            outcome = execute(
                notebook_source(job.notebook), job.parameters, files, job.timeout, store.folder, cancelled
            )
        else:
            from tansig.study.remote import execute_on

            outcome = execute_on(client, job, files, store, cancelled)
        if not outcome.error:
            _save(job, folder, outcome.files | {_NOTEBOOK: outcome.notebook})
        elif not cancelled.is_set():
            path = folder.notebooks / "failed.ipynb"
            write_file(path, outcome.notebook)
            raise NotebookError(f"{job.name} failed in {outcome.error}\nThe notebook is {path}")

    running: dict[Future[None], Job] = {}
    cancelled = Event()
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}"
    with Progress(*columns, console=console) as progress, ThreadPoolExecutor(workers) as pool:
        bar = progress.add_task("", total=len(waiting))
        try:
            while waiting or running:
                unfinished = {*waiting, *running.values()}
                ready = [job for job in waiting if unfinished.isdisjoint(job.after)]
                for job in ready[: workers - len(running)]:
                    waiting.remove(job)
                    running[pool.submit(work, job)] = job
                progress.update(bar, description=next(reversed(running.values())).name)
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    future.result()
                    job = running.pop(future)
                    progress.update(bar, advance=1, description="")
                    if not console.is_terminal:
                        console.print(f"Finished {job.name}")
        finally:
            cancelled.set()


def _archive(job: Job, folder: Folder) -> Path:
    return folder.jobs / f"{job.name}.zip"


def _save(job: Job, folder: Folder, files: dict[str, bytes]) -> None:
    with replacing(_archive(job, folder)) as scratch, ZipFile(scratch, "w") as archive:
        archive.comment = job.key.encode()
        for name, content in files.items():
            archive.writestr(name, content)


def _is_fresh(job: Job, folder: Folder, store: Store) -> bool:
    with suppress(FileNotFoundError, BadZipFile), ZipFile(_archive(job, folder)) as archive:
        return archive.comment == job.key.encode() and not archive.testzip() and all(map(store.has, job.runs))
    return False


def _outputs(jobs: list[Job], folder: Folder) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for job in jobs:
        with ZipFile(_archive(job, folder)) as archive:
            files |= {name: archive.read(name) for name in archive.namelist() if name != _NOTEBOOK}
    return files


def _keep_notebooks(jobs: list[Job], folder: Folder) -> None:
    """Leave this study's executed notebooks for reading, and none of an earlier one."""
    for name in {"failed", *(path.stem for path in folder.jobs.glob("*.zip"))} - {job.name for job in jobs}:
        (folder.notebooks / f"{name}.ipynb").unlink(missing_ok=True)
    for job in jobs:
        with ZipFile(_archive(job, folder)) as archive:
            write_file(folder.notebooks / f"{job.name}.ipynb", archive.read(_NOTEBOOK))
