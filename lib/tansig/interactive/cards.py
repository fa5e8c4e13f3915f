"""How a run, a record and a fitted model look in a notebook."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import inf, isfinite, log, nan
from typing import TYPE_CHECKING

from tansig.data.names import some_names
from tansig.errors import Spelling, as_keyword, worded
from tansig.interactive.markup import Html, bar, card, curves, remark, table, tag

if TYPE_CHECKING:
    from tansig.models.base import Model
    from tansig.record import Record

Columns = Mapping[str, Sequence[float]]

_LOSSES = {"crossentropy": "log loss; the errors below are that divided by the number of outputs"}
# Each gauge's column of the record, its label and format, and the setting that limits it.
GAUGES = (
    ("epoch", "Epoch", "{:,.0f}", "epochs"),
    ("seconds", "Time", "{:,.2f} s", "time"),
    ("perf", "Performance", "{:.3g}", "goal"),
    ("gradient", "Gradient", "{:.3g}", "min_grad"),
    ("val_fail", "Validation checks", "{:.0f}", "max_fail"),
)


def run_panel(columns: Columns, limits: Mapping[str, float], best_epoch: int | None = None) -> Html:
    """The gauges beside the curves."""
    head = ("", "Start", "Now" if best_epoch is None else "End", "", "Limit")[: 5 if limits else 3]
    gauges = table((row[: len(head)] for row in _gauges(columns, limits)), head)
    layout = "display:flex;flex-wrap:wrap;gap:0 16px;align-items:center"
    return tag("div", gauges, curves(columns, best_epoch), style=layout)


def ending(record: Record, spelling: Spelling = as_keyword) -> str:
    return f"Stopped at epoch {record.epochs:,} ({record.stop}). {worded(record.stop.message, spelling)}"


def record_card(
    record: Record,
    limits: Mapping[str, float] | None = None,
    title: str = "",
    spelling: Spelling = as_keyword,
) -> Html:
    stopped = ending(record, spelling)
    parts = {"perf": "train", "vperf": "validation", "tperf": "test"}
    kept = {parts[name]: record.columns[name][record.best_epoch] for name in parts if name in record.columns}
    errors = ", ".join(f"{part} {error:.3g}" for part, error in kept.items() if isfinite(error))
    return card(
        tag("b", title or record.algorithm),
        run_panel(record.columns, limits or {}, record.best_epoch),
        remark(stopped) if record.stop in ("diverged", "interrupted") else tag("div", stopped),
        tag("div", f"The weights are those of epoch {record.best_epoch:,}, with errors: {errors}."),
    )


def model_card(model: Model) -> Html:
    network, targets, split = model.network_, model.targets_, model.split_
    layers = "-".join(map(str, network.sizes))
    facts = {
        "Network": f"{layers} ({', '.join(network.transfer)}), {network.n_weights:,} weights",
        "Members": (members := model.settings_.get("members", 1)) > 1
        and f"{members}; the record below is the first's",
        "Loss": _LOSSES.get(loss := model.settings_.get("loss", ""), loss),
        "Inputs": some_names([column.name for column in model.encoding_.used]),
        "Left out": some_names([f"{name} ({why})" for name, why in model.encoding_.left_out.items()]),
        "Target": some_names(targets.names),
        "Exposure": targets.exposure,
        "Classes": some_names(targets.classes or ()),
        "Rows": split
        and some_names([f"{len(rows):,} {part}" for part, rows in split._asdict().items() if len(rows)]),
    }
    return card(
        tag("b", repr(model)),
        table((name, fact) for name, fact in facts.items() if fact),
        *map(remark, model.caveats_),
        record_card(model.record_) if model.record_ else "",
    )


def _gauges(columns: Columns, limits: Mapping[str, float]) -> Iterator[tuple[str, ...]]:
    for name, label, form, setting in GAUGES:
        values, limit = columns.get(name, [nan]), limits.get(setting, inf)
        first, last = values[0], values[-1]
        if not isfinite(last) or (name == "val_fail" and not isfinite(columns.get("vperf", [nan])[0])):
            continue
        if limit == inf or (name == "val_fail" and not limit):
            share, shown = None, "none"
        elif name in ("perf", "gradient"):  # These fall by powers of ten, so 0 is infinitely far away.
            reached = 1 if last <= limit else None
            share = log(first / last) / log(first / limit) if 0 < limit < min(first, last) else reached
            shown = form.format(limit)
        else:
            share, shown = last / limit if limit else 1, form.format(limit)
        progress = "" if share is None else bar(min(max(share, 0), 1))
        yield label, form.format(first), form.format(last), progress, shown
