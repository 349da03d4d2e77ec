"""The rows of a SQL query. Nothing is written, and no message holds the URL's secrets."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus

import pandas as pd

from outlay.errors import InputError
from outlay.reading.limits import check_rows
from outlay.scenarios.data import Query

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

ROWS_A_FETCH = 50_000


def read_query(name: str, source: Query) -> pd.DataFrame:
    try:
        import sqlalchemy
    except ImportError:
        raise InputError(f"{name}: a query needs SQLAlchemy. Install the sql extra.") from None
    if source.file and not source.file.is_file():  # SQLite would create it
        raise InputError(f"{source.file}: no such database. Check its path.")
    written = source.url.get_secret_value()
    bad_url = InputError(
        f"{name}: write its url as dialect://user:password@host/database, with %40 for any other @."
    )
    # After a second @, part of the password would be taken for the host, and looked up.
    if re.search(r"://[^:/]*:[^@]*@.*@", written):
        raise bad_url
    try:
        url = sqlalchemy.make_url(written)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise bad_url from None
    if source.file:  # the very file that was found, however SQLAlchemy would decode its name
        url = url.set(database=str(source.file))
    try:
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            return _fetch(name, connection, source.query)
    except ImportError as error:
        problem = f"its database's driver, {error.name}, is missing. Install it."
    except (sqlalchemy.exc.SQLAlchemyError, TypeError, UnicodeError) as error:
        cause = _without_secrets(str(getattr(error, "orig", error)), url)
        problem = f"{' '.join(cause.split())[:300].rstrip('.')}. Check its url and query."
    # Raised out here so that the driver's own error is not chained to it.
    raise InputError(f"{name}: {problem}")


def _fetch(name: str, connection: "Connection", query: str) -> pd.DataFrame:
    """The transaction is never committed, and is read-only where the database allows."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA query_only = ON")
    # Without parameters, a % or a colon in the query stays text.
    options: dict[str, Any] = {"no_parameters": True, "stream_results": True}
    if connection.dialect.name == "postgresql":
        options["postgresql_readonly"] = True
    result = connection.execution_options(**options).exec_driver_sql(query)
    headers, count = list(result.keys()), 0
    batches = [pd.DataFrame(columns=headers, dtype=object)]
    for rows in result.partitions(ROWS_A_FETCH):
        check_rows(name, count := count + len(rows))
        # As objects, so that long whole numbers stay exact beside NULLs.
        batches.append(pd.DataFrame(map(tuple, rows), columns=headers, dtype=object))
    return pd.concat(batches, ignore_index=True)


def _without_secrets(message: str, url: "URL") -> str:
    options = [value for values in url.normalized_query.values() for value in values]
    for secret in sorted(filter(None, [url.password, *options]), key=len, reverse=True):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            message = message.replace(spelling, "***")
    return message
