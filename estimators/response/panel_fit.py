"""One fit of the panel, and what can be read from it about each channel."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import Execution
from outlay.estimators.response import curve, strength
from outlay.estimators.response.controls import Controls
from outlay.estimators.response.curve import CurvePosterior
from outlay.estimators.response.memory import USUAL_MEMORY, Memory
from outlay.estimators.response.panel import Panel, build_panel, without_rhythm
from outlay.estimators.response.strength import Strength
from outlay.estimators.response.within import Estimate, Outcome, WithinFit

TIMING = 0  # outcomes are timing, then amounts
HOPELESS_LOG_ODDS = 12.0
JUST_BEFORE = Memory("plateau", 4)


@dataclass
class ChannelResponse:
    """`candidates` has a posterior for each plausible memory, the likeliest first."""

    strength: Strength
    candidates: list[CurvePosterior] = field(default_factory=list)
    # In standard errors: lift in the week after a contact, beyond what the curve explains.
    just_before_orders: float = 0.0

    @property
    def best(self) -> CurvePosterior:
        return self.candidates[0]


def _outcomes(panel: Panel) -> list[Outcome]:
    """Purchases, and amounts relative to the customer's own mean."""
    ones = np.ones(len(panel.period))
    known = panel.contacts.stock_is_known(panel.period, panel.purchases.period_days)

    def outcome(rows: Integers, value: Floats, exposure: Floats) -> Outcome:
        customer, calendar = panel.customer[rows], panel.calendar[rows]
        return Outcome(rows, customer, calendar, value[rows], exposure[rows], len(panel.start) - 1)

    return [
        outcome(np.flatnonzero(panel.exposure * known), panel.bought, panel.exposure),
        outcome(
            np.flatnonzero(panel.amount * known),
            panel.amount / panel.scaled_to(panel.amount, 1.0 * (panel.amount > 0), ones),
            ones,
        ),
    ]


def measure_rhythm(panel: Panel, random: np.random.Generator) -> Floats:
    """How the purchase rate answers to surprises, beyond what it seems to when timing is random.

    Within a customer, more purchases now must mean fewer later, which is arithmetic, not rhythm.
    Where surprises instead foretell more purchases, carrying them would magnify any confounding
    several times over, so the rhythm is taken as none.
    """

    def answer(rows: Panel) -> tuple[Controls, Floats]:
        ones, no_lift = np.ones(len(rows.period)), np.zeros(len(rows.period))
        controls = Controls(rows, ones, ones, [])
        fit = WithinFit(_outcomes(rows)[TIMING], controls.columns(), no_lift, no_lift)
        return controls, fit.coefficients[: len(controls.surprises)]

    scrambled = build_panel(without_rhythm(panel.purchases, random), panel.contacts, random)
    controls, observed = answer(panel)
    rhythm = observed - answer(scrambled)[1]
    return rhythm if controls.echo(rhythm) < 0 else np.zeros_like(rhythm)


