"""Checks on the survey, and on how well the wallet model did on customers that it had not seen."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from outlay.estimators.wallet.choice import WalletFit
from outlay.estimators.wallet.factor_model import FactorModel
from outlay.estimators.wallet.tobit import TobitModel
from outlay.estimators.wallet.validation import coverage
from outlay.reading.holdings import WHOLE
from outlay.verdicts import Check
from outlay.wallets.inputs import FEWEST_ANSWERS, WalletInputs

FALSE_ALARM = 0.01  # of a check, over all that it compares
NOTABLE_MISREPORT, NOTABLE_DIFFERENCE, NOTABLE_BIAS = 0.1, 0.2, 0.15
FEWEST_AMOUNTS = 10
LEAST_MATCHED_SHARE, LEAST_COVERAGE = 0.8, 0.8
STALE_DAYS = 183


def _clear(scores: "pd.Series[float]") -> "pd.Series[bool]":
    return scores.abs() > -float(ndtri(FALSE_ALARM / 2 / max(len(scores), 1)))


def survey_checks(inputs: WalletInputs) -> list[Check]:
    checks = [Check(name, "review", sentence) for name, sentence in _gaps(inputs).items()]
    return checks + _self_reports(inputs) + _resemblance(inputs)


def _gaps(inputs: WalletInputs) -> dict[str, str]:
    names, answers, account, sentences = inputs.names, inputs.answers, inputs.survey.account, {}

    def listed(keys: list[str]) -> str:
        return ", ".join(names[key] for key in keys[:20]) + f" and {len(keys) - 20} more" * (
            len(keys) > 20
        )

    if unknown := [key for key in names if key not in inputs.covered]:
        share = inputs.inside[unknown].sum().sum() / (inputs.inside.sum().sum() or 1)
        sentences["unknown_categories"] = (
            f"Fewer than {FEWEST_ANSWERS} customers answered on {listed(unknown)}, with "
            f"{share:.0%} of the "
            "money inside. What is outside there is unknown, and wallets and shares leave them out."
        )
    if pooled := [key for key in inputs.covered if (answers[key] > 0).sum() < FEWEST_AMOUNTS]:
        sentences["pooled_categories"] = (
            f"Fewer than {FEWEST_AMOUNTS} customers reported an amount outside in "
            f"{listed(pooled)}, so the size of such an amount leans on the other categories'."
        )
    if foreign := [key for key in inputs.covered if key not in (*inputs.holdings.names, WHOLE)]:
        sentences["survey_categories"] = (
            f"The records have nothing in {listed(foreign)}, so the firm's share there is taken "
            "as zero. If they go by another name, use the same one in the survey."
        )
    strangers = account["set_aside"].get("not a customer", {"rows": 0})["rows"]
    if account["used"]["rows"] < LEAST_MATCHED_SHARE * (strangers + account["used"]["rows"]):
        sentences["survey_ids"] = (
            f"{strangers:,} survey rows name no known customer, and are left out. Check that the "
            "ids match."
        )
    apart = (
        inputs.holdings.recorded(inputs.answered_on) - inputs.answered_on
    ).dt.days.abs() > STALE_DAYS
    if apart.any():
        sentences["survey_dates"] = (
            f"For {apart.sum():,} respondents, the nearest record of their holdings is over six "
            "months from "
            "their answers, and is used all the same. Add holdings of the survey's date."
        )
    if (
        inputs.holdings.form == "purchases"
        and (covered := inputs.holdings.share_of_year(inputs.answered_on).min()) < 0.95
    ):
        sentences["short_year"] = (
            f"The purchase log covers as little as {12 * covered:.0f} of the 12 months before the "
            "survey, so inside amounts are scaled up to a year, as the answers must be."
        )
    return sentences


def _self_reports(inputs: WalletInputs) -> list[Check]:
    """Outside amounts cannot be checked, so the paper checks the inside ones."""
    said = (
        inputs.survey.inside.groupby("customer_id")
        .tail(1)
        .droplevel("wave")
        .reindex(inputs.answers.index)
    )
    said = said.loc[:, said.count() >= FEWEST_ANSWERS]
    if said.empty:
        return []
    recorded = inputs.inside_when_asked[said.columns].where(said.notna())
    errors = said - recorded
    relative = errors.sum() / recorded.sum().clip(lower=1e-9)
    off = relative[
        _clear(errors.mean() / errors.sem().clip(lower=1e-9)) & (relative.abs() > NOTABLE_MISREPORT)
    ]
    if off.empty:
        return [
            Check("self_reports", "pass", "Self-reported inside amounts agree with the records.")
        ]
    faults = ", ".join(
        f"{inputs.names[str(key)]} {min(value, 99):+.0%}" for key, value in off.items()
    )
    sentence = (
        f"Self-reported inside amounts differ from the records ({faults}). Outside amounts may be "
        "off as far, and are used as given."
    )
    return [Check("self_reports", "review", sentence)]


def _resemblance(inputs: WalletInputs) -> list[Check]:
    inside = inputs.inside[inputs.covered]
    columns = {
        "the amount inside": inside.sum(axis=1).rank(),
        "the number of categories held": (inside > 0).sum(axis=1),
    }
    table = pd.DataFrame(inputs.traits.values, inputs.customers, inputs.traits.names).assign(
        **columns
    )
    table = table.loc[:, table.std() > 0]
    asked = inputs.customers.isin(inputs.answers.index)
    if np.count_nonzero(~asked) < FEWEST_ANSWERS:
        return []
    gaps = (table[asked].mean() - table[~asked].mean()) / table.std()
    off = gaps[
        _clear(gaps / np.sqrt(1 / asked.sum() + 1 / (~asked).sum()))
        & (gaps.abs() > NOTABLE_DIFFERENCE)
    ]
    if off.empty:
        return [Check("survey_sample", "pass", "The surveyed resemble the other customers.")]
    faults = ", ".join(f"{name} ({value:+.1f} sd)" for name, value in off.items())
    sentence = (
        f"The surveyed differ from the other customers in {faults}. The models allow for what the "
        "records show, but not for anything else that made them answer, and validation is only "
        "on them."
    )
    return [Check("survey_sample", "review", sentence)]


def model_checks(fit: WalletFit) -> list[Check]:
    validation = fit.validation
    _, mean, low, median, high = (values[:, -1] for values in validation.estimates[validation.used])
    if not np.isfinite([mean, high]).all():
        return [
            Check(
                "wallet_model",
                "fail",
                "The imputed wallets are not finite. Look for extreme amounts.",
            )
        ]
    truth, faults = validation.outside[:, -1], []
    excess = mean - truth
    if abs(excess.mean()) > max(
        NOTABLE_BIAS * truth.mean(), 3 * excess.std() / np.sqrt(len(truth))
    ):
        faults.append(f"was off by {excess.mean() / (truth.mean() or 1):+.0%} in the total outside")
    if (
        np.abs(median - truth).sum()
        >= np.abs(validation.estimates["naive"].median[:, -1] - truth).sum()
    ):
        faults.append("did no better than giving everyone the median")
    if (held := coverage(truth, low, high)) < LEAST_COVERAGE:
        faults.append(f"had intervals that held only {held:.0%}")
    outcome = " and ".join(faults) or "beat a constant median, with a sound total and intervals"
    checks = [
        Check(
            "wallet_model",
            "review" if faults else "pass",
            f"On surveyed customers left out of its fit, the wallet model {outcome}.",
        )
    ]
    for used in validation.weights:
        model = fit.models[used]
        settled = (
            model.fit.converged
            if isinstance(model, FactorModel)
            else not isinstance(model, TobitModel) or model.converged
        )
        if not settled:
            checks.append(
                Check(
                    f"wallet_convergence.{used}",
                    "review",
                    f"The search for Model {used}'s estimates had not settled when it stopped.",
                )
            )
    return checks
