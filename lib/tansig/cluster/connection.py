"""Reaching a Dask cluster, or starting one inside this process."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import Client, KilledWorker, LocalCluster, get_client
from distributed.comm import CommClosedError, inproc

from tansig.errors import InputError, Remedy
from tansig.threads import serial_blas

MEMORY = "400MB"  # of rows that a local Dask holds; the rest wait on disk
WAIT_FOR_WORKER = 60  # seconds
_BYTES_FOR_TASK = 200_000_000

# The rest of this process is not Dask's to judge: pausing for a large notebook's sake would never end.
_SPILL_ONLY = {"target": 1.0, "spill": False, "pause": False, "terminate": False}


@contextmanager
def connected(scheduler: str | None = None, memory: str | None = None) -> Iterator[Client]:
    """A client of this scheduler; else the caller's own client; else that of a new local Dask."""
    if scheduler is not None and memory is not None:
        raise InputError(
            "A limit on memory is for one machine; a cluster's workers have their own.",
            Remedy("Leave out {}.", "memory"),
        )
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        if scheduler is not None:
            client = stack.enter_context(_remote(scheduler))
        else:
            client = _callers() or stack.enter_context(_local(memory or MEMORY))
        try:
            yield client
        except KilledWorker as error:
            raise InputError(
                f"One task brought down {error.allowed_failures + 1} workers. They may need more memory."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise InputError("The scheduler was lost, or the work was cancelled there.") from error


def _callers() -> Client | None:
    try:
        return get_client()
    except ValueError:
        return None


@contextmanager
def _remote(address: str) -> Iterator[Client]:
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKER)
        except TimeoutError:
            raise InputError(f"The scheduler has no workers. Start one: dask worker {address}") from None
        ours = version("tansig")
        for worker, theirs in client.run(version, "tansig", on_error="return").items():
            if theirs != ours:
                raise InputError(f"The worker {worker} lacks tansig {ours}. Install it on every machine.")
        yield client


def _label_as_loopback() -> str:
    """Dask labels its in-process addresses with an IP address, which it asks for once and then keeps.

    It would find one by looking up the route to a public address, and has no setting against that.
    """
    with patch.object(inproc, "get_ip", return_value="127.0.0.1"):
        return inproc.global_manager.ip


@contextmanager
def _local(memory: str) -> Iterator[Client]:
    """Threads, since the kernels release the GIL. They talk in memory, so no port accepts work."""
    try:
        limit = parse_bytes(memory)
    except ValueError:
        limit = 0
    if limit < 10**6:
        raise InputError(
            f"The limit on memory must be a size from 1MB up, such as 500MB or 8GB, not {memory!r}."
        )
    with serial_blas as threads:
        # A running task takes memory of its own, and its kernels use all cores in any case.
        threads = min(threads, CPU_COUNT, max(limit // _BYTES_FOR_TASK, 1))
    _label_as_loopback()
    settings = {f"distributed.worker.memory.{name}": value for name, value in _SPILL_ONLY.items()}
    # Dask always serves status pages. They get no routes here, and a loopback address.
    settings |= {f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}  # type: ignore[misc]
    with (
        TemporaryDirectory(prefix="tansig-", dir=dask.config.get("temporary-directory", None)) as spill,
        dask.config.set(
            {**settings, "temporary-directory": spill, "distributed.worker.profile.enabled": False}
        ),
        LocalCluster(
            n_workers=1,
            threads_per_worker=threads,
            processes=False,
            memory_limit=limit,
            silence_logs=logging.CRITICAL,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
