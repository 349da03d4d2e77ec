"""`outlay run` on the demo's firm at other sizes. Simulating it is part of the time."""

import json
import subprocess
import time

from processes import OUTLAY

DASK = OUTLAY.with_name("dask")
STARTING_SECONDS = 10


def run(bench, customers, *options):
    """Prints when each stage first reported progress."""
    settings = [f"--set=data.simulation.customers={customers}", "--set=data.simulation.seed=201"]
    found = bench.time(OUTLAY, "run", "demo", *settings, "--out=out", *options)
    stages = [f"{line[:-3]} {at:.0f}" for at, line in found.lines if line.endswith("...")]
    print(f"{customers:9,} customers {found}   {', '.join(stages)}", flush=True)
    return found.seconds


def to_100_000(bench):
    bench.compile()
    fewer, more = run(bench, 10_000), run(bench, 100_000)
    print(f"Ten times the customers take {more / fewer:.1f} times as long.")


def a_million(bench):
    bench.compile()
    run(bench, 1_000_000)


def on_a_cluster(bench):
    """Two workers on this machine's own cores, which shows the cost of sending jobs."""
    bench.compile()
    address, plan = bench.folder / "scheduler.json", bench.folder / "out" / "plan.csv"
    run(bench, 20_000)
    alone, shared = plan.read_bytes(), ["--host=127.0.0.1", f"--scheduler-file={address}"]
    commands = [
        [
            DASK,
            "scheduler",
            "--port=0",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
            *shared,
        ],
        [DASK, "worker", "--nworkers=2", "--nthreads=1", "--no-dashboard", *shared],
    ]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        time.sleep(STARTING_SECONDS)
        run(bench, 20_000, f"--scheduler={json.loads(address.read_text())['address']}")
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
    print(f"The same plan, byte for byte: {plan.read_bytes() == alone}")
