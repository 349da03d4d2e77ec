"""Queries, on SQLite and on a PostgreSQL server that these tests start and throw away."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pytest
import sqlalchemy

from outlay import InputError
from outlay.loading import load_scenario

PASSWORD = "hunter2/@ zebra"
QUERY = "select * from orders where order_id like '5%' and ':unbound' <> ''"


@pytest.fixture(scope="module")
def postgresql():
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if programs[-1] is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [Path(programs[-1]).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--no-sync",
            "-U",
            "outlay",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
        )
        run("pg_ctl", "-l", "log", "-o", f"-c listen_addresses= -c fsync=off -k {folder}", "start")
        try:
            yield f"postgresql+psycopg://outlay:{quote(PASSWORD, safe='')}@/postgres?host={folder}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def url(request, tmp_path_factory, orders):
    if request.param == "sqlite":
        address, types = f"sqlite:///{tmp_path_factory.mktemp('database')}/shop.db", {}
    else:
        address = request.getfixturevalue("postgresql")
        types = {"amount": sqlalchemy.Numeric(12, 2), "date": sqlalchemy.DateTime(timezone=True)}
    engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
    orders.astype({"customer_id": int}).to_sql("orders", engine, index=False, dtype=types)
    return address


def test_a_query_gives_the_clean_result(url, assert_clean):
    assert_clean({"url": url, "query": QUERY})


def test_long_ids_stay_exact_beside_nulls(url, read):
    query = "select nullif(customer_id, 17800) + 9007199254740000 client, date, amount from orders"
    assert read({"url": url, "query": query}).purchases.everyone[0] == "9007199254757801"


@pytest.mark.parametrize("query", ["delete from orders returning *", "drop table orders"])
def test_a_query_cannot_change_the_database(url, read, orders, query):
    with pytest.raises(InputError, match="Check its url and query"):
        read({"url": url, "query": query})
    assert len(pd.read_sql("select * from orders", url)) == len(orders)


def test_a_missing_sqlite_file_is_not_created(tmp_path, read):
    with pytest.raises(InputError, match="no such database"):
        read({"url": f"sqlite:///{tmp_path}/none.db", "query": QUERY})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["my shop.db", "my%20shop.db"])
def test_a_percent_sign_in_an_sqlite_path_makes_no_stray_file(tmp_path, orders, assert_clean, name):
    with closing(sqlite3.connect(tmp_path / name)) as database:
        orders.to_sql("orders", database, index=False)
    assert_clean({"url": f"sqlite:///{tmp_path}/my%20shop.db", "query": QUERY})
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_password_is_in_no_summary_or_repr(postgresql, read):
    query = (
        "select mod(n, 7) customer_id, date '2024-01-01' + n as date, 5 amount "
        "from generate_series(1, 99) n"
    )
    source = {"url": postgresql, "query": query}
    scenario = load_scenario({"data": {"transactions": source}})
    shown = json.dumps([scenario.resolved(), read(source).inputs]) + repr(scenario)
    assert "generate_series" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda url: {"url": url.replace("zebra", "x"), "query": QUERY}, "authentication failed"),
        (lambda url: {"url": url, "query": "select nonsense"}, "does not exist"),
        (lambda url: {"url": url.replace("%40", "@"), "query": QUERY}, "%40 for any other @"),
        (lambda url: {"url": url.replace("://", ":"), "query": QUERY}, "write its url as"),
        (lambda url: {"url": url.replace("psycopg", "pg8000"), "query": QUERY}, "driver, pg8000"),
        (lambda url: {"url": url}, "query: Field required"),
        (lambda url: {"file": url}, "or a database as"),
        (lambda url: url, "or a database as"),
    ],
)
def test_the_password_is_in_no_error(postgresql, read, source, message):
    with pytest.raises(InputError, match=message) as failure:
        read(source(postgresql))
    shown = "".join(traceback.format_exception(failure.value))
    assert "hunter2" not in shown
