"""A password is never shown, and a missing library gives the command that installs it."""

import subprocess
import sys
import traceback
import zipfile
from urllib.parse import urlsplit

import pytest

import tenfold
from tenfold import InputError, read_table
from tenfold.runtime.urls import source_name, without_secrets

SECRET = "hunter2"


def failure(address):
    with pytest.raises(InputError) as caught:
        read_table(address, table="t")
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ann:{0}@{1}/shop",
        "postgresql://ann@{1}/shop?password={0}",
        "postgresql://{1}/shop?user=ann&password=a@{0}",
        "postgresql://ann:{0}@{0}@{1}/shop",
        "postgresql://ann:{0}@{0}/{0}@{1}/shop",
        "postgresql://ann:{0}?{0}#{0}/{0} {0}@{1}/shop",
        "postgresql://ann:{0}%40{0}@{1}/shop?no_such_option=1",
        "postgresql://ann:{0}@{1}:port/shop",
        "postgresql+nodriver://ann:{0}@{1}/shop",
        "jdbc:postgresql://{1}/shop?password={0}",
        "postgresql:/ann:{0}@{1}/shop",
        "host={1} password={0}",
    ],
)
def test_a_failure_does_not_show_the_password(postgresql, form):
    address = form.format(SECRET, urlsplit(postgresql.address).netloc.partition("@")[2])
    assert SECRET not in failure(address) + without_secrets(address) + source_name(address)


@pytest.mark.parametrize("as_parameter", [False, True])
def test_results_do_not_hold_the_password(postgresql, tmp_path, as_parameter):
    url = urlsplit(postgresql.address)
    if not url.password:
        pytest.skip("TENFOLD_POSTGRES has no password")
    address = postgresql.address
    if as_parameter:
        address = f"{address.replace(f':{url.password}@', '@')}?password={url.password}"
    postgresql.fill("t", "x INTEGER, y TEXT", [(n % 9, "ab"[n % 9 > 4]) for n in range(60)])
    study = tenfold.fit(address, target="y", table="t", models=["bayes"])
    study.save(tmp_path)
    with zipfile.ZipFile(tmp_path / "model.tenfold") as model:
        written = [model.read(name) for name in model.namelist()]
    written += [file.read_bytes() for file in tmp_path.iterdir()]
    assert url.password.encode() not in b"".join(written)
    assert f"t in {url.path[1:]}" in study.report()


def test_a_web_address_is_no_database():
    message = failure(f"https://host/rows.csv?token={SECRET}")
    assert "file on this computer" in message
    assert "SQLAlchemy" not in message
    assert SECRET not in message


def test_a_url_never_becomes_a_folder_or_a_model(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    address = f"postgresql://ann:{SECRET}@host/shop"
    exploration = tenfold.explore(save("a,b\n1,5\n2,3\n4,4\n", "rows.csv"))
    for misuse in (tenfold.load, exploration.save):
        with pytest.raises(InputError, match=r"ann:\*\*\*@host"):
            misuse(address)
    assert [file.name for file in tmp_path.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize(
    ("module", "address", "package"),
    [
        ("psycopg", "postgresql://host/shop", "'tenfold[sql]'"),
        ("psycopg2", "postgresql+psycopg2://host/shop", "psycopg2-binary"),
        ("pymysql", "mysql+pymysql://host/shop", "pymysql"),
    ],
)
def test_a_missing_driver_gives_the_install_command(monkeypatch, module, address, package):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install {package}" in failure(address)


@pytest.mark.parametrize("module", ["sqlalchemy", "duckdb_engine"])
def test_a_missing_extra_gives_the_install_command(duckdb, module):
    duckdb.fill("t", "a INTEGER", [(1,)])
    program = (
        f"import sys, tenfold; sys.modules[{module!r}] = None; tenfold.read_table(sys.argv[1])"
    )
    ended = subprocess.run([sys.executable, "-c", program, duckdb.address], capture_output=True)
    assert b"pip install 'tenfold[sql]'" in ended.stderr.splitlines()[-1]
