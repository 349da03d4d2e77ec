"""Amounts in several currencies, which cannot be added up."""

from outlay.reading import cells
from outlay.reading.choices import Choice
from outlay.reading.headers import says
from outlay.reading.number_forms import CURRENCY, currency_name
from outlay.reading.table import Column, Table
from outlay.scenarios.data import Data

MOST_CURRENCIES = 60


def currency_choices(table: Table, data: Data, amount: "Column | None" = None) -> list[Choice]:
    """Unless the scenario names the column, any that holds currencies is one."""
    stated, choices = getattr(data.columns, table.role).currency, []
    named = [table.headers["currency"]] if table.has("currency") else []
    for header in named + table.others() * (stated is None):
        labels = cells.labels_of(table.frame[header], MOST_CURRENCIES)
        if labels is None or labels.map(currency_name).nunique() < 2:
            continue
        known = labels.map(lambda label: CURRENCY.fullmatch(label) is not None).astype(bool)
        codes = (known | labels.str.fullmatch("[A-Za-z]{3}")).all() and known.mean() >= 0.5
        words = says(header, "currency|währung") and not labels.str.contains(r"\d").any()
        if not (codes or words or header in named):
            continue
        own = table.with_columns({"currency": header})
        currency = cells.by_folded(own, "currency", lambda folded: folded.map(currency_name))
        usual = str(currency[currency != ""].value_counts().index[0])
        problem = cells.in_another_currency(table, usual)
        if amount is not None:
            sums = amount.groupby(currency).sum().drop("", errors="ignore")
            problem += (
                f" The log has {', '.join(f'{sum:,.0f} {name}' for name, sum in sums.items())}."
            )
        problem += f' If they are converted, set data.columns.{table.role}.currency = "".'
        sentence = own.fault("currency", ~currency.isin(["", usual]), problem)
        choices.append(Choice(("data", "include", table.role, header), sentence, [usual]))
    return choices
