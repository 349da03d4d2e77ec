"""Checks on the fit and the channels."""

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats
from outlay.estimators.diagnostics import convergence
from outlay.planning.evidence import CLEAR_STANDARD_ERRORS, LARGEST_STANDARD_ERROR, Evidence
from outlay.presets import Preset
from outlay.verdicts import Check, Verdict

GOOD_R_HAT, BAD_R_HAT, FEWEST_EFFECTIVE_DRAWS = 1.05, 1.1, 100
PARAMETER_R_HAT = 1.1
MATERIAL_DISAGREEMENT, SLIGHT_DISAGREEMENT = 0.1, 0.02
JUST_BEFORE_STANDARD_ERRORS, JUST_BEFORE_HALF_LIFE = 3.5, 7
LONGEST_HORIZON_RATIO = 2
NOTABLE_RISE = 0.02


def fit_checks(preset: Preset, totals: Floats, days: float) -> list[Check]:
    """`totals` are draws of the money forecast over `days`, summed over customers."""
    posterior = preset.posterior
    name, worst = max(posterior.convergence.items(), key=lambda item: item[1].r_hat)
    ess = min(found.ess for found in posterior.convergence.values())
    sentence = (
        f"Among the model's parameters the worst R-hat is {worst.r_hat:.2f} ({name}), and the "
        f"lowest ESS {ess:.0f}."
    )
    mixed = worst.r_hat <= PARAMETER_R_HAT
    if not mixed:
        sentence += " Do not quote single parameters; the convergence check covers the money."
    checks = [
        _convergence(totals.reshape(posterior.chains, -1)),
        Check(
            "parameters",
            "pass" if mixed else "review",
            sentence,
            {"r_hat": worst.r_hat, "ess": ess},
        ),
    ]
    if days > LONGEST_HORIZON_RATIO * preset.log_days:
        sentence = (
            f"The horizon is {days / DAYS_A_MONTH:.0f} months but the log covers "
            f"{preset.log_days / DAYS_A_MONTH:.0f}, "
            "so later years are extrapolated, and are less sure than their intervals say."
        )
        checks.append(Check("horizon", "review", sentence))
    return checks + preset.own_checks(days)


def _convergence(totals: Floats) -> Check:
    if not np.isfinite(totals).all():
        return Check("convergence", "fail", "The forecast is not finite. Look for extreme amounts.")
    found = convergence(totals)
    disagreement = float(np.ptp(totals.mean(axis=1)) / (totals.mean() or 1))
    sentence = (
        f"The {len(totals)} chains' forecast totals lie within {disagreement:.1%} of each other "
        f"(R-hat {found.r_hat:.2f}, ESS {found.ess:.0f})."
    )
    figures = {"r_hat": found.r_hat, "ess": found.ess, "disagreement": disagreement}
    figures["chain_error"] = float(
        totals.std(axis=1).mean() / (totals.mean() or 1) / np.sqrt(totals.shape[1])
    )
    # R-hat goes by ranks, so it misses means that a few huge draws pull apart.
    agree = found.r_hat <= GOOD_R_HAT and disagreement <= MATERIAL_DISAGREEMENT
    if agree and found.ess >= FEWEST_EFFECTIVE_DRAWS:
        return Check("convergence", "pass", sentence, figures)
    failed = found.r_hat > BAD_R_HAT and disagreement > MATERIAL_DISAGREEMENT
    sentence += " Raise model.sweeps and model.draws to bring them closer."
    return Check("convergence", "fail" if failed else "review", sentence, figures)


def chains_disagree(checks: list[Check]) -> bool:
    """By enough to matter, and by more than the few draws that are kept would explain."""
    if not (found := next(check.figures for check in checks if check.name == "convergence")):
        return False
    apart = found["disagreement"] > max(MATERIAL_DISAGREEMENT, 5 * found["chain_error"])
    return apart or (found["r_hat"] > GOOD_R_HAT and found["disagreement"] > SLIGHT_DISAGREEMENT)


def channel_checks(channel: Evidence) -> list[Check]:
    name, finding = channel.name, channel.finding
    checks = [Check(f"channel.{name}", *_channel_verdict(channel))]
    if channel.kind == "observational" and channel.measured and finding and channel.most_contacts:
        spike = finding.just_before_orders > JUST_BEFORE_STANDARD_ERRORS
        if spike or finding.half_life <= JUST_BEFORE_HALF_LIFE:
            sentence = (
                f"The lift from {name} is packed into the days just before orders, as it is when "
                "contacts are made because a deal is already under way. If so, the gain is "
                "overstated: mark those contacts in an opportunity column."
            )
            checks.append(Check(f"just_before_orders.{name}", "review", sentence))
    return checks


def _channel_verdict(channel: Evidence) -> tuple[Verdict, str]:
    name, finding = channel.name, channel.finding
    seen = "too few of its contacts fall between customers' purchases"
    if finding:
        seen = (
            f"the log puts its log lift at {finding.log_lift:+.3f}, give or take "
            f"{finding.standard_error:.3f}, at {finding.typical_contacts} contacts a year"
        )
    test = "To measure it, withhold it from a random group: see outlay experiment design."
    if channel.overruled == "held":
        return "review", (
            f"The paper's model has no term for {name}: that takes two segments or more, and "
            "contacts that vary. It is held, and no gain is claimed."
        )
    if channel.overruled and (not channel.measured or channel.no_clear_rise):
        verdict = "shows no clear rise in revenue" if channel.measured else "could not be measured"
        return "review", (
            f"Within customers, {name} {verdict}: {seen}. It is optimised all the same, as "
            "plan.act_on_evidence is false."
        )
    if channel.kind == "experiment":
        low, high = np.quantile(channel.typical_rise, [0.05, 0.95])
        sentence = (
            f"By experiment, {channel.typical_contacts} contacts a year in {name} raise revenue by "
            f"{low:.1%} to {high:.1%}. Other levels follow an assumed curve."
        )
        if channel.no_clear_rise:
            sentence += " That is no clear rise, so it gets no money."
        sentence += f" For comparison, {seen}." if finding and finding.conclusive else ""
        return "pass" if low > 0 else "review", sentence
    if channel.kind == "assumed":
        beside = f" For comparison, {seen}." if finding and finding.conclusive else f" {test}"
        return "review", f"The response to {name} is assumed, not measured.{beside}"
    if not channel.measured:
        needed = (
            f"a standard error of {LARGEST_STANDARD_ERROR}, or a lift of {CLEAR_STANDARD_ERRORS} "
            "of them"
        )
        why = f"{seen}; it takes {needed}" if finding else seen
        return (
            "review",
            f"{name} could not be measured: {why}. It is held, and no gain is claimed. {test}",
        )
    if channel.no_clear_rise:
        sentence = (
            f"{name} is measured, shows no clear rise in revenue, and so gets no money: {seen}."
        )
        possible = float(np.quantile(channel.typical_rise, 0.95))
        if possible < NOTABLE_RISE:
            return "pass", sentence
        return "review", f"{sentence} A rise of {possible:.0%} is still possible. {test}"
    return "pass", f"{name} is measured: {seen}."
