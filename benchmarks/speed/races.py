"""Whole fits on real tables: time to a quality target, and time to a finished model."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, product
from statistics import median

import numpy as np
import pandas as pd
import torch
from scipy.special import log_softmax

from speed import peers
from speed.tables import load
from speed.timing import Result, Stopwatch, typical_seconds, with_mean
from tansig import FitNet, Network, PatternNet
from tansig.data.encoding import Encoding
from tansig.data.splitting import split_rows

RACED = ("us-health", "be-motor", "fr-motor-premium")
FITTED = (
    *RACED,
    "Ecdat/Computers",
    "ggplot2/diamonds",
    "modeldata/mlc_churn",
    "Ecdat/BudgetFood",
    "nycflights13/flights",
)
SEEDS = range(5)
HIDDEN = 15
CAP = 8.0  # seconds of one run
ADAM = [
    {"batch": batch, "rate": rate}
    for batch, rate in [(1024, 0.01), (256, 0.01), (1024, 0.003), (256, 0.003), (1024, 0.03), (4096, 0.03)]
]
SKLEARN_ADAM = [
    {"batch_size": adam["batch"], "learning_rate_init": adam["rate"], "activation": activation}
    for adam, activation in product(ADAM, ("tanh", "relu"))
]
SKLEARN_LBFGS = [{"solver": "lbfgs", "activation": activation} for activation in ("tanh", "relu")]


class Finished(Exception):
    """Carries the seconds out of a training loop."""


class Course:
    """A table as standardised arrays, with rows to train on and rows that judge."""

    def __init__(self, name: str) -> None:
        table = load(name)
        self.classifying, self.estimator = table.classifying, PatternNet if table.classifying else FitNet
        self.train, self.judged, _ = split_rows(len(table.target), 0.15, 0, groups=table.groups)
        self.X = np.ascontiguousarray(Encoding.learn(table.inputs, rows=self.train).transform(table.inputs))
        if self.classifying:
            self.y = pd.factorize(table.target, sort=True)[0]
            self.T = np.eye(self.y.max() + 1)[self.y]
        else:
            y = table.target.to_numpy(float)
            self.y = (y - y[self.train].mean()) / y[self.train].std()
            self.T = self.y[:, None]
        self.X_train, self.y_train, self.T_train = self.X[self.train], self.y[self.train], self.T[self.train]
        self.X_judged, self.T_judged = self.X[self.judged], self.T[self.judged]
        self.network = Network((self.X.shape[1], HIDDEN, self.T.shape[1]), ("tansig", "purelin"))

    def start(self, seed: int) -> list[np.ndarray]:
        return self.network.layers(self.network.initial_weights(seed, "glorot"))

    def error(self, model: object) -> float:
        """Log loss or mse on the judging rows, of an estimator."""
        if self.classifying:
            return -np.log((model.predict_proba(self.X_judged) * self.T_judged).sum(axis=1) + 1e-300).mean()
        return np.mean((model.predict(self.X_judged) - self.T_judged[:, 0]) ** 2)

    def error_of_layers(self, layers: list) -> float:
        outputs = self.network.predict(np.concatenate([np.ravel(layer) for layer in layers]), self.X_judged)
        if self.classifying:
            return -(log_softmax(outputs, axis=1) * self.T_judged).sum(axis=1).mean()
        return np.mean((outputs - self.T_judged) ** 2)

    def fit(self, **parameters: object) -> object:
        return self.estimator(split=(self.train, self.judged), **parameters).fit(self.X, self.y)

    def quality_target(self) -> float:
        """90% of the way from a linear model to the median best of three long trainlm runs."""
        linear = self.error(self.fit(hidden=(), algorithm="trainlm", epochs=20, max_fail=0))
        runs = (
            self.fit(algorithm="trainlm", epochs=100, max_fail=20, random_state=seed) for seed in range(3)
        )
        return linear - 0.9 * (linear - median(map(self.error, runs)))


Watch = Callable[[Callable[[], float]], None]
Runner = Callable[[Course, int, Watch], None]


def seconds_to(target: float, course: Course, runner: Runner, seed: int, cap: float = CAP) -> float:
    """The runner's seconds until its error is at the target, or infinity. Judging is off the clock."""
    clock = Stopwatch()

    def watch(error: Callable[[], float]) -> None:
        seconds = clock.seconds
        if seconds > cap:
            raise Finished(math.inf)
        with clock.paused():
            if error() <= target:
                raise Finished(seconds)

    try:
        runner(course, seed, watch)
    except Finished as finished:
        return finished.args[0]
    return math.inf


