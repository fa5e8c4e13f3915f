"""A fitted model as one Python file that needs only NumPy, like the work of MATLAB's genFunction."""

import inspect
import os
from pprint import pformat
from typing import Any

from tansig.data import values
from tansig.data.inputs import USED, Column
from tansig.errors import InputError
from tansig.files import write_file
from tansig.models.fitted import Fitted
from tansig.models.formats import export_template

_HEADER = '''"""A neural network exported by tansig. It needs NumPy and Python 3.11 or later.

`predict(table)` takes the raw columns that MODEL["columns"] names. A classifier also has `predict_proba`.
"""
'''


def export(model: Fitted, path: str | os.PathLike[str]) -> None:
    """Names and levels enter the file only as escaped literals, so they stay text."""
    imports, code = set(), []
    for module in (values, export_template):
        for line in inspect.getsource(module).split('"""\n', 1)[1].splitlines():
            if not line.startswith(("import ", "from ", "MODEL: ")):
                code.append(line)
            elif not line.startswith(("from tansig", "MODEL: ")):
                imports.add(line)
    data = "MODEL = " + pformat(_describe(model), width=110, compact=True, sort_dicts=False)
    parts = (_HEADER, "\n".join(sorted(imports)), "\n".join(code).strip(), data)
    try:
        write_file(path, ("\n\n\n".join(part.strip() for part in parts) + "\n").encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _describe(model: Fitted) -> dict[str, Any]:
    encoding, targets, network = model.encoding_, model.targets_, model.network_
    return {
        "caveats": model.caveats_,
        "targets": targets.names,
        "classes": targets.classes and list(targets.classes),
        "least_probability": model.least_probability,
        "flat": targets.flat,
        "offsets": [*map(float, targets.offsets)],
        "scales": [*map(float, targets.scales)],
        "live": targets.live,
        "named": encoding.named,
        "n_columns": len(encoding.columns),
        "columns": [_describe_column(c, place) for place, c in enumerate(encoding.columns) if c.kind in USED],
        "layers": [
            {"transfer": transfer, "biases": layer[0].tolist(), "weights": layer[1:].tolist()}
            for layer, transfer in zip(network.layers(model.weights_), network.transfer, strict=True)
        ],
    }


def _describe_column(column: Column, position: int) -> dict[str, Any]:
    common = {"name": column.name, "position": position, "kind": column.kind}
    if column.kind == "category":
        return common | {
            "codes": column.codes,
            "unseen": len(column.levels),
            "lookup": column.lookup.tolist(),
        }
    numbers = {name: float(getattr(column, name)) for name in ("offset", "scale", "off")}
    numbers["fill"] = column.fill and float(column.fill)  # type: ignore[assignment]
    return common | numbers | {name: getattr(column, name) for name in ("indicator", "cycles", "missing")}
