"""Files as people save them give the clean file's result, or a refusal that names the cure."""

import gzip
import hashlib

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from outlay import InputError
from outlay.loading import load_scenario
from outlay.reading import cells, limits
from outlay.reading.tables import read_table

USUAL = {"order_id": "Invoice #", "customer_id": "Customer No.", "date": "InvoiceDate"}


def csv(orders, **options):
    return orders.to_csv(index=False, **options)


def spelled(orders, form):
    return orders.assign(amount=orders["amount"].map(form.format))


def german(orders):
    swapped = spelled(orders, "{:,.2f} €")["amount"].str.translate(str.maketrans(",.", ".,"))
    return csv(orders.assign(amount=swapped), sep=";", date_format="%d.%m.%Y")


FORMS = {
    "gzip": lambda orders: gzip.compress(csv(orders, sep="\t").encode()),
    "parquet": lambda orders: orders.astype({"customer_id": float}).to_parquet(),
    "windows-1252": lambda orders: german(orders.assign(note="Bäckerei")).encode("cp1252"),
    "an invisible character": lambda orders: csv(orders).replace(",178", ",\u200b178", 1),
    "utf-16": lambda orders: german(orders).encode("utf-16"),
    "a comma in a header": lambda orders: german(orders.assign(**{"Town, area": "Ulm"})),
    "old line ends": lambda orders: csv(orders, lineterminator="\r"),
    "usual headers": lambda orders: csv(orders.rename(columns=USUAL | {"amount": "Total (EUR)"})),
    "reversed columns": lambda orders: csv(orders.iloc[:, ::-1]),
    "dollars": lambda orders: csv(spelled(orders, "${:,.2f}")),
    "spaced and quoted": lambda orders: csv(spelled(orders, "{:,.2f}")).replace(',"', ', "'),
    "notes of two lines": lambda orders: csv(orders.assign(note='Ring twice,\n"loudly"')),
    "titles": lambda orders: "sep=,\nCustomer,all\n\n" + csv(orders),
    "total": lambda orders: csv(orders) + "\n,Total,,1234\nPrinted by the ledger\n",
    "bare total": lambda orders: csv(orders) + ",,,1234\n",
    "subtotal": lambda orders: csv(orders[:90]) + ",17801 Total,,5\n" + csv(orders[90:]),
    "serials": lambda orders: csv(
        orders.assign(date=(orders["date"] - pd.Timestamp("1899-12-30")).dt.days + 0.75)
    ),
    "ids in two spellings": lambda orders: csv(
        orders.assign(customer_id=orders["customer_id"] + np.where(orders.index > 280, ".0", ""))
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_result(orders, save, assert_clean, form):
    assert_clean(save(FORMS[form](orders)))


def test_a_dataframe_may_have_any_types(orders, assert_clean):
    arrow = orders.convert_dtypes(dtype_backend="pyarrow")
    assert_clean(arrow.astype({"date": "date32[pyarrow]", "customer_id": "double[pyarrow]"}))
    assert_clean(orders.astype("category"))
    assert_clean(orders.assign(date=orders["date"].dt.tz_localize("Asia/Tokyo"), tags=[[1]] * 300))


def test_the_sheet_that_fits_is_found_in_a_workbook(orders, visits, save, read, assert_clean):
    typed = orders.astype({"customer_id": int, "amount": object})
    typed.loc[3, "amount"] = f"{orders['amount'][3]:,.2f}"
    total = pd.DataFrame({"customer_id": ["Total"], "amount": [1.5]})
    sheets = {"Notes": pd.DataFrame(), "CRM": visits, "ERP": pd.concat([typed, total])}
    book = save(sheets, "firm.xlsx")
    assert assert_clean(book)["set_aside"] == {"total or note": {"rows": 1, "amount": 0}}
    assert read(book, contacts=book).inputs["contacts"]["used"]["rows"] == len(visits)


def test_sheets_that_both_fit_must_be_named(orders, save, read, assert_clean):
    book = save({"2023": orders[:150], "2024": orders[150:]}, "years.xlsx")
    with pytest.raises(InputError, match=r'2023, 2024 could each be.*sheet = "2023"'):
        read(book)
    with pytest.raises(InputError, match=r"no such sheet\. Use one of: 2023, 2024"):
        read({"file": book, "sheet": "2025"})
    assert_clean([{"file": book, "sheet": year} for year in (2023, 2024)])


def test_days_and_months_that_a_spreadsheet_swapped_are_refused(orders, save, read):
    opened = [
        day.replace(day=day.month, month=day.day) if day.day <= 12 else f"{day:%d/%m/%Y}"
        for day in orders["date"]
    ]
    with pytest.raises(InputError, match="swapped their days and months"):
        read(save({"Orders": orders.assign(date=opened)}, "orders.xlsx"))


def test_each_file_may_have_its_own_formats(orders, save, assert_clean):
    first = save(csv(orders[:3], date_format="%m/%d/%Y"), "first.csv")
    rest = save(german(orders[3:].rename(columns=USUAL)), "rest.csv")
    assert_clean([{"file": first, "date_format": "%m/%d/%Y"}, rest], date_format="%d.%m.%Y")


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda orders: gzip.compress(csv(orders).encode())[:900], "not a whole gzip"),
        (lambda orders: orders.to_parquet()[:900], "not a whole Parquet"),
        (lambda orders: b"PK\x03\x04 and no more", "not a whole workbook"),
        (lambda orders: csv(orders) + "1,1.78E+11,2024-01-01,5\n", "row 302.*lost digits"),
        (lambda orders: csv(orders) + "1,17801\n", 'row 302, column "date": an empty cell'),
        (
            lambda orders: csv(orders.assign(note="")) + "1,17801,2024-01-01,1,200,\n",
            "row 302: more cells",
        ),
        (
            lambda orders: csv(orders.assign(note="ok")).replace(",ok", ',"ok', 2),
            "row 2: a quote runs on",
        ),
        (
            lambda orders: (
                csv(orders.assign(note="ok"))
                .replace(",ok", ',"ok', 1)
                .replace("500009,", '500009",')
            ),
            "row 2: a quote runs on|row 2: more cells",
        ),
        (
            lambda orders: csv(orders.rename(columns=USUAL).assign(OrderDate="2024-01-01")),
            'data.columns.transactions.date to "OrderDate" or "InvoiceDate"',
        ),
        (
            lambda orders: csv(spelled(orders, "€{}")) + "1,17801,2024-01-01,£5\n",
            "row 302.*another currency than EUR",
        ),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused(orders, save, read, form, message):
    with pytest.raises(InputError, match=message):
        read(save(form(orders)))


def test_traits_are_read_in_any_spelling_of_numbers(orders, save, read):
    ids = orders["customer_id"].unique()
    customers = pd.DataFrame({"customer_id": ids, "amount": np.arange(len(ids)) * 77.5})
    np.testing.assert_array_equal(
        read(orders, customers=save(german(customers))).traits,
        read(orders, customers=customers).traits,
    )


def test_a_list_of_one_column_is_read(orders, save):
    data = load_scenario({"data": {"transactions": orders}}).data
    path = save("Do not contact\n\nCustomer ID\n007\n\nTotal\n", "list.csv")
    table = read_table("do_not_contact", path, data, {"customer_id": None, "channel": None})
    assert cells.text(table, "customer_id").tolist() == ["007", "Total"]
    assert not table.has("channel")


def test_the_hash_covers_all_that_decides_a_table(orders, save, read):
    path, book = save(orders), save({"a": orders, "b": orders[1:]}, "orders.xlsx")
    runs = [
        read(path),
        read(path, exclude={"transactions": {"order_id": "500003"}}),
        read(path, date_format="%Y-%m-%d"),
        *(read({"file": book, "sheet": sheet}) for sheet in "ab"),
        read(orders),
        read(orders.rename(columns={"order_id": "category"})),
    ]
    hashes = [logs.inputs["transactions"]["sha256"] for logs in runs]
    assert hashes[0] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert len(set(hashes)) == len(runs)


def test_every_kind_of_source_survives_a_second_validation(tmp_path, save):
    scenario = save(
        '[data]\ntransactions = ["a.csv", { file = "b.xlsx", sheet = "B" }]\nid_map = "ids.csv"\n'
        'contacts = { url = "sqlite:///crm.db", query = "select 1" }\n',
        "scenario.toml",
    )
    again = load_scenario(load_scenario(scenario), {"seed": 2})
    assert again.data.files() == [
        tmp_path / name for name in ("a.csv", "b.xlsx", "crm.db", "ids.csv")
    ]
    assert load_scenario(again.resolved()).resolved() == again.resolved()
    with pytest.raises(InputError, match=r"data\.contacts: shet: unknown key"):
        load_scenario(again, {"data.contacts": {"file": "a.xlsx", "shet": "A"}})


@pytest.mark.parametrize("form", [csv, pd.DataFrame.to_parquet])
def test_too_many_rows_are_refused(orders, save, read, monkeypatch, form):
    monkeypatch.setattr(limits, "MOST_ROWS", len(orders) - 1)
    with pytest.raises(InputError, match="over 299 rows"):
        read(save(form(orders)))


def test_what_would_exhaust_the_memory_is_refused_unread(tmp_path, save, read):
    with pytest.raises(InputError, match="unpacks to over 200 times"):
        read(save(gzip.compress(bytes(10**7)) * 1000))
    with save("").open("wb") as sparse:
        sparse.truncate(limits.MOST_BYTES + 1)
    with pytest.raises(InputError, match="over 4 GB"):
        read(tmp_path / "orders.csv")
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        for place in range(0, 16_000, 50):
            sheet.write(place, place, "stray")
    with pytest.raises(InputError, match="reaches cell WOM15951"):
        read(tmp_path / "far.xlsx")
