"""Amounts in several currencies, which cannot be added up."""

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.choices import Choice, is_material
from outlay.reading.headers import header_currency, says
from outlay.reading.number_forms import CURRENCY, currency_name
from outlay.reading.table import Column, Table
from outlay.scenarios.data import Data

MOST_CURRENCIES = 60
CURRENCY_HEADER = r"\w*currency\w*|währung|curr?|ccy"
EXCHANGE_RATE = r"(exch\w*|fx|currency) rate|wechselkurs"
ONCE_CONVERTED = 'Once every amount is in one currency, set data.columns.{}.currency = "".'
UNSAID = "the unnamed one"


def currency_choices(table: Table, data: Data, amount: "Column | None" = None) -> list[Choice]:
    """Unless the scenario names the column, any that holds currencies is one."""
    stated, choices = getattr(data.columns, table.role).currency, []
    named = [table.headers["currency"]] if table.has("currency") else []
    for header in named + table.others() * (stated is None):
        labels = cells.labels_of(table.frame[header], MOST_CURRENCIES)
        if labels is None or labels.empty:
            continue
        known = labels.map(lambda label: CURRENCY.fullmatch(label) is not None).astype(bool)
        codes = (known | labels.str.fullmatch("[A-Za-z]{3}")).all() and known.mean() >= 0.5
        words = says(header, CURRENCY_HEADER) and not says(header, r"rate|amount|value|total|price")
        if not (codes or words or header in named):
            continue
        own = table.with_columns({"currency": header})
        currency = cells.by_folded(own, "currency", lambda folded: folded.map(currency_name))
        # Some systems leave the home currency unsaid.
        unsaid = currency == ""
        if (
            amount is not None
            and (words or header in named)
            and is_material(amount[unsaid], amount)
        ):
            currency = currency.mask(unsaid, UNSAID)
        if currency[currency != ""].nunique() < 2:
            continue
        usual = str(currency[currency != ""].value_counts().index[0])
        problem = cells.in_another_currency(table, usual)
        if amount is not None:
            sums = amount.groupby(currency).sum().drop("", errors="ignore")
            problem += (
                f" The log has {', '.join(f'{sum:,.0f} {name}' for name, sum in sums.items())}."
            )
        problem += f' If they are converted, set data.columns.{table.role}.currency = "".'
        sentence = own.fault("currency", ~currency.isin(["", usual]), problem)
        choices.append(
            Choice(("data", "include", table.role, header), sentence, [usual * (usual != UNSAID)])
        )
    said = named or header_currency(table.headers.get("amount", ""))
    return choices or (_rate_choices(table) if stated is None and not said else [])


def _rate_choices(table: Table) -> list[Choice]:
    for header in (own for own in table.others() if says(own, EXCHANGE_RATE)):
        rates = cells.perhaps_numbers(table, header).replace(0, 1).fillna(1)
        if (rates == 1).any() and (rates != 1).any():
            problem = "is a rate from another currency, and no column says which. "
            problem += ONCE_CONVERTED.format(table.role)
            sentence = table.with_columns({header: header}).fault(header, rates != 1, problem)
            return [Choice(("data", "columns", table.role, "currency"), sentence)]
    return []


def refuse_customers_currencies(orders: Table, customers: Table, data: Data) -> None:
    """Where only the customers table names currencies, each amount may be in its customer's."""
    said = orders.has("currency") or header_currency(orders.headers.get("amount", ""))
    if said or data.columns.transactions.currency is not None:
        return
    for header in (own for own in customers.others() if says(own, CURRENCY_HEADER)):
        labels = cells.labels_of(customers.frame[header], MOST_CURRENCIES)
        if labels is not None and labels.map(currency_name).nunique() > 1:
            raise InputError(
                f'{customers.name}: customers have several currencies under "{header}", and '
                f"{orders.name} has no column headed Currency. {ONCE_CONVERTED.format(orders.role)}"
            )
