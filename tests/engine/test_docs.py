"""The manual's examples, as they are printed."""

import re
import tomllib
from pathlib import Path

import pytest

from outlay import api
from outlay.loading import load_scenario

ROOT = Path(__file__).resolve().parents[2]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_python_examples_run(brief, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "load_scenario", lambda source, _: load_scenario(source, brief))
    names = {}
    exec("\n".join(examples(ROOT / "docs/python.md", "python")), names)
    assert names["change"].mean() > 0
    assert len(names["swept"].table) == 4
    assert names["valued"].summary["annual_cost"] == 36_000
    assert "lapse.hazard" in names["posterior"]["posterior"]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("scenario", "constraints", "opt-outs", "experiments")),
    ],
)
def test_the_scenario_examples_are_valid(page, tmp_path):
    base = tmp_path / "base.toml"
    found = examples(ROOT / page, "toml")
    assert found
    for example in found:
        settings = tomllib.loads(example)
        costs = [f"channels.{name}.unit_cost = 1" for name in settings.get("channels", {})]
        base.write_text("\n".join(['data.transactions = "orders.csv"', *costs]))
        load_scenario(settings | {"extends": base})
