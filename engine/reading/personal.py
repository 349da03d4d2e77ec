"""Columns about customers that single a person out. No model uses them, and no fit keeps them."""

import pandas as pd

from outlay.reading import cells, number_forms
from outlay.reading.headers import says
from outlay.reading.table import Column

_WHOSE = r"first|last|middle|full|given|family|sur|fore|nick|user|contact|customer|client|legal"
PERSONAL = (
    rf"(^name|({_WHOSE}|company|account|billing|shipping) ?name|(vor|nach)name|e ?mail|"
    r"(tele|cell)? ?phone|telefon|mobile|fax|iban|bic|swift|bank( account| details)?|konto\w*|"
    r"sort code|routing|(account|card|vat|tax) (no|number|id)|ssn|passport|address|street|"
    r"notes?|comments?|remarks?|memo|description|dob|birth ?(date|day)|of birth|password)"
    r"( no| number| address| line)?( \d)?$"
)
MOSTLY = 0.9
MOST_GROUPS, LONGEST_LABEL = 2000, 60


def is_personal(header: str, values: Column) -> bool:
    """By its header, unless it only says yes or no; or as long numbers that hardly repeat."""
    written = cells.as_text(values.head(cells.SAMPLE_ROWS))
    written = written[written != ""]
    if says(header, PERSONAL):
        return not cells.fold(written).isin([*cells.YES, *cells.NO]).all()
    digits = written.str.replace(r"^\+|[ ()/-]", "", regex=True)
    if (
        written.empty
        or digits.str.isdecimal().mean() < MOSTLY
        or written.nunique() < MOSTLY * len(written)
    ):
        return False
    shortest, longest = digits.str.len().quantile([0.05, 0.95])
    # Sums of money vary in length, and are seldom all so large.
    return bool(shortest >= 9 or shortest == longest >= 7)


def share_of_numbers(written: Column) -> float:
    """Among the cells that are known, under whichever decimal mark reads more of them."""
    sizes = written[~written.str.casefold().isin(cells.UNKNOWN)].value_counts()
    digits, _ = number_forms.undress(pd.Series(sizes.index))
    readings = number_forms.readings(digits, ".,").values()
    return float(
        max(sizes[read.notna().to_numpy()].sum() for read in readings) / (sizes.sum() or 1)
    )


def is_grouping(written: Column) -> bool:
    """Short labels that customers share, unlike names, addresses or notes."""
    sizes = written[written != ""].value_counts()
    labels = sizes.index.to_series()
    private = (labels.str.len() > LONGEST_LABEL) | labels.str.contains(r"@|\d{7}")
    return 0 < len(sizes) <= min(MOST_GROUPS, sizes.sum() / 2) and not private.any()


def can_select_by(header: str, values: Column) -> bool:
    if is_personal(header, values):
        return False
    written = cells.as_text(values)
    return share_of_numbers(written.head(cells.SAMPLE_ROWS)) > MOSTLY or is_grouping(written)
