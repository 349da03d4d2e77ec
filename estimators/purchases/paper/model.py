"""The `paper` preset (Eqs. 2-11) as one Gibbs sweep of blocks.

Each segment has its own timing regression and its own growth regression, so a customer has a
frailty and an intercept in each. The base model differs only in having one growth regression for
all segments, which makes quantity independent of timing.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers, owners
from outlay.estimators.purchases.paper import coefficients, growth, open_spell, regression, segments
from outlay.estimators.purchases.paper.chain import Chain
from outlay.estimators.purchases.paper.priors import Prior, Term
from outlay.estimators.purchases.paper.spells import LAGS, TIMING_LAGS, Spells

SEGMENT_NAMES = {
    1: ("all",),
    2: ("light", "heavy"),
    3: ("light", "medium", "heavy"),
    4: ("light", "lower_medium", "upper_medium", "heavy"),
}


@dataclass(frozen=True)
class Model:
    """The prior, and where each block's parameters are."""

    prior: Prior
    timing: list[slice]
    growth: list[slice]
    probit: slice
    layout: coefficients.Layout

    @property
    def segments(self) -> int:
        return len(self.timing)

    def probit_parts(self, parameters: Floats) -> coefficients.Parts:
        return coefficients.split(parameters[self.probit], self.layout)

    def cuts(self, parameters: Floats) -> Floats:
        return coefficients.cut_points(self.probit_parts(parameters), self.layout.cuts)

    def timing_table(self, parameters: Floats) -> Floats:
        """A row for each segment, as the regression block lays it out."""
        return np.array([parameters[block] for block in self.timing])

    def growth_table(self, parameters: Floats) -> Floats:
        return np.array([parameters[block] for block in self.growth])


def specify(spells: Spells, count: int, joint: bool = True) -> Model:
    """With `count` segments. `joint` is the paper's proposed model, and otherwise its base."""
    terms: list[Term] = []

    def add(block: list[Term]) -> slice:
        terms.extend(block)
        return slice(len(terms) - len(block), len(terms))

    timing = [
        add(
            [
                Term(f"timing.{name}.log_shape", 0, 1),
                Term(f"timing.{name}.log_power", 0, 0.5),
                Term(f"timing.{name}.intercept", math.log(spells.usual_spell), 0.5),
                *(Term(f"timing.{name}.{LAGS[lag]}", 0, 0.3) for lag in TIMING_LAGS[1:]),
                Term(f"timing.{name}.log_concentration", 1, 1.5),
            ]
        )
        for name in SEGMENT_NAMES[count]
    ]
    regressions = [
        add(growth.terms(f"quantity.{name}", spells.growth_names))
        for name in SEGMENT_NAMES[count if joint else 1]
    ]
    layout = coefficients.Layout(spells.probit.shape[1], len(spells.varying_names), count - 1)
    probit = add(coefficients.terms(spells.probit_names, layout))
    return Model(Prior.of(terms), timing, regressions, probit, layout)


def starting_point(model: Model, random: np.random.Generator) -> Floats:
    """A different start for each chain, with heavier segments quicker."""
    prior = model.prior
    parameters = prior.mean + 0.2 * np.minimum(prior.sd, 1) * random.standard_normal(len(prior.sd))
    parameters[prior.log_half_normal] -= 1
    for place, block in enumerate(model.timing):
        parameters[block][regression.COEFFICIENTS] -= 0.8 * (place - (model.segments - 1) / 2)
    normals = model.probit_parts(parameters).normals
    normals[:] = random.standard_normal(normals.shape)
    return parameters


class Effects(NamedTuple):
    """By customer, and in a posterior by draw too."""

    coefficients: Floats  # by column of the probit
    frailty: Floats  # by segment
    intercept: Floats  # by growth regression


def timing_rows(spells: Spells) -> regression.Rows:
    design = np.ascontiguousarray(spells.lags[:, TIMING_LAGS])
    return regression.Rows(spells.start, np.log(spells.length), design)


def draw_open_spells(
    model: Model,
    parameters: Floats,
    rows: regression.Rows,
    index: Floats,
    frailty: Floats,
    random: np.random.Generator,
) -> tuple[Integers, Floats]:
    """Each one's label and log length, given that it has lasted this long (Eq. 11's censoring)."""
    table, frailty = model.timing_table(parameters), np.ascontiguousarray(frailty, float)
    elapsed = np.column_stack([regression.standardise(rows, values).value for values in table])
    survival = segments.relative(open_spell.log_survival(table, elapsed, frailty))
    label = segments.draw_labels(
        segments.mix(index, model.cuts(parameters), survival).chances, random
    )
    return label, rows.log_outcome + open_spell.draw_log_stretch(
        table, label, elapsed, frailty, random
    )


