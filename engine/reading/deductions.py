"""Columns of refunds, discounts and tax, which an amount may or may not have had taken off."""

import numpy as np

from outlay.reading import cells
from outlay.reading.choices import Choice, at_stake, is_material
from outlay.reading.columns import tax_columns
from outlay.reading.filters import header_of
from outlay.reading.headers import says
from outlay.reading.table import Column, Table
from outlay.scenarios.data import Data

REFUND = (
    r"refund(s|ed)?|return(s|ed)?|charge ?backs?|disputed|credited|"
    r"erstatt\w+|rembours\w+|^credit( amount)?$"
)
DISCOUNT = (
    r"disc|discounts?|allowances?|rebates?|markdown|rabatt\w*|remise|descuento|"
    r"(coupon|promo\w*) (amount|value)"
)
NO_DEDUCTION = r"before|after|pre|post|net|code|customer|policy|eligible|window|address|days"
RATE, UNITS = r"pct|percent(age)?|rate", r"qty|quantity|units|items|count"
SHARES = {"fraction": 1, "percent": 100}


def deducted(table: Table, data: Data, amount: Column) -> Column:
    """Less what data.deductions takes off, in the order stated."""
    for name, how in data.deductions.items():
        header = header_of(table, name, "data.deductions")
        if how == "ignore":
            continue
        spared = cells.matches(table.frame[header], "|-|n/?a|null|none")
        values = cells.numbers(_figures(table, header), header, None, spared).abs().fillna(0)
        if how in SHARES and (over := values > SHARES[how]).any():
            problem = f"is over {SHARES[how]}, and so no {how}. Correct data.deductions."
            table.with_columns({header: header}).refuse(header, over, problem)
        amount = amount - (
            amount * values / SHARES[how] if how in SHARES else _off(header, values, amount)
        )
    return amount


def _off(header: str, values: Column, amount: Column) -> Column:
    """A negative row is its own refund, and has had a discount or tax as the sale did."""
    return values.mask(amount < 0, 0 if says(header, REFUND) else -values)


def _figures(table: Table, header: str) -> Table:
    """That column alone, without any percent signs."""
    values = table.frame[header]
    if values.dtype.kind == "O" and cells.matches(values, ".*%").any():
        values = cells.as_text(values).str.rstrip("% ").rename(header)
    return table.holding(values)


def deduction_choices(table: Table, data: Data, amount: Column) -> tuple[list[Choice], list[str]]:
    """A choice for each column that would move the total much; and the others that would at all."""
    settled = [header_of(table, name, "data.deductions") for name in data.deductions]
    settled += [header_of(table, name, "data.include") for name in data.include.transactions]
    money = table.headers.get("amount", "")
    taxes = tax_columns(table) if says(money, r"total|gross|brutto|inc\w*") else []
    taxes *= not says(money, r"net|sub|line|ex\w*|before|without")
    choices, minor = [], []
    for header in table.others():
        refund = says(header, REFUND) and not says(header, NO_DEDUCTION)
        discount = says(header, DISCOUNT) and not says(header, f"{NO_DEDUCTION}|id|price$")
        discount &= not says(money, r"net\w*|after|discounted")
        if header in settled or not (refund or discount or header in taxes):
            continue
        values = cells.perhaps_numbers(_figures(table, header), header).abs()
        flag = refund and values.dropna().isin([0, 1]).all()
        if values.count() and not (flag or says(header, f"{UNITS}|id|no|number|at|on|date")):
            if not refund and _is_net_already(table, header, values, amount):
                continue
            stake = _stake(table, header, values.fillna(0), amount)
            cure = (
                f'Set data.deductions."{header}" to "subtract" if it is money to take off, to '
                '"fraction" or "percent" if it is a share, or to "ignore" if the amount is already '
                "net of it."
            )
        else:
            flagged = ~cells.by_folded(
                table.with_columns({header: header}), header, lambda own: own.isin(cells.NO)
            )
            stake = amount.clip(lower=0) * (flagged & refund)
            cure = (
                "List the labels of refunded rows under [data.exclude.transactions], or set "
                f'data.deductions."{header}" to "ignore".'
            )
        if is_material(stake, amount):
            problem = f"is in a column that may take {at_stake(stake, amount)} off revenue. {cure}"
            sentence = table.with_columns({header: header}).fault(header, stake > 0, problem)
            choices.append(Choice(("data", "deductions", header), sentence))
        elif stake.any():
            minor.append(header)
    return choices, minor


def _stake(table: Table, header: str, values: Column, amount: Column) -> Column:
    """By row, under the likeliest reading."""
    written, most = cells.as_text(table.head().frame[header]), values.max()
    if most <= 1:
        return (amount * values).clip(lower=0)
    a_rate = says(header, RATE) or "%" in header or written.str.endswith("%").any()
    # Small whole numbers may be percentages as well as money.
    either = (values % 1 == 0).all() and not says(header, f"amount|value|total|{REFUND}")
    as_share = amount * values / 100
    shared = most <= 100 and (a_rate or (either and as_share.sum() > values.sum()))
    return (as_share if shared else values).mask(amount < 0, 0)


def _is_net_already(table: Table, header: str, values: Column, amount: Column) -> bool:
    """By arithmetic: the amount is a gross figure less this discount, or the price before tax."""
    sample = table.head()
    sample = sample.only(values[sample.frame.index] > 0)
    if sample.frame.empty or not table.has("amount"):
        return False
    gross = [cells.perhaps_numbers(sample, own) for own in table.others() if says(own, "gross")]
    if table.has("quantity") and table.has("unit_price"):
        factors = (table.headers[key] for key in ("quantity", "unit_price"))
        quantity, price = (cells.perhaps_numbers(sample, own) for own in factors)
        gross.append(quantity * price)
    paid, off = amount[sample.frame.index], values[sample.frame.index]
    nets = gross[-1:] * table.has("unit_price")
    if says(header, DISCOUNT):
        nets = [own - off for own in gross]
        nets += [own * (1 - off / whole) for own in gross for whole in SHARES.values()]
    return any(np.isclose(net, paid, rtol=1e-4, atol=0.011).mean() > 0.9 for net in nets)
