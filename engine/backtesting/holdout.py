"""What customers did after the cutoff. Nothing here may reach a fit, a rule or a budget."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outlay.errors import InputError, TooEarlyError
from outlay.estimators.arrays import DAYS_A_MONTH, Floats
from outlay.forecasting import forecast_span
from outlay.loading import load_scenario
from outlay.planning.money import Rates, annuity, discounted
from outlay.reading import cells
from outlay.reading.contact_log import OUTBOUND
from outlay.reading.logs import Logs, read_logs
from outlay.reading.periods import DAY
from outlay.reading.tables import Table
from outlay.scenarios.schema import LONGEST_HORIZON_MONTHS, Scenario
from outlay.verdicts import Check
from outlay.wallets.inputs import WalletInputs, read_wallets


@dataclass(frozen=True)
class Holdout:
    """Results have a row for each customer known at the cutoff."""

    scenario: Scenario
    known: Logs
    whole: Logs
    last_day: pd.Timestamp
    days: float

    def _total(
        self, rows: pd.DataFrame, values: "Floats | pd.Series[float]", present: bool = False
    ) -> "pd.Series[float]":
        cutoff, buyers = self.known.purchases.ends, self.whole.purchases.buyers
        weights = np.asarray(values) * rows["date"].between(cutoff + DAY, self.last_day)
        if present:
            months = ((rows["date"] - cutoff) / DAY).to_numpy().clip(0) / DAYS_A_MONTH
            weights *= discounted(self.scenario.economics, months)
        totals = pd.Series(np.bincount(rows["customer"], weights, len(buyers)), index=buyers)
        return totals.reindex(self.known.purchases.everyone, fill_value=0.0)

    def purchases(self) -> "pd.Series[float]":
        rows = self.whole.purchases.rows
        return self._total(rows, np.ones(len(rows)))

    def bought(self, measure: str) -> "pd.Series[float]":
        rows = self.whole.purchases.rows
        return self._total(rows, rows[measure])

    def money(self, measure: str, rates: Rates) -> pd.DataFrame:
        """Present values at the cutoff, of the contacts that were made and the margin earned."""
        rows, economics, log = (
            self.whole.purchases.rows,
            self.scenario.economics,
            self.whole.contacts,
        )
        channels, usual = self.scenario.channels.values(), economics.margin or economics.unit_margin
        # Those with no purchase by the cutoff have no rates of their own.
        own = pd.DataFrame(
            np.column_stack([rates.margin, rates.costs]), self.known.purchases.buyers
        )
        own = own.reindex(self.known.purchases.everyone).fillna(
            dict(enumerate([usual, *(channel.unit_cost for channel in channels)]))
        )
        margin = own[0] * self._total(rows, rows[measure], present=True)
        months = max(round(self.days / DAYS_A_MONTH), 1)
        years = annuity(economics.model_copy(update={"horizon_months": months}))
        cost = 0 * margin
        for place, channel in enumerate(channels):
            cost += own[place + 1] * (channel.current_contacts or 0) * years
            if log:
                made = log.dated(log.of_kind(OUTBOUND, place))
                cost += own[place + 1] * self._total(made, made["count"], present=True)
        return pd.DataFrame({"observed_profit": margin - cost, "observed_cost": cost})

    def cost_checks(self) -> list[Check]:
        log = self.whole.contacts
        if not log or log.share_covered(self.known.purchases.ends + DAY, self.last_day + DAY) == 1:
            return []
        sentence = (
            f"The contact log, which ends on {log.ends:%Y-%m-%d}, does not cover the whole "
            "holdout. Some contacts are unknown, so observed cost is too low and observed profit "
            "too high."
        )
        return [Check("holdout_contacts", "review", sentence)]


def read_holdout(
    scenario: Scenario, tables: dict[str, Table], known: Logs, until: pd.Timestamp | None
) -> Holdout:
    """Through `until`, or else the horizon; and no further than the log goes on unbroken."""
    cutoff = known.purchases.ends
    latest = cells.dates(tables["transactions"], "date", scenario.data.date_format).max()
    if latest <= cutoff:
        raise InputError(
            f"cutoff: the purchase log ends on {latest:%Y-%m-%d}, which leaves nothing to test "
            "against. Give an earlier --cutoff."
        )
    if until and until <= cutoff:
        raise InputError(f"until: the fit runs through {cutoff:%Y-%m-%d}. Give a later date.")
    as_of = until.date() if until and until < latest else None
    whole = read_logs(
        load_scenario(scenario, {"data.as_of": as_of, "data.window_months": None}), tables
    )
    furthest = (
        cutoff + pd.DateOffset(months=LONGEST_HORIZON_MONTHS)
        if until
        else forecast_span(scenario, known, None)[0]
    )
    unobserved = whole.purchases.periods.unobserved_days(cutoff + DAY, whole.purchases.ends)
    last_day = min([whole.purchases.ends, furthest, *(unobserved[:1] - DAY)])
    if last_day <= cutoff:
        raise InputError(
            f"cutoff: the purchase log was not recording after {cutoff:%Y-%m-%d}, which leaves "
            "nothing to test against. Give another --cutoff."
        )
    return Holdout(scenario, known, whole, *forecast_span(scenario, known, last_day.date()))


def survey_known_by_then(
    scenario: Scenario, tables: dict[str, Table], known: Logs
) -> tuple[WalletInputs | None, list[Check]]:
    """Answers and holdings can be used only if their dates show that they precede the cutoff."""
    if "survey" not in tables:
        return None, []
    why = "has no dates, or its holdings have none"
    if all(tables[role].has("date") for role in ("survey", "holdings") if role in tables):
        try:
            return read_wallets(scenario, tables, known.purchases), []
        except TooEarlyError:
            why = "had too few answers, or no holdings, by the cutoff"
    return None, [
        Check("survey_unused", "review", f"The survey {why}, so the rules ran without wallets.")
    ]
