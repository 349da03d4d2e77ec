"""A control group's design, an experiment's outcome, and the review of a plan."""

from typing import Any

import tomli_w

from outlay.presenting.blocks import Block, Grid, Heading, Lead, Verbatim, range_in, with_range


def design_blocks(design: dict[str, Any]) -> list[Block]:
    channels, months = " and ".join(design["channels"]), design["months"]
    aim = f"{design['lift']:.1%}, {design['lift_basis']}"
    if design["controls"] is None:
        longer = design["months_needed"]
        sentences = [
            f"This firm is too small to detect {aim}, in {months} months.",
            f"That takes {design['customers_needed']:,} customers with contacts in {channels} to "
            f"withhold, and there are {design['customers']:,}"
            + f"; the smallest lift that they could show is {design['smallest_lift']:.1%}"
            * (design["smallest_lift"] > design["lift"])
            + ".",
            f"A test of {longer} months would do."
            if longer
            else "A longer test would not do either.",
        ]
        return [Lead(sentences)]
    cost = design["gain_forgone"]
    return [
        Lead(
            [
                f"Withhold {channels} from {design['controls']:,} of {design['customers']:,} "
                f"customers, from {design['start']} through {design['until']}.",
                f"That has a chance of {design['power']:.0%} or more of detecting {aim}.",
                "What it costs in profit is unknown."
                if cost is None
                else f"It gives up about {cost:z,.0f} of profit.",
            ]
        ),
        "The assignment has each one's arm and contacts a year; others follow the plan. Later, "
        "run outlay experiment read on this folder and a scenario with the newer logs.",
    ]


def reading_blocks(summary: dict[str, Any]) -> list[Block]:
    blocks: list[Block] = []
    for arm in summary["arms"]:
        lift = "There is no lift to give, as an arm's mean is not above zero."
        if arm["lift"] is not None:
            lift = f"That is a lift of {with_range(range_in(arm, 'lift'), 'z.1%')}."
        blocks.append(
            f"{arm['arm']} ({arm['customers']:,} customers) averaged {arm['mean']:,.3f} against "
            f"{arm['control_mean']:,.3f} in {summary['control']} ({arm['controls']:,}): a "
            f"difference of {with_range(range_in(arm, 'difference'), '+z,.3f')}. {lift}"
        )
        if "evidence" in arm:
            blocks += [
                "To plan on it, add this to the scenario:",
                Verbatim(tomli_w.dumps(arm["evidence"])),
            ]
    if "design" not in summary and not any("evidence" in arm for arm in summary["arms"]):
        blocks.append("For a scenario's form of this, give --channel and its --contacts a year.")
    return blocks


def review_blocks(review: dict[str, Any]) -> list[Block]:
    done, measure = review.get("contacts"), review["measure"]
    sentences = [
        f"From {review['from']} through {review['until']}, the plan's customers brought "
        f"{review['observed']:,.0f} of {measure}, against an expected "
        f"{with_range(review['expected'])}."
    ]
    if done:
        sentences.append(
            f"Contacts from {review['start']} through {done['until']} cost {done['cost']:,.0f} "
            f"against the plan's {done['cost_due']:,.0f}, and {done['on_plan']:.0%} of that went "
            "where the plan said."
        )
    sentences.append(
        f"The earlier contacts were expected to bring {review['expected_under_current']:,.0f}, but "
        "only a control group can say what the plan itself caused."
    )
    figures = [
        [measure.capitalize(), review["expected"]["mean"], review["observed"]],
        ["Margin", review["expected_margin"], review["observed_margin"]],
    ]
    if done:
        figures.append(["Contact cost", done["cost_due"], done["cost"]])
    if done and (review["start"], done["until"]) == (review["from"], review["until"]):
        figures.append(["Profit", *(figures[1][side] - figures[2][side] for side in (1, 2))])
    rows = [
        [name, f"{plan:z,.0f}", f"{seen:z,.0f}", f"{seen - plan:+z,.0f}"]
        for name, plan, seen in figures
    ]
    blocks: list[Block] = [
        Lead(sentences),
        Grid(["Undiscounted", "Plan", "Actual", "Difference"], rows),
        f"Customers outside the plan brought a further {review['from_other_customers']:,.0f}.",
    ]
    if done:
        keys = ("due", "made", "cost_due", "cost")
        rows = [
            [name, *(f"{own[key]:,.0f}" for key in keys)] for name, own in done["channels"].items()
        ]
        blocks += [
            Heading("What was done"),
            Grid(["Channel", "Contacts due", "Made", "Cost due", "Spent"], rows),
            f"{done['to_unselected']:,.0f} contacts went to customers whom the plan left out.",
        ]
    if owners := review.get("owners"):
        keys = ("owner", "cost_due", "cost", "revenue")
        rows = [[own["owner"], *(f"{own[key]:,.0f}" for key in keys[1:])] for own in owners]
        blocks.append(Grid(["Owner", "Cost due", "Spent", measure.capitalize()], rows))
    return blocks
