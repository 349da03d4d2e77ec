"""Measure every channel's response from the logs: its memory, its curve and its strength."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from outlay.estimators.arrays import Floats, Integers, owners, sample_customers
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.history import Purchases
from outlay.estimators.response import curve, strength
from outlay.estimators.response.controls import Controls
from outlay.estimators.response.curve import CurvePosterior
from outlay.estimators.response.memory import MEMORIES, USUAL_MEMORY, Memory
from outlay.estimators.response.panel import Contacts, Panel, build_panel, without_rhythm
from outlay.estimators.response.strength import Strength
from outlay.estimators.response.within import Estimate, Outcome, WithinFit

# Each stage refits at the likeliest memory and curve that the one before found.
STAGES = ("survey", "traits", "final")
SHORT_LIST = 3
TIMING, AMOUNTS = 0, 1
MOST_PURCHASES = 200_000
# Standard errors come from the spread between customers, which fewer than this cannot show.
FEWEST_CUSTOMERS = 30
FEWEST_PURCHASES = 200
HOPELESS_LOG_ODDS = 12.0
# Fitting strength to traits would make a curve out of noise unless the curve is beyond doubt.
CERTAIN_LOG_ODDS = 6.0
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


def measure_response(
    purchases: Purchases, contacts: Contacts, traits: Floats, execution: Execution
) -> dict[int, ChannelResponse]:
    """Responses by channel, leaving out channels with too little data to fit at all.

    `traits` is customers by standardised columns; purchase rate and order size are added here.
    """
    random = execution.stream("response")
    sample = sample_customers(np.diff(purchases.start), MOST_PURCHASES, random)
    panel = build_panel(purchases.take(sample), contacts.take(sample), random)
    channels = [index for index in range(len(contacts.outbound)) if _can_fit(panel, index)]
    if not channels:
        return {}
    responses = {
        index: ChannelResponse(strength.uniform_strength(purchases.customers)) for index in channels
    }
    traits = np.column_stack([_size_traits(purchases), traits])
    rhythm = _rhythm(panel, random)
    plausible: dict[int, tuple[Memory, ...]] = dict.fromkeys(channels, MEMORIES)
    for stage in STAGES:
        fit = _Round(panel, sample, responses, rhythm)
        for channel, response in responses.items():
            memories = plausible[channel][: SHORT_LIST if stage == "traits" else None]
            response.candidates = fit.compare_memories(channel, memories, execution)
            if stage == "survey":
                plausible[channel] = tuple(item.curve.memory for item in response.candidates)
            elif stage == "traits" and response.best.log_weight > CERTAIN_LOG_ODDS:
                response.strength = fit.strength_by_traits(channel, traits)
            elif stage == "final":
                response.strength = fit.own_strength(channel)
                response.just_before_orders = fit.just_before_orders(channel)
        del fit  # or two rounds' columns would be held at once
        execution.progress("Measuring contacts", 1 / len(STAGES))
    return responses


def _can_fit(panel: Panel, channel: int) -> bool:
    if (
        min(int(panel.bought @ panel.exposure), int(np.count_nonzero(panel.amount)))
        < FEWEST_PURCHASES
    ):
        return False
    events, active = panel.contacts.outbound[channel], np.diff(panel.start) > 0
    opens, closes = np.zeros((2, len(active)))
    opens[active] = panel.period[panel.start[:-1][active]]
    closes[active] = panel.period[panel.start[1:][active] - 1]
    owner = owners(events.start)
    inside = (events.period >= opens[owner]) & (events.period < closes[owner] - 1)
    return len(np.unique(owner[inside])) >= FEWEST_CUSTOMERS


def _size_traits(purchases: Purchases) -> Floats:
    """Log purchase rate and log order size, pulled toward the firm's where purchases are few."""
    firsts, counts = purchases.start[:-1], np.diff(purchases.start)
    span = purchases.period[purchases.start[1:] - 1] - purchases.period[firsts]
    gap = (span + span.sum() / (counts - 1).sum()) / counts
    size = (np.add.reduceat(purchases.amount, firsts) + purchases.amount.mean()) / (counts + 1)
    logs = np.log(np.column_stack([1 / gap, size]))
    return np.asarray((logs - logs.mean(axis=0)) / np.maximum(logs.std(axis=0), 0.1))


def _outcomes(panel: Panel) -> list[Outcome]:
    """Purchases, and amounts relative to the customer's own mean."""
    ones = np.ones(len(panel.period))

    def outcome(rows: Integers, value: Floats, exposure: Floats) -> Outcome:
        customer, calendar = panel.customer[rows], panel.calendar[rows]
        return Outcome(rows, customer, calendar, value[rows], exposure[rows], len(panel.start) - 1)

    return [
        outcome(np.flatnonzero(panel.exposure), panel.bought, panel.exposure),
        outcome(
            np.flatnonzero(panel.amount),
            panel.amount / panel.scaled_to(panel.amount, 1.0 * (panel.amount > 0), ones),
            ones,
        ),
    ]


def _rhythm(panel: Panel, random: np.random.Generator) -> Floats:
    """How the purchase rate answers to surprises, beyond what it seems to when timing is random.

    Within a customer, more purchases now must mean fewer later, which is arithmetic, not rhythm.
    """

    def answer(rows: Panel) -> Floats:
        ones = np.ones(len(rows.period))
        controls = Controls(rows, ones, ones, [])
        fit = WithinFit(_outcomes(rows)[TIMING], controls.columns())
        return fit.coefficients[: len(controls.surprises)]

    scrambled = build_panel(without_rhythm(panel.purchases, random), panel.contacts, random)
    return answer(panel) - answer(scrambled)


class _Round:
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
        timing, amounts = _outcomes(panel)
        # One Gauss-Newton step: the surprises already carry the lift fitted so far.
        offset = log_lifts[TIMING] - self._carry(TIMING, log_lifts[TIMING][:, None])[:, 0]
        timing = replace(timing, exposure=timing.exposure * np.exp(offset[timing.rows].clip(-5, 5)))
        self.fits = [
            WithinFit(
                outcome,
                [column for part in bases for column in self._carry(index, part).T] + nuisance,
            )
            for index, outcome in enumerate((timing, amounts))
        ]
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
            column = fit.partialled(self._estimate(outcome, fitted[:, None], self.places[channel]))[
                :, 0
            ]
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
