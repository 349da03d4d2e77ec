"""The wallet models against reference values, SciPy and simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.linalg import orthogonal_procrustes
from scipy.special import log_ndtr, ndtr

from outlay.estimators.execution import Execution
from outlay.estimators.special import draw_normal_above, log_normal_cdf
from outlay.estimators.wallet import imputation, shares, tobit, validation
from outlay.estimators.wallet.choice import Settings, fit_model
from outlay.estimators.wallet.equations import specify
from outlay.estimators.wallet.factor_fit import (
    FactorFit,
    FactorLikelihood,
    draw_tables,
    fit_factors,
)
from outlay.estimators.wallet.factor_model import FactorModel
from outlay.estimators.wallet.maximise import NormalPrior
from outlay.estimators.wallet.wallets import Wallets, log_of_positive
from outlay.simulators.bank import TABLE_5

PUBLISHED = np.array(list(TABLE_5.values())).swapaxes(0, 1).reshape(30, 6)


def bank(count, seed):
    random = np.random.default_rng(seed)
    drivers = np.column_stack([np.ones(count), random.normal(0, [0.7, 0.4, 1, 1], (count, 4))])
    own, total, share = np.split(
        random.normal(drivers @ PUBLISHED[:, :5].T, PUBLISHED[:, 5]), 3, axis=1
    )
    total, share = np.exp(total) * (own > 0), share.clip(0, 1)
    return Wallets(total * share, total * (1 - share), drivers[:, 1:3])


def published_model(wallets, modal=False):
    equations, table = specify("C", wallets), PUBLISHED.copy()
    table[:, 0] -= equations.centre
    table = np.column_stack([table[:, :5] / table[:, 5:], np.log(table[:, 5])])
    return FactorModel(FactorFit(equations, "lattice", table, 0, 0, 0, True), table[None], modal)


def alone(model, largest=np.inf):
    return imputation.Blend([model], [1.0], np.full(10, largest))


def test_model_c_matches_the_reference_values(shared_data):
    reference = json.loads((shared_data / "bank" / "model_c_values.json").read_text())["customers"]
    wallets = Wallets(
        *(np.array([row[key] for row in reference]) for key in ("inside", "outside", "x"))
    )
    expected = pd.DataFrame([row["inside_only"] for row in reference])
    model = published_model(wallets)
    np.testing.assert_allclose(
        model.factors(wallets).log_density, [row["log_likelihood"] for row in reference], atol=0.005
    )
    places, weight, log_density = model.factors(wallets.unasked())
    np.testing.assert_allclose(log_density, expected["log_density"], atol=0.005)
    latents = model.latents(wallets, model.tables)
    chance, outside, share = shares.expect(
        latents, model.share_table, log_of_positive(wallets.inside), places, weight
    )
    for name, found in {
        "p_outside": chance,
        "expected_total": wallets.inside + outside,
        "expected_share": share,
    }.items():
        np.testing.assert_allclose(found, np.stack(expected[name]), rtol=0.005)


def test_model_a_reproduces_the_published_mroz_fit(shared_data):
    women = pd.read_csv(shared_data / "mroz" / "mroz.csv").eval(
        "one = 1\nage2 = age**2\nexper2 = exper**2"
    )
    selection = women[["one", "age", "age2", "faminc", "kids", "educ"]].to_numpy(float)
    design = women[["one", "exper", "exper2", "educ", "city"]].to_numpy(float)
    likelihood = tobit.Tobit(selection, design, women["wage"].where(women["lfp"] == 1).to_numpy())
    found = likelihood.fit(NormalPrior(np.zeros(13), np.full(13, 1e6)))
    assert found.log_likelihood == pytest.approx(-1581.258, abs=0.001)
    assert np.exp(found.parameters[-2]) == pytest.approx(3.108, abs=0.001)
    assert np.tanh(found.parameters[-1]) == pytest.approx(-0.132, abs=0.001)
    assert found.parameters[9] == pytest.approx(0.4570, abs=0.0002)


def test_special_functions_match_scipy():
    points = np.linspace(-40, 12, 1999)
    value, slope = np.transpose([log_normal_cdf(point) for point in points])
    np.testing.assert_allclose(value, log_ndtr(points), rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(
        slope, np.exp(stats.norm.logpdf(points) - log_ndtr(points)), rtol=1e-4, atol=1e-9
    )
    random = np.random.default_rng(1)
    for floor in (-1.0, 0.2, 6.0):
        draws = [draw_normal_above(floor, random) for _ in range(3000)]
        assert stats.kstest(draws, stats.truncnorm(floor, np.inf).cdf).pvalue > 0.001


def small(count=60):
    inside, outside, traits = bank(count, 2)
    outside = outside[:, :3].copy()
    outside[::7, 1] = np.nan
    return Wallets(inside[:, :3].copy(), outside, traits)


@pytest.mark.parametrize(
    ("name", "estimator"), [("B", "lattice"), ("C", "halton"), ("A+", "lattice")]
)
def test_the_shared_likelihoods_gradient(assert_gradient, name, estimator):
    likelihood = FactorLikelihood(specify(name, small()), small(), 2, estimator)
    position = np.random.default_rng(3).normal(likelihood.prior.mean, 0.2)
    likelihood.prepare(position)
    assert_gradient(likelihood.evaluate, position)


def test_the_tobits_gradient(assert_gradient):
    wallets = small()
    design = np.insert(wallets.traits, 0, 1, axis=1)
    likelihood = tobit.Tobit(design, design, log_of_positive(wallets.outside[:, 2]) - 8)
    assert_gradient(likelihood.evaluate, np.random.default_rng(4).normal(0, 0.5, 8))


def test_model_bs_likelihood_is_equations_2_and_3_integrated_over_the_factor():
    wallets = Wallets(np.array([[200.0, 0]]), np.array([[0, np.nan]]), np.empty((1, 0)))
    equations, random = specify("B", wallets), np.random.default_rng(5)
    likelihood = FactorLikelihood(equations, wallets, 1, "lattice")
    position = random.normal(likelihood.prior.mean, 0.7)
    table = FactorFit(equations, "lattice", likelihood.table(position), 0, 0, 0, True).natural(
        likelihood.table(position)
    )

    def joint(factor):
        mean = table[:, 0] + table[:, 1] * factor
        amount = stats.norm.pdf(np.log(200), mean[2], table[2, 2])
        return stats.norm.pdf(factor) * ndtr(mean[0]) * ndtr(-mean[1]) * amount * ndtr(-mean[4])

    likelihood.prepare(position)
    assert likelihood.evaluate(position)[0] == pytest.approx(
        np.log(integrate.quad(joint, -9, 9)[0]), abs=1e-4
    )


@pytest.fixture(scope="module")
def surveyed():
    return bank(2500, 6)


@pytest.mark.slow
def test_bic_finds_two_factors_and_the_errors_hold_table_5(surveyed):
    fits = fit_factors(specify("C", surveyed), surveyed, None, "lattice")
    best = min(fits, key=lambda fit: fit.bic)
    assert [fit.factors for fit in fits] == [0, 1, 2, 3]
    assert (best.factors, best.parameters, best.converged) == (2, 170 - 1, True)
    draws = best.natural(draw_tables(best, surveyed, 400, np.random.default_rng(7)))
    draws[..., 3:5] = (
        draws[..., 3:5]
        @ orthogonal_procrustes(best.table[:, 3:5], PUBLISHED[:, 3:5] / PUBLISHED[:, 5:])[0]
    )
    free = draws.std(axis=0) > 0
    scores = (draws.mean(axis=0) - PUBLISHED)[free] / draws.std(axis=0)[free]
    assert np.sqrt(np.mean(scores**2)) == pytest.approx(
        1, abs=4 / np.sqrt(2 * 170)
    )  # Monte Carlo errors


@pytest.mark.slow
def test_the_papers_halton_estimator_lands_near_the_lattice(surveyed):
    wallets = surveyed.take(np.arange(800))
    lattice, halton = (
        fit_factors(specify("C", wallets), wallets, 2, estimator)[-1]
        for estimator in ("lattice", "halton")
    )
    errors = draw_tables(lattice, wallets, 200, np.random.default_rng(8)).std(axis=0)
    assert 0 < np.abs((lattice.table - halton.table)[:, :3] / errors[:, :3]).mean() < 0.3


def test_modal_scores_are_the_peak_of_each_scenarios_density():
    wallets = bank(40, 9)
    for known in (wallets, wallets.unasked()):
        whole, modal = (published_model(wallets, modal).factors(known) for modal in (False, True))
        assert modal.weight.shape == (40, 1)
        assert 0 < np.abs(modal.scores - whole.scores).mean() < 0.25
    latents = published_model(wallets).latents(wallets, published_model(wallets).tables)
    nudged = modal.places + 0.03 * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])
    log_density = -(nudged**2).sum(axis=1) / 2
    table = published_model(wallets).share_table
    shares.add_inside_density(
        latents,
        table,
        log_of_positive(wallets.inside),
        np.ones((40, 10), bool),
        nudged,
        log_density,
    )
    assert (log_density.argmax(axis=1) == 0).all()


@pytest.mark.parametrize("name", ["A", "A+", "B", "C"])
@pytest.mark.slow
def test_imputations_are_calibrated_and_their_draws_agree_with_their_means(surveyed, name):
    model, _ = fit_model(name, surveyed, Settings(name, factors=2), Execution())
    others = bank(3000, 10)
    imputed = imputation.impute(alone(model), others.unasked(), np.random.default_rng(11))
    found, has = imputation.estimate(imputed, np.eye(10)), others.outside > 0
    errors = np.sqrt(has.var(axis=0) * (1 / 3000 + 1 / 2500))
    assert (
        np.abs(found.chance.mean(axis=0) - has.mean(axis=0)) < 4 * errors
    ).all()  # Monte Carlo errors
    assert np.mean(others.outside > found.high) == pytest.approx(
        0.05, abs=4 * np.sqrt(0.05 / 10_000)
    )
    # Parameter uncertainty, which only the draws carry, adds a few percent.
    assert np.mean(imputed.draws > 0) == pytest.approx(imputed.chance.mean(), abs=0.005)
    assert imputed.draws.mean() == pytest.approx(imputed.mean.mean(), rel=0.06)


@pytest.mark.slow
def test_totals_carry_the_uncertainty_of_a_small_surveys_parameters(surveyed):
    others, spreads = bank(2000, 12).unasked(), []
    for count in (150, 2500):
        model, _ = fit_model(
            "C", surveyed.take(np.arange(count)), Settings("C", factors=1), Execution()
        )
        spreads.append(
            (imputation.impute(alone(model), others, np.random.default_rng(13)).draws > 0)
            .mean(axis=(0, 1))
            .std()
        )
    assert spreads[0] > 2.5 * spreads[1]


def test_a_partial_answer_is_kept_and_informs_the_rest():
    wallets = bank(2, 14)._replace(inside=np.zeros((2, 10)), traits=np.zeros((2, 2))).unasked()
    wallets.outside[:, 1] = 0, 90_000
    imputed = imputation.impute(
        alone(published_model(bank(50, 1))), wallets, np.random.default_rng(15)
    )
    assert imputed.mean[:, 1].tolist() == imputed.draws[:, 1].max(axis=1).tolist() == [0, 90_000]
    assert (
        imputed.chance[0, 0] > 5 * imputed.chance[1, 0]
    )  # people have one kind of checking or the other


def test_nothing_is_imputed_far_beyond_what_was_seen():
    wallets = bank(50, 1).unasked()
    imputed = imputation.impute(
        alone(published_model(bank(50, 1)), 300), wallets, np.random.default_rng(16)
    )
    ceiling = 10 * np.maximum(300, wallets.inside)
    assert (imputed.mean <= ceiling).all()
    assert (imputed.draws.max(axis=2) / ceiling).max() == pytest.approx(1)


def test_table_3_by_hand():
    inside, outside = np.array([[10.0], [0], [30], [20]]), np.array([[10.0], [40], [0], [0]])

    def estimates(chance, guess):
        guess = np.array(guess, float)[:, None]
        return imputation.Estimates(np.array(chance)[:, None], guess, guess / 2, guess, 2 * guess)

    found = {
        "naive": estimates([0.5] * 4, [10] * 4),
        "C": estimates([0.9, 0.4, 0.6, 0.1], [10, 30, 10, 0]),
    }
    (row,) = validation.table_3(
        validation.Validation(inside, outside, inside >= 0, found, {}, {}), "C", np.eye(1)
    )
    assert (row["hit_rate"], row["false_positive"], row["false_negative"], row["coverage"]) == (
        0.5,
        0.25,
        0.25,
        0.75,
    )
    assert (row["naive_mad_total"], row["total_cut_by_median"], row["bias"]) == pytest.approx(
        (12.5, 0.6, 0)
    )
    assert row["share_cut_by_mean"] == pytest.approx(1 - (1 / 4) / (1 / 4 + 1 / 3))
    assert validation.targeting(np.array([False, True, False, False]), outside[:, 0])[
        "lift"
    ] == pytest.approx(3.2)
