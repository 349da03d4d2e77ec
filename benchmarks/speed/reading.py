"""Reading and checking a long purchase log in CSV, with imports."""

import sys

import numpy as np
import pandas as pd
import pyarrow.csv

READ = """
from outlay.loading import load_scenario
from outlay.reading.checks import input_checks
from outlay.reading.logs import read_logs

logs = read_logs(load_scenario({"data": {"transactions": "orders.csv"}}))
input_checks(logs)
print(logs.inputs["transactions"]["rows"])
"""
ROWS_A_CUSTOMER, LINES_AN_ORDER = 10, 2.5


def write_log(path, rows):
    """Item lines with order numbers and times of day, some returned, some without a customer."""
    random = np.random.default_rng(1)
    orders = int(rows / LINES_AN_ORDER)
    order = np.sort(random.integers(orders, size=rows))
    customer = random.integers(rows // ROWS_A_CUSTOMER, size=orders)
    seconds = np.sort(random.integers(4 * 365 * 86_400, size=orders))
    sign = np.where(random.random(orders) < 0.02, -1, 1)
    lines = pd.DataFrame(
        {
            "Order No": 10_000_000 + order,
            "Customer ID": pd.Series(customer, dtype="Int64").mask(customer % 50 == 0).array[order],
            "Order Date": np.datetime64("2021-01-01T00:00:00") + seconds[order],
            "Category": pd.Series([f"group {n}" for n in range(20)]).array[
                random.integers(20, size=rows)
            ],
            "Quantity": sign[order] * random.integers(1, 12, size=rows),
            "Net amount": sign[order] * random.lognormal(4, 1, rows).round(2),
        }
    )
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(lines), path, options)


def long_logs(bench):
    for rows in (1_000_000, 10_000_000):
        write_log(path := bench.folder / "orders.csv", rows)
        found = bench.time(sys.executable, "-c", READ)
        if int(found.last_line) != rows:
            sys.exit("Rows were lost.")
        print(f"{rows:12,} rows {path.stat().st_size / 1e6:5.0f} MB {found}", flush=True)
