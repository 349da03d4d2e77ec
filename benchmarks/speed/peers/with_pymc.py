"""BG/NBD and Gamma-Gamma in pymc-marketing: four chains, and forecasts from 400 of their draws."""

import sys

import arviz
import pandas as pd
from pymc_marketing import clv

# DEMetropolisZ does not converge at the default length of 1,000.
DRAWS = 2500 if sys.argv[1] == "demz" else 1000
SAMPLER = {"method": "demz"} if sys.argv[1] == "demz" else {"nuts_sampler": sys.argv[1]}
SAMPLER |= {"tune": DRAWS, "draws": DRAWS}

orders = pd.read_csv("firm/transactions.csv", parse_dates=["date"])
summary = clv.rfm_summary(orders, "customer_id", "date", "amount", time_unit="D", time_scaler=7)
timing, spend = clv.BetaGeoModel(), clv.GammaGammaModel()
worst = 0
for model, rows in ((timing, summary), (spend, summary.query("frequency > 0"))):
    model.fit(rows, chains=4, cores=2, random_seed=1, progressbar=False, **SAMPLER)
    worst = max(worst, float(arviz.rhat(model.fit_result).to_array().max()))
purchases = timing.thin_fit_result(DRAWS // 100).expected_purchases(summary, future_t=365 / 7)
revenue = purchases * spend.thin_fit_result(DRAWS // 100).expected_customer_spend(summary)
draws = ("chain", "draw")
table = revenue.quantile([0.05, 0.95], draws).to_pandas().T
table.assign(purchases=purchases.mean(draws), revenue=revenue.mean(draws)).to_csv("pymc.csv")
print(f"R-hat {worst:.3f}, revenue {float(revenue.mean(draws).sum()):,.0f}")
