import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from outlay.estimators import elementary


@given(st.floats(-690, 690))
def test_exponentials_match_the_standard_library(x):
    assert elementary.exp(x) == pytest.approx(math.exp(x), rel=1e-12, abs=0)
    assert elementary.expm1(x) == pytest.approx(math.expm1(x), rel=1e-12, abs=1e-300)


@given(st.floats(1e-290, 1e290))
def test_logs_match_the_standard_library(x):
    assert elementary.log(x) == pytest.approx(math.log(x), rel=1e-12, abs=0)
    assert elementary.log1p(x) == pytest.approx(math.log1p(x), rel=1e-12, abs=0)


@given(st.floats(1e-3, 1e5), st.floats(1e-3, 1e5))
def test_log_beta_matches_scipy(a, b):
    assert elementary.log_beta(a, b) == pytest.approx(special.betaln(a, b), abs=2e-8)
