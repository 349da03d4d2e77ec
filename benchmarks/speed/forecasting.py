"""A full-posterior forecast from a CSV file to a CSV file, beside the peers'."""

from pathlib import Path

from processes import OUTLAY, PEERS

import outlay

SIZES = (2000, 25_000)
FIRM = {"years": 2, "purchases_a_year": 4, "yearly_churn": 0.4, "seed": 201}
SAMPLERS = ("nutpie", "demz")  # NumPyro, as its sampler, is slower than both


def against_peers(bench):
    """The smallest firm comes first and is not shown, so that all have compiled what they can."""
    pymc = bench.environment("pymc", "pymc-marketing==1.3.*", "nutpie", python="3.12")
    lifetimes = bench.environment("lifetimes", "lifetimes", "setuptools<80")
    commands = {
        "Outlay": [OUTLAY, "forecast", "firm/scenario.toml", "--until=2025-12-31"],
        **{f"pymc-marketing, {name}": [pymc, PEERS / "with_pymc.py", name] for name in SAMPLERS},
        "lifetimes, no posterior": [lifetimes, PEERS / "with_lifetimes.py"],
    }
    for customers in (300, *SIZES):
        firm = outlay.simulate("pareto", customers=customers, **FIRM, out=bench.folder / "firm")
        found = {name: bench.time(*command) for name, command in commands.items()}
        if customers not in SIZES:
            continue
        print(f"{customers:,} customers, {len(firm.transactions):,} orders")
        ours = found.pop("Outlay")
        print(f"  {'Outlay':26}{ours}")
        for name, peer in found.items():
            print(f"  {name:26}{peer} {peer.seconds / ours.seconds:5.1f} times   {peer.last_line}")


def paper_against_numpyro(bench):
    python = bench.environment("numpyro", "numpyro", Path(__file__).parents[2])
    for _, line in bench.time(python, PEERS / "paper_numpyro.py").lines:
        print(line)
