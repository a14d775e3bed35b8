"""Find the table that a user names, and the SELECT that reads it."""

import re
from typing import NamedTuple

import sqlalchemy as sa

from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.names import suggestion
from tenfold.tables.options import BorrowedOptions, ReadOptions

_TABLES_LISTED = 50
_QUOTED_OR_COMMENT = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/""", re.DOTALL
)
_ONE_QUERY = re.compile(r"[\s(]*(select|with|values|table|from|(un)?pivot)\b[^;]*[;\s]*", re.I)
_DUCKDB_TABLES = """
    SELECT table_schema, table_name FROM information_schema.tables
    WHERE table_catalog = current_database() ORDER BY ALL
"""


class TableName(NamedTuple):
    schema: str
    name: str

    def sql(self, connection: sa.Connection) -> str:
        """Quote the name for `run`. SQLAlchemy's own quoting would double any % in it."""
        marks = connection.dialect.identifier_preparer
        start, end = marks.initial_quote, marks.final_quote
        return ".".join(start + part.replace(end, end * 2) + end for part in self if part)


def table_name(connection: sa.Connection, typed: str) -> TableName:
    """Take what stands before a dot for a schema, if the database has one of that name."""
    prefix, _, rest = typed.partition(".")
    if rest:
        # DuckDB puts the name of the database before that of each schema.
        schemas = [name.rpartition(".")[2] for name in sa.inspect(connection).get_schema_names()]
        if prefix in schemas:
            return TableName(prefix, rest)
    return TableName(_default_schema(connection), typed)


def _default_schema(connection: sa.Connection) -> str:
    if connection.dialect.name == "duckdb":
        return "main"
    return connection.dialect.default_schema_name or ""


def tables(connection: sa.Connection, schema: str | None = None) -> list[TableName]:
    """List the tables and views of one schema, or else of all that belong to this database."""
    system = connection.dialect.name
    if system == "duckdb":
        found = [TableName(*row) for row in connection.exec_driver_sql(_DUCKDB_TABLES)]
        return [table for table in found if schema in (None, table.schema)]
    inspector = sa.inspect(connection)
    schemas = [schema or _default_schema(connection)]
    listers = [inspector.get_table_names, inspector.get_view_names]
    if system == "postgresql":
        listers += [inspector.get_materialized_view_names, inspector.get_foreign_table_names]  # type: ignore[attr-defined]
        if schema is None:
            schemas = [own for own in inspector.get_schema_names() if own != "information_schema"]
    return sorted(
        TableName(own, name) for own in schemas for names in listers for name in names(own or None)
    )


def select_statement(connection: sa.Connection, database: str, options: ReadOptions) -> str:
    """Return the user's query, or one for the table that they name, or for the only table."""
    if options.query is None:
        return f"SELECT * FROM {_chosen(connection, database, options).sql(connection)}"
    # A read-only transaction does not stop COPY TO or ATTACH, nor what follows a COMMIT.
    if not _ONE_QUERY.fullmatch(_QUOTED_OR_COMMENT.sub(" ", options.query)):
        raise InputError(
            f"{option('query')} must be one SELECT statement, since reading never changes a "
            "database."
        )
    return options.query


def _chosen(connection: sa.Connection, database: str, options: ReadOptions) -> TableName:
    typed = options.table
    if typed is not None:
        wanted = table_name(connection, typed)
        present = tables(connection, wanted.schema)
        if wanted in present:
            return wanted
        alike = [table for table in present if table.name.casefold() == wanted.name.casefold()]
        if len(alike) == 1:
            return alike[0]
    present = tables(connection)
    if not present:
        raise InputError(f"{database} holds no tables.")
    # The name of the training table need not be that of the test file's only one.
    if len(present) == 1 and (typed is None or isinstance(options, BorrowedOptions)):
        return present[0]
    default = _default_schema(connection)
    names = [name if schema == default else f"{schema}.{name}" for schema, name in present]
    if typed is None:
        raise InputError(
            f"{database} holds {len(names):,} tables: {listed(names, _TABLES_LISTED)}. "
            f"Name one with {option('table')}, or give a {option('query')}."
        )
    raise InputError(
        f"{database} has no table {quoted(typed)}.{suggestion(typed, names)} "
        f"Its tables are {listed(names, _TABLES_LISTED)}."
    )
