"""The code of an exported model. `export` puts a copy of `values.py` before it, and fills in MODEL."""

from typing import Any

import numpy as np

from tansig.data.values import column_places, is_number, key_days, key_number, level_key

MODEL: dict[str, Any] = {}


def _softmax(z: np.ndarray) -> np.ndarray:
    powers = np.exp(z - z.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


_TRANSFERS: dict[str, Any] = {
    "purelin": lambda z: z,
    "tansig": np.tanh,
    "logsig": lambda z: np.exp(-np.logaddexp(0, -z)),
    "softmax": _softmax,
    "poslin": lambda z: np.maximum(z, 0),
    "satlin": lambda z: np.clip(z, 0, 1),
    "satlins": lambda z: np.clip(z, -1, 1),
    "elliotsig": lambda z: z / (1 + np.abs(z)),
}


def predict(table: Any) -> np.ndarray:
    """The prediction for each row of a data frame, a dict of columns, a list of dicts or a 2-D array."""
    result = outputs(table)
    if MODEL["classes"] is not None:
        return np.array(MODEL["classes"])[result.argmax(axis=1)]
    return result[:, 0] if MODEL["flat"] and result.shape[1] == 1 else result


def predict_proba(table: Any) -> np.ndarray:
    """The probability of each of MODEL["classes"]."""
    if MODEL["classes"] is None:
        raise ValueError("This model predicts amounts, not classes.")
    result = np.maximum(outputs(table), MODEL["least_probability"])
    return result / result.sum(axis=1, keepdims=True)


def outputs(table: Any) -> np.ndarray:
    """A column for each target or class."""
    signal = np.vstack([_encode(column, values) for column, values in _find_columns(table)]).T
    for layer in MODEL["layers"]:
        signal = _TRANSFERS[layer["transfer"]](signal @ np.array(layer["weights"]) + layer["biases"])
    result = np.zeros((len(signal), len(MODEL["scales"])))
    result[:, MODEL["live"]] = signal
    result = result * MODEL["scales"] + MODEL["offsets"]
    return np.hstack([1 - result, result]) if MODEL["classes"] and result.shape[1] == 1 else result


def _find_columns(table: Any) -> list[tuple[dict[str, Any], Any]]:
    if isinstance(table, list | tuple) and table and isinstance(table[0], dict):
        names = dict.fromkeys(name for row in table for name in row)
        table = {name: [row.get(name) for row in table] for name in names}
    if hasattr(table, "items"):
        given = [(name, [v] if isinstance(v, str) or not np.iterable(v) else v) for name, v in table.items()]
    else:
        array = np.asarray(table, dtype=None if isinstance(table, np.ndarray) else object)
        given = list(enumerate(np.atleast_2d(array).T))
    if not (MODEL["named"] and any(isinstance(name, str) for name, _ in given)):
        if len(given) != MODEL["n_columns"]:
            raise ValueError(f"The table has {len(given)} columns, but {MODEL['n_columns']} are expected.")
        return [(column, given[column["position"]][1]) for column in MODEL["columns"]]

    wanted = [column["name"] for column in MODEL["columns"]]
    found = column_places(wanted, [str(name) for name, _ in given])
    for name, places in zip(wanted, found, strict=True):
        if len(places) != 1:
            raise ValueError(f"The table needs one column named {name!r}, but has {len(places)}.")
    return [(column, given[place][1]) for column, (place,) in zip(MODEL["columns"], found, strict=True)]


def _encode(column: dict[str, Any], values: Any) -> np.ndarray:
    """One raw column as (inputs, rows)."""
    if column["kind"] == "category":
        places, distinct = _distinct(values)
        codes = [column["codes"].get(level_key(value), column["unseen"]) for value in distinct]
        return np.array(column["lookup"])[:, codes][:, places]
    if column["kind"] == "number" and getattr(values, "dtype", None) in (float, np.float32, int, bool):
        numbers = np.array(values, dtype=float)
        numbers[np.isin(numbers, [float(key) for key in column["missing"] if is_number(key)])] = np.nan
    else:
        places, distinct = _distinct(values)
        numbers = np.array([_number(column, value) for value in distinct], dtype=float)[places]
    known = ~np.isnan(numbers)
    if np.isinf(numbers).any() or (column["fill"] is None and not known.all()):
        raise ValueError(f"Column {column['name']!r} holds an infinity or a gap that the model cannot fill.")
    numbers[~known] = column["fill"]
    inputs = [(numbers - column["offset"]) / column["scale"]]
    for days in column["cycles"]:
        angle = numbers % days * (2 * np.pi / days)
        inputs += [np.sin(angle) * known, np.cos(angle) * known]
    return np.array(inputs + [np.where(known, column["off"], 1.0)] * column["indicator"])


def _distinct(values: Any) -> tuple[Any, Any]:
    """Each row's place among the distinct values, so that each of those is read once."""
    if hasattr(values, "factorize"):  # a pandas column
        return values.factorize(use_na_sentinel=False)
    seen: dict[Any, int] = {}
    return [seen.setdefault(value, len(seen)) for value in values], seen


def _number(column: dict[str, Any], value: Any) -> float:
    if not (key := level_key(value)) or key in column["missing"]:
        return np.nan
    if isinstance(value, np.timedelta64):
        return value / np.timedelta64(1, "D")
    if hasattr(value, "total_seconds"):
        return value.total_seconds() / 86400
    number = key_days(key) if column["kind"] == "date" else key_number(key)
    if number is None:
        raise ValueError(f"Column {column['name']!r} should hold a {column['kind']}, not {value!r}.")
    return float(value) if isinstance(value, np.floating) else number
