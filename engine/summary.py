"""The contents of `summary.json`."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from outlay.errors import CheckError
from outlay.presets import Preset
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Scenario
from outlay.verdicts import Check

FORMAT = 1


def summarise_inputs(
    scenario: Scenario, as_of: pd.Timestamp | None, accounts: dict[str, Any]
) -> dict[str, Any]:
    """What every command reports."""
    return {
        "format": FORMAT,
        "version": version("outlay"),
        "scenario": scenario.resolved(),
        "as_of": as_of and f"{as_of:%Y-%m-%d}",
        "hashes": {role: account["sha256"] for role, account in accounts.items()},
        "inputs": accounts,
    }


def summarise(
    scenario: Scenario, logs: Logs, preset: Preset, checks: list[Check]
) -> dict[str, Any]:
    """What every command with a purchase model reports."""
    return summarise_inputs(scenario, logs.purchases.ends, logs.inputs) | {
        "covariates": {"used": preset.covariates.used, "not_used": preset.covariates.not_used},
        "model": preset.describe(),
        "checks": [check.entry() for check in checks],
    }


def refuse_if_failed(summary: dict[str, Any]) -> None:
    """Call it before adding any figure that the checks would reject: the error carries it all."""
    if failed := [check["sentence"] for check in summary["checks"] if check["verdict"] == "fail"]:
        raise CheckError(f"A check failed, so there is no result. {' '.join(failed)}", summary)
