"""Whom to contact, how often and through which channel, and what the budget will earn."""

from importlib import import_module
from typing import TYPE_CHECKING

from outlay.errors import CheckError, InputError

if TYPE_CHECKING:
    from outlay.api import backtest, compare, fit, forecast, load, run, simulate, wallet
    from outlay.drafting import Draft, init
    from outlay.experiments.verbs import design_experiment, read_experiment, review
    from outlay.fits import Fit
    from outlay.results import (
        BacktestResult,
        CompareResult,
        DesignResult,
        Evaluation,
        ForecastResult,
        PlanResult,
        ReadingResult,
        ReviewResult,
        WalletResult,
    )
    from outlay.scenarios.schema import Scenario
    from outlay.simulators.firm import Firm

__all__ = [
    "BacktestResult",
    "CheckError",
    "CompareResult",
    "DesignResult",
    "Draft",
    "Evaluation",
    "Firm",
    "Fit",
    "ForecastResult",
    "InputError",
    "PlanResult",
    "ReadingResult",
    "ReviewResult",
    "Scenario",
    "WalletResult",
    "backtest",
    "compare",
    "design_experiment",
    "fit",
    "forecast",
    "init",
    "load",
    "read_experiment",
    "review",
    "run",
    "simulate",
    "wallet",
]
_HOMES = ("drafting", "api", "results", "experiments.verbs", "scenarios.schema")


def __getattr__(name: str) -> object:
    # The numerical libraries take seconds to import, which `outlay --help` should not pay.
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"outlay.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'outlay' has no attribute {name!r}")
