"""Progress bars, and results on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core import event
from rich import box
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table

from outlay.presenting.blocks import Grid, Heading, Lead, Verbatim
from outlay.presenting.telling import tell


def printable(text: str) -> str:
    """Users' ids and labels must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


class _CompileNotice(event.Listener):
    def __init__(self, console: Console) -> None:
        self.console, self.said = console, False

    def on_start(self, started: object) -> None:
        if not self.said:
            self.said = True
            self.console.print("Compiling for this machine. Later runs skip this and are quicker.")

    def on_end(self, ended: object) -> None:
        """Nothing to add."""


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Bars on a terminal, and a line for each stage in a log."""
    console = _console(stderr=True)
    tasks: dict[str, TaskID] = {}
    with (
        Progress(console=console, transient=True, disable=not console.is_terminal) as bars,
        event.install_listener("numba:compile", _CompileNotice(console)),
    ):

        def advance(stage: str, share: float) -> None:
            if not share:
                console.print(printable(stage))
                return
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=1)
                if not console.is_terminal:
                    console.print(f"{stage}...")
            if bars.tasks[tasks[stage]].finished:  # a longer run does the stage again
                bars.reset(tasks[stage])
            bars.advance(tasks[stage], share)

        yield advance


def show(summary: dict[str, Any], out: Path) -> None:
    console = _console()
    for block in [*tell(summary), f"Results are in {out}"]:
        if isinstance(block, str):
            console.print(printable(block), end="\n\n")
        elif isinstance(block, Heading):
            console.print(printable(block.text), style="bold", end="\n\n")
        elif isinstance(block, Lead):
            console.print(printable(" ".join(block.sentences)), end="\n\n")
        elif isinstance(block, Verbatim):
            lines = map(printable, block.text.splitlines())
            console.print("\n".join(lines), soft_wrap=True, end="\n\n")
        elif isinstance(block, Grid):
            console.print(_table(block), "")


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, header in enumerate(grid.headers):
        table.add_column(
            printable(header),
            justify="right" if place else "left",
            overflow="fold",
            no_wrap=not place,
            max_width=None if place else 40,
        )
    for name, *figures in grid.rows:
        table.add_row(printable(name), *figures)
    return table
