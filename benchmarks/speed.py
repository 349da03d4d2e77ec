"""Time and peak memory of whole processes. Run it on a quiet Linux machine.

uv run python benchmarks/speed.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OUTLAY = str(Path(sys.executable).with_name("outlay"))
RUNS = {
    "run demo, first time": [OUTLAY, "run", "demo"],
    "run demo": [OUTLAY, "run", "demo"],
    "outlay.run('demo')": [sys.executable, "-c", "import outlay; outlay.run('demo')"],
    "forecast demo": [OUTLAY, "forecast", "demo"],
    "run demo, 20,000 customers": [OUTLAY, "run", "demo", "--set=data.simulation.customers=20000"],
    "run paper, first time": [OUTLAY, "run", "paper"],
    "run paper": [OUTLAY, "run", "paper"],
    "run paper, 2,380 customers": [OUTLAY, "run", "paper", "--set=data.simulation.customers=2380"],
    "backtest paper": [OUTLAY, "backtest", "paper"],
    "wallet bank": [OUTLAY, "wallet", "bank"],
    "wallet bank, ten times the customers": [
        OUTLAY,
        "wallet",
        "bank",
        "--set=data.simulation.customers=341420",
        "--set=data.simulation.survey_share=0.070169",
    ],
    "--help": [OUTLAY, "--help"],
}


def main():
    with tempfile.TemporaryDirectory() as folder:
        # An empty cache makes the first run compile everything.
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}
        environment["OUTLAY_CACHE_MEGABYTES"] = "0"
        for name, command in RUNS.items():
            started = time.perf_counter()
            with subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ) as process:
                output = process.stdout.read()
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(output)
            notice = ", says that it is compiling" * ("Compiling" in output)
            seconds = time.perf_counter() - started
            print(f"{name:38}{seconds:6.1f} s {usage.ru_maxrss / 1024:6.0f} MB{notice}", flush=True)


if __name__ == "__main__":
    main()
