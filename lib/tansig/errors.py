"""Errors and warnings that are the caller's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches

TRANSPOSE = " Rows are samples: transpose MATLAB's matrices."


class InputError(ValueError):
    """Bad data, option or file. The message names the cause; commands print it without a traceback."""


class DataWarning(UserWarning):
    """Rows or columns of the table were not used."""


def check_choice(kind: str, name: object, valid: Iterable[object]) -> None:
    """Refuse a name that is not among the valid ones, and list those."""
    choices = list(valid)
    if name in choices:
        return
    spelt = [str(choice) for choice in choices]
    close = get_close_matches(str(name), spelt, n=1) or get_close_matches(str(name).lower(), spelt, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"Unknown {kind} {name!r}.{hint} Valid: {', '.join(spelt) or 'none'}.")
