"""The contents of `summary.json`."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from outlay.errors import CheckError
from outlay.scenarios.schema import Scenario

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


def refuse_if_failed(summary: dict[str, Any]) -> None:
    """Call it before adding any figure that the checks would reject: the error carries it all."""
    if failed := [check["sentence"] for check in summary["checks"] if check["verdict"] == "fail"]:
        raise CheckError(f"A check failed, so there is no result. {' '.join(failed)}", summary)
