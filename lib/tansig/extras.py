"""Libraries that few users need, and so are installed only on request."""

from importlib.util import find_spec

from tansig.errors import InputError

_MODULES = {
    "dask": ("dask", "distributed"),
    "sql": ("sqlalchemy",),
    "lab": ("anywidget", "ipywidgets", "voila"),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        # The libraries are named, since "tansig[...]" could fetch another project of that name.
        raise InputError(f"{purpose} needs the extra {extra!r}. Run: pip install {' '.join(_MODULES[extra])}")
