"""Which code this is. Cached fits and a cluster's workers must come from the very same."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import scipy

from outlay.estimators.compiled import source_digest


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@cache
def code_digest() -> str:
    versions = [library.__version__ for library in (numba, np, scipy)]
    return digest(versions, source_digest(Path(__file__).parent))
