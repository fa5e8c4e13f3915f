"""The parameter `class_weight`, and when a model needs it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tansig.errors import InputError, Message, Remedy, check_choice
from tansig.models.targets import Targets


def weigh_classes(
    targets: Targets, sizes: np.ndarray, class_weight: Any, further: bool
) -> tuple[np.ndarray | None, np.ndarray]:
    """Each class's weight, if asked for, and weighted size. One class will do to train `further`."""
    assert targets.classes is not None
    by_class = None if class_weight is None else _class_weights(class_weight, targets.classes, sizes)
    shares = sizes if by_class is None else sizes * by_class
    if np.count_nonzero(shares) < 2 and not further:
        only = f", {targets.classes[shares.argmax()]!r}" if shares.any() else ""
        raise InputError(f"The training rows of {targets.names[0]!r} hold at most one class{only}.")
    return by_class, shares


def single_answer(targets: Targets, outputs: np.ndarray) -> list[str]:
    """A caveat if a classifier's `outputs`, on some of its training rows, choose one class for all."""
    chosen = np.unique(outputs.argmax(axis=1))
    if targets.classes is None or outputs.shape[1] == 1 or len(chosen) > 1:
        return []
    cause = (
        f"The model answers {targets.classes[chosen[0]]!r} for all {len(outputs):,} training rows that "
        "it was tried on. Its probabilities may still rank them."
    )
    balance = Remedy("To have rare classes chosen, add {}.", "class_weight", "balanced")
    return [Message(cause) if targets.class_weights else Message(cause, balance)]


def _class_weights(given: Any, classes: tuple[Any, ...], sizes: np.ndarray) -> np.ndarray:
    if not isinstance(given, Mapping):
        check_choice("class_weight", given, ("balanced", None))
        return sizes.max() / np.where(sizes, sizes, sizes.max())
    # A fold of a cross-validation may lack a class. That cannot be a misspelling if all others are named.
    if not given.keys() >= set(classes):
        for label in given:
            check_choice("class in class_weight", label, classes)
    weights = [given.get(label, 1.0) for label in classes]
    if not all(isinstance(weight, int | float | np.number) and 0 <= weight < np.inf for weight in weights):
        raise InputError(f"class_weight must hold finite numbers, none negative, not {dict(given)}.")
    return np.array(weights, dtype=float)
