"""No form of address shows its password. Addresses are only parsed: fetching is replaced."""

import traceback

import pytest

from tansig import InputError, read_table
from tansig.io import database

ADDRESSES = [
    "host=db user=ann password=sesame dbname=shop",
    "host=db password='open sesame' dbname=shop",
    "Driver={SQL Server};Server=db;UID=ann;PWD={open;sesame}",
    "jdbc:postgresql://db/shop?user=ann&password=sesame",
    "jdbc:sqlserver://db:1433;user=ann;password=sesame",
    "jdbc:oracle:thin:ann/sesame@db:1521:shop",
    "ann:sesame@tcp(db:3306)/shop",
    "postgresql://db:5432/shop?password=open@sesame",
    "postgresql://db:5432/shop?user=ann@corp&password=sesame",
    "postgresql://db/shop?user=ann@corp&password=open@sesame",
    "postgresql://ann:sesame@db/shop?application_name=a@b",
    "postgresql://db;password=sesame",
    "mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3Dsesame",
]


@pytest.fixture(autouse=True)
def no_connection(monkeypatch):
    def fail(url, *_):
        raise RuntimeError(f"no route to {url.host}, as {url.username}, for {url.render_as_string(False)}")

    monkeypatch.setattr(database, "_fetch", fail)


@pytest.mark.parametrize("address", ADDRESSES)
def test_no_error_shows_it(tansig, address):
    assert "sesame" not in database.without_passwords(f"Got an extra argument ({address})")
    for query in ("SELECT 1", None):
        with pytest.raises(InputError) as raised:
            read_table(address, query=query)
        assert "sesame" not in "".join(traceback.format_exception(raised.value))
    assert "sesame" not in tansig("export --out s.py", address, fails=True)


@pytest.mark.parametrize(
    "text", ["t.csv: Column 'mail' holds 'ann@example.org'.", "C:\\data\\a@b.csv: Gone."]
)
def test_other_text_is_left_alone(text):
    assert database.without_passwords(text) == text


def test_the_short_name_of_postgresql_is_understood():
    with pytest.raises(InputError, match="for postgresql://ann"):
        read_table("postgres://ann@db/shop", query="SELECT 1")
