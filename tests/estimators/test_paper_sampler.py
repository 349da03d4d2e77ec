"""Geweke's (2004) joint-distribution test, on three segments of the paper's model.

Parameters drawn from the prior are an exact posterior draw for the data that they generate. A
correct sweep keeps them one, so no function of them and the data may change in expectation.
The lags and covariates are held as given, and spells and growth are drawn on them.
"""

from dataclasses import replace

import numpy as np
import pytest

from outlay.estimators.arrays import owners
from outlay.estimators.hamiltonian import Tuning
from outlay.estimators.purchases.paper import coefficients, growth
from outlay.estimators.purchases.paper import model as paper
from outlay.estimators.purchases.paper.spells import TIMING_LAGS

REPLICATES, SWEEPS = 1000, 4
MONTE_CARLO_ERRORS = 4.4  # the largest of about 180 normal scores passes 998 times in 1000
SEEN_DAYS = 25.0


def chain_at_the_truth(spells, model, random):
    owner, rows = owners(spells.start), np.arange(len(spells.day))
    while True:
        parameters = model.prior.draw(random)
        timing, quantity = model.timing_table(parameters), model.growth_table(parameters)
        effects = random.standard_normal((spells.customers, model.layout.dimensions))
        own = coefficients.own_coefficients(model.probit_parts(parameters), effects)
        latent = random.normal((spells.probit * own[owner]).sum(axis=1))
        label = np.searchsorted(model.cuts(parameters), latent)
        shape, power, concentration = np.exp(timing[:, [0, 1, -1]]).T
        frailty = random.gamma(concentration, 1 / concentration, (spells.customers, 3)) + 1e-100
        core = random.gamma(shape[label], 1 / (shape * frailty)[owner, label]) + 1e-100
        log_length = (spells.lags[:, TIMING_LAGS] @ timing[:, 2:-1].T)[rows, label]
        log_length += np.log(core) / power[label]
        noise, spread = np.exp(quantity[:, :2]).T
        intercept = random.normal(0, spread, (spells.customers, 3))
        mean = spells.growth_rows().table[:, :-1] @ quantity[:, 2:].T + intercept[owner]
        step = random.normal(mean[rows, label], noise[label]) * spells.units.growth_sd
        # Choosing among data sets leaves each one's posterior as it is.
        still_open = (log_length[spells.open_row] > np.log(SEEN_DAYS)).all()
        if (
            still_open
            and np.abs(log_length).max() < 14
            and noise.min() > spells.growth_rows().least_noise
        ):
            break
    length = np.where(spells.completed, np.exp(log_length), SEEN_DAYS)
    chain = paper.PaperChain(
        replace(spells, length=length, quantity=np.cumsum(step) - step), model, random
    )
    chain.parameters, state = parameters, chain.state
    state.effects, state.frailty, state.intercept = effects, frailty.T.copy(), intercept.T.copy()
    state.label, state.timing.log_outcome[:] = label.astype(np.uint8), log_length
    state.refresh_index(parameters)
    chain.tunings = {f"timing {place}": Tuning(0.12 * np.eye(10), 0.8) for place in range(3)}
    chain.tunings["segments"] = Tuning(np.ones(len(parameters[model.probit]) + effects.size), 0.07)
    return chain


def statistics(chain):
    state, prior, parameters = chain.state, chain.prior, chain.parameters
    standard = (parameters - prior.mean) / prior.sd
    latent = [
        state.effects,
        np.tanh(np.log(state.frailty)),
        np.tanh(state.intercept),
        state.label - 1.0,
    ]
    with_data = [
        np.tanh(state.densities(parameters).log_largest / 4).mean(),
        np.mean(np.tanh(state.index) * (state.label - 1.0)),
        np.tanh(state.timing.log_outcome[state.spells.open_row] - 5).mean(),
    ]
    moments = [np.mean(values**power) for values in latent for power in (1, 2)]
    return np.concatenate([standard, standard**2, moments, with_data])


def geweke_scores(spells, replicates):
    random, model, changes = np.random.default_rng(8), paper.specify(spells, 3), []
    for _ in range(replicates):
        chain = chain_at_the_truth(spells, model, random)
        before = statistics(chain)
        chain.advance(SWEEPS)
        changes.append(statistics(chain) - before)
    spread = np.std(changes, axis=0)
    assert (spread[: len(model.prior.sd)] > 0.2).all(), "a sampler that stood still would pass"
    return np.mean(changes, axis=0) / spread * np.sqrt(replicates)


@pytest.mark.slow
def test_a_sweep_keeps_the_joint_distribution(spells):
    assert np.abs(geweke_scores(spells, REPLICATES)).max() < MONTE_CARLO_ERRORS


@pytest.mark.parametrize("fault", ["open spells end today", "intercepts ignore the data"])
def test_the_test_catches_a_wrong_sampler(spells, monkeypatch, fault):
    if fault == "open spells end today":
        monkeypatch.setattr(paper.open_spell, "draw_log_stretch", lambda *_: 0.0)
    else:
        monkeypatch.setattr(growth, "draw_intercepts", lambda *_: np.zeros(spells.customers))
    assert np.abs(geweke_scores(spells, 150)).max() > MONTE_CARLO_ERRORS
