"""Compiled code through upgrades and damage, and machines unlike this one."""

import os
import subprocess
import sys

import numba.core.caching
import pytest

from outlay.estimators.compiled import source_digest
from outlay.estimators.execution import kernel

CALLER = """
from outlay.estimators.execution import kernel
from rates import rate

@kernel
def charge(amount):
    return amount * rate()
"""
CALLED = "import numba\n\n@numba.njit\ndef rate():\n    return {}\n"


@pytest.fixture
def charge(tmp_path):
    """A new process's result from a kernel that calls another file's, and its cache hits."""
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "rates.py").write_text(CALLED.format(2))
    program = "from caller import charge; print(charge(10), sum(charge.stats.cache_hits.values()))"
    plain = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    return lambda: subprocess.check_output(
        [sys.executable, "-B", "-c", program], cwd=tmp_path, env=plain, text=True
    ).split()


def test_a_change_in_another_file_is_compiled_again(charge, tmp_path):
    assert [charge(), charge()] == [["20", "0"], ["20", "1"]]
    (tmp_path / "rates.py").write_text(CALLED.format(3))
    assert charge() == ["30", "0"]


def test_a_damaged_cache_is_made_again(charge, tmp_path):
    charge()
    (code,), (index,) = (tmp_path.glob(f"__pycache__/*.{kind}") for kind in ("nbc", "nbi"))
    content = bytearray(code.read_bytes())
    content[len(content) // 3] ^= 1
    code.write_bytes(content)
    assert charge() == ["20", "0"]
    index.write_bytes(index.read_bytes()[:40])
    assert [charge(), charge()] == [["20", "0"], ["20", "1"]]


def test_line_endings_do_not_change_the_digest(tmp_path):
    for name, content in {"unix": b"a\nb\n", "windows": b"a\r\nb\r\n", "other": b"a\n"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "code.py").write_bytes(content)
    unix, windows, other = (source_digest(tmp_path / name) for name in ("unix", "windows", "other"))
    assert unix == windows != other


def test_a_legacy_console_gets_what_it_cannot_show_as_escapes(tmp_path):
    rows = [f"客{row % 3},2024-01-{row + 1:02},5.5" for row in range(20)]
    (tmp_path / "注文.csv").write_text("\n".join(["customer_id,date,amount", *rows]), "utf-8")
    done = subprocess.run(
        [sys.executable, "-c", "from outlay.cli import main; main()", "init", "注文.csv"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp437"},
        capture_output=True,
    )
    assert done.returncode == 0
    assert rb"\u6ce8\u6587.csv: transactions" in done.stdout


def test_kernels_compile_where_no_folder_can_keep_them(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)

    def double(value):
        return 2 * value

    assert kernel(double)(2) == 4
