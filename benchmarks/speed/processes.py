"""Whole processes, timed, and environments of their own for the peers."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

OUTLAY = Path(sys.executable).with_name("outlay")
PEERS = Path(__file__).parent / "peers"
# A process starts with the peak memory of its parent, so a small one stands between.
WATCHER = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)


class Timed(NamedTuple):
    seconds: float
    gigabytes: float
    lines: list[tuple[float, str]]  # of its output, each with when it came

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.gigabytes:5.2f} GB"

    @property
    def last_line(self):
        return self.lines[-1][1]


@dataclass(frozen=True)
class Bench:
    folder: Path
    data: Path

    def time(self, *command, **environment):
        started = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-S", "-c", WATCHER, *map(str, command)],
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            *lines, (seconds, peak) = [
                (time.perf_counter() - started, line.rstrip()) for line in process.stdout
            ]
        if process.returncode:
            sys.exit("\n".join(line for _, line in lines))
        return Timed(seconds, int(peak) * 1024 / 1e9, lines)

    def compile(self):
        """So that no timing includes it."""
        self.time(OUTLAY, "run", "demo", "--set=data.simulation.customers=400", "--out=compiled")

    def environment(self, name, *packages, python=sys.executable):
        """Its interpreter."""
        home = self.folder / name
        subprocess.run(["uv", "venv", "--quiet", "--python", python, home], check=True)
        subprocess.run(["uv", "pip", "install", "--quiet", "--python", home, *packages], check=True)
        return home / "bin" / "python"


def timed(work, *arguments, **named):
    started = time.perf_counter()
    result = work(*arguments, **named)
    return time.perf_counter() - started, result
