"""Tables in SQLite and DuckDB files and on servers, through SQLAlchemy."""

from importlib.util import find_spec

from tenfold.runtime.errors import InputError

EXTRA = "'tenfold[sql]'"

if find_spec("sqlalchemy") is None:
    raise InputError(f"A database needs SQLAlchemy. Install it with: pip install {EXTRA}")
