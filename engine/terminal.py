"""Progress bars, and results in plain words."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core import event
from rich import box
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table

RULES = {
    "current": "as today, whatever the budget",
    "status_quo": "today's contacts, for the customers who repay them best",
    "regression": "contacts that earlier years predict, for the best customers",
    "optimal": "each customer's best contacts, for as many as the budget covers",
    "joint": "customers and contacts chosen together",
}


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
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=1)
                if not console.is_terminal:
                    console.print(f"{stage}...")
            bars.advance(tasks[stage], share)

        yield advance


def _range(figures: dict[str, float], form: str = "z,.0f", between: str = " ") -> str:
    return f"{figures['mean']:{form}}{between}({figures['low']:{form}} to {figures['high']:{form}})"


def show(summary: dict[str, Any], out: Path) -> None:
    console = _console()
    blocks: list[str | Table] = _plan(summary) if "rules" in summary else [_forecast(summary)]
    blocks += _set_aside(summary)
    reviews = [check for check in summary["checks"] if check["verdict"] != "pass"]
    blocks += [f"Review: {check['sentence']}" for check in reviews]
    passed = len(summary["checks"]) - len(reviews)
    blocks.append(
        f"{passed} of {len(summary['checks'])} checks pass. Ranges are 90% intervals. Results are "
        f"in {out}"
    )
    for block in blocks:
        console.print(printable(block) if isinstance(block, str) else block)
        console.print()


def _forecast(summary: dict[str, Any]) -> str:
    forecast = summary["forecast"]
    return (
        f"After {summary['as_of']} and through {forecast['until']}, expect "
        f"{_range(forecast['purchases'])} purchases and {_range(forecast['revenue'])} of revenue "
        "from "
        f"today's {summary['inputs']['transactions']['customers']:,} customers. About "
        f"{forecast['active_customers']:,.0f} of them are still active. New customers are not "
        "included."
    )


def _plan(summary: dict[str, Any]) -> list[str | Table]:
    plan, today = summary["rules"][summary["rule"]], summary["rules"]["current"]
    months = summary["scenario"]["economics"]["horizon_months"]
    decision = (
        f"Spend {plan['annual_cost']:,.0f} a year on {plan['customers']:,} of "
        f"{summary['inputs']['transactions']['customers']:,} customers (today: "
        f"{today['annual_cost']:,.0f} "
        f"on {today['customers']:,}). Against today, expect profit to change by "
        f"{_range(plan['first_year_change'], '+z,.0f')} in the first year and "
        f"{_range(plan['change'], '+z,.0f')} over {months} months, discounted."
    )
    budget = f"The budget is {summary['budget']:,.0f} a year: {summary['budget_basis']}."
    if summary["held_cost"]:
        budget += (
            f" {summary['held_cost']:,.0f} of it goes to contacts that are held: those tied to "
            "deals, or in unmeasured channels."
        )
    notes = [f"{name}: {RULES[name]}." for name in summary["rules"]]
    notes += [f"{name} is unavailable. {why}" for name, why in summary["unavailable_rules"].items()]
    legend = (
        "Gain is profit over making no contact, after costs; ROI is gain over cost. "
        + " ".join(notes)
    )
    return [
        decision,
        _evidence(summary),
        budget,
        _rules_table(summary),
        legend,
        _channels_table(summary),
    ]


def _evidence(summary: dict[str, Any]) -> str:
    channels = summary["channels"]
    sentences = []
    if measured := [name for name, channel in channels.items() if channel["measured"]]:
        sentences.append(
            f"The evidence on {', '.join(measured)} is observational, not from an experiment."
        )
        if (share := summary["break_even_share"]) is not None:
            sentences.append(f"The plan pays if at least {share:.0%} of the effect is real.")
    for name, channel in channels.items():
        if channel["evidence"] == "assumed":
            sentences.append(f"The response to {name} is assumed.")
            if "break_even_lift" in channel:
                sentences.append(
                    f"The plan breaks even if {channel['typical_contacts']} contacts a year raise "
                    f"revenue by {channel['break_even_lift']:.1%}."
                )
        elif not channel["measured"]:
            sentences.append(f"{name} could not be measured, and is held.")
            if cut := channel["cut_at_unknown_loss"]:
                sentences.append(
                    f"Its cut saves {cut:,.0f} a year at an unknown loss; neither is counted above."
                )
    return " ".join(sentences)


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for header in others:
        table.add_column(header, justify="right", overflow="fold")
    return table


def _rules_table(summary: dict[str, Any]) -> Table:
    table = _table("Rule", "Customers", "Cost a year", "Gain", "ROI", "Change from today")
    for name, rule in summary["rules"].items():
        table.add_row(
            name + " *" * (name == summary["rule"]),
            f"{rule['customers']:,}",
            f"{rule['annual_cost']:,.0f}",
            f"{rule['gain']['mean']:z,.0f}",
            "" if rule["roi"] is None else f"{rule['roi']:z.2f}",
            "" if name == "current" else _range(rule["change"], "+z,.0f", "\n"),
        )
    return table


def _channels_table(summary: dict[str, Any]) -> Table:
    table = _table("Channel", "Contacts today", "Planned", "Rise in revenue")
    for name, channel in summary["channels"].items():
        rise = "not measured"
        if "lift" in channel:
            rise = f"{_range(channel['lift'], 'z.1%')} at {channel['typical_contacts']} a year"
            rise += "" if channel["most_contacts"] else ": no clear rise, so no money"
        table.add_row(
            printable(name), f"{channel['contacts_today']:,}", f"{channel['contacts']:,}", rise
        )
    return table


def _set_aside(summary: dict[str, Any]) -> list[str]:
    return [
        f"Set aside from {role}: "
        + "; ".join(
            f"{reason}, {tally['rows']:,} rows"
            if tally["rows"]
            else f"{reason}, {tally['amount']:,.0f}"
            for reason, tally in account["set_aside"].items()
        )
        + "."
        for role, account in summary["inputs"].items()
        if account["set_aside"]
    ]
