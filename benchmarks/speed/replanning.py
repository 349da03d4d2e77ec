"""Planning again from one fit: the demo, and 100,000 customers under 50 capacity limits."""

import os
import statistics
from unittest.mock import patch

from processes import OUTLAY, timed

import outlay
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


def demo(bench):
    cache = {"OUTLAY_CACHE_DIR": str(bench.folder / "cache"), "OUTLAY_CACHE_MEGABYTES": "5000"}
    with patch.dict(os.environ, cache):
        fit = outlay.fit("demo")
    for name, cases in CHANGES.items():
        python, shell = [], []
        for overrides in cases:
            fit.plan()
            python.append(timed(fit.plan, overrides)[0])
            settings = [f"--set={key}={value!r}" for key, value in flatten(overrides).items()]
            shell.append(bench.time(OUTLAY, "run", "demo", *settings, **cache).seconds)
        python, shell = statistics.median(python), statistics.median(shell)
        print(f"{name:20} Python {python:.2f} s, command line {shell:.2f} s", flush=True)


def under_capacities(_, customers=100_000):
    scenario = outlay.simulate(customers=customers, owners=50, seed=101).scenario()
    scenario["channels"]["rich"]["hours"], scenario["channels"]["standard"]["hours"] = 1.5, 0.2
    fit = outlay.fit(scenario)
    hours = {"by": "owner", "unit": "hours", "max": 5.3 * customers / 50}
    limited = fit.replanned({"constraints.total.time": hours})
    seconds, choice = timed(lambda: find_budget(fit.groundwork, fit.groundwork.problem(limited))[2])
    print(
        f"value tables and the solve: {seconds:.1f} s, gap {choice.optimality_gap:.5%}, "
        f"{(choice.prices > 0).sum()} of {len(choice.prices)} limits bind",
        flush=True,
    )