class State:
    """One chain's customers: their rows, and everything latent about them."""

    def __init__(self, spells: Spells, model: Model) -> None:
        """Every customer's effects start at the prior mean."""
        self.spells, self.model = spells, model
        rows, customers = len(spells.day), spells.customers
        self.timing = timing_rows(spells)

        self.growth = spells.growth_rows()
        self.probit = coefficients.Rows(spells.start, spells.probit)
        self.products = coefficients.cross_products(self.probit)
        self.owner, self.completed = owners(spells.start), spells.completed
        self.open = self.timing.take(~self.completed)
        self.label: Integers = np.zeros(rows, np.uint8)
        self.index: Floats = np.zeros(rows)
        self.effects: Floats = np.zeros((customers, model.layout.dimensions))
        self.frailty = np.ones((model.segments, customers))
        self.intercept = np.zeros((len(model.growth), customers))

    def in_growth(self, place: int) -> Flags:
        """The rows that a growth regression explains."""
        shared = len(self.model.growth) == 1
        return self.completed if shared else self.completed & (self.label == place)

    def own(self, parameters: Floats) -> Effects:
        own = coefficients.own_coefficients(self.model.probit_parts(parameters), self.effects)
        return Effects(own, self.frailty.T.clip(1e-30, 1e30), self.intercept.T)

    def refresh_index(self, parameters: Floats) -> None:
        self.index = coefficients.index_of(self.probit, self.own(parameters).coefficients)

    def complete_open_spells(self, parameters: Floats, random: np.random.Generator) -> None:
        row = self.spells.open_row
        _, self.timing.log_outcome[row] = draw_open_spells(
            self.model, parameters, self.open, self.index[row], self.frailty.T, random
        )

    def densities(self, parameters: Floats) -> segments.Relative:
        """Of each row's spell and growth, under each segment."""
        by_segment = zip(self.model.timing_table(parameters), self.frailty, strict=True)
        total = np.array([regression.log_density(self.timing, *own) for own in by_segment])
        for place, block in enumerate(self.model.growth if len(self.model.growth) > 1 else []):
            residual = growth.residuals(self.growth, parameters[block])
            residual -= self.intercept[place].take(self.owner)
            noise = math.exp(2 * parameters[block][growth.NOISE])
            total[place] += growth.normal_log_density(residual, noise) * self.completed
        return segments.relative(total.T)

    def draw_labels_and_coefficients(
        self, parameters: Floats, density: segments.Relative, random: np.random.Generator
    ) -> None:
        parts, cuts = self.model.probit_parts(parameters), self.model.cuts(parameters)
        self.label = segments.draw_labels(segments.mix(self.index, cuts, density).chances, random)
        self.effects = coefficients.draw_effects(
            self.probit, self.products, parts, cuts, self.index, self.label, random
        )
        self.refresh_index(parameters)

    def sweep_customers(self, parameters: Floats, random: np.random.Generator) -> None:
        """Update the customers given the population."""
        self.complete_open_spells(parameters, random)
        if self.model.segments > 1:
            self.draw_labels_and_coefficients(parameters, self.densities(parameters), random)
        for place, block in enumerate(self.model.timing):
            rows = self.timing.take(self.label == place)
            self.frailty[place] = regression.draw_frailties(rows, parameters[block], random)
        for place, block in enumerate(self.model.growth):
            members = self.growth.take(self.in_growth(place))
            self.intercept[place] = growth.draw_intercepts(members, parameters[block], random)


class PaperChain(Chain):
    def __init__(self, spells: Spells, model: Model, random: np.random.Generator) -> None:
        super().__init__(model.prior, starting_point(model, random), random)
        self.model, self.state = model, State(spells, model)

    def sweep(self) -> None:
        state, parameters = self.state, self.parameters
        if self.holding:
            state.effects[:], state.frailty[:], state.intercept[:] = 0, 1, 0
            state.refresh_index(parameters)
        state.complete_open_spells(parameters, self.random)
        if self.model.segments > 1:
            self._move_segments(state.densities(parameters))
        for place in range(self.model.segments):
            self._move_timing(place)
        for place, block in enumerate(self.model.growth):
            rows, prior_sd = state.growth.take(state.in_growth(place)), self.prior.sd[block]
            state.intercept[place] = growth.draw(rows, parameters[block], prior_sd, self.random)

    def _move_segments(self, density: segments.Relative) -> None:
        state, model, random = self.state, self.model, self.random
        values, prior_sd = self.parameters[model.probit], self.prior.sd[model.probit]
        if self.retuning:
            slope = segments.mix(state.index, model.cuts(self.parameters), density).slope
            scale = coefficients.inverse_root_mass(
                state.probit, model.layout, values, slope, prior_sd
            )
            self.retune("segments", scale, 0.05)
        tuning = self.tunings["segments"]
        acceptance = coefficients.move(
            state.probit,
            model.layout,
            density.ratio,
            values,
            state.effects,
            prior_sd,
            tuning,
            random,
        )
        self.adapt("segments", acceptance)
        state.refresh_index(self.parameters)
        state.draw_labels_and_coefficients(self.parameters, density, random)
        coefficients.recentre(model.probit_parts(self.parameters), state.effects, prior_sd, random)

    def _move_timing(self, place: int) -> None:
        state, block = self.state, self.model.timing[place]
        rows = state.timing.take(state.label == place)
        self.move(f"timing {place}", block, partial(regression.collapsed_log_likelihood, rows))
        state.frailty[place] = regression.draw_frailties(rows, self.parameters[block], self.random)
