"""A log's real end, the time that it did not observe, and its grain."""

import numpy as np
import pandas as pd
import pytest

from outlay import InputError
from outlay.presenting.inputs import input_sentences

DAYS = pd.date_range("2022-01-01", "2024-12-31")


def events(rates, seed=1, **columns):
    """So many rows a day on average, among 400 customers."""
    random = np.random.default_rng(seed)
    dates = DAYS.repeat(random.poisson(rates * np.ones(len(DAYS))))
    ids = random.integers(400, size=len(dates)).astype(str)
    columns = columns or {"amount": random.lognormal(4, 1, len(dates))}
    return pd.DataFrame({"customer_id": ids, "date": dates, **columns})


def without(log, first, last):
    return log[~log["date"].between(first, last)]


def with_rows_on(log, *dates):
    return pd.concat([log, log[: len(dates)].assign(date=pd.to_datetime(list(dates)))])


@pytest.fixture(scope="module")
def sales():
    return events(8)


@pytest.fixture(scope="module")
def calls():
    return events(12, seed=2, channel="visit")


@pytest.mark.parametrize(
    "dates",
    [
        ["2025-01-08"],
        ["2025-03-15"],
        ["2042-03-01"],
        ["2025-02-01"] * 20,
        ["2025-01-20", "2025-06-01"],
    ],
)
def test_rows_after_the_real_end_do_not_move_it(sales, read, reviews, dates):
    logs = read(with_rows_on(sales, *dates))
    pd.testing.assert_frame_equal(logs.purchases.rows, read(sales).purchases.rows)
    assert logs.purchases.ends == DAYS[-1]
    assert f"{len(dates)} in all" in reviews(logs)["transactions_stray_dates"]
    whole = read(with_rows_on(sales, *dates), complete=["transactions"])
    assert whole.purchases.ends == pd.Timestamp(dates[-1])


def test_the_end_is_judged_by_the_logs_own_pace(read):
    busy, slow = events(150 * (DAYS.day_of_week < 5)), events(0.1)
    assert read(with_rows_on(busy, "2025-01-02")).purchases.ends == DAYS[-1]
    assert read(with_rows_on(slow, "2025-01-20")).purchases.ends == pd.Timestamp("2025-01-20")


def test_an_end_that_thins_out_for_months_is_refused(read):
    with pytest.raises(InputError, match=r"from 2023-07-01.*data\.as_of"):
        read(events(np.where(DAYS < "2023-07", 100, 3)))


@pytest.mark.parametrize("kept", [0, 3])
def test_the_clock_stops_for_a_missing_quarter(sales, read, reviews, kept):
    strays = ["2024-07-20", "2024-08-15", "2024-09-02"][:kept]
    logs = read(with_rows_on(without(sales, "2024-07-01", "2024-09-30"), *strays))
    assert "from 2024-07-01 through 2024-09-30" in reviews(logs)["transactions_gap"]
    purchases = logs.purchases.purchases("amount")
    assert purchases.periods == len(DAYS) - 92 + kept == purchases.period.max() + 1
    assert np.diff(np.unique(purchases.period)).max() <= 2


def test_a_stated_as_of_past_the_end_or_a_stray_early_row_adds_no_silence(sales, read):
    assert read(sales, as_of="2025-01-25").purchases.purchases("amount").periods == len(DAYS)
    early = read(with_rows_on(sales, "2004-05-05")).purchases
    assert (early.purchases("amount").periods, len(early.rows)) == (
        len(DAYS) + 1,
        len(read(sales).purchases.rows) + 1,
    )


ORDINARY = {
    "closed each August": 8 * (DAYS.month != 8),
    "open each winter": np.where(DAYS.month.isin([10, 11, 12, 1]), 20, 0.1),
    "weekdays": 30 * (DAYS.day_of_week < 5),
    "month ends": 50 * (DAYS.day >= 27),
    "sparse": 0.15,
    "a December peak": np.where(DAYS.month == 12, 40, 3),
}


