"""What `explore` computes: several algorithms and the baselines, on one split of one table."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tansig.algorithms import Stop
from tansig.data.catalogue import load_dataset
from tansig.data.task import Problem
from tansig.errors import InputError
from tansig.io.reading import Reading
from tansig.models import defaults
from tansig.models.assessment import Outputs, metrics
from tansig.models.baselines import baselines
from tansig.models.from_table import Trained, fit_table

AUTOMATIC = "automatic"


@dataclass
class Comparison:
    trained: dict[str, Trained] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # on test rows; the baselines' too
    notes: list[str | Exception] = field(default_factory=list)


def dataset_file(name: str, folder: Path) -> tuple[Path, str, str | None]:
    """A data set as a file like any other, with the names of its target and of its groups, if any."""
    data, path = load_dataset(name), folder / f"{name}.parquet"
    data.inputs.join([part for part in (data.groups, data.target) if part is not None]).to_parquet(path)
    return path, str(data.target.name), getattr(data.groups, "name", None)


def compare(reading: Reading, problem: Problem, algorithms: Sequence[str], **settings: Any) -> Comparison:
    """An algorithm that fails leaves a note, and the others go on."""
    if not algorithms:
        raise InputError("Choose at least one algorithm.")
    # Left to itself trainbr takes no validation rows, and would be tested on other rows than the rest.
    usual = defaults.validation_fraction(len(problem.inputs))
    settings |= {"validation_fraction": usual, "random_state": 0}
    result = Comparison(notes=[*problem.notes()])
    for name in algorithms:
        try:
            with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
                trained = fit_table(
                    reading, problem, algorithm=None if name == AUTOMATIC else name, **settings
                )
        except InputError as error:
            result.notes.append(error)
            continue
        result.trained[name] = trained
        result.notes += [_message_of(warning.message) for warning in caught or ()]
        if trained.model.record_.stop is Stop.INTERRUPTED:
            break
    if not result.trained:
        raise next(note for note in result.notes if isinstance(note, InputError))
    result.scores = _test_scores(problem, result.trained)
    return result


def _message_of(warning: Warning | str) -> str:
    """The text that a warning was given, which may be a `Message` with remedies."""
    text = warning.args[0] if isinstance(warning, Warning) and warning.args else warning
    return text if isinstance(text, str) else str(warning)


def _test_scores(problem: Problem, trained: dict[str, Trained]) -> dict[str, dict[str, float]]:
    model = next(iter(trained.values())).model
    train, _, test = model.split_
    if not len(test):
        raise InputError("The table has too few rows to hold any out for testing.")
    classes = getattr(model, "classes_", None)
    outputs = {name: each.outputs(problem.inputs.iloc[test]) for name, each in trained.items()}
    targets = problem.target.to_numpy()[train, None]
    targets = (targets if classes is None else targets == classes).astype(float)
    X = model.encoding_.narrowed().transform(problem.inputs)
    for name, guessed in baselines(X[train], targets, X[test], problem.task).items():
        outputs[f"baseline: {name}"] = guessed
    target = problem.target.iloc[test]
    return {
        name: metrics(Outputs.of(target, values, problem.task, classes)) for name, values in outputs.items()
    }
