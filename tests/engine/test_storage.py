"""Saved fits: what they give back, other customers scored from them, and the stored format."""

import io
import json
import re
import zipfile
from pathlib import Path

import arviz_base
import numpy as np
import pandas as pd
import pytest

import outlay
from outlay.estimators.purchases.extended.parameters import NAMES
from outlay.storage.archive import FORMAT

STORED = Path(__file__).parent / "stored"


def test_a_saved_fit_plans_and_forecasts_as_before(desk, desk_plan, tmp_path):
    desk.save(tmp_path / "desk.fit")
    desk.save(tmp_path / "desk.fit")
    loaded = outlay.load(tmp_path / "desk.fit")
    again = loaded.plan()
    assert again.summary == desk_plan.summary
    pd.testing.assert_frame_equal(again.plan, desk_plan.plan, check_exact=True)
    pd.testing.assert_frame_equal(loaded.forecast().forecast, desk.forecast().forecast)
    with zipfile.ZipFile(tmp_path / "desk.fit") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy", ".arrow"}


@pytest.mark.parametrize("name", ["extended", "paper"])
def test_format_2_opens_whole(name):
    """Never write these files again: users hold their like."""
    fit = outlay.load(STORED / f"format-2-{name}.fit")
    then = json.loads((STORED / f"format-2-{name}.json").read_text())
    assert {key: draws.mean() for key, draws in fit.parameters().items()} == pytest.approx(
        then["parameters"]
    )
    result = fit.plan()
    assert result.summary["inputs"] == then["inputs"]
    assert result.summary["hashes"].keys() == then["hashes"].keys()
    for rule, figures in then["rules"].items():
        assert result.summary["rules"][rule]["gain"] == pytest.approx(figures["gain"], rel=0.01)


def test_what_is_not_a_whole_fit_is_refused_and_never_replaced(desk, tmp_path):
    path = tmp_path / "desk.fit"
    desk.save(path)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(outlay.InputError, match="not a whole fit"):
        outlay.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("fit.json", json.dumps({"format": FORMAT + 1}))
    with pytest.raises(outlay.InputError, match="the Outlay that saved it"):
        outlay.load(path)
    path.write_text("mine")
    with pytest.raises(outlay.InputError, match="will not be replaced"):
        desk.save(path)


def test_a_stored_monthly_rate_that_is_now_refused_opens_as_its_yearly_one(tmp_path):
    with zipfile.ZipFile(STORED / "format-2-extended.fit") as old:
        members = {name: old.read(name) for name in old.namelist()}
    usual = b'["monthly_discount_rate", 0.0125]'
    assert usual in members["fit.json"]
    members["fit.json"] = members["fit.json"].replace(usual, b'["monthly_discount_rate", 0.1]')
    with zipfile.ZipFile(tmp_path / "steep.fit", "w") as new:
        for name, content in members.items():
            new.writestr(name, content)
    assert outlay.load(tmp_path / "steep.fit").scenario.economics.monthly_rate == pytest.approx(0.1)


def stored_text(path):
    with zipfile.ZipFile(path) as archive:
        tables = [name for name in archive.namelist() if name.endswith(".arrow")]
        frames = [pd.read_feather(io.BytesIO(archive.read(name))) for name in tables]
        levels = [
            own.cat.categories
            for frame in frames
            for _, own in frame.select_dtypes("category").items()
        ]
        texts = [frame.to_csv() for frame in frames] + [str(list(own)) for own in levels]
        return archive.read("fit.json").decode() + "".join(texts)


