"""Whom to contact, how often and through which channel, and what the budget will earn."""

from importlib import import_module
from typing import TYPE_CHECKING

from outlay.errors import CheckError, InputError

if TYPE_CHECKING:
    from outlay.api import backtest, fit, forecast, run, simulate, wallet
    from outlay.fitting import Fit
    from outlay.results import BacktestResult, ForecastResult, PlanResult, WalletResult
    from outlay.scenarios.schema import Scenario
    from outlay.simulators.firm import Firm

__all__ = [
    "BacktestResult",
    "CheckError",
    "Firm",
    "Fit",
    "ForecastResult",
    "InputError",
    "PlanResult",
    "Scenario",
    "WalletResult",
    "backtest",
    "fit",
    "forecast",
    "run",
    "simulate",
    "wallet",
]


def __getattr__(name: str) -> object:
    # The numerical libraries take seconds to import, which `outlay --help` should not pay.
    if name in __all__:
        return getattr(import_module("outlay.api"), name)
    raise AttributeError(f"module 'outlay' has no attribute {name!r}")
