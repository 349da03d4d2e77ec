"""The selection paper's Tables 2 and 3 and its Figure 2."""

from typing import Any

from outlay.presenting.blocks import Block, Grid, Heading, figure
from outlay.presenting.charts import histogram

MODELS = ("base", "proposed", "benchmark", "naive", "own_mean")
SETTLED_R_HAT = 1.1


def paper_blocks(summary: dict[str, Any]) -> list[Block]:
    return [
        *(_evaluation(summary["model_evaluation"]) if "model_evaluation" in summary else []),
        *_estimates(summary["model"]),
        *_responses(summary["response_distributions"]),
    ]


def _log_cpo(fit: dict[str, float]) -> str:
    return (
        f"{fit['log_cpo']:,.0f}" + " ?" * (fit["r_hat"] > SETTLED_R_HAT) if "log_cpo" in fit else ""
    )


def _evaluation(found: dict[str, Any]) -> list[Block]:
    by_segments, models = found["by_segments"], found["models"]
    counts = [
        [count, *(_log_cpo(by_segments[name][count]) for name in MODELS[:2])]
        for count in by_segments["base"]
    ]
    rows = [
        [
            name,
            _log_cpo(models[name]),
            *(
                figure(models[name].get(kind, {}).get(key), ",.2f")
                for kind in ("mad", "rae")
                for key in ("months", "quantity")
            ),
        ]
        for name in MODELS
        if name in models
    ]
    unreliable = max(model.get("high_pareto_k", 0) for model in models.values())
    return [
        Heading("Table 2: model evaluation"),
        Grid(["Segments", "Base, log CPO", "Proposed, log CPO"], counts),
        "The fewest segments that are not clearly worse than the best: "
        f"{models['base']['segments']} "
        f"for the base model and {models['proposed']['segments']} for the proposed one.",
        Grid(
            ["Model", "Log CPO", "MAD, months", "MAD, quantity", "RAE, months", "RAE, quantity"],
            rows,
        ),
        f"Log CPO (higher is better) is on {found['spells']:,} spells of {found['customers']:,} "
        f"customers, in bins of {found['bin_days']:.1f} days. Pareto k is over 0.7 for at most "
        f"{unreliable:.1%} of them, and ? marks a fit whose chains disagree. MAD is on "
        f"{found['last_purchases']:,} last purchases, left out of a new fit. RAE is MAD over that "
        "of naive, the mean of all customers; own_mean is each customer's.",
    ]


def _estimate(parameter: dict[str, Any]) -> str:
    doubt = "" if parameter["significant"] else " n.s."
    return f"{parameter['mean']:z.3g} ({parameter['sd']:.2g}){doubt}"


def _estimates(model: dict[str, Any]) -> list[Block]:
    parameters, shares = model["parameters"], model["segment_shares"]

    def terms(prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in parameters if name.startswith(prefix)]

    blocks: list[Block] = [Heading("Table 3: estimates")]
    if probit := terms("segments.mean."):
        rows = [
            [term, *(_estimate(parameters[f"segments.{kind}.{term}"]) for kind in ("mean", "sd"))]
            for term in probit
        ]
        blocks.append(Grid(["Toward heavier segments", "Mean", "Sd between customers"], rows))
    for block in ("timing", "quantity"):
        rows = [
            [term, *(_estimate(parameters[f"{block}.{segment}.{term}"]) for segment in shares)]
            for term in terms(f"{block}.{next(iter(shares))}.")
        ]
        blocks.append(Grid([block.capitalize(), *shares], rows))
    mass = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    return [
        *blocks,
        f"Posterior means (sd). n.s.: the 95% interval holds no effect. Shares of spells: {mass}. "
        "Contacts are a month, and an eta above 1 lengthens the spell.",
    ]


def _responses(distributions: dict[str, Any]) -> list[Block]:
    if not distributions:
        return []
    keys = ("min", "low", "median", "high", "max")
    rows = [
        [name, *(f"{found[key]:z.3g}" for key in keys)] for name, found in distributions.items()
    ]
    return [
        Heading("Figure 2: customers' own response coefficients"),
        Grid(["Posterior means", "Least", "5%", "Median", "95%", "Most"], rows),
        *(
            histogram(name, found["counts"], found["edges"])
            for name, found in distributions.items()
        ),
    ]
