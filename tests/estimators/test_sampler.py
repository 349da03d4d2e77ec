"""Geweke's (2004) joint-distribution test, with independent replicates.

Parameters drawn from the prior are an exact posterior draw for the data that they generate. A
correct sweep keeps them one, so no function of them and the data may change in expectation.
"""

import numpy as np
import pytest

from outlay.estimators.arrays import owners
from outlay.estimators.hamiltonian import Tuning
from outlay.estimators.purchases import extended, lapse
from outlay.estimators.purchases.history import EPOCH_DAYS
from outlay.estimators.purchases.paper import regression
from outlay.simulators.model import draw_effects, draw_history

CUSTOMERS, DAYS, SPELL, MOST = 8, 300, 60.0, 40
REPLICATES, SWEEPS = 1200, 6
MONTE_CARLO_ERRORS = 4.2  # the largest of about 80 normal scores passes 998 times in 1000
PRIOR = extended.prior(np.log(SPELL), 3.0)
BLOCKS = {"lapse": 5, "mixture": 19, "timing": 12, "amounts": 5}


def chain_at_the_truth(random):
    while True:
        parameters = PRIOR.draw(random)
        effects = draw_effects(parameters, CUSTOMERS, DAYS, random)
        first_day, speed = random.uniform(0, DAYS / 2, CUSTOMERS), np.ones((CUSTOMERS, DAYS))
        history, active = draw_history(parameters, effects, first_day, speed, SPELL, MOST, random)
        # Choosing among data sets leaves each one's posterior as it is.
        extreme = max(np.abs(np.log(history.amount)).max(), np.abs(np.log(history.spell)).max())
        if np.diff(history.start).max() < MOST and extreme < 12:
            break
    chain = extended.ExtendedChain(history, PRIOR, random)
    chain.parameters, state = parameters, chain.state
    chain.tunings = {name: Tuning(0.15 * np.eye(size), 0.8) for name, size in BLOCKS.items()}
    state.propensity = effects.propensity
    state.timing_frailty, state.amount_frailty = effects.timing_frailty, effects.amount_frailty
    owner = owners(history.start)
    cell = state.cells.of_row[np.arange(len(owner)) + owner + 1]
    state.drift[cell] = effects.drift[owner, (history.day // EPOCH_DAYS).astype(int)]
    state.set_drift(state.drift)
    state.timing.present[state.open_row] = active
    return chain


def statistics(chain):
    state, parameters = chain.state, chain.parameters
    standard = ((parameters - PRIOR.mean) / np.where(PRIOR.free, PRIOR.sd, 1))[PRIOR.free]
    latent = [
        state.propensity,
        state.drift,
        np.tanh(np.log([state.timing_frailty, state.amount_frailty])),
    ]
    completed = np.delete(np.arange(len(state.label)), state.open_row)
    spells = extended.OpenSpells(state, parameters)
    with_data = [
        np.tanh(extended._segment_densities(state, parameters)[0][completed] / 4).mean(),
        np.exp(spells.log_survival).mean(),
        np.tanh(spells.lapse_likelihood(parameters[extended.LAPSE])[0] / 10),
        state.timing.present[state.open_row].mean(),
        np.mean(state.drift * state.cells.carry * np.roll(state.drift, 1)),
        np.tanh(state.timing.log_outcome[completed] - np.log(SPELL))
        @ state.timing.drift[completed]
        / len(completed),
    ]
    moments = [np.mean(values**power) for values in latent for power in (1, 2)]
    return np.concatenate([standard, standard**2, moments, with_data])


def geweke_scores(replicates):
    random, changes = np.random.default_rng(7), []
    for _ in range(replicates):
        chain = chain_at_the_truth(random)
        before = statistics(chain)
        chain.advance(SWEEPS)
        changes.append(statistics(chain) - before)
    spread = np.std(changes, axis=0)
    assert (spread[: PRIOR.free.sum()] > 0.2).all(), "a sampler that stood still would pass"
    return np.mean(changes, axis=0) / spread * np.sqrt(replicates)


def test_a_sweep_keeps_the_joint_distribution():
    assert np.abs(geweke_scores(REPLICATES)).max() < MONTE_CARLO_ERRORS


@pytest.mark.parametrize("fault", ["open spells start afresh", "frailties ignore the data"])
def test_the_test_catches_a_wrong_sampler(monkeypatch, fault):
    if fault == "open spells start afresh":
        chance = lapse.active_chance
        monkeypatch.setattr(
            lapse,
            "active_chance",
            lambda design, survival, terms: chance(design, 0 * survival, terms),
        )
    else:
        monkeypatch.setattr(regression, "draw_frailties", lambda *_: np.ones(CUSTOMERS))
    assert np.abs(geweke_scores(250)).max() > MONTE_CARLO_ERRORS
