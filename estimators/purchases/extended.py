"""The `extended` preset: two segments, lapse, drift and amounts, as one Gibbs sweep of blocks.

A customer with n purchases has n + 1 rows: the first amount, a row for each completed spell with
the amount that ended it, and the open spell.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats, Integers, owners
from outlay.estimators.purchases import drift, lapse, open_spell, propensity, regression, segments
from outlay.estimators.purchases.chain import Chain
from outlay.estimators.purchases.history import (
    LAPSE_TERMS,
    TIMING_TERMS,
    History,
    lapse_design,
    timing_design,
)
from outlay.estimators.purchases.priors import Prior, Term, draw_scale_ratio
from outlay.estimators.purchases.regression import Rows

SEGMENT_NAMES = ("light", "heavy")
SEGMENTS, TIMING, AMOUNTS, LAPSE = slice(0, 2), slice(2, 14), slice(14, 22), slice(22, 27)
SLOPES = slice(27, None)  # of the segment probit, on whichever covariates there are
DRIFT_SCALE = TIMING.stop + regression.DRIFT_SCALE


def prior(log_spell: float, log_amount: float, covariates: Sequence[str] = ()) -> Prior:
    """Centred on the log's typical spell and amount, so that units do not matter."""
    terms = [Term("segments.mean", 0, 1), Term("segments.log_spread", 0, 1, log_half_normal=True)]
    for name in SEGMENT_NAMES:
        terms += [
            Term(f"timing.{name}.log_shape", 0, 1),
            Term(f"timing.{name}.log_power", 0, 0.5),
            Term(f"timing.{name}.intercept", log_spell, 0.5),
            *(Term(f"timing.{name}.{term}", 0, 0.3) for term in TIMING_TERMS[1:]),
        ]
    terms += [
        Term("timing.log_concentration", 1, 1.5),
        Term("timing.log_drift_scale", 0, 0.5, log_half_normal=True),
    ]
    for name in SEGMENT_NAMES:
        terms += [
            Term(f"amounts.{name}.log_shape", 0, 1.5),
            Term(f"amounts.{name}.log_power", 0, 0),
            Term(f"amounts.{name}.intercept", log_amount, 2),
        ]
    terms += [Term("amounts.log_concentration", 1, 1.5), Term("amounts.log_drift_scale", 0, 0)]
    terms += [Term("lapse.intercept", -2.5, 1.7)]
    terms += [Term(f"lapse.{term}", 0, 1.7) for term in LAPSE_TERMS[1:]]
    terms += [Term(f"segments.{name}", 0, 0.5) for name in covariates]
    return Prior.of(terms)


