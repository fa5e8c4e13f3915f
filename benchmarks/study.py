"""Time the default study from nothing, from stored runs, and unchanged. Needs Linux or macOS.

python benchmarks/study.py EMPTY_FOLDER [--jobs N] [--seeds N]
"""

import argparse
import os
import time
from pathlib import Path
from shutil import rmtree

from tansig.study.folder import Folder
from tansig.study.runner import run_study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--seeds", type=int)
    options = parser.parse_args()
    if "TANSIG_STORE" in os.environ or (options.out.exists() and any(options.out.iterdir())):
        parser.error("a study from nothing needs an empty folder, and no TANSIG_STORE")

    def timed(case: str) -> None:
        """Seconds on the clock, and CPU seconds of this process and its kernels."""
        started, used = time.perf_counter(), sum(os.times()[:4])
        run_study(**vars(options))
        print(
            f"{case}: {time.perf_counter() - started:.1f} s, {sum(os.times()[:4]) - used:.0f} CPU s",
            flush=True,
        )

    timed("from nothing")
    rmtree(Folder(options.out).notebooks)
    timed("from stored runs")
    timed("unchanged")


if __name__ == "__main__":
    main()
