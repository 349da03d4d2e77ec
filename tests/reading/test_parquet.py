"""Folders of Parquet parts, and the types that warehouses put in them."""

from decimal import Decimal

import dask.dataframe
import pandas as pd
import pytest

import outlay
from outlay import InputError


def in_parts(folder, *parts):
    for number, part in enumerate(parts):
        part.to_parquet(folder / f"part.{number}.parquet")
    return folder


def as_spark_writes(orders, folder):
    for mark in ("_SUCCESS", ".part.0.parquet.crc"):
        (folder / mark).write_text("")
    typed = orders.assign(
        date=pd.to_datetime(orders["date"]).dt.date,
        amount=[Decimal(f"{amount:.2f}") for amount in orders["amount"]],
    )
    return in_parts(folder, typed[:200], typed[200:])


def as_dask_writes(orders, folder):
    dask.dataframe.from_pandas(orders, 3).to_parquet(folder, write_metadata_file=True)
    return folder


def by_key(*keys):
    def write(orders, folder):
        orders.assign(shop="a/b c").to_parquet(folder, partition_cols=list(keys))
        return folder

    return write


FOLDERS = {
    "Spark": as_spark_writes,
    "Dask": as_dask_writes,
    "a folder a customer": by_key("customer_id"),
    "a folder a day and shop": by_key("date", "shop"),
    "an empty part": lambda orders, folder: in_parts(folder, orders[:0].astype(object), orders),
    "shuffled, with row numbers": lambda orders, folder: in_parts(
        folder, *(part.sample(frac=1, random_state=1) for part in (orders[:99], orders[99:]))
    ),
    "columns in other orders and types": lambda orders, folder: in_parts(
        folder, orders[:99].astype({"customer_id": "category"}), orders[99:].iloc[:, ::-1]
    ),
}


@pytest.mark.parametrize("write", FOLDERS.values(), ids=FOLDERS)
def test_a_folder_gives_the_clean_files_result(write, orders, assert_clean, tmp_path):
    assert_clean(write(orders, tmp_path))


def test_ids_in_folder_names_stay_text(orders, read, tmp_path):
    renamed = orders.replace({"customer_id": {"17800": "007", "17801": "7"}})
    assert {"007", "7"} <= set(read(by_key("customer_id")(renamed, tmp_path)).purchases.everyone)


def test_a_scenario_is_drafted_for_a_folder(orders, tmp_path):
    (folder := tmp_path / "orders").mkdir()
    outlay.init(in_parts(folder, orders[:99], orders[99:]), out=tmp_path)
    assert 'transactions = "orders"' in (tmp_path / "scenario.toml").read_text()


def test_a_changed_part_changes_the_hash(orders, read, tmp_path):
    hashes = {
        read(in_parts(tmp_path, orders[:99], orders[first:])).inputs["transactions"]["sha256"]
        for first in (99, 99, 100)
    }
    assert len(hashes) == 2


def test_a_part_that_was_copied_is_not_counted_twice(orders, assert_clean, tmp_path):
    assert_clean(in_parts(tmp_path, orders[:260], orders[260:], orders[260:]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder, _: (folder / "part.0.parquet").unlink(), "no Parquet file"),
        (lambda folder, _: (folder / "more.csv").write_text("a,b"), "more.csv: not a whole"),
        (lambda folder, _: (folder / "old").symlink_to(folder), "a link in it"),
        (lambda folder, _: (folder / "_delta_log").mkdir(), "deleted rows"),
        (lambda folder, rows: rows.drop(columns="amount").to_parquet(folder / "z"), '"amount"'),
        (lambda folder, rows: rows.astype(str).to_parquet(folder / "z"), "do not make one table"),
    ],
)
def test_a_folder_that_is_no_table_is_refused(spoil, cause, orders, read, tmp_path):
    spoil(in_parts(tmp_path, orders), orders)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)
