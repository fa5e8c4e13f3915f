"""The result of a SQL query, fetched once and in chunks into a temporary folder of Parquet files.

The rest of tansig sees only that folder. So the rows cannot change between passes, and the address with its
password goes no further than this file.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import quote, quote_plus

from tansig.errors import InputError, Remedy
from tansig.extras import require

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlalchemy import URL

_CHUNK_CELLS = 500_000
_TYPED = (bool, int, float, Decimal, str, date, time, timedelta, type(None))
_SECRET = re.compile(r"pass|pwd|secret|token|key|credential|odbc_connect", re.IGNORECASE)
# Where a password ends is not certain, so all up to the last @, or the rest of the line, is hidden.
_SETTING = re.compile(
    r"((?:pass(?:word|wd)?|pwd|secret|token|credentials?|odbc_connect)\s*(?:=|%3D)).*", re.I
)
_LOGIN = re.compile(r"(\w\w:[/\\]+[^\s/:]*:|\bjdbc:[\w:]+/(?!/)|[\w.]{2}:(?![\s/\\])).*(?=@)", re.I)
_ADDRESS = re.compile(r"\s*(?:[A-Za-z][\w+]+:/|jdbc:)|.{2,}?:[^\\]*@|[\w.]+/[^/@]+@[\w.]+(?::\d+)?/\w+$")


def without_passwords(text: str) -> str:
    """The text with *** for what may be a password in any form of address."""
    lines = text.splitlines(keepends=True)
    for at, line in enumerate(lines):
        login, setting = _LOGIN.search(line), _SETTING.search(line)
        if login and setting:
            lines[at] = line[: min(login.end(1), setting.end(1))] + "***" + line[setting.end() :]
        elif found := login or setting:
            lines[at] = line[: found.end(1)] + "***" + line[found.end() :]
    return "".join(lines)


@contextmanager
def local_path(source: str | os.PathLike[str], query: str | None = None) -> Iterator[Path]:
    """A file or a folder as it is. For a SQLAlchemy address, a folder that lasts as long as the block."""
    address = os.fspath(source)
    # A mistyped address counts too: as a missing file, it would be shown with its password.
    if not (_ADDRESS.match(address) or _SETTING.search(address)) or os.path.exists(address):  # noqa: PTH110  Path's raises on a long name.
        if query is not None:  # The text is not repeated: it may be a mistyped address, with a password.
            raise InputError("A query needs a database's address, such as postgresql://user@host/name.")
        yield Path(source)
        return
    if not (query or "").strip():
        raise InputError(
            "A database's address needs a query.",
            Remedy("Add one, such as {}.", "query", "SELECT * FROM policies"),
        )
    require("sql", "Reading a database")
    with TemporaryDirectory(prefix="tansig-") as scratch:
        folder = Path(scratch, "query")
        folder.mkdir()
        if failure := _try_fetching(address.strip(), str(query), folder):
            raise InputError(failure)  # Out here, no traceback leads back to the driver's own error.
        yield folder


def _try_fetching(address: str, query: str, folder: Path) -> str | None:
    """What went wrong, if anything, without the password."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(re.sub(r"^postgres(?=[:+])", "postgresql", address))
    except (ArgumentError, ValueError):
        url = None
    if url is None or _misparsed(url):
        return "The address is not like postgresql://user@host/name. In a name or password, write @ as %40."
    names_a_file = url.get_backend_name() == "sqlite" and "uri" not in url.query
    if names_a_file and not Path(url.database or "").is_file():
        name = without_passwords(url.database or "")
        return f"There is no SQLite file {name!r}. An absolute path takes four slashes after sqlite:."
    try:
        _fetch(url, query, folder)
    except ImportError as error:
        return (
            f"The driver for {url.drivername} is not installed ({error.name}). Install it, or name another."
        )
    except Exception as error:  # Drivers have errors of their own, and any may quote the address.
        said = str(getattr(error, "orig", None) or error)
        secrets = [
            url.password,
            *(v for k, vs in url.normalized_query.items() if _SECRET.search(k) for v in vs),
        ]
        for secret in sorted(map(str, filter(None, secrets)), key=len, reverse=True):
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
                said = said.replace(spelling, "***")
        return without_passwords(f"Reading from {url.get_backend_name()} failed: {' '.join(said.split())}")
    return None


def _misparsed(url: "URL") -> bool:
    """Whether part of a password has landed where a driver would show it, or look it up as a host."""
    in_query = re.search(r"\?.*=", f"{url.username}:{url.password}")
    return bool(
        in_query
        or "@" in f"{url.host}{url.database if url.password else ''}{[*url.query]}"
        or _SETTING.search(f"{url.host} {url.database}")
    )


def _fetch(url: "URL", query: str, folder: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet
    from sqlalchemy import NullPool, create_engine

    # Nothing is committed, and the query goes as it was typed: % and :name are not placeholders.
    options = {"stream_results": True, "no_parameters": True, "postgresql_readonly": True}
    with create_engine(url, poolclass=NullPool).connect() as connection:
        if url.get_backend_name() == "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")
        result = connection.execution_options(**options).exec_driver_sql(query)
        names = list(result.keys())
        if len(set(names)) < len(names):
            raise InputError("Two columns of the result have the same name. Rename one with AS.")
        number = 0
        for number, rows in enumerate(result.partitions(max(_CHUNK_CELLS // len(names), 1)), 1):
            columns = [_column(values) for values in zip(*rows, strict=True)]
            parquet.write_table(pa.table(columns, names), folder / f"{number}.parquet")
        if not number:
            raise InputError("The query gives no rows.")


def _column(values: Sequence[object]) -> "pa.Array":
    """As its own type or, where Arrow has none or SQLite mixes several, as text."""
    import pyarrow as pa

    if all(issubclass(kind, _TYPED) for kind in set(map(type, values))):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            pass
    return pa.array([None if value is None else str(value) for value in values], pa.string())
