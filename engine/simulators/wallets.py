"""Wallets for the field firm: categories, a ceiling on what contacts can add, and a survey."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.scenarios.simulation import Simulation
from outlay.simulators.firm import LAST_DAY, customer_ids

CATEGORIES = {"hardware": 4.0, "services": 3.0, "software": 3.0, "supplies": 2.0}
# A loyal customer gives the firm everything once it makes this share of its usual contacts.
HOLDING_SHARE = 0.6
ANSWER_NOISE = 0.15
UNNOTICED_SHARE = 0.03  # of the wallet, below which a customer says that nothing is elsewhere


@dataclass(frozen=True)
class TrueWallets:
    loyal: Flags
    ceiling: Floats  # on revenue, relative to having no contact
    inside_mix: Floats  # customers by categories
    outside_mix: Floats

    def categories(self, buyers: Integers, random: np.random.Generator) -> "pd.Categorical[str]":
        below = self.inside_mix.cumsum(axis=1)[buyers, :-1] < random.random((len(buyers), 1))
        return pd.Categorical.from_codes(below.sum(axis=1), pd.Index(list(CATEGORIES)))


def draw_wallets(
    size: Floats, usual_lift: Floats, holding_lift: Floats, random: np.random.Generator
) -> TrueWallets:
    """Bigger customers are likelier to be loyal. The rest keep some categories elsewhere."""
    count = len(size)
    loyal = random.random(count) < expit(np.log(size) - 1.8)
    needs = random.dirichlet(list(CATEGORIES.values()), count)
    share = (random.normal(0.35, 0.2, (count, 1)) + random.normal(0, 0.35, needs.shape)).clip(0, 1)
    favourite = np.arange(count), share.argmax(axis=1)
    share[favourite] = share[favourite].clip(0.3)
    inside = needs * np.where(loyal[:, None], 1, share)
    overall = inside.sum(axis=1, keepdims=True)
    outside = np.where(loyal[:, None], needs, needs * (1 - share) + 1e-12)
    ceiling = np.where(loyal, holding_lift, usual_lift / overall[:, 0]).clip(1)
    return TrueWallets(
        loyal, ceiling, inside / overall, outside / outside.sum(axis=1, keepdims=True)
    )


def take_survey(
    settings: Simulation,
    wallets: TrueWallets,
    outside: Floats,
    buyers: Integers,
    random: np.random.Generator,
) -> pd.DataFrame:
    """On the log's last day, of a random share of those who ever bought."""
    asked = buyers[random.random(len(buyers)) < settings.survey_share]
    answers = outside[asked, None] * wallets.outside_mix[asked]
    answers *= random.lognormal(-(ANSWER_NOISE**2) / 2, ANSWER_NOISE, answers.shape)
    return pd.DataFrame(
        {
            "customer_id": customer_ids(settings.customers)[asked].repeat(len(CATEGORIES)),
            "date": LAST_DAY,
            "category": list(CATEGORIES) * len(asked),
            "outside": answers.ravel().round(),
        }
    )