class PanelFit:
    """Timing and amounts fitted at each channel's likeliest memory so far."""

    def __init__(
        self,
        panel: Panel,
        sample: Integers,
        responses: dict[int, ChannelResponse],
        rhythm: Floats,
    ) -> None:
        self.panel, self.sample, self.responses = panel, sample, responses
        self.strength = {
            channel: response.strength.by_traits()[sample][panel.customer]
            for channel, response in responses.items()
        }
        bases, shapes, stocks = [], {}, []
        self.places: dict[int, slice] = {}
        log_lifts, width = np.zeros((2, len(panel.period))), 0
        for channel, response in responses.items():
            memory = response.best.curve.memory if response.candidates else USUAL_MEMORY
            stocks.append(panel.stock(channel, memory))
            knots, columns = self._basis(channel, memory, stocks[-1])
            bases.append(columns)
            shapes[channel] = columns @ curve.main_shapes(knots)
            self.places[channel] = slice(width, width + columns.shape[1])
            width += columns.shape[1]
            if response.candidates:
                log_lifts += np.array([response.best.timing, response.best.amounts]) @ columns.T
        self.controls = Controls(panel, np.exp(log_lifts[0]), np.exp(log_lifts[1]), stocks)
        self.rhythm, nuisance = rhythm, self.controls.columns()
        self.fits: list[WithinFit] = []
        for index, outcome in enumerate(_outcomes(panel)):
            design = [column for part in bases for column in self._carry(index, part).T]
            explained = self._carry(index, log_lifts[index][:, None])[:, 0]
            self.fits.append(WithinFit(outcome, design + nuisance, log_lifts[index], explained))
        self.dispersion = {
            channel: self._dispersion(self._estimates(columns, self.places[channel]))
            for channel, columns in shapes.items()
        }

    def _basis(self, channel: int, memory: Memory, stock: Floats) -> tuple[Floats, Floats]:
        one_contact = memory.weights(self.panel.purchases.period_days).max()
        knots = curve.find_knots(stock, one_contact)
        return knots, curve.basis(stock, knots, self.strength[channel])

    def _estimates(self, columns: Floats, instead_of: slice = slice(0)) -> list[Estimate]:
        return [self._estimate(index, columns, instead_of) for index in range(len(self.fits))]

    def _estimate(self, outcome: int, columns: Floats, instead_of: slice = slice(0)) -> Estimate:
        return self.fits[outcome].estimate(self._carry(outcome, columns), instead_of)

    def _carry(self, outcome: int, columns: Floats) -> Floats:
        return self.controls.carry(self.rhythm, columns) if outcome == TIMING else columns

    def _dispersion(self, estimates: list[Estimate]) -> Floats:
        """The sandwich variance by customer over the Poisson one, for timing and amounts."""
        scores = np.array(
            [
                fit.customer_scores(part).ravel()
                for fit, part in zip(self.fits, estimates, strict=True)
            ]
        )
        # A column without variation of its own has no score, and must not dilute the rest.
        live = [(np.linalg.eigvalsh(part.information) > 0.02).sum() for part in estimates]
        if not min(live):
            return np.eye(2)
        return np.asarray(scores @ scores.T / min(live) + np.diag([1e-2, 1e-4]))

    def compare_memories(
        self, channel: int, memories: Sequence[Memory], execution: Execution
    ) -> list[CurvePosterior]:
        """Posteriors for the memories that are not hopeless, the likeliest first."""

        def posterior(memory: Memory) -> CurvePosterior:
            knots, columns = self._basis(channel, memory, self.panel.stock(channel, memory))
            estimates = self._estimates(columns, self.places[channel])
            return CurvePosterior(curve.combine(memory, knots, estimates, self.dispersion[channel]))

        found = sorted(execution.map(posterior, memories), key=lambda item: -item.log_weight)
        return [item for item in found if item.log_weight > found[0].log_weight - HOPELESS_LOG_ODDS]

    def _fitted_curves(self, channel: int) -> list[Floats]:
        """The curve at unit strength on each row, for timing and for amounts."""
        best = self.responses[channel].best
        stock = self.panel.stock(channel, best.curve.memory)
        return [
            curve.interpolate(stock, best.curve.knots, part) for part in (best.timing, best.amounts)
        ]

    def strength_by_traits(self, channel: int, traits: Floats) -> Strength:
        counts = self.panel.total(self.panel.bought)
        centred = traits - counts @ traits[self.sample] / counts.sum()
        on_rows = centred[self.sample][self.panel.customer]
        information, score = 1e-2 * np.eye(traits.shape[1]), np.zeros(traits.shape[1])
        for outcome, fitted in enumerate(self._fitted_curves(channel)):
            estimate = self._estimate(outcome, on_rows * fitted[:, None])
            scale = self.dispersion[channel][outcome, outcome]
            information += estimate.information / scale
            score += estimate.information @ estimate.coefficients / scale
        noise = np.linalg.inv(information)
        slopes = strength.shrink_slopes(noise @ score, noise)
        return replace(self.responses[channel].strength, traits=centred, slopes=slopes)

    def own_strength(self, channel: int) -> Strength:
        panel, known = self.panel, self.responses[channel].strength
        middle = (panel.start[:-1] + panel.start[1:]) / 2
        half = 2 * panel.customer + (np.arange(len(panel.period)) >= middle[panel.customer])
        score, information = np.zeros((2, 2 * len(self.sample)))
        for outcome, fitted in enumerate(self._fitted_curves(channel)):
            fit, scale = self.fits[outcome], self.dispersion[channel][outcome, outcome]
            estimate = self._estimate(outcome, fitted[:, None], self.places[channel])
            column = fit.partialled(estimate)[:, 0]
            group = half[fit.outcome.rows]
            score += np.bincount(group, column * fit.residual, len(score)) / scale
            information += np.bincount(group, column**2 * fit.effects.weight, len(score)) / scale
        own_score, precision = np.zeros((2, len(known.score)))
        own_score[self.sample], precision[self.sample], chances = strength.weigh_own_parts(
            score.reshape(-1, 2), information.reshape(-1, 2)
        )
        return replace(known, score=own_score, precision=precision, spread_chances=chances)

    def just_before_orders(self, channel: int) -> float:
        estimate = self._estimate(TIMING, self.panel.stock(channel, JUST_BEFORE)[:, None])
        precision = estimate.information[0, 0] / self.dispersion[channel][0, 0]
        return float(estimate.coefficients[0] * np.sqrt(precision))
