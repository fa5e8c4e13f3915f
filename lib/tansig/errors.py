"""Errors and warnings that are the caller's to fix."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import NamedTuple, Self

TRANSPOSE = " Rows are samples: transpose MATLAB's matrices."


class Remedy(NamedTuple):
    """An option that settles a problem, such as `Remedy("If that marks a gap, add {}.", "missing", -200)`."""

    sentence: str  # {} stands for the option
    option: str  # its name in Python
    value: object = None


# How an interface writes an option and its value. It gives None for an option that its user does not have.
Spelling = Callable[[str, object], str | None]


def as_keyword(option: str, value: object) -> str:
    return option if value is None else f"{option}={value!r}"


class Message(str):
    """A cause and its remedies. As a string, it names the options as Python does."""

    cause: str
    remedies: tuple[Remedy, ...]

    def __new__(cls, cause: str, *remedies: Remedy) -> Self:
        message = super().__new__(cls, _join(cause, remedies, as_keyword))
        message.cause, message.remedies = cause, remedies
        return message


class InputError(ValueError):
    """Bad data, option or file. The message names the cause; commands print it without a traceback."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(Message(cause, *remedies))
        self.cause, self.remedies = cause, remedies


def worded(message: str | Exception, spelling: Spelling) -> str:
    """A note or an error for one interface. Remedies that its user does not have are left out."""
    if isinstance(message, Message | InputError):
        return _join(message.cause, message.remedies, spelling)
    return str(message)


def _join(cause: str, remedies: Iterable[Remedy], spelling: Spelling) -> str:
    spelt = [(remedy.sentence, spelling(remedy.option, remedy.value)) for remedy in remedies]
    return " ".join([cause, *(sentence.replace("{}", option) for sentence, option in spelt if option)])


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
