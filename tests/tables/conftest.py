import sys

import pytest

from customers import customers
from tansig.cli import main


@pytest.fixture
def tansig(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds t.csv. Gives its output or, with `fails`, its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # So that it is put back afterwards.
    customers(200).to_csv("t.csv", index=False)

    def run(line, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["tansig", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        if fails:
            assert ended.value.code.startswith("Error: ")
            assert "\n" not in ended.value.code
            return ended.value.code
        assert ended.value.code == 0
        return printed.out if "--json" in line else printed.out + printed.err

    return run
