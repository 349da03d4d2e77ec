"""`outlay init`."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from outlay import InputError
from outlay.cli import app
from outlay.drafting import init
from outlay.loading import load_scenario
from outlay.reading.logs import read_logs


def test_the_raw_retail_export_is_two_commands_from_a_forecast(shared_data, tmp_path, brief):
    export = shared_data / "retail" / "online_retail.csv.gz"
    quick = [f"--set={key}={value}" for key, value in brief.items()]
    for command in (
        ["init", export, "--out", tmp_path],
        ["forecast", tmp_path / "scenario.toml", "--out", tmp_path / "out", *quick],
    ):
        result = CliRunner().invoke(app, list(map(str, command)))
        assert result.exit_code == 0, result.output
        assert "no customer, 135,080 rows" in result.output
    assert len(pd.read_csv(tmp_path / "out" / "forecast.csv")) == 4372


def test_roles_columns_and_labels_are_found(orders, visits, save, tmp_path):
    ids = pd.Series(orders["customer_id"].unique())
    activities = pd.DataFrame(
        {
            "Account ID": "K" + visits["customer_id"],
            "Activity Date": visits["date"],
            "Type": np.resize(["Site visit", "Call", "call", "Complaint"], 200),
            "Direction": np.resize(["Out", "Out", "Out", "In"], 200),
            "Status": np.where(visits.index < 8, "Planned", "Done"),
        }
    )
    wallet = pd.DataFrame({"customer_id": ids, "category": "loans", "Balance": ids.index * 5.0})
    files = [
        save(activities, "a.csv"),
        save({"2023": orders[:200], "2024": orders[150:], "Notes": pd.DataFrame()}, "b.xlsx"),
        save(pd.DataFrame({"Client": ids, "Sector": "steel"}), "c.csv"),
        save(pd.DataFrame({"ERP ID": ids, "CRM ID": "K" + ids}), "d.csv"),
        save(wallet, "e.csv"),
        save(wallet.rename(columns={"Balance": "outside"}), "f.csv"),
    ]
    costs = {"channels.call.unit_cost": 6, "channels.site_visit.unit_cost": 60}
    draft = init(*files, overrides=costs, out=tmp_path / "new")
    assert draft.problem is None
    written = tomllib.loads(draft.path.read_text())
    roles = ("contacts", "customers", "id_map", "holdings", "survey")
    assert [written["data"][role] for role in roles] == [f"../{name}.csv" for name in "acdef"]
    assert written["channels"]["site_visit"] == {"unit_cost": 60, "includes": ["Site visit"]}
    assert written["data"]["directions"] == {"Out": "outbound", "In": "inbound"}
    assert written["wallet"] == {"kind": "balance"}
    assert "Set aside, unless included: Planned." in " ".join(draft.sentences)
    for scenario in (draft.path, draft.scenario):
        logs = read_logs(load_scenario(scenario))
        assert logs.contacts.account["contacts"] == {"inbound": 48, "ordinary": 144}
        assert logs.purchases.rows["amount"].sum() == pytest.approx(orders["amount"].sum())


def test_unknown_headers_are_guessed_from_values_and_marked(orders, visits, save, tmp_path):
    files = [
        save(orders.set_axis(["Beleg", "Debitor", "Tag", "Wert"], axis=1), "a.csv"),
        save(visits.set_axis(["Wer", "Wann", "Wie"], axis=1), "b.csv"),
    ]
    draft = init(*files)
    assert draft.scenario["data"]["columns"] == {
        "transactions": {"customer_id": "Debitor", "date": "Tag"},
        "contacts": {"customer_id": "Wer", "date": "Wann", "channel": "Wie"},
    }
    assert draft.text.count("# Guessed from its values") == 5
    assert '# amount = "Wert"' in draft.text  # money is never guessed
    assert 'no column "amount"' in draft.problem
    assert "channels" not in draft.scenario  # no cost is made up
    assert sorted(tmp_path.iterdir()) == files


def test_what_is_ambiguous_is_left_to_the_user(orders, save):
    early = orders[orders["date"].dt.day <= 12]
    path = save(early.to_csv(index=False, date_format="%d/%m/%Y"))
    draft = init(path)
    assert "data.date_format" in draft.problem
    assert "date_format" not in draft.scenario["data"]
    assert init(path, overrides={"data.date_format": "%d/%m/%Y"}).problem is None


def test_users_text_stays_text(orders, visits, save):
    label = 'x"]\n[budget]\nannual = 1\r\x1b\u2028# \\'
    log = visits.assign(channel=np.resize([label, "call"], 200), status=label, direction=label)
    files = save(orders, 'a "b" #.csv'), save(log, "contacts.csv")
    draft = init(*files, overrides={"channels.rich": {"unit_cost": 1, "includes": [label]}})
    written = tomllib.loads(draft.text)
    assert set(written) == {"seed", "data", "channels"}
    assert written["channels"] == {"rich": {"unit_cost": 1, "includes": [label]}}
    assert all(line.isprintable() for line in draft.text.split("\n"))


def test_nothing_is_replaced_or_written_on_a_refusal(orders, visits, save, tmp_path):
    with pytest.raises(InputError, match="no purchase log"):
        init(save(visits), out=tmp_path)
    with pytest.raises(InputError, match="Did you mean margin"):
        init(save(orders), overrides={"economics.margn": 0.3}, out=tmp_path)
    assert not (tmp_path / "scenario.toml").exists()
    mine = save("mine", "scenario.toml")
    with pytest.raises(InputError, match="will not be replaced"):
        init(save(orders), out=tmp_path)
    assert mine.read_text() == "mine"
