"""A column is read as it was meant, or refused: it is never read as something else."""

import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outlay import InputError
from outlay.reading import cells
from outlay.reading.table import AmbiguousError, Part, Table

DATE_FORMS = [
    *("%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y/%m/%d", "%m-%d-%y"),
    *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y"),
]
TIMES = ["", " 23:59", "T00:30:00+09:00", " 11:05:00 PM", "T23:10:00.000Z"]
NUMBER_FORMS = [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]
DRESS = ["{}", "${}", "{} €", "CHF {}", "Rs.{}"]
NEGATIVES = ["-{}", "({})", "{}-", "\u2212{}"]


def column(written):
    frame = pd.DataFrame({"cell": written})
    return Table("transactions", "a.csv", frame, {"cell": "cell"}, "", (Part("a.csv", None, None),))


@given(
    st.lists(st.dates(datetime.date(2015, 1, 1), datetime.date(2026, 12, 31)), min_size=1),
    st.sampled_from(DATE_FORMS),
    st.sampled_from(TIMES),
)
def test_dates_are_read_as_meant_or_as_stated(days, form, time):
    table = column([day.strftime(form) + time for day in days])
    try:
        read = cells.dates(table, "cell", None)
    except AmbiguousError:
        read = cells.dates(table, "cell", form)
    assert read.dt.date.tolist() == days


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1),
    st.integers(0, 3),
    st.sampled_from(NUMBER_FORMS),
    st.sampled_from(DRESS),
    st.sampled_from(NEGATIVES),
)
def test_numbers_are_read_as_meant_or_as_stated(units, places, form, dress, negative):
    values, marks = (
        [unit / 10**places for unit in units],
        dict(zip(map(ord, ",."), form, strict=True)),
    )
    sizes = [dress.format(f"{abs(value):,.{places}f}".translate(marks)) for value in values]
    table = column(
        [
            negative.format(size) if value < 0 else size
            for size, value in zip(sizes, values, strict=True)
        ]
    )
    try:
        read = cells.numbers(table, "cell", None)
    except AmbiguousError:
        read = cells.numbers(table, "cell", form[1])
    assert read.tolist() == values


@pytest.mark.parametrize(
    ("written", "day"),
    [
        ("45292", "2024-01-01"),
        ("202411", "2024-11-01"),
        ("Mar-24", "2024-03-01"),
        ("2024-W02", "2024-01-08"),
        ("31JAN2024:09:00:00", "2024-01-31"),
        ("Sept 3rd, 2024", "2024-09-03"),
    ],
)
def test_other_spellings_of_a_date(written, day):
    assert cells.dates(column([written]), "cell", None)[0] == pd.Timestamp(day)


@pytest.mark.parametrize(
    ("written", "value"),
    [("12,-", 12), ("$ -", 0), ("$(5.50)", -5.5), ("1,23,456.5", 123456.5), ("+1.5E3", 1500)],
)
def test_other_spellings_of_a_number(written, value):
    assert cells.numbers(column([written]), "cell", None)[0] == value


@pytest.mark.parametrize("written", ["5%", "5k", "12 CR", "(-5)", "-", "12€50", "1 2", "10²", "(5"])
def test_what_is_not_plainly_a_number_is_refused(written):
    with pytest.raises(InputError, match="is not a number"):
        cells.numbers(column(["1.5", written]), "cell", None)


@pytest.mark.parametrize(
    "written",
    [["13/01/2024", "01/13/2024"], ["2024-01-01", "today"], ["1899-12-30"], ["31/02/2024"]],
)
def test_what_is_not_one_kind_of_date_is_refused(written):
    with pytest.raises(InputError, match="is not a date"):
        cells.dates(column(written), "cell", None)
