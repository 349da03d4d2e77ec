"""A run needs to write nowhere but its results folder."""

import numba.core.caching

from outlay.estimators.execution import kernel
from outlay.optimizers.arrays import exact_kernel


def test_kernels_compile_where_no_folder_can_keep_them(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)

    def double(value):
        return 2 * value

    assert kernel(double)(2) == exact_kernel(double)(2) == 4
