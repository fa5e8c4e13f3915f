"""Kill studies at random moments, resume each, and compare it with an undisturbed one.

python benchmarks/kills.py [20]
"""

import random
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from clusters import ENVIRONMENT, finish
from killing import check_nothing_is_half_written, kill, results, start_study, write_database


def main(count: int) -> None:
    rng, agreed, killed = random.Random(0), 0, 0
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        address, environment = write_database(folder / "shop.db"), ENVIRONMENT | {"TMPDIR": scratch}
        started = time.perf_counter()
        finish(start_study(address, folder / "calm"))
        duration = time.perf_counter() - started
        while killed < count:
            out, moment = folder / f"{rng.getrandbits(32):x}", rng.uniform(0, duration)
            study = start_study(address, out, env=environment)
            with suppress(TimeoutExpired):
                study.communicate(timeout=moment)
                duration = moment  # It was over by then, so it does not count.
                continue
            kill(study)
            check_nothing_is_half_written(out)
            kept = len(list(out.glob("results/runs/[!.]*.gz")))
            finish(start_study(address, out))
            same = results(out) == results(folder / "calm")
            agreed, killed = agreed + same, killed + 1
            print(f"killed at {moment:.1f} of {duration:.1f} s; same: {same}; results kept: {kept}")
    print(f"{agreed} of {killed} resumed to the same results")
    sys.exit(agreed < killed)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
