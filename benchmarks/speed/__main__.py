"""Time and peak memory, with the peers beside them. Run it on a quiet Linux machine.

uv run python benchmarks/speed [SECTION ...] [--data DATA_FOLDER]
"""

import argparse
import os
import tempfile
from pathlib import Path

import forecasting
import optimising
import reading
import replanning
import scale
import verbs
from processes import Bench

SECTIONS = {
    "verbs": verbs.every_verb,
    "bundled": verbs.bundled,
    "forecast": forecasting.against_peers,
    "paper": forecasting.paper_against_numpyro,
    "search": optimising.genetic_search,
    "selection": optimising.selection,
    "published": optimising.published_knapsacks,
    "replanning": replanning.demo,
    "capacity": replanning.under_capacities,
    "reading": reading.long_logs,
    "scale": scale.to_100_000,
    "million": scale.a_million,
    "cluster": scale.on_a_cluster,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"By default all: {', '.join(SECTIONS)}.")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    given = parser.parse_args()
    os.environ["OUTLAY_CACHE_MEGABYTES"] = "0"
    for name, section in [(name, SECTIONS[name]) for name in given.sections or SECTIONS]:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            section(Bench(Path(folder), given.data.resolve()))


if __name__ == "__main__":
    main()
