"""A study's output folder: its lock, and replacing the last results only once the new ones are whole."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from shutil import rmtree

from filelock import FileLock, Timeout

from tansig.errors import InputError
from tansig.files import write_file

BUNDLED_STUDY = "the study of the papers"


@dataclass(frozen=True)
class Folder:
    """The full study has a `full` folder inside each of the default study's."""

    root: Path
    full: bool = False

    def _part(self, *names: str) -> Path:
        return self.root.joinpath(*names, "full" if self.full else "")

    @property
    def figures(self) -> Path:
        return self._part("figures")

    @property
    def reports(self) -> Path:
        return self._part("reports")

    @property
    def notebooks(self) -> Path:
        return self._part("results", "notebooks")

    @property
    def jobs(self) -> Path:
        return self._part("results", "jobs")

    @property
    def runs(self) -> Path:
        return self.root / "results" / "runs"

    @property
    def manifest(self) -> Path:
        """Names the study that the folder holds, and the files that it wrote."""
        return self.reports / "manifest.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lifts the lock when its process ends, so a killed study leaves none."""
        try:
            (self.root / "results").mkdir(parents=True, exist_ok=True)
        except (NotADirectoryError, FileExistsError, PermissionError) as error:
            raise InputError(f"Cannot write a study to {self.root}: {error.strerror}.") from error
        try:
            lock = FileLock(self.root / "results" / "lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another study is running in {self.root}. Wait, or choose another --out."
            ) from None
        with lock:
            yield

    def check(self, study: str, names: Iterable[str], source: Path | None = None) -> set[str]:
        """Refuse to write these files over anything but this study's own. Returns its present files."""
        ours: set[str] = set()
        for manifest in (Folder(self.root, full).manifest for full in (False, True)):
            if manifest.is_file():
                holds, files = _read_manifest(manifest)
                if holds != study:
                    raise InputError(f"{self.root} holds {holds}. Choose another --out for {study}.")
                ours = files if manifest == self.manifest else ours
        if source and source.resolve() in {(self.root / name).resolve() for name in ours}:
            raise InputError(f"{source} is one of this study's own results. Choose another --out.")
        for name in names:
            if name not in ours and (self.root / name).exists():
                raise InputError(f"{self.root / name} is not from a study. Move it, or choose another --out.")
        return ours

    def publish(self, study: str, files: dict[str, bytes]) -> None:
        """Put these files in the place of the study's earlier ones.

        All are written aside first, so a full disk changes nothing. What remains is renaming.
        """
        earlier = self.check(study, files)
        staging = self.reports / ".partial-study"
        rmtree(staging, ignore_errors=True)
        changed = [name for name in sorted(files) if not _holds(self.root / name, files[name])]
        try:
            staging.mkdir(parents=True)
            for number, name in enumerate(changed):
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / str(number)).write_bytes(files[name])
            (staging / "manifest").write_bytes(_manifest(study, files))
            # Until the last step it lists both sets, so after a kill every file is still known as ours.
            write_file(self.manifest, _manifest(study, {*earlier, *files}, complete=False))
            for number, name in enumerate(changed):
                (staging / str(number)).replace(self.root / name)
            for name in earlier - files.keys():
                (self.root / name).unlink(missing_ok=True)
                with suppress(OSError):  # not empty
                    for parent in PurePosixPath(name).parents[:-2]:
                        (self.root / parent).rmdir()
            (staging / "manifest").replace(self.manifest)
        finally:
            rmtree(staging, ignore_errors=True)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _manifest(study: str, names: Iterable[str], complete: bool = True) -> bytes:
    manifest = {"study": study, "complete": complete, "files": sorted(names)}
    return f"{json.dumps(manifest, indent=1)}\n".encode()


def _read_manifest(path: Path) -> tuple[str, set[str]]:
    try:
        manifest = json.loads(path.read_bytes())
        study, names = manifest["study"], set(manifest["files"])
        inside = all(
            Path(name).parts[0] in ("figures", "reports") and ".." not in Path(name).parts for name in names
        )
    except (ValueError, LookupError, TypeError):
        inside = False
    if not inside:
        raise InputError(f"{path} is damaged or not from a study. Move it, or choose another --out.")
    return study, names
