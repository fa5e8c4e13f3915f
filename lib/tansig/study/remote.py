"""A study's runs on a Dask cluster. The table and the user's code travel along, so no disk is shared."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from distributed import Client, as_completed

from tansig.cluster.connection import connected
from tansig.errors import InputError
from tansig.study.candidates import pickle_with_code
from tansig.study.experiment import Setup
from tansig.study.fingerprint import code_digest


@contextmanager
def study_cluster(scheduler: str) -> Iterator[Client]:
    """A client whose workers would give the same numbers as this machine."""
    with connected(scheduler) as client:
        for worker, theirs in client.run(code_digest, on_error="return").items():
            if theirs != code_digest():
                raise InputError(
                    f"The worker {worker} has other versions of tansig or its libraries. Install the same."
                )
        yield client


def measure_on(
    scheduler: str, measure: Callable[[Setup], object], prepare: Callable[[int], Setup], seeds: list[int]
) -> Iterator[tuple[int, object]]:
    """A task for each seed. Results are yielded as they end."""
    with study_cluster(scheduler) as client:
        # A task's result, unlike scattered data, is made again if its worker is lost.
        job = client.submit(bytes, pickle_with_code((measure, prepare)), pure=False)
        futures = [client.submit(_measure, job, seed, pure=False) for seed in seeds]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()


def _measure(job: bytes, seed: int) -> tuple[int, object]:
    measure, prepare = pickle.loads(job)
    return seed, measure(prepare(seed))
