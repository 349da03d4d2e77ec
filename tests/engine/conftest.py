import numpy as np
import pytest

import outlay

OWNERS = ["=1+1", "</script><b>Bo", "Cy/Di: [the longest name that any owner has]", "summary", ""]
ODD_IDS = {"C001": "=1+1", "C002": "</script><img src=x>", "C003": "<r><t>x</t></r>", "C004": "007"}


@pytest.fixture(scope="session")
def desk(brief):
    """A small firm that plans quickly: two stated responses, deals and an unmeasured channel."""
    firm = outlay.simulate(customers=150, years=3, seed=4, deal_share=0.03, rare_contacts=25)
    scenario = firm.scenario()
    place = np.arange(150)
    scenario["data"]["customers"] = firm.customers.assign(
        owner=np.resize(OWNERS, 150),
        visit_cost=np.where(place % 4, 40 + place % 7 * 7.25, np.nan),
        margin=0.1 + place % 5 / 10,
        most_calls=np.where(place % 3, np.nan, 2),
    )
    scenario["data"] = {role: table.replace(ODD_IDS) for role, table in scenario["data"].items()}
    scenario["channels"]["rich"] |= {"assumed_lift": [0.02, 0.2], "assumed_at": 3, "hours": 1.5}
    scenario["channels"]["standard"] |= {"assumed_lift": [0, 0.12], "assumed_at": 8, "hours": 0.25}
    scenario["channels"]["event"] |= {"hours": 4}
    return outlay.fit(scenario | {"plan": {"search": {"population": 30}}}, overrides=brief)


@pytest.fixture(scope="session")
def desk_plan(desk):
    return desk.plan()
