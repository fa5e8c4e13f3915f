"""The cache of compiled code, tried on a small kernel so that each fresh process is quick."""

import os
import subprocess
import sys
import time

from tansig import train
from tansig.clock import paused

KERNEL = """
import sys
import time
import numpy as np
from tansig.clock import working_seconds
from tansig.network.compiling import kernel

@kernel
def doubled(values):
    return values[0] + values[0]

lost = time.perf_counter() - working_seconds()
for dtype in sys.argv[1:]:
    assert doubled(np.array([21], dtype)) == 42
assert time.perf_counter() - working_seconds() > lost + 0.001
print(sum(doubled.stats.cache_misses.values()))
"""


def start(folder, *dtypes):
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "user"), "HOME": str(folder / "user")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, folder / "small.py", *dtypes]
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def compilations(process):
    printed, said = process.communicate()
    assert process.returncode == 0
    assert said.count("is compiling") == min(int(printed), 1)
    return int(printed)


def test_parallel_first_runs_compile_once_and_leave_a_sound_cache(tmp_path):
    (tmp_path / "small.py").write_text(KERNEL)
    processes = [start(tmp_path, dtype) for dtype in ("float64", "int8", "float64")]
    assert sum(map(compilations, processes)) == 2
    assert compilations(start(tmp_path, "float64", "int8")) == 0


def test_a_folder_that_cannot_be_written_to_is_cached_elsewhere(tmp_path):
    (tmp_path / "small.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # Unlike a permission, a file in the way stops root too.
    assert [compilations(start(tmp_path, "float64")) for _ in range(2)] == [1, 0]


def test_compiling_is_off_the_clock_of_a_run():
    class Compiling:
        def value_and_gradient(self, w):
            with paused():
                time.sleep(0.2)
            return w @ w, 2 * w

    assert train(Compiling(), [1.0], "traingd", epochs=1).columns["seconds"][-1] < 0.1
