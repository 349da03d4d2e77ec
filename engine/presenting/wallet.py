"""Size and share of wallet: the totals, whom to approach, and how far to trust it."""

from typing import Any

from outlay.presenting.blocks import Block, Grid, Heading, figure, with_range
from outlay.presenting.charts import arrows, wallet_map


def wallet_sentence(wallet: dict[str, Any]) -> str:
    verb, period = ("spend", " a year") if wallet["kind"] == "spend" else ("hold", "")
    weights = {name: model["weight"] for name, model in wallet["models"].items() if model["weight"]}
    used = " and ".join(
        f"{name} ({weight:.0%})" if weight < 1 else name for name, weight in weights.items()
    )
    return (
        f"{wallet['customers']:,} customers {verb} {wallet['inside']:,.0f}{period} with the firm "
        f"and {with_range(wallet['outside'])} elsewhere, so its share is {wallet['share']:.0%}. "
        f"That comes from the answers of {wallet['surveyed']:,} of them, by model {used}."
    )


def wallet_blocks(wallet: dict[str, Any]) -> list[Block]:
    return [
        wallet_sentence(wallet),
        *_targets(wallet),
        *_segments(wallet),
        *_validation(wallet),
        *_factors(wallet),
    ]


def _targets(wallet: dict[str, Any]) -> list[Block]:
    chosen, tried = wallet["high_potential"], wallet["models"][wallet["model"]]
    potential = (
        f"High potential: {chosen['customers']:,} customers ({chosen['targeted']:.0%}) have a "
        "wallet in the top fifth and a share below the firm's. They have "
        f"{chosen['outside']:,.0f} elsewhere, {chosen['captured']:.0%} of all that is."
    )
    if tried.get("lift"):
        potential += (
            " On surveyed customers left out of the fit, the same rule picked "
            f"{tried['targeted']:.0%} and "
            f"captured {tried['captured']:.0%}: a lift of {tried['lift']:.1f}."
        )
    selling, fell = wallet["cross_sell"], wallet["attrition"]
    cross_sell = (
        f"Cross-selling: {selling['customers']:,} customers probably have "
        f"{selling['outside']:,.0f} elsewhere in categories where they have nothing with the firm."
    )
    if "unavailable" in fell:
        return [potential, cross_sell, f"Silent attrition is unavailable. {fell['unavailable']}"]
    attrition = (
        f"Silent attrition: since {fell['since']}, the firm's share has probably fallen by "
        f"{100 * fell['least_fall']:.3g} points or more for {fell['customers']:,} customers, who "
        f"brought {fell['inside_lost']:,.0f} more then. {fell['basis']}"
    )
    return [potential, cross_sell, attrition]


def _segments(wallet: dict[str, Any]) -> list[Block]:
    bands = range(1, 6)
    rows = [
        [
            f"{size}" + {5: ", largest", 1: ", smallest"}.get(size, ""),
            *(
                f"{wallet['segments'][f'wallet{size}_share{share}']['customers']:,}"
                for share in bands
            ),
        ]
        for size in reversed(bands)
    ]
    return [
        Heading("Customers by wallet and share"),
        Grid(["Wallet's fifth", *(f"To {20 * share}%" for share in bands)], rows),
        wallet_map(wallet["segments"]),
    ]


def _validation(wallet: dict[str, Any]) -> list[Block]:
    def errors(found: dict[str, Any]) -> list[str]:
        cuts = (
            figure(found.get(f"{measure}_cut_by_median"), "z.0%") for measure in ("total", "share")
        )
        return [
            figure(found["hit_rate"], ".0%"),
            *cuts,
            figure(found.get("coverage"), ".0%"),
            figure(found.get("bias"), "+z.0%"),
        ]

    headers = ["Hit rate", "Cut, total", "Cut, share", "Coverage", "Bias"]
    models = [
        [name, figure(found["weight"], ".0%"), f"{found['loss']:.4f}", *errors(found)]
        for name, found in wallet["models"].items()
    ]
    views = [
        [found["name"], *errors(found), figure(found.get("lift"), ".1f")]
        for found in wallet["validation"][wallet["model"]]
    ]
    legend = (
        f"On {wallet['held_out']:,} surveyed customers, each left out of the fit. Hit rate: "
        "whether there is anything outside. Cut: how much less the median's absolute error is "
        "than with the average outside amount; naive shows a constant median. Coverage is of 90% "
        "intervals, and bias is in the total outside."
    )
    return [
        Heading("Validation"),
        Grid(["Model", "Weight", "Loss", *headers], models),
        legend,
        Grid([f"By {wallet['model']}", *headers, "Lift"], views),
    ]


def _factors(wallet: dict[str, Any]) -> list[Block]:
    if not wallet["bic"]:
        return []
    counts = sorted({count for found in wallet["bic"].values() for count in found})
    rows = [
        [name, *(figure(found.get(count), ",.0f") for count in counts)]
        for name, found in wallet["bic"].items()
    ]
    blocks: list[Block] = [
        Heading("Factors"),
        Grid(["BIC, by factors", *counts], rows),
        "Lower is better, and compares only within a row.",
    ]
    if mapped := wallet["factor_map"]:
        for decision, loadings in mapped["loadings"].items():
            caption = (
                f"Model {mapped['model']}, {decision}: decisions that point the same way go "
                "together"
            )
            blocks.append(
                arrows(caption, {name: [*values, 0.0][:2] for name, values in loadings.items()})
            )
    return blocks
