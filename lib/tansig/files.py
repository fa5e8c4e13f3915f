"""Files that are either whole or absent, folders that are not left behind, and safe names."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from shutil import copymode, rmtree
from tempfile import mkdtemp
from uuid import uuid4
from weakref import finalize

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds.

    As with a plain write, a link is followed and a private file stays private.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid4().hex[:8]}-{target.name[-40:]}")
    try:
        with suppress(FileNotFoundError):
            scratch.touch(target.stat().st_mode & 0o666 | 0o600)
        yield scratch
        with suppress(OSError):  # There is no earlier file, or the disk keeps no permissions.
            copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def temporary_folder(owner: object) -> Path:
    """It goes when its owner does, or the process. A `TemporaryDirectory` would warn of that."""
    folder = Path(mkdtemp(prefix="tansig-"))
    finalize(owner, rmtree, folder, ignore_errors=True)
    return folder


def safe_name(text: str) -> str:
    """A name for one file or folder on any system. If the text must change, a hash keeps it distinct."""
    name = re.sub(r"[^\w-]+", "-", text).strip("-")[:48]
    if name and name == text and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    return f"{name or 'name'}-{sha256(text.encode(errors='replace')).hexdigest()[:8]}"