def test_no_fit_on_disk_keeps_names_addresses_bank_numbers_or_notes(brief, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTLAY_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("OUTLAY_CACHE_MEGABYTES", "100")
    firm = outlay.simulate(customers=80, years=2, seed=4)
    ids, place = firm.customers["customer_id"], np.arange(80)
    private = {
        "Company": "Secret " + ids,
        "First name": np.resize(["Secretia", "Secreto"], 80),
        "Reach": ids + "@secret.example",
        "Payment ref": 7_777_777_000 + place,
        "Notes": np.where(place % 9, "", "Secret divorce"),
        "Why opted out": np.where(place < 20, "Secret reason " + ids, ""),
    }
    customers = firm.customers.assign(
        **private, region=np.resize(["north", "south"], 80), pin="P" + ids
    )
    scenario = firm.scenario() | {"model": {key[6:]: own for key, own in brief.items()}}
    scenario["data"]["customers"] = customers
    scenario["constraints"] = {
        "do_not_contact": customers.loc[30:31, ["customer_id", "Company", "Reach"]],
        "per_customer": {"pinned": {"where": {"pin": "PC50"}, "max": 0}},
    }
    outlay.fit(scenario).save(tmp_path / "saved.fit")
    files = list(tmp_path.rglob("*.fit"))
    assert len(files) == 2
    for path in files:
        text = stored_text(path)
        assert "C79" in text
        assert not re.search("(?i)secret|7777777", text)
    by_name = {"constraints.per_customer.x": {"where": {"Company": "Secret C40"}, "max": 0}}
    cached, loaded = outlay.fit(scenario), outlay.load(tmp_path / "saved.fit")
    assert cached.plan(by_name).summary["barred"]["customers"] == 22
    by_region = {"constraints.total.x": {"by": "region", "max": 500}}
    pd.testing.assert_frame_equal(loaded.plan(by_region).plan, cached.plan(by_region).plan)
    with pytest.raises(outlay.InputError, match="A saved fit keeps"):
        loaded.plan(by_name)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_fit_is_not_saved_if_it_would_then_bar_fewer(small_firm, brief, tmp_path, as_file):
    customers = small_firm.customers.assign(Name="Firm" + small_firm.customers["customer_id"])
    first, second = small_firm.transactions["customer_id"].unique()[:2]
    listed = pd.DataFrame({"customer_id": [first, ""], "Name": ["", f"Firm{second}"]})
    listed.to_csv(path := tmp_path / "list.csv", index=False)
    data = {"transactions": small_firm.transactions, "customers": customers}
    constraints = {"do_not_contact": path if as_file else listed}
    fit = outlay.fit({"data": data, "constraints": constraints}, overrides=brief)
    with pytest.raises(outlay.InputError, match=f'a saved fit would not bar "{second}"'):
        fit.save(tmp_path / "saved.fit")


def test_customers_scored_afresh_get_the_forecast_that_the_fit_gave_them(firm, fitted):
    own = fitted.forecast("2025-12-31").forecast.set_index("customer_id").iloc[::3]
    tables = {
        role: table[table["customer_id"].isin(own.index)] for role, table in firm.tables.items()
    }
    found = fitted.score(**tables, until="2025-12-31")
    scored = found.forecast.set_index("customer_id")
    assert scored.index.equals(own.index)
    error = found.draws["revenue"].std() / 5  # Monte Carlo, with contacts' timing left in as noise
    assert scored["revenue"].sum() == pytest.approx(own["revenue"].sum(), abs=4 * error)
    assert scored["revenue"].corr(own["revenue"]) > 0.98


def test_one_new_customer_is_scored_from_their_traits_and_their_silence(fitted):
    def score(size, as_of):
        order = pd.DataFrame({"customer_id": ["new"], "date": ["2025-02-01"], "amount": [2000]})
        traits = pd.DataFrame({"customer_id": ["new"], "size": [size]})
        return fitted.score(order, customers=traits, as_of=as_of).forecast.iloc[0]

    small, large, silent = score(5, None), score(900, None), score(900, "2026-06-30")
    assert 0 < 2 * small["revenue"] < large["revenue"] < np.inf
    assert silent["p_active"] < large["p_active"] / 2


def test_a_fit_with_covariates_and_the_logs_own_traits_scores_one_row(small_firm, brief):
    orders = small_firm.transactions.merge(small_firm.customers[["customer_id", "industry"]])
    orders["category"] = np.resize(list("abcde"), len(orders))
    fit = outlay.fit({"data": {"transactions": orders}}, overrides=brief)
    scored = fit.score(orders.tail(1))
    assert "cross_buying" in scored.summary["covariates"]["used"]
    assert scored.summary["inputs"]["customers"]["used"]["rows"] == 1


def test_arviz_takes_the_draws(desk):
    posterior = arviz_base.from_dict({"posterior": desk.parameters()}).posterior
    assert dict(posterior.sizes) == {"chain": 2, "draw": 40}
    second_chain = desk.posterior.population[40:, NAMES.index("lapse.entry")]
    np.testing.assert_array_equal(posterior["lapse.entry"][1], second_chain)
