"""Simulated firms whose truth is known."""

from outlay.scenarios.schema import Simulation
from outlay.simulators import field, model
from outlay.simulators.firm import Firm


def simulate_firm(settings: Simulation) -> Firm:
    return field.simulate(settings) if settings.firm == "field" else model.simulate(settings)
