"""What is known about each channel, and so whether and how far a plan may use it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from outlay.errors import InputError
from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import Execution
from outlay.estimators.response.lift import Lift, assumed_lift, measured_lift
from outlay.estimators.response.panel_fit import ChannelResponse
from outlay.reading.contact_log import ContactLog
from outlay.reading.logs import Logs
from outlay.scenarios.base import MOST_CONTACTS
from outlay.scenarios.schema import Scenario

Kind = Literal["observational", "experiment", "assumed"]

LARGEST_STANDARD_ERROR = 0.05
CLEAR_STANDARD_ERRORS = 3
# A channel less likely than this to raise revenue gets no money. The bar is lower once any
# channel shows that these customers respond: by clearing it, or by this many standard errors.
CONVINCING_CHANCE, CONVINCING_IF_RESPONSIVE, RESPONSIVE_STANDARD_ERRORS = 0.8, 0.5, 2.5
# A level of contact can be judged when this share of contacted customer-years, and this many,
# reach it.
SUPPORT_SHARE, SUPPORT_COUNT = 0.01, 20


@dataclass(frozen=True)
class Finding:
    """What the log says about a channel's log lift in revenue, without the prior."""

    typical_contacts: int
    most_contacts: int
    log_lift: float
    standard_error: float
    half_life: float
    just_before_orders: float

    @property
    def conclusive(self) -> bool:
        clear = abs(self.log_lift) >= CLEAR_STANDARD_ERRORS * self.standard_error
        return clear or self.standard_error <= LARGEST_STANDARD_ERROR


@dataclass(frozen=True)
class Evidence:
    name: str
    kind: Kind
    finding: Finding | None
    lift: Lift | None  # None where the channel is unmeasured
    typical_contacts: int
    supported_contacts: int
    convincing_chance: float = CONVINCING_CHANCE
    # The paper's model may optimise a channel whatever the evidence, or be unable to.
    overruled: Literal["optimised", "held"] | None = None

    @property
    def planned(self) -> bool:
        return self.overruled == "optimised" if self.overruled else self.lift is not None

    @property
    def measured(self) -> bool:
        return self.kind != "assumed" and self.lift is not None

    @property
    def typical_rise(self) -> Floats:
        """Draws of the relative rise in revenue at the typical level, for a typical customer."""
        assert self.lift is not None
        level = min(self.typical_contacts, self.lift.most)
        return np.asarray(np.expm1(self.lift.mean[level], dtype=float))

    @property
    def chance_of_a_rise(self) -> float:
        # Draws in which the channel does nothing are zero up to rounding.
        return float(np.mean(self.typical_rise > 1e-6))

    @property
    def shows_response(self) -> bool:
        if self.kind == "experiment":
            return self.chance_of_a_rise >= CONVINCING_CHANCE
        if not (self.measured and self.finding):
            return False
        # The prior expects large lifts or none, so it alone would dismiss a small but precise one.
        precise = self.finding.log_lift >= RESPONSIVE_STANDARD_ERRORS * self.finding.standard_error
        return precise or self.chance_of_a_rise >= CONVINCING_CHANCE

    @property
    def no_clear_rise(self) -> bool:
        return self.measured and self.chance_of_a_rise < self.convincing_chance

    @property
    def most_contacts(self) -> int:
        """The most that a plan may choose."""
        return 0 if self.no_clear_rise and not self.overruled else self.supported_contacts


def examine(logs: Logs, responses: dict[int, ChannelResponse]) -> dict[int, Finding]:
    findings = {}
    for place, response in responses.items():
        assert logs.contacts is not None
        typical, most = _levels(logs.contacts, place)
        curve = response.best.curve
        log_lift, error = curve.revenue_lift(typical, logs.purchases.periods.days)
        findings[place] = Finding(
            typical, most, log_lift, error, curve.memory.half_life, response.just_before_orders
        )
    return findings


def measure_lifts(
    logs: Logs,
    names: list[str],
    findings: dict[int, Finding],
    measured: dict[int, tuple[ChannelResponse, Floats]],
    draws: int,
    execution: Execution,
) -> dict[int, Lift]:
    """`measured` has each conclusive channel's response and its customers' recent lift."""
    lifts = {}
    for place, (response, recent) in measured.items():
        assert logs.contacts is not None
        usual = logs.contacts.yearly("ordinary", max(int(logs.contacts.years), 1))[:, place]
        days, most = logs.purchases.periods.days, findings[place].most_contacts
        random = execution.stream(f"lift {names[place]}")
        lifts[place] = measured_lift(
            response, recent, np.round(usual).astype(int), days, most, draws, random
        )
    return lifts


def yearly_counts(log: ContactLog, channel: int) -> Integers:
    """The contacts in each contacted customer-year, the most first."""
    years = range(max(int(log.years + 0.25), 1))
    counts = np.concatenate([log.yearly("ordinary", skip=year)[:, channel] for year in years])
    return np.sort(np.round(counts[counts > 0]).clip(1, MOST_CONTACTS).astype(np.int64))[::-1]


def _levels(log: ContactLog, channel: int) -> tuple[int, int]:
    """The median and the highest well-supported count in a contacted customer-year."""
    counts = yearly_counts(log, channel)
    if not len(counts):
        return 1, 1
    middle = len(counts) // 2
    reach = min(max(int(SUPPORT_SHARE * len(counts)), SUPPORT_COUNT) - 1, middle)
    return int(counts[middle]), int(counts[reach])


def weigh_evidence(
    scenario: Scenario,
    logs: Logs,
    today: Integers,
    findings: dict[int, Finding],
    lifts: dict[int, Lift],
    draws: int,
    execution: Execution,
) -> list[Evidence]:
    evidence = []
    for place, (name, channel) in enumerate(scenario.channels.items()):
        finding = findings.get(place)
        if stated := channel.stated:
            most, typical = channel.max_contacts, max(round(stated.contacts), 1)
            if most is None:
                if finding is None and channel.experiment is None:
                    raise InputError(
                        f"channels.{name}.max_contacts: no log shows how many contacts a year are "
                        "reasonable in this channel. Add this key."
                    )
                most = finding.most_contacts if finding else typical
            tabulated = min(max(most, typical, int(today[:, place].max())), MOST_CONTACTS)
            random = execution.stream(f"lift {name}")
            lift = assumed_lift(
                *stated.lift, stated.contacts, today[:, place], tabulated, draws, random
            )
            kind: Kind = "experiment" if channel.experiment else "assumed"
            evidence.append(Evidence(name, kind, finding, lift, typical, most))
        elif finding and place in lifts:
            typical, most = finding.typical_contacts, finding.most_contacts
            evidence.append(Evidence(name, "observational", finding, lifts[place], typical, most))
        else:
            levels = _levels(logs.contacts, place) if logs.contacts else (0, 0)
            evidence.append(Evidence(name, "observational", finding, None, *levels))
    if any(channel.shows_response for channel in evidence):
        return [replace(item, convincing_chance=CONVINCING_IF_RESPONSIVE) for item in evidence]
    return evidence
