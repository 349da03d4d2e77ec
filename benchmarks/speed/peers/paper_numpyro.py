"""The `paper` preset beside an independent NumPyro fit of the same model, rows and priors.

Both are timed in CPU seconds, warm-up included and compilation left out.
"""

import sys
import time
from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.scipy.special import gammaincc, log_ndtr
from numpyro.infer import MCMC, NUTS, init_to_value
from threadpoolctl import threadpool_limits

import outlay
from outlay.estimators.arrays import owners
from outlay.estimators.diagnostics import convergence
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paper import coefficients
from outlay.estimators.purchases.paper.posterior import sample_paper
from outlay.estimators.purchases.paper.spells import TIMING_LAGS
from outlay.estimators.purchases.sampling import Sampling

CHAINS, WARMUP, SAMPLES = 4, 400, 400


def peer_model(spells):
    """Labels are summed out, open spells use the survival function, and effects are non-centred."""
    customers, varying = spells.customers, len(spells.varying_names)
    owner, done, last = owners(spells.start), np.flatnonzero(spells.completed), spells.open_row
    lags, table = spells.lags[:, TIMING_LAGS[1:]], spells.growth_rows().table[done]

    def normal(name, mean, sd, *shape):
        return numpyro.sample(name, dist.Normal(mean, sd).expand(shape).to_event())

    def model():
        shape, power = (
            jnp.exp(normal("log_shape", 0, 1, 2)),
            jnp.exp(normal("log_power", 0, 0.5, 2)),
        )
        level = normal("level", np.log(spells.usual_spell), 0.5, 2)
        log_scale = level + lags @ normal("slopes", 0, 0.3, 2, lags.shape[1]).T
        nu = jnp.exp(normal("log_concentration", 1, 1.5, 2))
        # Log frailties scaled by their approximate sd, with the gamma density as a correction.
        standard = normal("frailty", 0, 1, customers, 2)
        log_frailty = standard / jnp.sqrt(nu)
        density = dist.Gamma(nu, nu).log_prob(jnp.exp(log_frailty)) + log_frailty
        numpyro.factor("gamma", (density - jnp.log(nu) / 2 + standard**2 / 2).sum())
        log_core = jnp.log(shape) + log_frailty[owner]
        log_core += power * (np.log(spells.length)[:, None] - log_scale)
        timing = shape * log_core[done] - jnp.exp(log_core[done])
        timing += jnp.log(power) - jax.lax.lgamma(shape)
        survival = jnp.log(gammaincc(shape, jnp.exp(log_core[last])) + 1e-30)

        noise = jnp.exp(normal("log_noise", 0, 1.5, 2))
        spread = numpyro.sample("spread", dist.HalfNormal(1).expand([2]).to_event())
        mean = table[:, :-1] @ normal("growth", 0, 1, 2, table.shape[1] - 1).T
        mean += (spread * normal("intercepts", 0, 1, customers, 2))[owner[done]]
        quantity = dist.Normal(mean, noise).log_prob(table[:, -1:])

        sd = numpyro.sample("sd", dist.HalfNormal(np.r_[1, [0.5] * (varying - 1)]).to_event())
        root = numpyro.sample("root", dist.LKJCholesky(varying, 2.0))
        own = normal("effects", 0, 1, customers, varying) @ (sd[:, None] * root).T
        index = spells.probit @ normal("mean", 0, 1, spells.probit.shape[1])
        index += (spells.probit[:, :varying] * own[owner]).sum(axis=1)
        chance = log_ndtr(jnp.stack([-index, index], axis=1))
        for name, rows in {
            "done": chance[done] + timing + quantity,
            "open": chance[last] + survival,
        }.items():
            numpyro.factor(name, jnp.logaddexp(rows[:, 0], rows[:, 1]).sum())

    return model


