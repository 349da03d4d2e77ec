"""`outlay experiment` and `outlay review`, for Python and the command line."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from outlay.delivery import deliver
from outlay.errors import InputError
from outlay.experiments.design import Trial, design_trial
from outlay.experiments.reading import Layout, read_outcomes, read_trial
from outlay.experiments.review import review_plan
from outlay.experiments.since import Earlier, open_result
from outlay.fitting import WHAT_A_PLAN_NEEDS, can_plan, margin_measure
from outlay.loading import Overrides, ScenarioSource, load_scenario, validate
from outlay.obtaining import Progress, execution_of, obtain_fit
from outlay.results import DesignResult, PlanResult, ReadingResult, ReviewResult
from outlay.writing import ASSIGNMENT, SUMMARY, Format


def design_experiment(
    scenario: ScenarioSource,
    channels: str | Sequence[str] = (),
    *,
    months: int = 6,
    power: float = 0.8,
    lift: float | None = None,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> DesignResult:
    """A control group that gets none of the plan's contacts in these channels.

    By default, in the one that the plan spends most on.
    """
    settings = load_scenario(scenario, overrides)
    names = [channels] if isinstance(channels, str) else list(dict.fromkeys(channels))
    trial = validate(Trial, {"channels": names, "months": months, "power": power, "lift": lift}, "")
    if not can_plan(settings):
        raise InputError(WHAT_A_PLAN_NEEDS)
    for name in set(names) - set(settings.channels):
        raise InputError(f'channel: "{name}" is not one of: {", ".join(settings.channels)}.')

    def work() -> DesignResult:
        execution = execution_of(settings, threads, progress, scheduler)
        fitted = obtain_fit(settings, margin_measure(settings), execution, "plan")
        return design_trial(fitted.groundwork, settings, trial)

    return deliver(work, settings.files(), out, format)


def read_experiment(
    source: DesignResult | pd.DataFrame | str | Path,
    scenario: ScenarioSource | None = None,
    *,
    arm: str = "arm",
    control: str = "control",
    outcome: str = "revenue",
    channel: str | None = None,
    contacts: float | None = None,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
) -> ReadingResult:
    """From a design, or its folder, and a scenario with newer logs; or from a table of outcomes.

    For a table, `channel` and `contacts` (a year) say what was tested.
    """
    source = Path(source) if isinstance(source, str) else source
    if isinstance(source, pd.DataFrame) or (isinstance(source, Path) and not source.is_dir()):
        named = {"arm": arm, "control": control, "outcome": outcome}
        layout = validate(Layout, named | {"channel": channel, "contacts": contacts}, "")
        table, settings = source, load_scenario({"data": {"transactions": source}}, overrides)
        return deliver(
            lambda: read_outcomes(table, layout, settings), settings.files(), out, format
        )
    if scenario is None:
        raise InputError("scenario: give one whose logs cover the test, after the design.")
    settings = load_scenario(scenario, overrides)
    if isinstance(source, Path):
        design, own = open_result(source, ASSIGNMENT, ["stratum", "baseline"]), [source / SUMMARY]
    elif source.assignment.empty:
        raise InputError("This design found the firm too small, and so drew no control group.")
    else:
        design, own = Earlier(source.summary, source.assignment), []
    return deliver(lambda: read_trial(design, settings), own + settings.files(), out, format)


def review(
    run: PlanResult | str | Path,
    scenario: ScenarioSource,
    *,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
) -> ReviewResult:
    """An approved plan, or its folder, against a scenario whose logs have grown since."""
    settings = load_scenario(scenario, overrides)
    if isinstance(run, PlanResult):
        approved, own = Earlier(run.summary, run.plan), []
    else:
        approved, own = open_result(Path(run), "plan", []), [Path(run, SUMMARY)]
    return deliver(
        lambda: review_plan(approved, settings), own + settings.files(), out, format, "Plan review"
    )