@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize("as_of", [None, "2024-08-20"])
def test_seasons_and_rhythms_are_not_gaps(read, kind, as_of):
    account = read(events(ORDINARY[kind]), as_of=as_of).inputs["transactions"]
    assert "unobserved" not in account
    assert set(account["set_aside"]) <= {"after as_of"}


def test_a_missing_month_of_totals_is_skipped_and_a_correction_joins_its_month(sales, read):
    months = sales["date"].dt.to_period("M").dt.to_timestamp()
    totals = sales.groupby(["customer_id", months], as_index=False)["amount"].sum()
    logs = read(
        with_rows_on(without(totals, "2024-03-01", "2024-03-31"), "2024-05-17", "2025-01-09")
    )
    assert (logs.purchases.purchases("amount").periods, logs.purchases.ends) == (35, DAYS[-1])
    assert "read as monthly totals" in " ".join(input_sentences(logs.inputs))
    assert len(read(sales, grain={"transactions": "month"}).purchases.rows) == len(totals)


@pytest.mark.parametrize("stray", ["2024-12-20", "2015-01-01"])
def test_a_stray_contact_changes_nothing(sales, calls, read, stray):
    clean = without(calls, "2024-01-01", "2024-12-31")
    found, expected = (
        read(sales, contacts=own).contacts for own in (with_rows_on(clean, stray), clean)
    )
    assert (found.begins, found.ends) == (expected.begins, expected.ends) == (DAYS[0], DAYS[729])
    pd.testing.assert_frame_equal(found.rows, expected.rows)


def test_a_gap_in_the_contacts_is_unknown_and_not_zero(sales, calls, read):
    logs = read(sales, contacts=without(calls, "2024-04-01", "2024-06-30"))
    # The year's count is Poisson, scaled up from 275 days.
    error = np.sqrt(12 * 275) * 366 / 275
    assert logs.contacts.yearly("ordinary").sum() == pytest.approx(12 * 366, abs=3 * error)
    contacts = logs.contacts.for_response(logs.purchases.periods)
    known = contacts.stock_is_known(np.arange(len(DAYS)), 1)
    assert (DAYS[~known].min(), (~known).sum()) == (pd.Timestamp("2024-04-01"), 91 + 56)


def test_contacts_made_while_the_clock_stood_do_not_pile_up_after_it(sales, calls, read):
    logs = read(without(sales, "2024-07-01", "2024-09-30"), contacts=calls)
    events = logs.contacts.for_response(logs.purchases.periods).outbound[0]
    assert events.size.sum() == len(without(calls, "2024-07-01", "2024-09-30"))


def test_a_mailing_on_one_weekday_keeps_its_days_and_totals_are_said_to_be(sales, read):
    mailing = events(40 * (DAYS.day_of_week == 2), channel="visit").drop_duplicates()

    def told(contacts, **data):
        return " ".join(input_sentences(read(sales, contacts=contacts, **data).inputs))

    assert read(sales, contacts=mailing).contacts.periods.grain == "day"
    assert "totals" not in told(mailing.assign(count=1))
    assert "weekly totals. If each row is of its own day, set data.grain.contacts" in told(
        mailing.assign(count=2)
    )
    assert "weekly totals" in told(mailing, grain={"contacts": "week"})
    assert "totals" not in told(mailing.assign(count=2), grain={"contacts": "day"})


def test_a_label_that_no_contact_has_is_refused(sales, calls, read):
    two = calls.assign(channel=np.resize(["visit", "demo"], len(calls)))
    for includes in (["visit", "dmeo"], ["vists"]):
        with pytest.raises(InputError, match=r"channels\.visit\.includes|in no channel"):
            read(sales, includes, contacts=two)
    assert read(sales, ["visit", "demo"], contacts=calls).contacts.account["unknown_labels"] == []