def swap_segments(parameters: Floats) -> Floats:
    """The same model with the labels exchanged, for draws along the first axis."""
    swapped = parameters.copy()
    swapped[:, SEGMENTS.start + propensity.MEAN] *= -1
    swapped[:, SLOPES] *= -1
    for block in (TIMING, AMOUNTS):
        both = slice(block.start, block.stop + regression.CONCENTRATION)
        swapped[:, both] = np.roll(parameters[:, both], (both.stop - both.start) // 2, axis=1)
    return swapped


def starting_point(prior: Prior, random: np.random.Generator) -> Floats:
    """A different start for each chain, with the heavy segment quicker and larger."""
    parameters = prior.mean + 0.2 * np.minimum(prior.sd, 1) * random.standard_normal(len(prior.sd))
    parameters[prior.log_half_normal] -= 1
    for name, sign in zip(SEGMENT_NAMES, (-1, 1), strict=True):
        parameters[prior.names.index(f"timing.{name}.intercept")] -= 0.4 * sign
        parameters[prior.names.index(f"amounts.{name}.intercept")] += 0.3 * sign
    return parameters


@dataclass
class State:
    """One chain's customers: their rows, and everything latent about them."""

    timing: Rows
    amounts: Rows
    covariates: Floats
    lapse_design: Floats
    last_purchase: Integers
    log_elapsed: Floats
    cells: drift.Cells
    both_segments: Integers
    label: Integers
    drift: Floats
    propensity: Floats
    timing_frailty: Floats
    amount_frailty: Floats

    @property
    def open_row(self) -> Integers:
        return self.timing.start[1:] - 1

    def set_drift(self, values: Floats) -> None:
        self.drift = values
        self.timing.drift[:] = values[self.cells.of_row]


def initial_state(history: History) -> State:
    """Every customer's effects start at the prior mean."""
    start = history.start + np.arange(history.customers + 1)
    firsts, ends = history.start[:-1], history.start[1:]
    rows = int(start[-1])
    terms, owner = lapse_design(history), owners(history.start)
    log_spell = np.log(history.spell) + history.log_pace[owner]
    timing = Rows(
        start,
        np.insert(log_spell, firsts, 0.0),
        np.ascontiguousarray(np.insert(timing_design(terms), firsts, 0.0, axis=0)),
        np.zeros(rows),
        np.insert(np.ones(len(terms)), firsts, 0.0),
    )
    amount = np.insert(history.amount / np.exp(history.log_size[owner]), ends, 0.0)
    paid = amount > 0
    amounts = Rows(
        start, np.log(np.where(paid, amount, 1.0)), np.ones((rows, 1)), np.zeros(rows), 1.0 * paid
    )
    cells = drift.find_cells(start, np.insert(history.day, firsts, history.day[firsts]))
    return State(
        timing=timing,
        amounts=amounts,
        covariates=np.insert(history.covariates, firsts, 0.0, axis=0),
        lapse_design=terms,
        last_purchase=ends - 1,
        log_elapsed=log_spell[ends - 1],
        cells=cells,
        both_segments=np.tile(np.arange(2, dtype=np.uint8), (rows, 1)),
        label=np.zeros((rows, 1), dtype=np.uint8),
        drift=np.zeros(len(cells.carry)),
        propensity=np.zeros(history.customers),
        timing_frailty=np.ones(history.customers),
        amount_frailty=np.ones(history.customers),
    )


class OpenSpells:
    """Every open spell's chances, with its lapse, label and remainder summed out."""

    def __init__(self, state: State, parameters: Floats) -> None:
        self.state = state
        row, timing = state.open_row, state.timing
        rows = Rows(
            timing.start, state.log_elapsed, timing.design[row], timing.drift[row], 0.0 * row + 1
        )
        both = state.both_segments[: len(row)]
        self.table = regression.by_segment(parameters[TIMING], len(TIMING_TERMS))
        self.elapsed = regression.standardise(rows, parameters[TIMING], both).value
        index = propensity.own_index(parameters[SEGMENTS], state.propensity)
        index += state.covariates[row] @ parameters[SLOPES]
        self.frailty = np.column_stack([state.timing_frailty] * len(SEGMENT_NAMES))
        survival = open_spell.log_survival(self.table, self.elapsed, self.frailty)
        mixture = segments.mix(index, propensity.CUTS, segments.relative(survival))
        self.log_survival, self.chances = mixture.log_likelihood, mixture.chances

    def lapse_likelihood(self, coefficients: Floats) -> tuple[float, Floats]:
        design, last = self.state.lapse_design, self.state.last_purchase
        return lapse.log_likelihood(design, last, self.log_survival, coefficients)

    def complete(self, parameters: Floats, random: np.random.Generator) -> Floats:
        """Draw each spell's lapse, label and whole length; return the chance of no lapse."""
        state, row = self.state, self.state.open_row
        design = state.lapse_design[state.last_purchase]
        active = lapse.active_chance(design, self.log_survival, parameters[LAPSE])
        label = segments.draw_labels(self.chances, random)
        state.label[row, 0] = label
        state.timing.present[row] = random.random(len(row)) < active
        state.timing.log_outcome[row] = state.log_elapsed + open_spell.draw_log_stretch(
            self.table, label, self.elapsed, self.frailty, random
        )
        return active


def _segment_densities(
    state: State, parameters: Floats
) -> tuple[Floats, list[tuple[Rows, slice, regression.Standardised, Floats]]]:
    """Each row's log density under each segment, and what its gradient needs."""
    total = np.zeros(state.both_segments.shape)
    parts = []
    for rows, block, frailty in (
        (state.timing, TIMING, state.timing_frailty),
        (state.amounts, AMOUNTS, state.amount_frailty),
    ):
        scaled = regression.standardise(rows, parameters[block], state.both_segments)
        table = regression.by_segment(parameters[block], rows.design.shape[1])
        regression.add_log_density(rows, table, scaled, frailty, total)
        parts.append((rows, block, scaled, frailty))
    return total, parts


def mixture_likelihood(state: State, parameters: Floats) -> tuple[float, Floats]:
    """Of segments, timing and amounts together, given frailties, with labels summed out."""
    density, parts = _segment_densities(state, parameters)
    gradient = np.zeros(len(parameters))
    start, offset = state.timing.start, state.covariates @ parameters[SLOPES]
    mixture = propensity.mix(
        start, parameters[SEGMENTS], state.propensity, offset, segments.relative(density)
    )
    slope = mixture.slope[:, 0]
    gradient[SEGMENTS] = propensity.gradient(start, parameters[SEGMENTS], state.propensity, slope)
    gradient[SLOPES] = slope @ state.covariates
    value = mixture.log_likelihood.sum()
    for rows, block, scaled, frailty in parts:
        log_frailty = np.log(frailty)
        gradient[block] = regression.score(
            rows, parameters[block], scaled, mixture.chances, frailty, log_frailty
        )
        where = block.stop + regression.CONCENTRATION
        share, gradient[where] = regression.frailty_log_prior(
            parameters[where], frailty, log_frailty
        )
        value += share
    return float(value), gradient


def _draw_labels_and_drift(state: State, parameters: Floats, random: np.random.Generator) -> None:
    state.propensity, state.label = propensity.draw_with_labels(
        state.timing.start,
        parameters[SEGMENTS],
        state.propensity,
        state.covariates @ parameters[SLOPES],
        segments.relative(_segment_densities(state, parameters)[0]),
        random,
    )
    state.set_drift(
        drift.draw(state.cells, state.drift, state.timing, parameters[TIMING], state.label, random)
    )


def _draw_frailties(state: State, parameters: Floats, random: np.random.Generator) -> None:
    draw = regression.draw_frailties
    state.timing_frailty = draw(state.timing, parameters[TIMING], state.label, random)
    state.amount_frailty = draw(state.amounts, parameters[AMOUNTS], state.label, random)


def _interweave(
    state: State, parameters: Floats, prior: Prior, random: np.random.Generator
) -> None:
    """Redraw the scales and the probit's mean with the scaled effects held still."""
    squares = drift.sum_of_squares(state.cells, state.drift)
    scale = np.exp(parameters[DRIFT_SCALE])
    ratio = draw_scale_ratio(scale, squares, len(state.drift), prior.sd[DRIFT_SCALE], random)
    parameters[DRIFT_SCALE] += np.log(ratio)
    state.set_drift(state.drift / ratio)

    state.propensity = propensity.interweave(
        parameters[SEGMENTS], state.propensity, prior.sd[SEGMENTS], random
    )


class ExtendedChain(Chain):
    def __init__(self, history: History, prior: Prior, random: np.random.Generator) -> None:
        super().__init__(prior, starting_point(prior, random), random)
        self.state = initial_state(history)

    def sweep(self) -> None:
        """The order matters: what a step sums out is redrawn before any step conditions on it."""
        state, parameters, random = self.state, self.parameters, self.random
        if self.holding:
            state.propensity[:] = 0
        spells = OpenSpells(state, parameters)
        self.move("lapse", LAPSE, spells.lapse_likelihood)
        spells.complete(parameters, random)
        block = np.delete(np.arange(len(parameters)), LAPSE)

        def mixture(values: Floats) -> tuple[float, Floats]:
            whole = parameters.copy()
            whole[block] = values
            value, gradient = mixture_likelihood(state, whole)
            return value, gradient[block]

        self.move("mixture", block, mixture)
        _draw_labels_and_drift(state, parameters, random)
        _interweave(state, parameters, self.prior, random)
        collapsed = regression.collapsed_log_likelihood
        self.move("timing", TIMING, lambda values: collapsed(state.timing, values, state.label))
        self.move("amounts", AMOUNTS, lambda values: collapsed(state.amounts, values, state.label))
        _draw_frailties(state, parameters, random)


def sweep_customers(state: State, parameters: Floats, random: np.random.Generator) -> Floats:
    """Update completed customers given the population; return each one's chance of being active."""
    _draw_labels_and_drift(state, parameters, random)
    _draw_frailties(state, parameters, random)
    return OpenSpells(state, parameters).complete(parameters, random)
