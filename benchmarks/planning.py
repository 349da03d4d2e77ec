"""Re-planning the demo, and 100,000 customers under 50 capacity constraints. Run it when quiet.

uv run python benchmarks/planning.py [demo] [large] [--customers N]
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import outlay
from outlay.delivery import deliver
from outlay.planning.comparison import find_budget
from outlay.presenting.scenarios import flatten

CHANGES = {
    "budget": [{"budget.scale": scale} for scale in (0.8, 0.6, 1.2)],
    "unit cost": [{"channels.rich.unit_cost": cost} for cost in (45, 70, 90)],
    "margin": [{"economics.margin": margin} for margin in (0.2, 0.25, 0.4)],
    "capacity by owner": [
        {"constraints.total.visits": {"by": "owner", "channels": ["rich"], "max": most}}
        for most in (150, 200, 250)
    ],
    "discount rate": [{"economics.monthly_discount_rate": rate} for rate in (0.005, 0.01, 0.02)],
}


def timed(work, *arguments, **named):
    started = time.perf_counter()
    result = work(*arguments, **named)
    return time.perf_counter() - started, result


def demo(folder):
    os.environ["OUTLAY_CACHE_DIR"] = str(folder / "cache")
    fit = outlay.fit("demo")
    print(f"{'first plan':20} Python {timed(fit.plan)[0]:.2f} s")
    command = [str(Path(sys.executable).with_name("outlay")), "run", "demo", f"--out={folder}/out"]
    for name, cases in CHANGES.items():
        python, shell = [], []
        for overrides in cases:
            fit.plan()
            python.append(timed(fit.plan, overrides)[0])
            flat = flatten(overrides)
            settings = [f"--set={key}={value!r}" for key, value in flat.items()]
            shell.append(
                timed(subprocess.run, command + settings, check=True, capture_output=True)[0]
            )
        python, shell = statistics.median(python), statistics.median(shell)
        print(f"{name:20} Python {python:.2f} s, command line {shell:.2f} s", flush=True)


def solve(fit, scenario):
    return find_budget(fit.groundwork, fit.groundwork.problem(scenario))[2]


def large(folder, customers):
    os.environ["OUTLAY_CACHE_MEGABYTES"] = "0"
    scenario = outlay.simulate(customers=customers, owners=50, seed=101).scenario()
    scenario["channels"]["rich"]["hours"], scenario["channels"]["standard"]["hours"] = 1.5, 0.2
    seconds, fit = timed(outlay.fit, scenario)
    print(f"fitted {customers:,} customers in {seconds:.0f} s", flush=True)
    hours = {"by": "owner", "unit": "hours", "max": 5.3 * customers / 50}
    limited = {"constraints.total.time": hours}
    seconds, choice = timed(solve, fit, fit.replanned(limited))
    print(
        f"value tables and the solve: {seconds:.1f} s, gap {choice.optimality_gap:.5%}, "
        f"{(choice.prices > 0).sum()} of {len(choice.prices)} limits bind",
        flush=True,
    )
    seconds, result = timed(fit.plan, limited)
    print(f"every rule, the curve and the risk: {seconds:.0f} s", flush=True)
    seconds, _ = timed(deliver, lambda: result, [], folder / "large", "csv", "Contact plan")
    size = (folder / "large/report.html").stat().st_size / 1e6
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"writing: {seconds:.0f} s; report {size:.1f} MB; peak memory {peak:.1f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["demo", "large"])
    parser.add_argument("--customers", type=int, default=100_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if "demo" in given.parts:
            demo(Path(temporary))
        if "large" in given.parts:
            large(Path(temporary), given.customers)
