"""Where tansig's own files are: those that come with it, and those that it downloads."""

import os
from pathlib import Path

from tansig.errors import InputError

CASDATASETS = (
    "https://raw.githubusercontent.com/dutangc/CASdatasets/dbac69aca3dc8dc872a744e20b94c60c06cbd440/data/"
)
PATIENCE = 20  # seconds of silence after which a download is given up
SHA256 = {
    "beMTPL97.rda": "955a821a7a693bf18076c425e4d5a5a99889f3c89e1fbd99eca6239c11e963a6",
    "fremotor1prem0304a.rda": "01fc33a08b250e8dfcbb8e4caf146142b9cb869ed038ec94b83535e7610e245e",
    "uslapseagent.rda": "6ad055616965c70d5918e97837d84c271507d9b4a75e1969cad1f1849f0debdd",
    "ustermlife.rda": "3ef51d97135bc675b9a94525103be06f68be4168faa26a44ccb9b40489b933e1",
}


def bundled(folder: str) -> Path:
    """The `data` or `notebooks` folder: inside the package if installed, at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "bundled" / folder
    return installed if installed.is_dir() else package.parents[1] / folder


def downloaded(file: str) -> Path:
    """A checked copy of one of the publisher's files, fetched on first use into `TANSIG_DATA`."""
    import pooch

    folder = Path(os.environ.get("TANSIG_DATA") or pooch.os_cache("tansig")).expanduser()
    path, address = folder / file, CASDATASETS + file
    if path.is_file():
        # Pooch would download over a file that differs, and it may be the user's own.
        if pooch.file_hash(str(path)) != SHA256[file]:
            raise InputError(f"{path} is damaged or another version (its SHA-256 differs). Move it away.")
        return path
    fetch = pooch.HTTPDownloader(timeout=PATIENCE)
    try:
        return Path(pooch.retrieve(address, SHA256[file], fname=file, path=folder, downloader=fetch))
    except (OSError, ValueError) as error:
        cause = "its SHA-256 differs" if isinstance(error, ValueError) else _why(error)
        raise InputError(
            f"Could not download {file} ({cause}). Fetch {address} and put it in {folder}, "
            "or set TANSIG_DATA to a folder that holds it."
        ) from error


def _why(error: OSError) -> str:
    """requests raises the errors of the network, and gives each a `response`."""
    if not hasattr(error, "response"):
        return error.strerror or str(error)
    if error.response is None:
        return f"the server could not be reached, or was silent for {PATIENCE} seconds"
    return f"the server answered {error.response.status_code} {error.response.reason}"
