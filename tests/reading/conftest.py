import numpy as np
import pandas as pd
import pytest

from outlay.loading import load_scenario
from outlay.reading.checks import input_checks
from outlay.reading.logs import read_logs


def _days(random, rows):
    return pd.Timestamp("2023-01-01") + pd.to_timedelta(
        np.sort(random.integers(600, size=rows)), "D"
    )


@pytest.fixture(scope="session")
def orders():
    """A row an order, in date order."""
    random = np.random.default_rng(5)
    return pd.DataFrame(
        {
            "order_id": np.arange(500_000, 500_300).astype(str),
            "customer_id": random.integers(17_800, 17_840, 300).astype(str),
            "date": _days(random, 300),
            "amount": random.lognormal(6.5, 0.8, 300).round(2),
        }
    )


@pytest.fixture(scope="session")
def visits(orders):
    random = np.random.default_rng(6)
    ids = np.resize(orders["customer_id"].unique(), 200)
    return pd.DataFrame({"customer_id": ids, "date": _days(random, 200), "channel": "visit"})


@pytest.fixture(scope="session")
def read():
    def logs(transactions, includes=None, **data):
        scenario = {"data": {"transactions": transactions, **data}}
        channels = {"visit": {"unit_cost": 60, "includes": includes}}
        return read_logs(load_scenario(scenario | {"channels": channels}))

    return logs


@pytest.fixture(scope="session")
def assert_clean(read, orders):
    """The same purchases as `orders` gives, and an account that adds up, which is returned."""
    clean = read(orders).purchases

    def check(transactions, **data):
        log = read(transactions, **data).purchases
        assert log.everyone.tolist() == clean.everyone.tolist()
        pd.testing.assert_frame_equal(log.rows[clean.rows.columns], clean.rows)
        account, aside = log.account, log.account["set_aside"].values()
        parts = (account["used"], account["merged"], account["netted"], *aside)
        assert sum(part["rows"] for part in parts) == account["rows"]
        money = sum(part["amount"] for part in (account["used"], *aside))
        assert money == pytest.approx(account["amount"])
        return account

    return check


@pytest.fixture
def save(tmp_path):
    """Text, bytes, a DataFrame as CSV, or a dict of DataFrames as the sheets of a workbook."""

    def file(content, name="orders.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            with pd.ExcelWriter(path, engine="xlsxwriter") as book:
                for title, sheet in content.items():
                    sheet.to_excel(book, sheet_name=title, index=False, startrow=2, startcol=1)
                    book.sheets[title].write("A1", "Exported from the ledger")
            return path
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return file


@pytest.fixture(scope="session")
def reviews():
    return lambda logs: {check.name: check.sentence for check in input_checks(logs)}
