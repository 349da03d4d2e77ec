"""Ids of the purchase log that are not one customer each: two spellings of one, or many in one."""

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.choices import Choice, at_stake, is_material
from outlay.reading.ids import FEWEST_NEAR_MISSES, SETTLE_SPELLINGS, near_twins
from outlay.reading.ledger import Ledger
from outlay.scenarios.data import Data

_BUYER = r"customers?|clients?|sales?|account|checkout|orders?|users?|buyers?|trade|kunden?"
POOLED_NAME = (
    rf"(walk.?ins?|anonymous|guests?|cash|unknown|misc\.?|miscellaneous|sundry|diverse|one.?time)"
    rf"([-_ ]*({_BUYER}))*([-_ #]*\d+| - .*| \(.*\))?|"
    rf"(counter|retail|web|online|pos|store|shop|general|generic|default|no)[-_ ]*({_BUYER})|"
    r"not (specified|assigned)|unassigned|cpd|walk.?in\b.*|"
    r"laufkund\w+|barverkauf|consumidor final|client comptoir"
)
PLACEHOLDER = rf"n/?a|nan|null|none|\(blank\)|-1?|0+(\.0)?|{POOLED_NAME}"
# How many times the rows of any other customer make an id surely pooled, and perhaps so.
SURELY_POOLED, PERHAPS_POOLED = 8, 4
MOST_POOLED, FEWEST_OTHERS = 10, 30


def spelling_choices(ledger: Ledger, data: Data) -> list[Choice]:
    """Two spellings may be two customers, unless they are many, or one succeeds the other."""
    rows, ids = ledger.rows, ledger.rows["customer_id"].cat
    if data.ids or (twins := near_twins(pd.Series(ids.categories))).empty:
        return []
    own = rows[ids.codes.isin(twins.index)].assign(code=ids.codes)
    spans = own.groupby("code")["date"].agg(["min", "max"]).assign(key=twins)
    spans = spans[spans["key"].duplicated(keep=False)].sort_values(["key", "min"])
    in_turn = spans.groupby("key").agg(first_end=("max", "min"), last_start=("min", "max"))
    doubtful = in_turn["first_end"] <= in_turn["last_start"]
    doubtful |= len(in_turn) >= FEWEST_NEAR_MISSES
    chosen = ids.codes.isin(spans.index[spans["key"].map(doubtful).astype(bool)])
    if not is_material(rows["amount"][chosen], rows["amount"]):
        if len(spans):
            ledger.notes["similar_ids"] = ids.categories[spans.index[:20]].tolist()
        return []
    first = int(ids.codes[chosen].iloc[0])
    other = twins.index[(twins == twins[first]) & (twins.index != first)][0]
    problem = (
        f'differs from "{ids.categories[other]}" only in leading zeros or case, and such ids carry '
        f"{at_stake(rows['amount'][chosen], rows['amount'])}. {SETTLE_SPELLINGS}"
    )
    return [Choice(("data", "ids"), ledger.table.fault("customer_id", chosen, problem))]


def refuse_changeover(name: str, purchases: pd.DataFrame) -> None:
    """If all the regulars vanish at once while sales go on, their ids have changed."""
    month = purchases["date"].to_numpy().astype("datetime64[M]").astype(np.int64)
    first = pd.Series(month).groupby(purchases["customer"].to_numpy()).transform("min").to_numpy()
    months, place = np.unique(month, return_inverse=True)
    joined = months.searchsorted(first)
    # By month, the purchases of those who had joined by each month.
    sizes = np.bincount(place * len(months) + joined, minlength=len(months) ** 2)
    old = sizes.reshape(len(months), -1).cumsum(axis=1)
    for cut in range(2, len(months) - 1):
        before, sold = old[cut - 1, cut - 2], old[cut - 1, -1]
        regulars = before >= max(FEWEST_OTHERS, sold / 3)
        gone = old[cut + 1 :, cut - 1].max() <= before / 10
        if regulars and gone and old[cut + 1, -1] >= sold / 2:
            raise InputError(
                f"{name}: about {np.datetime64(int(months[cut]), 'M')} nearly all its customers "
                "stop buying, and others take their place, so their ids have probably changed. "
                'Export it with one id for each customer, or set data.ids = "exact" if it has.'
            )


def anonymous_ids(ledger: Ledger, ids: pd.Index, data: Data) -> list[str]:
    """Those whose rows are left out. Others that stand for many people are noted, for barring."""
    if data.anonymous_ids is not None:
        return [label.strip() for label in data.anonymous_ids]
    customer, dates = ledger.rows["customer"], ledger.rows["date"]
    if data.as_of:
        customer, dates = (own[dates <= pd.Timestamp(data.as_of)] for own in (customer, dates))
    sizes = pd.Series(np.bincount(customer, minlength=len(ids)), ids)
    sizes = sizes[(sizes > 0) & (ids != "")]
    named = cells.matches(sizes.index.to_series(), PLACEHOLDER)
    most = sizes[~named].max()
    shared = named & (sizes > 2 * most)
    named &= (sizes.index != "0") | (sizes > most)  # ids may simply count from zero
    found = {"anonymous_ids": sizes.index[shared], "doubtful_ids": sizes.index[named & ~shared]}
    # A till's account has far more rows than any customer, on most days that the firm is open.
    largest = sizes[~named].nlargest(MOST_POOLED + 1)
    steps = (largest / largest.shift(-1)).fillna(0).to_numpy()
    if len(sizes) > FEWEST_OTHERS and steps.max() >= PERHAPS_POOLED:
        above = largest.index[: np.flatnonzero(steps >= PERHAPS_POOLED)[-1] + 1]
        days = [dates[customer == ids.get_loc(own)].nunique() for own in above]
        daily = largest[above][np.array(days) >= dates.nunique() / 3]
        sure = daily >= SURELY_POOLED * largest.iloc[len(above)]
        found |= {"pooled_ids": daily.index[sure], "perhaps_pooled_ids": daily.index[~sure]}
    ledger.notes |= {note: own.tolist() for note, own in found.items() if len(own)}
    return list(found["anonymous_ids"])
