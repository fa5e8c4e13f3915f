"""Which notebooks `tansig study` executes, and with which parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tansig.algorithms import ALGORITHMS
from tansig.data.catalogue import BUNDLED
from tansig.files import safe_name
from tansig.study.experiment import Conditions
from tansig.study.papers import PAPERS

SEEDS, FULL_SEEDS = 10, 30
DEFAULT_ALGORITHMS = (*PAPERS, "trainbfg", "lbfgs", "adam", "sampled-lm")
ALL_ALGORITHMS = tuple(dict.fromkeys([*DEFAULT_ALGORITHMS, *ALGORITHMS]))


@dataclass(frozen=True)
class Job:
    notebook: str
    name: str  # of the executed notebook
    parameters: Mapping[str, object]


@dataclass(frozen=True)
class Plan:
    """`algorithms` and `options` hold, for each algorithm's name, the text that a notebook is given."""

    datasets: Sequence[str]
    algorithms: Mapping[str, str]
    options: Mapping[str, Sequence[str]]
    seeds: int
    conditions: Conditions
    full: bool = False
    table: str = ""  # the file of a user's table, which is then the one data set

    def jobs(self) -> list[Job]:
        """In the order of the report: the summary, each data set's results, and the method."""
        if self.table:
            summary = self._job("07_own_report", table=self.table)
        else:
            summary = self._job("06_report", datasets=list(self.datasets), collect=True)
        results = [job for dataset in self.datasets for job in self._jobs_on(dataset)]
        method = self._job("08_method", datasets=list(self.datasets), table=self.table, collect=True)
        return [summary, *results, method]

    def _jobs_on(self, dataset: str) -> list[Job]:
        # The full study spends its further seeds on the main runs of the bundled data sets.
        bundled = [name for name in self.datasets if name in BUNDLED]
        few = min(self.seeds, SEEDS)
        seeds = few if self.full and not self.table and dataset not in BUNDLED else self.seeds
        data = {"dataset": dataset, "table": self.table}
        plain = {"seeds": seeds, "full": self.full}
        jobs = [Job("01_data", f"01_data-{dataset}", data | plain | {"hidden": list(self.conditions.hidden)})]
        jobs.append(self._job("03_compare", **data, seeds=seeds))
        for name, text in self.algorithms.items():
            own = {"algorithm": text, "options": list(self.options[name])}
            jobs.append(
                Job("02_train", f"02_train-{dataset}-{safe_name(name)}", data | self._protocol | plain | own)
            )
        if dataset in (bundled or self.datasets)[: None if self.full else 1]:
            jobs.append(self._job("04_architecture", **data, seeds=few))
            if "normalized-adaptive" in self.algorithms and not self.table:
                jobs.append(self._job("05_adaptive", **data, seeds=few))
        return jobs

    def _job(self, notebook: str, **own: object) -> Job:
        """A notebook that takes all the algorithms."""
        options = [option for options in self.options.values() for option in options]
        every = {"algorithms": list(self.algorithms.values()), "options": options}
        name = f"{notebook}-{own['dataset']}" if "dataset" in own else notebook
        return Job(notebook, name, self._protocol | every | own)

    @property
    def _protocol(self) -> dict[str, object]:
        return {
            "seeds": self.seeds,
            "hidden": list(self.conditions.hidden),
            "epochs": self.conditions.epochs,
            "min_grad": self.conditions.min_grad,
            "full": self.full,
        }
