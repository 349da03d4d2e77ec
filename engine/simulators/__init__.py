"""Simulated firms whose truth is known."""

from outlay.scenarios.schema import Simulation
from outlay.simulators import field, model, paper
from outlay.simulators.firm import Firm


def simulate_firm(settings: Simulation) -> Firm:
    simulators = {"field": field.simulate, "model": model.simulate, "paper": paper.simulate}
    return simulators[settings.firm](settings)
