"""The command line. Commands import what they need, so that `--help` is quick."""

import gc
import hashlib
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from outlay.errors import CheckError, InputError

BAD_INPUT, FAILED_CHECK = 2, 3
RESULTS = Path("outlay-results")

app = typer.Typer(
    help="Whom to contact, how often and through which channel, and what the budget will earn.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
experiment = typer.Typer(
    help="Draw a control group, and later read its result.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.add_typer(experiment, name="experiment")


def main() -> None:
    # The libraries' imports make a million lasting objects, which need not be searched for cycles.
    gc.set_threshold(200_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a legacy console cannot show every id
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    finally:
        gc.freeze()


class FileFormat(StrEnum):
    csv = "csv"
    parquet = "parquet"


ScenarioName = Annotated[str, typer.Argument(help="A TOML file, or a bundled name such as demo.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help=f"Where to write; by default, under {RESULTS}.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
Format = Annotated[FileFormat, typer.Option("--format", help="How tables are written.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the work with this Dask cluster.")
]


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (InputError, CheckError) as error:
        from outlay.terminal import printable

        typer.echo(f"Error: {printable(str(error))}", err=True)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED_CHECK) from None


def default_folder(source: Path, suffix: str) -> Path:
    """It mirrors the source's path, so that two scenarios of one name never share a folder."""
    from outlay.loading import bundled_scenarios

    whole = source.resolve()
    name = whole.stem if whole.suffix == ".toml" else whole.name
    hides_bundled = whole.is_file() and name in bundled_scenarios()
    for root in () if hides_bundled else (RESULTS.resolve(), Path.cwd()):
        if root in whole.parents:
            return RESULTS / whole.parent.relative_to(root) / f"{name}{suffix}"
    return RESULTS / f"{name}-{hashlib.sha256(bytes(whole)).hexdigest()[:8]}{suffix}"


def _perform(
    verb: Callable[..., Any],
    name: str | Path,
    suffix: str,
    out: Path | None,
    assignments: list[str] | None,
    file_format: FileFormat,
    scheduler: str | None = None,
    fits: bool = True,
) -> None:
    from outlay import loading, terminal

    out = out or default_folder(Path(name), suffix)
    with _refusals(), terminal.progress_bars() as progress:
        overrides = loading.parse_assignments(assignments or [])
        extras = {"progress": progress, "scheduler": scheduler} if fits else {}
        result = verb(overrides=overrides, out=out, format=file_format.value, **extras)
    terminal.show(result.summary, out)


@app.command()
def run(
    scenario: ScenarioName,
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
    scheduler: Scheduler = None,
) -> None:
    """Make a contact plan within the budget, and compare the rules."""
    from outlay import api

    _perform(partial(api.run, scenario), scenario, "", out, assignments, file_format, scheduler)


@app.command()
def forecast(
    scenario: ScenarioName,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day; by default, the horizon's.")
    ] = None,
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
    scheduler: Scheduler = None,
) -> None:
    """Forecast each customer's purchases and revenue, with contacts as they were."""
    from outlay import api

    _perform(
        partial(api.forecast, scenario, until=until),
        scenario,
        "-forecast",
        out,
        assignments,
        file_format,
        scheduler,
    )


@app.command()
def wallet(
    scenario: ScenarioName,
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
    scheduler: Scheduler = None,
) -> None:
    """Estimate what every customer holds or spends elsewhere, from a survey of some."""
    from outlay import api

    _perform(
        partial(api.wallet, scenario), scenario, "-wallet", out, assignments, file_format, scheduler
    )


@app.command()
def backtest(
    scenario: ScenarioName,
    cutoff: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The last day to fit on; by default, data.as_of."),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The last day to score; by default, the horizon's."),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(metavar="MONTHS", help="Fit on only so many months before the cutoff."),
    ] = None,
    compare_models: Annotated[
        bool, typer.Option(help="With the paper's model, make its Table 2.")
    ] = True,
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
    scheduler: Scheduler = None,
) -> None:
    """Score the forecast, and each rule's choice of customers, on what happened next."""
    from outlay import api

    rolling = [] if window is None else [f"data.window_months={window}"]
    verb = partial(
        api.backtest, scenario, cutoff=cutoff, until=until, compare_models=compare_models
    )
    _perform(
        verb, scenario, "-backtest", out, [*(assignments or []), *rolling], file_format, scheduler
    )


@app.command()
def compare(
    scenarios: Annotated[list[str], typer.Argument(help="Each is set against the first.")],
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Try each of these values. May be repeated."),
    ] = None,
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
    scheduler: Scheduler = None,
) -> None:
    """Set scenarios side by side on the same draws. Try --vary budget.scale=1,0.8."""
    from outlay import api, loading

    with _refusals():
        verb = partial(api.compare, *scenarios, vary=loading.parse_variations(vary or []))
    _perform(verb, scenarios[0], "-compare", out, assignments, file_format, scheduler)


