"""Simulated firms whose truth is known."""

from outlay.scenarios.simulation import Simulation
from outlay.simulators import bank, field, model, paper, pareto
from outlay.simulators.firm import Firm


def simulate_firm(settings: Simulation) -> Firm:
    simulators = {"field": field, "model": model, "paper": paper, "bank": bank, "pareto": pareto}
    firm: Firm = simulators[settings.firm].simulate(settings)
    return firm
