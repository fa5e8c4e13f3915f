"""Reading a study's parameters as Python, papermill and the command line give them."""

import re
from ast import literal_eval
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from tansig.algorithms.options import Count, NonNegative, Range, checked
from tansig.errors import InputError
from tansig.study.experiment import Conditions

# A number, a list of them, or text such as "20,10".
Numbers = float | str | Iterable[float]
# {"traingd": {"lr": 0.3}}, or text such as "traingd.lr=0.3", or a list of such texts.
Options = Mapping[str, Mapping[str, object]] | str | Iterable[str] | None

_Seeds = Annotated[int, Range("a whole number from 1 to 1000", lambda x: 1 <= x <= 1000)]


def as_list(values: object) -> list[Any]:
    """A list from a list, from one value, or from text with commas. Numbers in text become numbers."""
    if isinstance(values, str):
        values = [part.strip() for part in values.split(",") if part.strip()]
    return [_value(one) for one in values] if isinstance(values, Iterable) else [values]


def read_seeds(seeds: int) -> int:
    return checked("seeds", seeds, _Seeds)


def read_conditions(hidden: Numbers, transfer: str, epochs: int, min_grad: float | str) -> Conditions:
    return Conditions(
        tuple(checked("hidden", units, Count) for units in as_list(hidden) or [hidden]),
        transfer,
        checked("epochs", epochs, Count),
        checked("min_grad", _value(min_grad), NonNegative),
    )


def read_options(options: Options) -> dict[str, dict[str, object]]:
    """Each algorithm's options, by its name in the study."""
    if isinstance(options, Mapping):
        if not all(isinstance(own, Mapping) for own in options.values()):
            raise InputError(f"Give options by algorithm, like {{'traingd': {{'lr': 0.3}}}}, not {options}.")
        return {
            name: {option: _value(value) for option, value in own.items()} for name, own in options.items()
        }
    texts = [options] if isinstance(options, str) else options or ()
    found: dict[str, dict[str, object]] = {}
    # A comma ends an option only if another follows, so that a value may be a tuple.
    for text in (part for one in texts for part in re.split(r",(?=[^,=]+\.\w+\s*=)", one) if part.strip()):
        if not (parts := re.fullmatch(r"\s*([^=]+)\.(\w+)\s*=\s*(.+?)\s*", text)):
            raise InputError(f"Write an option as ALGORITHM.NAME=VALUE, like traingd.lr=0.3, not {text!r}.")
        name, option, value = parts.groups()
        if option in found.setdefault(name, {}):
            raise InputError(
                f"{name}.{option} is set twice. To compare two values, add the algorithm under a second "
                f"name, such as other={name}, and set other.{option}."
            )
        found[name][option] = _value(value)
    return found


def _value(value: Any) -> Any:
    """Text as the Python value that it spells, if any. papermill's YAML reads 1e-4 as text."""
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError):
            return float(value) if value == "inf" else literal_eval(value)
    return value
