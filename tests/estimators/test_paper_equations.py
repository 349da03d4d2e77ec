"""The paper's equations, and the comparison models', against SciPy and arithmetic by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import gammaln, ndtr

from outlay.estimators.arrays import DAYS_A_MONTH
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.covariates import to_natural
from outlay.estimators.purchases.paper import (
    benchmark,
    coefficients,
    frequency,
    ordinates,
    segments,
)
from outlay.estimators.purchases.paper.comparison import Scored, choose_segments
from outlay.estimators.purchases.paper.model import Effects, PaperChain, specify
from outlay.estimators.purchases.paper.parameters import in_natural_units
from outlay.estimators.purchases.paper.posterior import PaperPosterior, reverse_segments
from outlay.estimators.purchases.paper.projection import simulate
from outlay.estimators.purchases.paper.spells import LAGS


def warmed(spells, count, joint=True):
    chain = PaperChain(spells, specify(spells, count, joint), np.random.default_rng(3))
    chain.advance(60, warming=True)
    return chain


def test_a_row_has_its_own_customers_lags_and_flags_for_those_it_lacks(spells):
    first, units = spells.start[2], spells.units
    lags = [dict(zip(LAGS, row, strict=True)) for row in spells.lags[first : first + 4]]
    assert [(row["first_spell"], row["second_spell"]) for row in lags] == [
        (1, 0),
        (0, 1),
        (0, 0),
        (0, 0),
    ]
    assert lags[0]["spell_lag_1"] == lags[1]["spell_lag_2"] == lags[1]["quantity_lag_3"] == 0
    assert np.exp(lags[3]["spell_lag_2"] * units.log_spell_sd + units.log_spell) == pytest.approx(
        spells.length[first + 1]
    )
    assert np.exp(
        lags[3]["quantity_lag_1"] * units.log_quantity_sd + units.log_quantity
    ) == pytest.approx(spells.quantity[first + 3])


def test_a_rows_density_is_equations_2_to_5_in_the_papers_own_symbols(spells):
    chain, row = warmed(spells, 2), spells.start[2] + 4
    state, named = chain.state, in_natural_units(spells, chain.model, chain.parameters[None])
    months, quantity = spells.length / DAYS_A_MONTH, spells.quantity
    lags = {f"spell_lag_{back}": np.log(months[row - back]) for back in (1, 2)}
    lags |= {f"quantity_lag_{back}": np.log(quantity[row + 1 - back]) for back in (1, 2, 3)}
    (scaling,), found = spells.trait_scalings, state.densities(chain.parameters)
    lags["size"] = spells.traits[2, 0] * scaling.sd + scaling.mean
    for place, segment in enumerate(("light", "heavy")):
        timing, growth = (
            {
                name.removeprefix(prefix): value.item()
                for name, value in named.items()
                if name.startswith(prefix)
            }
            for prefix in (f"timing.{segment}.", f"quantity.{segment}.")
        )
        # Eq. 4 says that (theta * lambda) ** -gamma is Gamma(nu, 1).
        scale = (timing["nu"] * state.frailty[place, 2]) ** (-1 / timing["gamma"]) / timing["theta"]
        scale *= np.prod([timing.get(f"eta_{name}", 1) ** lag for name, lag in lags.items()])
        mean = growth["intercept"] + state.intercept[place, 2] * spells.units.growth_sd
        mean += sum(growth.get(name, 0) * lag for name, lag in lags.items())
        expected = stats.gengamma.pdf(months[row], timing["alpha"], timing["gamma"], scale=scale)
        expected *= stats.norm.pdf(
            quantity[row + 1] - quantity[row], mean, growth["variance"] ** 0.5
        )
        ours = found.ratio[row, place] * np.exp(found.log_largest[row])
        assert ours == pytest.approx(expected * months[row] * spells.units.growth_sd, rel=1e-8)


def test_segments_follow_an_ordered_probit_that_rises_toward_heavy():
    flat = segments.relative(np.zeros((1, 3)))
    chances = segments.mix(np.array([0.8]), np.array([-0.5, 0.5]), flat).chances[0]
    np.testing.assert_allclose(chances, [ndtr(-1.3), ndtr(1.3) - ndtr(0.3), ndtr(0.3)], atol=1e-9)


def test_natural_coefficients_give_the_same_index(spells):
    standard, visits = np.array([0.3, -0.7, 0.4]), np.array([0, 0.5, 3.0])
    index = standard[0] + spells.scalings[0].columns(visits) @ standard[1:]
    np.testing.assert_allclose(
        np.polyval((to_natural(spells.scalings) @ standard)[::-1], visits), index
    )


def test_the_prior_on_correlations_is_lkj_2(spells):
    model, random = specify(spells, 2), np.random.default_rng(4)
    draws = np.array([model.prior.draw(random) for _ in range(3000)])
    correlation = in_natural_units(
        replace(spells, scalings=[spells.scalings[0]._replace(mean=0)]), model, draws
    )
    # Each correlation of LKJ(eta) in d dimensions is a Beta(eta - 1 + d / 2) on (-1, 1).
    found = correlation["segments.correlation.visits.visits_squared"]
    assert stats.kstest(found, stats.beta(2.5, 2.5, -1, 2).cdf).pvalue > 0.001


@pytest.mark.parametrize("count", [2, 4])
def test_the_probits_gradient(spells, assert_gradient, count):
    chain = warmed(spells, count)
    ratio = chain.state.densities(chain.parameters).ratio

    def log_likelihood(position):
        gradient = np.empty(len(position))
        rows = coefficients.likelihood(
            chain.state.probit, chain.model.layout, ratio, position, gradient
        )
        return np.log(rows).sum(), gradient

    assert_gradient(
        log_likelihood, np.append(chain.parameters[chain.model.probit], chain.state.effects)
    )


def test_reversing_the_segments_leaves_the_likelihood(spells):
    chain = warmed(spells, 4)
    state, parameters = chain.state, chain.parameters

    def likelihood():
        return segments.mix(state.index, chain.model.cuts(parameters), state.densities(parameters))

    before, own = likelihood(), state.own(parameters).coefficients
    reverse_segments(
        chain.model, parameters[None], Effects(own, state.frailty.T, state.intercept.T)
    )
    state.index = coefficients.index_of(state.probit, own)
    np.testing.assert_allclose(likelihood().log_likelihood, before.log_likelihood, atol=1e-4)
    np.testing.assert_allclose(likelihood().chances, before.chances[:, ::-1], atol=1e-4)


def test_in_the_base_model_quantity_says_nothing_of_the_segment(spells):
    chain = warmed(spells, 2, joint=False)
    before = chain.state.densities(chain.parameters).ratio
    chain.state.growth.table[:, -1] *= 5
    np.testing.assert_array_equal(chain.state.densities(chain.parameters).ratio, before)


def test_a_left_out_row_is_scored_by_its_bin_with_its_effects_integrated_out(spells):
    chain, (first, after) = warmed(spells, 1), spells.start[2:4]
    state, row = chain.state, first + 3
    (timing,), (growth,) = (
        chain.model.timing_table(chain.parameters),
        chain.model.growth_table(chain.parameters),
    )
    (shape, power, nu), others = np.exp(timing[[0, 1, -1]]), np.delete(np.arange(first, after), 3)
    scale, length = np.exp(state.timing.design @ timing[2:-1]), np.exp(state.timing.log_outcome)
    edges = (ordinates.bins(spells)[row] + np.array([0, 1])) * ordinates.bin_days(spells)

    def joint(frailty, with_row):
        spell = stats.gengamma(shape, power, scale=(shape * frailty) ** (-1 / power))
        rest = (
            stats.gamma.pdf(frailty, nu, scale=1 / nu)
            * spell.pdf(length[others] / scale[others]).prod()
        )
        return rest * (np.diff(spell.cdf(edges / scale[row])).item() if with_row else 1)

    both, rest = (
        integrate.quad(joint, 0, 30, (with_row,), epsabs=0, epsrel=1e-6)[0]
        for with_row in (True, False)
    )
    residual = state.growth.table @ np.append(-growth[2:], 1)

    def quantities(rows):
        covariance = np.exp(2 * growth[0]) * np.eye(len(rows)) + np.exp(2 * growth[1])
        return stats.multivariate_normal(cov=covariance).logpdf(residual[rows])

    recorder = ordinates.Recorder(spells, 1)
    recorder.paper(chain, 0)
    expected = (
        np.log(both / rest) + quantities(np.arange(first, after - 1)) - quantities(others[:-1])
    )
    assert (recorder.log_likelihood + recorder.log_bin_ratio)[0, row] == pytest.approx(
        expected, abs=1e-5
    )


def test_ordinates_match_exact_leave_one_out_for_a_normal_mean(spells):
    random, count = np.random.default_rng(5), len(spells.day)
    values = random.standard_normal(count)
    recorder = ordinates.Recorder(replace(spells, units=spells.units._replace(growth_sd=1)), 4000)
    recorder.log_likelihood[:] = stats.norm.logpdf(
        values, random.normal(values.mean(), count**-0.5, (4000, 1))
    )
    exact = stats.norm.logpdf(
        values, (values.sum() - values) / (count - 1), (count / (count - 1)) ** 0.5
    )
    errors = recorder.log_likelihood.std(axis=0) / np.sqrt(4000)
    assert (np.abs(recorder.ordinates().log - exact) < 4.5 * errors).all()  # Monte Carlo errors


def test_more_segments_must_be_clearly_better():
    noise = np.resize([0.1, -0.1], 400)  # a standard error of 2 in the total

    def chosen(*totals):
        rows = [total / 400 + noise * place for place, total in enumerate(totals)]
        return choose_segments(
            {count: Scored(ordinates.Ordinates(log, log), 1) for count, log in enumerate(rows, 1)}
        )

    assert (chosen(-100, 0, 3), chosen(-100, 0, 5)) == (2, 3)


def test_conway_maxwell_poisson_holds_the_poisson_and_the_geometric():
    counts, log_factorial = np.array([0, 3, 11, 0, 6]), gammaln(np.arange(1.0, 200))
    completed = np.array([True, True, True, False, False])
    for dispersion, rate, law in (
        (1.0, 4.2, stats.poisson(4.2)),
        (0.0, 0.7, stats.geom(0.3, loc=-1)),
    ):
        found = benchmark.count_likelihood(
            counts, completed, np.full(5, np.log(rate)), dispersion, log_factorial
        )
        np.testing.assert_allclose(
            found[0], np.where(completed, law.logpmf(counts), law.logsf(counts - 1)), atol=1e-8
        )


def test_the_benchmarks_gradient(spells, assert_gradient):
    chain = benchmark.BenchmarkChain(spells, np.random.default_rng(6))
    chain.advance(20, warming=True)
    assert_gradient(chain.likelihood, chain.parameters[chain.timing])


def clockwork(spells, settings, own):
    """One draw with no noise, in which heavy spells are as `settings` has them."""
    model = specify(spells, 2)
    named = dict.fromkeys(model.prior.names, 0.0)
    named |= {name: 30.0 for name in named if name.endswith("log_shape")}
    named |= {name: -30.0 for name in named if name.endswith("log_noise")}
    draws, each = np.array([list((named | settings).values())]), np.ones((spells.customers, 1, 1))
    return PaperPosterior(
        spells, model, draws[None], draws, Effects(each * own, each * [1, 1], each * [0, 0])
    )


def test_each_predicted_purchase_becomes_the_next_ones_lags(spells):
    spells = spells.take(np.array([2]))
    spells, units = spells.until(spells.open_row, np.array([10.0])), spells.units
    settings = {
        "timing.heavy.intercept": np.log(90),
        "timing.heavy.spell_lag_2": 0.3,
        "timing.heavy.quantity_lag_1": -0.05,
        "quantity.heavy.intercept": -0.5,
        "quantity.heavy.quantity_lag_3": 0.02,
    }
    (found,) = simulate(
        clockwork(spells, settings, [50, 0, 0, 0]), 1000, 1, lambda paths: paths, Execution()
    )

    lengths, quantities, day, total, made = (
        list(spells.length[:-1]),
        list(spells.quantity),
        -10,
        0,
        0,
    )
    while True:
        sizes = (np.log(quantities) - units.log_quantity) / units.log_quantity_sd
        spell = (np.log(lengths[-2]) - units.log_spell) / units.log_spell_sd
        lengths.append(90 * np.exp(0.3 * spell - 0.05 * sizes[-1]))
        quantities.append(
            max(quantities[-1] + units.growth_sd * (0.02 * sizes[-3] - 0.5), units.least_quantity)
        )
        if day + lengths[-1] > 1000:
            break
        day, total, made = day + lengths[-1], total + quantities[-1], made + 1
    assert made > 5
    assert [values.item() for values in found] == pytest.approx(
        [made, 1000 - day, 1, total], rel=1e-4
    )


def test_a_channels_effect_is_averaged_over_the_whole_counts_that_a_spell_can_hold(spells):
    spells = replace(
        spells, length=np.full(len(spells.day), 2 * DAYS_A_MONTH), period_days=DAYS_A_MONTH
    )
    posterior = clockwork(spells, {}, [0.2, 0.5, -0.4, 0])
    found = frequency.channel_index(posterior, np.array([2]), 0, np.array([[0.0, 6, 9]]))[0, 0]
    none, one, two = spells.scalings[0].columns(np.array([0, 0.5, 1])) @ [0.5, -0.4]
    np.testing.assert_allclose(
        ndtr(0.2 + found),
        [*ndtr(0.2 + np.array([none, one])), (ndtr(0.2 + one) + ndtr(0.2 + two)) / 2],
    )
