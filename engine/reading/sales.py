"""Rows of a purchase log that may be no sales: by their labels, or by their signs."""

import pandas as pd

from outlay.reading import cells
from outlay.reading.choices import Choice, at_stake, is_material, listed
from outlay.reading.filters import HAPPENED, NEVER_HAPPENED, marked
from outlay.reading.headers import says
from outlay.reading.table import Column, Mask, Table
from outlay.scenarios.data import Data

CREDIT_NOTE = r"credit.?(note|memo)|refund|(sales.?)?return|gutschrift|avoir"
# A refunded order may be marked on its own row, or reversed in a second one.
REFUNDED = r"credit(ed)?|cn|cm|refunded|returned|reversed|reversal|charge.?back|storno"
PERHAPS_CREDIT = {
    "document_type": REFUNDED,
    "status": REFUNDED,
    "order_id": r"(c|cn|cm|cr|ret|rma)[-/_ ]?\d.*",
    "quantity": r"[-(].*|.*\d-",
}
SALE = (
    rf"{HAPPENED}|(sales.?|tax.?|customer.?)?invoice|inv|(cash.?)?sales?|sales.?receipt|purchase|"
    "charge|(closed.?)?won|succeeded|captured|rechnung|facture"
)
# These mark a row as no sale under any header.
NO_SALE = (
    r"(.*[^a-z])?(cancel(l?ed)?|void(ed)?|storn[a-z]+|annul[a-zé]+|anulad[ao]|refund(ed)?|"
    r"credit.?(note|memo)|quote|quotation|payable|payout)([^a-z].*)?|(closed.{0,3})?lost|payment|"
    r"estimate|return(ed)?|declined|rejected|failed|draft|bill|test|gutschrift|zahlung"
)
PAYMENT = r"(payment|pay|pmt)[-_ #:].*"
HEADERS = {
    "status": (
        r"(status|stage|statut|estado|stato)( name| code| description)?$|state ?code|"
        r"(order|invoice|payment|deal) state"
    ),
    "document_type": (
        r"(doc\w*|trans\w*|txn|trx|entry|voucher|billing|record|invoice|line|row) (type|kind)|"
        r"^(belegart|dr cr|debit credit)$"
    ),
}
# Under these a filled cell undoes the sale, and under these a no does.
UNDONE_IF = r"cancel\w*|void\w*|delet\w+|revers\w+|reject\w*|^(is )?(test|credit (note|memo))$"
UNDONE_UNLESS = r"won|captured|posted|posting|succe\w+|approved|confirmed|completed?|live ?mode"
# A status of one of these says nothing of the sale.
OF_SOMETHING_ELSE = r"customer|client|account|member\w*|marital|loyalty|product|stock|tax|life\w*"
MOST_LABELS = 50
FEWEST_NEGATIVES, MANY_NEGATIVES, TOO_MUCH_RETURNED = 10, 0.1, 0.35


def credit_notes(table: Table, data: Data, amount: Column) -> tuple[Mask, list[Choice]]:
    """The rows that are returns whatever their sign, and a choice for any that only may be."""
    stated = marked(table, data.credit_notes, "data.credit_notes")
    credit, choices = table.of_returns(), []
    for rows in stated.values():
        credit |= rows
    for column in filter(table.has, ("document_type", "status")):
        if (own := stated.get(table.headers[column])) is None or own.any():
            credit |= cells.matches(table.column(column), CREDIT_NOTE)
    for column in filter(table.has, PERHAPS_CREDIT):
        if table.headers[column] in stated:
            continue
        doubtful = cells.matches(table.column(column), PERHAPS_CREDIT[column])
        as_sales = doubtful & (amount > 0) & ~credit
        if doubtful.mean() < 0.5 and as_sales.sum() > doubtful.sum() / 2:
            problem = (
                "may mark a refund, but its amount is positive, and such rows carry "
                f"{at_stake(amount[as_sales], amount)}. List the column's labels for refunds under "
                '[data.credit_notes] (as in ["CN*"] or ["-*"]; [] for none), or those for orders '
                "that were undone under [data.exclude.transactions]."
            )
            key = ("data", "credit_notes", table.headers[column])
            choices.append(Choice(key, table.fault(column, as_sales, problem)))
    return credit, choices


