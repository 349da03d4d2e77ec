import os
from pathlib import Path

import pytest
from hypothesis import settings

import outlay

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Tests neither read nor fill the user's cache.
os.environ["OUTLAY_CACHE_MEGABYTES"] = "0"

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data are not at ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def brief():
    """Overrides for tests that need a fit, but not a precise one."""
    lengths = {"model.warmup": 80, "model.sweeps": 80, "model.doublings": 0}
    return {"model.chains": 2, "model.draws": 40, **lengths}


@pytest.fixture(scope="session")
def small_firm():
    return outlay.simulate(customers=300, years=3, purchases_a_year=8, seed=3)


@pytest.fixture(scope="session")
def firm():
    """Has contacts tied to deals, and a channel too rare to measure."""
    return outlay.simulate(customers=1500, seed=11, deal_share=0.02, rare_contacts=10, owners=14)


@pytest.fixture(scope="session")
def fitted(firm, brief):
    return outlay.fit(firm.scenario(), overrides=brief | {"model.draws": 80})


@pytest.fixture(scope="session")
def shared_cases(shared_data):
    if not (cases := shared_data.with_name("cases")).is_dir():
        pytest.skip("the cases are not at ../shared/cases")
    return cases