def fit_peer(spells):
    population = ("log_shape", "log_power", "level", "slopes", "log_concentration", "growth")
    start = {"level": np.log(spells.usual_spell) + np.array([0.4, -0.4]), "log_power": np.zeros(2)}
    start |= {"log_shape": np.ones(2), "log_concentration": np.ones(2), "log_noise": np.zeros(2)}
    start |= {
        "slopes": np.zeros((2, len(TIMING_LAGS) - 1)),
        "mean": np.zeros(spells.probit.shape[1]),
    }
    start |= {"growth": np.zeros((2, len(spells.growth_names))), "spread": np.full(2, 0.1)}
    start |= {
        "sd": np.full(len(spells.varying_names), 0.1),
        "frailty": np.zeros((spells.customers, 2)),
    }
    kernel = NUTS(
        peer_model(spells), dense_mass=[population], init_strategy=init_to_value(values=start)
    )
    sampler = MCMC(kernel, num_warmup=WARMUP, num_samples=SAMPLES, progress_bar=False)
    compiling = []

    def note(event, seconds, **_):
        if "/compile/" in event:
            compiling.append(seconds)

    jax.monitoring.register_event_duration_secs_listener(note)
    started, chains = time.process_time(), []
    for chain in range(CHAINS):
        sampler.run(jax.random.key(chain))
        chains.append(jax.device_get(sampler.get_samples()))
    seconds = time.process_time() - started - sum(compiling)
    draws = {name: np.array([chain[name] for chain in chains], float) for name in chains[0]}
    timing = [draws[name][..., None] for name in ("log_shape", "log_power", "level")]
    timing += [draws["slopes"], draws["log_concentration"][..., None]]
    quantity = [draws["log_noise"][..., None], np.log(draws["spread"])[..., None], draws["growth"]]
    blocks = [
        np.concatenate(block, axis=-1).reshape(CHAINS, SAMPLES, -1) for block in (timing, quantity)
    ]
    return with_covariance(
        [*blocks, draws["mean"]], draws["sd"][..., None] * draws["root"]
    ), seconds


def with_covariance(blocks, loadings):
    """Chains by draws by parameters, ending in the standard deviations and correlations."""
    sd = np.linalg.norm(loadings, axis=-1)
    unit = loadings / sd[..., None]
    pairs = np.triu_indices(sd.shape[-1], 1)
    return np.concatenate([*blocks, sd, (unit @ unit.swapaxes(-1, -2))[..., *pairs]], axis=-1)


def fit_ours(fit):
    spells, model, settings = fit.posterior.spells, fit.posterior.model, fit.scenario.model
    sampling = Sampling(settings.chains, settings.warmup, settings.sweeps, settings.draws)
    started = time.process_time()
    with threadpool_limits(1):
        traces = sample_paper(spells, model, sampling, Execution(threads=1)).traces
    seconds = time.process_time() - started
    varying = spells.varying_names
    loadings = [
        [coefficients.loadings_of(model.probit_parts(draw)) for draw in trace] for trace in traces
    ]
    plain = np.arange(model.probit.start + model.layout.columns)
    names = [model.prior.names[place] for place in plain] + [f"sd.{name}" for name in varying]
    names += [f"correlation.{first}.{second}" for first, second in combinations(varying, 2)]
    return (
        with_covariance([traces[..., plain]], np.array(loadings)[..., : len(varying), :]),
        seconds,
        names,
    )


def describe(draws, names):
    found = [convergence(draws[..., place]) for place in range(len(names))]
    columns = {"mean": draws.mean(axis=(0, 1)), "sd": draws.std(axis=(0, 1))}
    columns |= {"ess": [one.ess for one in found], "r_hat": [one.r_hat for one in found]}
    return pd.DataFrame(columns, index=names)


def main():
    seed = int(sys.argv[1]) if sys.argv[1:] else 101
    fit = outlay.fit("paper", overrides={"data.simulation.seed": seed})
    draws, our_seconds, names = fit_ours(fit)
    peer_draws, peer_seconds = fit_peer(fit.posterior.spells)
    ours, peer = describe(draws, names), describe(peer_draws, names)
    for label, table, seconds in (("Outlay", ours, our_seconds), ("NumPyro", peer, peer_seconds)):
        print(
            f"{label:8}{seconds:6.0f} CPU s, worst R-hat {table['r_hat'].max():.3f}, worst ESS "
            f"{table['ess'].min():.0f} ({table['ess'].idxmin()}), "
            f"{table['ess'].min() / seconds:.2f} a second"
        )
    print(f"Ratio: {ours['ess'].min() / our_seconds / (peer['ess'].min() / peer_seconds):.1f}")
    gap = (ours["mean"] - peer["mean"]).abs()
    errors = gap / np.sqrt(ours["sd"] ** 2 / ours["ess"] + peer["sd"] ** 2 / peer["ess"])
    print(
        f"{len(names)} means differ by at most {(gap / ours['sd']).max():.2f} posterior sd and "
        f"{errors.max():.1f} Monte Carlo errors ({errors.idxmax()}); root mean square "
        f"{np.sqrt((errors**2).mean()):.2f}. Ratios of sd: {(ours['sd'] / peer['sd']).min():.2f} "
        f"to {(ours['sd'] / peer['sd']).max():.2f}"
    )


if __name__ == "__main__":
    main()
