"""The one place where earlier parts of the library reach later ones.

`model.plot`, the displays in Jupyter and a fit on Dask need parts that themselves import the models.
Each name here is imported when it is first used, as in `deferred.plot_model(...)`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tansig.cluster.frames import fit_frame, predict_frame
    from tansig.interactive.cards import model_card, record_card
    from tansig.interactive.window import TrainingWindow
    from tansig.plots.by_name import plot_model

__all__ = ["TrainingWindow", "fit_frame", "model_card", "plot_model", "predict_frame", "record_card"]

_HOMES = {
    "cluster.frames": ("fit_frame", "predict_frame"),
    "interactive.cards": ("model_card", "record_card"),
    "interactive.window": ("TrainingWindow",),
    "plots.by_name": ("plot_model",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"tansig.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
