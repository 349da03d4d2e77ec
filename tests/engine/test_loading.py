import pytest

from outlay import InputError
from outlay.loading import load_scenario, parse_assignments


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("demo", "joint"),
        ("shop", "joint"),
        ("status_quo",) * 2,
        ("regression",) * 2,
        ("optimal",) * 2,
    ],
)
def test_bundled_scenarios_load(name, rule):
    assert load_scenario(name).plan.rule == rule


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "scenario.toml").write_text(
        '[data]\ntransactions = "orders.csv"', encoding="utf-8-sig"
    )
    assert load_scenario(tmp_path / "scenario.toml").data.transactions == tmp_path / "orders.csv"


def test_overrides_are_typed_and_replace_their_alternative():
    assignments = ["budget.annual=5e4", "plan.rule=optimal", "data.as_of=2024-06-30"]
    scenario = load_scenario("demo", parse_assignments(assignments))
    assert (scenario.budget.annual, scenario.budget.share_of_recent) == (50_000, None)
    assert (scenario.plan.rule, scenario.data.as_of.month) == ("optimal", 6)


def test_an_annual_rate_replaces_the_monthly_one_and_compounds_to_itself():
    economics = load_scenario("demo", {"economics.annual_discount_rate": 0.1}).economics
    assert (1 + economics.monthly_rate) ** 12 == pytest.approx(1.1)
    assert load_scenario("shop", {"economics": {}}).economics.monthly_rate == 0.0125


def test_the_callers_dict_is_left_alone():
    scenario = {"data": {"transactions": "orders.csv"}}
    load_scenario(scenario, {"data.returns": "ignore"})
    assert scenario == {"data": {"transactions": "orders.csv"}}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"economics.margn": 0.2}, "demo: economics.margn: unknown key. Did you mean margin?"),
        (
            {"channels.mail.unitcost": 1},
            "channels.mail.unitcost: unknown key. Did you mean unit_cost?",
        ),
        ({"data.simulation.yeras": 1}, "Did you mean years?"),
        ({"economics.margin": 30}, "economics.margin: .* less than or equal to 1, not 30"),
        ({"budget.annual": float("nan")}, "budget.annual"),
        ({"budget": {"annual": 1, "share_of_recent": 1}}, "not both"),
        ({"channels.rich.assumed_lift": [0.1, 0.2]}, "assumed_at together"),
        ({"channels.rich.assumed_lift": [5, 10], "channels.rich.assumed_at": 4}, "5% is 0.05"),
        ({"channels.rich.includes": ["Standard"]}, "both include"),
        ({"data.date_format": "dd/mm/yyyy"}, "a format such as"),
        ({"economics.monthly_discount_rate": 0.1}, "214% a year.*economics.annual_discount_rate"),
        ({"economics.annual_discount_rate": 10}, "1,000% a year"),
        ({"data.as_of": "0224-12-31"}, "data.as_of: 0224-12-31 is out of range"),
        ({"plan.start": "9999-01-01"}, "plan.start: 9999-01-01 is out of range"),
        ({"seed.x": 1}, "holds a value"),
    ],
)
def test_bad_scenarios_name_the_key_and_cure(overrides, message):
    with pytest.raises(InputError, match=message):
        load_scenario("demo", overrides)