def run_tansig(course: Course, seed: int, watch: Watch) -> None:
    """Its own validation stays on the clock. vperf is a mean over the outputs too."""
    course.fit(
        members=1, random_state=seed, callback=lambda row: watch(lambda: row["vperf"] * course.T.shape[1])
    )


def run_sklearn(settings: dict, course: Course, seed: int, watch: Watch) -> None:
    settings = settings | {"hidden_layer_sizes": (HIDDEN,), "random_state": seed}
    data = course.X_train, course.y_train, course.classifying
    peers.sklearn_fit(*data, lambda model: watch(partial(course.error, model)), **settings)


def run_jax(settings: dict, course: Course, seed: int, watch: Watch) -> None:
    for layers in peers.jax_adam(
        course.start(seed), course.X_train, course.T_train, course.classifying, **settings
    ):
        watch(partial(course.error_of_layers, layers))


def run_torch_lm(settings: dict, course: Course, seed: int, watch: Watch) -> None:
    trainer = peers.torch_lm(course.start(seed), torch.float32, course.classifying, 2000)
    X = torch.tensor(course.X_train, dtype=torch.float32)
    T = (
        torch.tensor(course.y_train)
        if course.classifying
        else torch.tensor(course.T_train, dtype=torch.float32)
    )

    def error() -> float:
        linear = trainer.model[0], trainer.model[2]
        return course.error_of_layers(
            [torch.vstack([one.bias, one.weight.T]).detach().numpy() for one in linear]
        )

    torch.manual_seed(seed)
    for _ in count():
        for rows in torch.randperm(len(X)).chunk(settings["batches"]):
            trainer.training_step(X[rows], T[rows])
            watch(error)


def best_of(target: float, course: Course, run: Callable, choices: list[dict], cap: float = CAP) -> float:
    """The median over seeds for the setting that is quickest on the first seed, or for the runner-up."""
    runners, trials = [partial(run, settings) for settings in choices], []
    for runner in runners:
        seconds_to(target, course, runner, 0, cap=0)  # compiles
        trials.append(seconds_to(target, course, runner, 0, min([cap, *(1.5 * t for t in trials)])))
    best = math.inf
    for k in np.argsort(trials)[:2]:
        if trials[k] < math.inf:
            times = [seconds_to(target, course, runners[k], seed, min(cap, best)) for seed in SEEDS[1:]]
            best = min(best, median([trials[k], *times]))
    return best


def _result(work: str, name: str, ours: float, peer: str, theirs: float) -> Result:
    return Result(work, name, ours, peer, min(theirs, CAP), None, theirs > CAP)


def to_quality() -> Iterator[Result]:
    libraries, jitted = [], []
    for name in RACED:
        course = Course(name)
        target = course.quality_target()
        course.fit(members=1, epochs=2)  # compiles
        ours = median(seconds_to(target, course, run_tansig, seed) for seed in SEEDS)
        times = {"scikit-learn": best_of(target, course, run_sklearn, SKLEARN_ADAM + SKLEARN_LBFGS)}
        batches = [{"batches": 1}, {"batches": 4}]
        times["torch-levenberg-marquardt"] = best_of(
            target, course, run_torch_lm, batches, min(CAP, *times.values())
        )
        best = min(times, key=times.get)
        libraries.append(_result("to the quality target", name, ours, best, times[best]))
        jitted.append(
            _result(
                "to the quality target, against JAX",
                name,
                ours,
                "JAX Adam",
                best_of(target, course, run_jax, ADAM),
            )
        )
    yield from with_mean(libraries, "the fastest", 25)
    yield from with_mean(jitted, "JAX Adam", 5)


def whole_fits() -> Iterator[Result]:
    """Ours holds out its own validation rows and stops itself. Adam is stopped by the test rows, for free."""
    results = []
    for name in FITTED:
        course = Course(name)
        fits = [
            partial(course.estimator(members=1, random_state=seed).fit, course.X_train, course.y_train)
            for seed in range(3)
        ]
        target = 1.02 * median(course.error(fit()) for fit in fits)
        ours = median(typical_seconds(fit, 0) for fit in fits)
        results.append(
            _result(
                "whole fit",
                name,
                ours,
                "scikit-learn Adam",
                best_of(target, course, run_sklearn, SKLEARN_ADAM),
            )
        )
    yield from with_mean(results, "scikit-learn Adam", 10)
