"""Libraries that few users need, and so are installed only on request."""

from importlib.util import find_spec

from tansig.errors import InputError

_MODULES = {"dask": ("dask", "distributed"), "sql": ("sqlalchemy",), "lab": ("anywidget", "ipywidgets", "voila")}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise InputError(f'{purpose} needs an extra. Run: pip install "tansig[{extra}]"')
