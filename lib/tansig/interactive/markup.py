"""HTML that needs no script, and takes its ink from the page, so that it suits light and dark themes."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

import numpy as np

_CURVES = {
    "perf": ("train", "#2B8CCB", "none"),
    "vperf": ("validation", "#009E73", "6 3"),
    "tperf": ("test", "#D55E00", "2 2"),
}
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 350, 24, 138
_MOST_POINTS = 120


class Html(str):
    """Finished markup. Any other text is escaped on its way into a page."""


def tag(name: str, *children: object, style: str = "") -> Html:
    inside = "".join(child if isinstance(child, Html) else escape(str(child)) for child in children)
    return Html(f'<{name} style="{style}">{inside}</{name}>')


def card(*children: object) -> Html:
    # The classes keep MathJax from reading a name such as "$5 to $10".
    inside = tag("div", *children, style="line-height:1.5;max-width:66em;overflow-wrap:anywhere")
    return Html(f'<div class="tex2jax_ignore mathjax_ignore">{inside}</div>')


def remark(text: str, colour: str = "#E69F00") -> Html:
    return tag("div", text, style=f"border-left:4px solid {colour};padding:2px 8px;margin:4px 0")


def table(rows: Iterable[Sequence[object]], head: Sequence[str] = ()) -> Html:
    cell = "text-align:left;padding:2px 16px 2px 0;border-bottom:1px solid #8884;overflow-wrap:break-word"
    lines = [[tag("th", name, style=cell) for name in head]]
    lines += [[tag("td", value, style=cell) for value in row] for row in rows]
    body = (tag("tr", *line, style="background:none") for line in lines)
    return tag(
        "table", *body, style="border-collapse:collapse;margin:4px 0;font-size:inherit;table-layout:auto"
    )


def download(path: Path, label: str) -> Html:
    """A link that holds the file itself."""
    address = f"data:application/octet-stream;base64,{b64encode(path.read_bytes()).decode()}"
    return Html(f'<a download="{escape(path.name)}" href="{address}">{escape(label)}</a>')


def bar(share: float) -> Html:
    done = tag("div", style=f"width:{share:.0%};height:8px;background:#2B8CCB")
    return tag("div", done, style="width:80px;background:#8884")


def curves(columns: Mapping[str, Sequence[float]], best_epoch: int | None = None) -> Html:
    """The errors by epoch on a log scale, as SVG, which is drawn far sooner than a matplotlib figure."""
    errors = {name: np.array(columns.get(name, ()), dtype=float) for name in _CURVES}
    epochs = {name: np.flatnonzero((values > 0) & (values < np.inf)) for name, values in errors.items()}
    logs = {name: np.log10(errors[name][at]) for name, at in epochs.items() if len(at)}
    if not logs:
        return Html()
    low, high = min(map(np.min, logs.values())), max(map(np.max, logs.values()))
    last = len(errors["perf"]) - 1
    across, down = (_RIGHT - _LEFT) / max(last, 1), (_BOTTOM - _TOP) / (high - low or 1)

    parts = [_label(_LEFT, 155, "0"), _label(_RIGHT, 155, f"epoch {last:,}", "end")]
    for level in {low, (low + high) / 2, high}:
        y = _BOTTOM - (level - low) * down
        parts.append(f'<path d="M{_LEFT} {y:.0f}H{_RIGHT}" stroke="#8884"/>')
        parts.append(_label(_LEFT - 5, y + 4, f"{10**level:.3g}", "end"))
    if best_epoch is not None:
        x = _LEFT + best_epoch * across
        parts.append(f'<path d="M{x:.0f} {_TOP}V{_BOTTOM}" stroke="currentColor" stroke-dasharray="1 3"/>')
    for place, (name, values) in enumerate(logs.items()):
        label, colour, dashes = _CURVES[name]
        kept = _outline(values)
        xs, ys = _LEFT + epochs[name][kept] * across, _BOTTOM - (values[kept] - low) * down
        points = " ".join(map("{:.1f},{:.1f}".format, xs.tolist(), ys.tolist()))
        key, line = _LEFT + 100 * place, f'fill="none" stroke="{colour}" stroke-dasharray="{dashes}"'
        parts.append(
            f'<path d="M{points}M{key} 8h18" {line} stroke-width="1.6"/>{_label(key + 22, 12, label)}'
        )
    frame = (
        'width="360" height="160" font-size="11" fill="currentColor" role="img" aria-label="Error by epoch"'
    )
    return Html(f"<svg {frame}>{''.join(parts)}</svg>")


def _label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'


def _outline(values: np.ndarray) -> np.ndarray:
    """The positions of each stretch's lowest and highest value, so that thinning hides no spike."""
    width = -(-2 * len(values) // _MOST_POINTS)
    starts = np.arange(0, len(values), width)
    stretches = values.take(starts[:, None] + np.arange(width), mode="clip")
    return np.unique([0, len(values) - 1, *starts + stretches.argmin(1), *starts + stretches.argmax(1)])
