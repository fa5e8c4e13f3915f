"""A file is replaced whole, and otherwise as a plain write would."""

import sys

import pytest

from tansig.files import replacing, temporary_folder, write_file

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and links")


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    write_file(tmp_path / "a.csv", b"old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "a.csv") as scratch:
        scratch.write_bytes(b"half")
        raise ZeroDivisionError
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.csv": b"old"}


@posix
def test_a_private_file_is_never_readable_by_others(tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    with replacing(tmp_path / "a.csv") as scratch:
        scratch.write_bytes(b"salaries")
        assert scratch.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600


@posix
def test_a_link_still_leads_to_the_file_and_a_name_may_be_long(tmp_path):
    real = tmp_path / ("n" * 250)
    (tmp_path / "latest.json").symlink_to(real)
    write_file(tmp_path / "latest.json", b"new")
    assert (tmp_path / "latest.json").is_symlink()
    assert real.read_bytes() == b"new"


@pytest.mark.filterwarnings("error")
def test_a_temporary_folder_goes_quietly_with_its_owner():
    owner = set()
    folder = temporary_folder(owner)
    write_file(folder / "a" / "rows.csv", b"1")
    del owner
    assert not folder.exists()
