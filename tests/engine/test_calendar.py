"""Seasons and trend, learned or stated, and forecasts that must hold for 36 months."""

import numpy as np
import pytest

import outlay

FIRM = {"customers": 1500, "years": 3, "purchases_a_year": 6, "yearly_churn": 0.25}


def calendar_check(summary):
    return next(check for check in summary["checks"] if check["name"] == "calendar")


@pytest.mark.slow
def test_seasons_are_learned_from_a_long_log(brief):
    firm = outlay.simulate("pareto", **FIRM, seasonality=0.35)
    fit = outlay.fit(firm.scenario(), overrides=brief)
    summary = fit.forecast("2025-06-30").summary
    angle = 2 * np.pi * ((np.arange(12) + 0.5) / 12 - 325 / 365.25)
    truth = np.exp(0.35 * (np.cos(angle) + np.cos(2 * angle) / 2))
    assert summary["model"]["seasonality"]["source"] == "learned"
    # A month has about 900 purchases, whose revenue is known to 4%: 4 Monte Carlo errors.
    assert summary["model"]["seasonality"]["by_month"] == pytest.approx(
        truth / truth.mean(), rel=0.16
    )
    year = fit.forecast("2025-12-31").summary["forecast"]["purchases"]["mean"]
    assert summary["forecast"]["purchases"]["mean"] < 0.47 * year  # with no seasons, over half


@pytest.fixture(scope="module")
def short_log():
    return outlay.simulate("pareto", customers=1000, years=0.6, purchases_a_year=12).scenario()


def test_a_short_log_says_that_it_cannot_show_seasons(short_log, brief):
    summary = outlay.forecast(short_log, "2025-06-30", overrides=brief).summary
    assert calendar_check(summary)["verdict"] == "review"
    assert summary["model"]["seasonality"] == {"source": "unknown", "by_month": [1] * 12}


def test_stated_seasons_and_growth_move_the_forecast_by_as_much(short_log, brief):
    def purchases(until, **model):
        settings = {"seasonality": "none"} | model
        result = outlay.forecast(short_log | {"model": settings}, until, overrides=brief)
        assert calendar_check(result.summary)["verdict"] == "pass"
        return result.summary["forecast"]["purchases"]["mean"]

    # January to March are not in the log, so only the statement can raise them.
    doubled = purchases("2025-03-31", seasonality=[2, 2, 2] + [1] * 9)
    assert doubled / purchases("2025-03-31") == pytest.approx(2, rel=0.1)
    grown = purchases("2025-12-31", yearly_growth=0.4)
    assert grown / purchases("2025-12-31") == pytest.approx(0.4 / np.log(1.4), rel=0.05)


@pytest.mark.parametrize(
    "model",
    [
        {"seasonality": [1] * 11},
        {"seasonality": [0] * 12},
        {"yearly_growth": -1},
        {"seasonality": [1] * 12, "purchases": "paper"},
    ],
)
def test_a_calendar_that_cannot_be_used_is_refused(short_log, model):
    with pytest.raises(outlay.InputError, match=next(iter(model))):
        outlay.forecast(short_log | {"model": model})


@pytest.mark.slow
@pytest.mark.parametrize("kind", [{}, {"regularity": 4}, {"seasonality": 0.35}])
def test_the_total_holds_over_36_months(kind):
    firm = outlay.simulate("pareto", **FIRM | kind | {"customers": 4000})
    result = outlay.forecast(firm.scenario())
    total, truth = result.forecast["revenue"].sum(), firm.truth["revenue_36_months"].sum()
    assert total == pytest.approx(truth, abs=3 * result.draws["revenue"].std())
    assert total == pytest.approx(truth, rel=0.1)  # however wide those draws may be
