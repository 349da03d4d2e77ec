"""The paper's Table 2: the number of segments by log CPO, and each model's last-purchase error."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats, sample_customers
from outlay.estimators.diagnostics import convergence
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paper.benchmark import BenchmarkChain
from outlay.estimators.purchases.paper.chains import run_chains
from outlay.estimators.purchases.paper.model import SEGMENT_NAMES, specify
from outlay.estimators.purchases.paper.ordinates import Ordinates, Recorder, bin_days
from outlay.estimators.purchases.paper.posterior import sample_paper
from outlay.estimators.purchases.paper.projection import NextPurchase, next_purchases
from outlay.estimators.purchases.paper.spells import Spells
from outlay.estimators.purchases.sampling import Sampling

# A dozen fits are made, so each is of a cohort the paper's size, with short chains.
MOST_ROWS = 7000
ROWS_A_CUSTOMER = 4  # what their own effects cost to sample
LONGEST = Sampling(chains=2, warmup=200, sweeps=600, draws=200)
FEWEST_PURCHASES = 3  # to hold one out, and still have a spell to average
CLEAR_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Scored:
    ordinates: Ordinates
    r_hat: float  # of the total log likelihood


class LastPurchase(NamedTuple):
    """Mean absolute deviations."""

    months: float
    quantity: float


@dataclass(frozen=True)
class ModelComparison:
    customers: int
    rows: int
    bin_days: float
    by_segments: dict[str, dict[int, Scored]]  # for the proposed model and the base
    segments: dict[str, int]
    scores: dict[str, Scored]  # at those segments, and for the benchmark
    held_out: int
    errors: dict[str, LastPurchase]  # for the three models and the naive means


def _sample(spells: Spells, settings: Sampling, execution: Execution) -> tuple[Spells, Sampling]:
    work = np.diff(spells.start) + ROWS_A_CUSTOMER
    customers = sample_customers(work, MOST_ROWS, execution.stream("comparison"))
    sweeps = min(settings.sweeps, LONGEST.sweeps)
    brief = replace(
        LONGEST,
        warmup=min(settings.warmup, LONGEST.warmup),
        sweeps=sweeps,
        draws=min(sweeps, LONGEST.draws),
    )
    return spells.take(customers), brief


def _scored(recorder: Recorder, settings: Sampling) -> Scored:
    totals = recorder.log_likelihood.sum(axis=1).reshape(settings.chains, -1)
    return Scored(recorder.ordinates(), convergence(totals).r_hat)


def score_segments(
    spells: Spells, joint: bool, settings: Sampling, execution: Execution, fewest: int = 1
) -> dict[int, Scored]:
    spells, settings = _sample(spells, settings, execution)
    scores, counts = {}, range(fewest, max(SEGMENT_NAMES) + 1)
    for count in counts:
        recorder = Recorder(spells, settings.chains * settings.draws)
        sample_paper(
            spells, specify(spells, count, joint), settings, execution.quietly(), recorder.paper
        )
        scores[count] = _scored(recorder, settings)
        execution.progress(f"Comparing {'proposed' if joint else 'base'} models", 1 / len(counts))
    return scores


def choose_segments(scores: dict[int, Scored]) -> int:
    """The fewest segments whose log CPO is not clearly below the best."""
    best = max(scores.values(), key=lambda scored: scored.ordinates.total).ordinates.log
    gaps = {count: best - scored.ordinates.log for count, scored in scores.items()}
    return min(
        count
        for count, gap in gaps.items()
        if gap.sum() <= CLEAR_STANDARD_ERRORS * gap.std() * np.sqrt(len(gap))
    )


def compare_models(
    spells: Spells, proposed: dict[int, Scored], settings: Sampling, execution: Execution
) -> ModelComparison:
    """`proposed` is that model's scores by segments, or empty if they are yet to be found."""
    kinds = {"proposed": True, "base": False}
    proposed = proposed or score_segments(spells, True, settings, execution)
    # With one segment, the two models are the same.
    base = {1: proposed[1]} | score_segments(spells, False, settings, execution, fewest=2)
    by_segments = {"proposed": proposed, "base": base}
    segments = {name: choose_segments(scores) for name, scores in by_segments.items()}
    scores = {name: by_segments[name][count] for name, count in segments.items()}
    spells, settings = _sample(spells, settings, execution)
    recorder, quiet = Recorder(spells, settings.chains * settings.draws), execution.quietly()

    def record(chain: BenchmarkChain, draw: int) -> None:
        recorder.log_likelihood[draw] = chain.row_log_likelihood()

    run_chains(_benchmark_chains(spells, settings, quiet), settings, quiet, record)
    scores["benchmark"] = _scored(recorder, settings)

    held = np.diff(spells.start) >= FEWEST_PURCHASES
    errors = {}
    if held.any():
        # Those with too few purchases to give one up keep their rows.
        earlier = spells.until(
            spells.open_row - held, np.where(held, 0, spells.length[spells.open_row])
        )
        guesses = _naive_means(earlier)
        for name, joint in kinds.items():
            posterior = sample_paper(
                earlier, specify(earlier, segments[name], joint), settings, quiet
            )
            guesses[name] = _medians(next_purchases(posterior, quiet))
            execution.progress("Predicting last purchases", 1 / len(kinds))
        guesses["benchmark"] = _medians(_benchmark_predictions(earlier, settings, quiet))
        last = spells.open_row[held]
        for name, (spell, quantity) in guesses.items():
            errors[name] = LastPurchase(
                float(np.abs(spell[held] - spells.length[last - 1]).mean() / DAYS_A_MONTH),
                float(np.abs(np.maximum(quantity[held], 0) - spells.quantity[last]).mean()),
            )
    return ModelComparison(
        spells.customers,
        len(spells.day),
        bin_days(spells),
        by_segments,
        segments,
        scores,
        int(held.sum()),
        errors,
    )


def _benchmark_chains(
    spells: Spells, settings: Sampling, execution: Execution
) -> list[BenchmarkChain]:
    return [
        BenchmarkChain(spells, execution.stream("benchmark", index))
        for index in range(settings.chains)
    ]


def _benchmark_predictions(
    spells: Spells, settings: Sampling, execution: Execution
) -> NextPurchase:
    draws = np.empty((2, spells.customers, settings.chains * settings.draws))

    def record(chain: BenchmarkChain, draw: int) -> None:
        draws[:, :, draw] = chain.next_purchase()

    run_chains(_benchmark_chains(spells, settings, execution), settings, execution, record)
    return NextPurchase(*draws)


def _medians(draws: NextPurchase) -> NextPurchase:
    """What absolute error rewards; and a spell's mean need not be finite."""
    return NextPurchase(*(np.median(values, axis=1) for values in draws))


def _naive_means(spells: Spells) -> dict[str, NextPurchase]:
    """The paper's naive estimate is the cohort's mean. Each customer's own is a harder test."""

    def own_sums(values: Floats) -> Floats:
        return np.add.reduceat(values, spells.start[:-1])

    counts = np.diff(spells.start)
    days, quantity = own_sums(spells.length * spells.completed), own_sums(spells.quantity)
    pooled = days.sum() / (counts - 1).sum(), quantity.sum() / counts.sum()
    return {
        "naive": NextPurchase(*(np.full(len(counts), mean) for mean in pooled)),
        "own_mean": NextPurchase(days / np.maximum(counts - 1, 1), quantity / counts),
    }
