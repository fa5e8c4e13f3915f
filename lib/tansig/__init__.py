"""Training algorithms for small neural networks, and a study that compares them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tansig.algorithms import ALGORITHMS, Step, Stop
    from tansig.errors import InputError
    from tansig.interactive import TrainingWindow, explore
    from tansig.io.reading import read_table
    from tansig.models.estimators import FitNet, PatternNet
    from tansig.models.formats.loading import load
    from tansig.models.formats.matlab import load_matlab
    from tansig.network import Network, Objective
    from tansig.study.results import Study
    from tansig.training import train

__all__ = [
    "ALGORITHMS",
    "FitNet",
    "InputError",
    "Network",
    "Objective",
    "PatternNet",
    "Step",
    "Stop",
    "Study",
    "TrainingWindow",
    "explore",
    "load",
    "load_matlab",
    "read_table",
    "train",
]

# Each name is imported on first use, so that `tansig --help` does not wait for scikit-learn.
_HOMES = {
    "algorithms": ("ALGORITHMS", "Step", "Stop"),
    "io.reading": ("read_table",),
    "errors": ("InputError",),
    "interactive": ("TrainingWindow", "explore"),
    "models.estimators": ("FitNet", "PatternNet"),
    "models.formats.matlab": ("load_matlab",),
    "models.formats.loading": ("load",),
    "network": ("Network", "Objective"),
    "study.results": ("Study",),
    "training": ("train",),
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("tansig")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"tansig.{module}"), name)
    raise AttributeError(f"module 'tansig' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
