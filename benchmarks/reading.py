"""Time and peak memory to read and check a purchase log in CSV. Run it on a quiet Linux machine.

uv run python benchmarks/reading.py [MILLIONS_OF_ROWS ...]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS_A_CUSTOMER, LINES_AN_ORDER = 10, 2.5


def write_log(path, rows):
    """Item lines with order numbers and times of day, some returned, some without a customer."""
    import numpy as np
    import pandas as pd
    import pyarrow.csv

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


def read_log(path, rows):
    from outlay.loading import load_scenario
    from outlay.reading.checks import input_checks
    from outlay.reading.logs import read_logs

    logs = read_logs(load_scenario({"data": {"transactions": path}}))
    input_checks(logs)
    if logs.inputs["transactions"]["rows"] != rows:
        sys.exit("Rows were lost.")
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)


def step(function, path, rows):
    """In a process of its own, so that imports are timed and the peak is its alone."""
    command = [sys.executable, __file__, function.__name__, str(path), str(rows)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main(millions):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "orders.csv")
        for rows in (int(1e6 * float(size)) for size in millions):
            step(write_log, path, rows)
            started = time.perf_counter()
            peak = float(step(read_log, path, rows))
            seconds, megabytes = time.perf_counter() - started, path.stat().st_size / 1e6
            print(
                f"{rows:12,} rows {megabytes:5.0f} MB {seconds:6.1f} s {peak:5.2f} GB", flush=True
            )


if __name__ == "__main__":
    steps = {function.__name__: function for function in (write_log, read_log)}
    if sys.argv[1:] and sys.argv[1] in steps:
        steps[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
    else:
        main(sys.argv[1:] or (2.5, 5, 10))
