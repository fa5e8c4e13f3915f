"""File names made from users' text."""

import re
from hashlib import sha256

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def safe_name(text: str) -> str:
    """A name for one file or folder on any system. If the text must change, a hash keeps it distinct."""
    name = re.sub(r"[^\w-]+", "-", text).strip("-")[:48]
    if name and name == text and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    return f"{name or 'name'}-{sha256(text.encode(errors='replace')).hexdigest()[:8]}"