def label_choices(
    table: Table, data: Data, amount: Column, credit: Mask
) -> tuple[list[Choice], list[str]]:
    """A choice for each column whose unknown labels carry much money; and the other such labels."""
    included = marked(table, data.include.transactions, "data.include.transactions")
    named = [table.headers[column] for column in HEADERS if table.has(column)]
    unused = [
        pattern for key, pattern in HEADERS.items() if dict(data.columns.transactions)[key] == ""
    ]
    if unused:
        unused.append(r"^(status|type)$")
    choices, minor = [], []
    for header in named + table.others():
        if header in included or (header not in named and any(says(header, own) for own in unused)):
            continue
        if (found := _sale_labels(table, header, header in named)) is None:
            continue
        labels, sale = found
        if header in named:  # these have been netted, or have a choice of their own
            sale |= cells.matches(labels, f"{CREDIT_NOTE}|{NEVER_HAPPENED['transactions']}")
            refunds = cells.matches(table.frame[header], REFUNDED)
            sale |= cells.matches(labels, REFUNDED) & (refunds.mean() < 0.5)
        if sale.all():
            continue
        written = cells.as_text(table.frame[header])
        doubtful = written.isin(labels[~sale]) & ~credit
        sums = amount[doubtful].abs().groupby(written[doubtful]).sum().sort_values(ascending=False)
        if not is_material(sums, amount):
            minor += sums.index.tolist()
            continue
        problem = (
            f"may not be a sale, and rows labelled {listed(sums.index.tolist())} carry "
            f"{at_stake(sums, amount)}. List all the labels that count under "
            '[data.include.transactions] (["*"] for every one), or those that do not under '
            '[data.exclude.transactions], where "A*" is any that starts with A.'
        )
        sentence = table.with_columns({header: header}).fault(header, doubtful, problem)
        counted = sorted(labels[sale]) + [""] * bool((written == "").any())
        choices.append(
            Choice(
                ("data", "include", table.role, header),
                sentence,
                counted if 0 < len(counted) <= MOST_LABELS else ...,
            )
        )
    return choices, sorted(set(minor))[:20]


def _sale_labels(table: Table, header: str, named: bool) -> tuple[Column, Mask] | None:
    """A column's labels and which of them are sales, if it has a say in that."""
    values = table.frame[header]
    if not named and says(header, OF_SOMETHING_ELSE):
        return None
    by_name, undone = named or says(header, "|".join(HEADERS.values())), says(header, UNDONE_IF)
    sample = values.iloc[:: len(values) // cells.SAMPLE_ROWS + 1]
    paid = values.dtype.kind == "O" and 0 < cells.matches(sample, PAYMENT).mean() < 0.7
    labels = cells.labels_of(values, len(values) if by_name or undone or paid else MOST_LABELS)
    if labels is None:
        return None
    yes, no = (
        cells.fold(labels).isin(words).set_axis(labels.index) for words in (cells.YES, cells.NO)
    )
    if undone and not by_name:
        return (labels, no) if not says(header, "policy|fee|deadline|by") else None
    if says(header, UNDONE_UNLESS) and (yes | no).all():
        return labels, yes
    sale, other = is_sale(labels), cells.matches(labels, f"{NO_SALE}|{PAYMENT}")
    # Beside a label such as Invoice, one such as Quote shows what the whole column is.
    return labels, sale if by_name or (other.any() and sale.any()) else ~other


def is_sale(labels: Column) -> Mask:
    """Of a column's distinct labels. An order is the sale only where nothing is invoiced."""
    invoiced = labels.str.contains("invoice", case=False).any()
    return cells.matches(labels, SALE if invoiced else f"{SALE}|order")


def sign_choices(table: Table, data: Data, rows: pd.DataFrame, credit: Mask) -> list[Choice]:
    """Losses, payments or a ledger's other side would be netted as if they were returns."""
    amount = rows["amount"]
    doubtful = (amount < 0) & ~credit
    for column in filter(table.has, PERHAPS_CREDIT) if doubtful.any() else ():
        own = table.column(column)[doubtful]
        marks = f"{PERHAPS_CREDIT[column]}|{NEVER_HAPPENED['transactions']}"
        doubtful[own.index] = ~cells.matches(own, marks)
    if data.returns or doubtful.sum() < FEWEST_NEGATIVES:
        return []
    sold = amount.clip(lower=0).sum()
    if -amount[doubtful].sum() < TOO_MUCH_RETURNED * sold:
        if doubtful.mean() < MANY_NEGATIVES:
            return []
        # A return often has the very amount of a purchase, and is seldom a customer's first row.
        sales = pd.MultiIndex.from_frame(rows.loc[amount > 0, ["customer_id", "amount"]])
        negated = rows.loc[doubtful, ["customer_id"]].assign(amount=-amount[doubtful])
        doubtful[negated.index] = ~pd.MultiIndex.from_frame(negated).isin(sales)
        opening = rows["date"] == rows.groupby("customer_id")["date"].transform("min")
        anywhere = doubtful[opening].mean() > 0.6 * doubtful.mean()
        much = -amount[doubtful].sum() >= MANY_NEGATIVES * sold
        if doubtful.mean() < MANY_NEGATIVES or not (anywhere or much):
            return []
    problem = (
        f"is negative, as are too many rows for returns: {doubtful.mean():.0%} of them, with "
        f"{at_stake(amount[doubtful], amount)}. If they are losses or payments, set "
        "data.columns.transactions.amount to a column of revenue. Otherwise set data.returns to "
        '"net" if they are returns, or to "ignore".'
    )
    column = "amount" if table.has("amount") else "unit_price"
    return [Choice(("data", "returns"), table.fault(column, doubtful, problem))]
