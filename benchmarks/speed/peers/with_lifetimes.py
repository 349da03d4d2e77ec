"""BG/NBD and Gamma-Gamma in lifetimes, by maximum likelihood."""

import pandas as pd
from lifetimes import BetaGeoFitter, GammaGammaFitter
from lifetimes.utils import summary_data_from_transaction_data

TOLERANCE = 1e-5  # at its default, it stops with a loss of precision

orders = pd.read_csv("firm/transactions.csv", parse_dates=["date"])
summary = summary_data_from_transaction_data(
    orders, "customer_id", "date", "amount", freq_multiplier=7
)
history = [summary[name] for name in ("frequency", "recency", "T")]
repeat = summary.query("frequency > 0")
spend = GammaGammaFitter().fit(repeat["frequency"], repeat["monetary_value"], tol=TOLERANCE)
summary["purchases"] = BetaGeoFitter().fit(*history, tol=TOLERANCE).predict(365 / 7, *history)
summary["revenue"] = summary["purchases"] * spend.conditional_expected_average_profit(
    summary["frequency"], summary["monetary_value"]
)
summary[["purchases", "revenue"]].to_csv("lifetimes.csv")
print(f"revenue {summary['revenue'].sum():,.0f}")