@experiment.command()
def design(
    scenario: ScenarioName,
    channel: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="What to withhold; by default, the plan's largest."),
    ] = None,
    months: Annotated[int, typer.Option(help="How long the test runs.")] = 6,
    power: Annotated[float, typer.Option(help="The chance of detecting the lift.")] = 0.8,
    lift: Annotated[
        float | None, typer.Option(help="The lift to detect; by default, the expected one.")
    ] = None,
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
    scheduler: Scheduler = None,
) -> None:
    """Draw a stratified control group of the size that is needed, or say why none would do."""
    from outlay.experiments.verbs import design_experiment

    verb = partial(
        design_experiment, scenario, channel or (), months=months, power=power, lift=lift
    )
    _perform(verb, scenario, "-experiment", out, assignments, file_format, scheduler)


@experiment.command()
def read(
    source: Annotated[Path, typer.Argument(help="A design's folder, or a table of outcomes.")],
    scenario: Annotated[
        str | None, typer.Argument(help="With a folder: a scenario whose logs cover the test.")
    ] = None,
    arm: Annotated[str, typer.Option(help="The table's column of arms.")] = "arm",
    control: Annotated[str, typer.Option(help="The arm that got no contact.")] = "control",
    outcome: Annotated[str, typer.Option(help="The table's column of revenue.")] = "revenue",
    channel: Annotated[str | None, typer.Option(help="The channel that the table tested.")] = None,
    contacts: Annotated[
        float | None, typer.Option(help="At how many contacts a year it did.")
    ] = None,
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
) -> None:
    """Read the outcome as a lift, in the form that a scenario takes as evidence."""
    from outlay.experiments.verbs import read_experiment

    columns: dict[str, Any] = {"arm": arm, "control": control, "outcome": outcome}
    verb = partial(read_experiment, source, scenario, channel=channel, contacts=contacts, **columns)
    _perform(verb, source, "-outcome", out, assignments, file_format, fits=False)


@app.command()
def review(
    run: Annotated[Path, typer.Argument(help="The folder that outlay run wrote.")],
    scenario: Annotated[str, typer.Argument(help="A scenario whose logs have grown since.")],
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
) -> None:
    """Set an approved plan against the contacts made and the revenue seen since."""
    from outlay.experiments import verbs

    verb = partial(verbs.review, run, scenario)
    _perform(verb, run, "-review", out, assignments, file_format, fits=False)


@app.command()
def init(
    files: Annotated[list[Path], typer.Argument(help="Your orders, and any other tables.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path(),
    assignments: Assignments = None,
) -> None:
    """Find what each file holds, and write a commented scenario.toml for them."""
    from outlay import drafting, loading, terminal

    with _refusals():
        overrides = loading.parse_assignments(assignments or [])
        draft = drafting.init(*files, overrides=overrides, out=out)
    for sentence in draft.sentences:
        typer.echo(terminal.printable(sentence))


@app.command()
def simulate(
    firm: Annotated[
        str,
        typer.Argument(
            help=(
                "field (unlike the model), model (drawn from it), pareto (Pareto/NBD, with "
                "seasons), or the papers' own: paper or bank."
            )
        ),
    ] = "field",
    out: Out = None,
    assignments: Assignments = None,
    file_format: Format = FileFormat.csv,
) -> None:
    """Write sample logs, their truth and a scenario. Try --set customers=500 --set seed=2."""
    from outlay import api, loading
    from outlay.scenarios.simulation import Simulation

    out = out or RESULTS / f"{firm}-firm"
    with _refusals():
        settings = {"firm": firm} | loading.parse_assignments(assignments or [])
        checked = loading.validate(Simulation, settings, "simulation")
        simulated = api.simulate(out=out, format=file_format.value, **checked.model_dump())
    verb = "run" if simulated.holdings is None else "wallet"
    typer.echo(
        f"Wrote {len(simulated.customers):,} customers to {out}. Next: outlay {verb} "
        f"{out / 'scenario.toml'}"
    )
