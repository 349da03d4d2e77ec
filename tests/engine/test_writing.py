"""A results folder through a full disk, Ctrl-C and a kill."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import outlay
from outlay.writing import Folder

KILLED_RUN = """
import os, pathlib, signal, sys
import pandas as pd
from outlay.writing import Folder

replace = pathlib.Path.replace
for moves in range(9):
    if os.fork():
        os.wait()
        continue
    left = iter(range(moves, -1, -1))
    pathlib.Path.replace = lambda *paths: (
        replace(*paths) if next(left) else os.kill(os.getpid(), signal.SIGKILL)
    )
    table = pd.DataFrame({"run": [2]})
    folder = Folder(f"{sys.argv[1]}/{moves}", "csv")
    folder.write({"format": 1}, {"plans/new": table, "plan": table}, {"report.html": "2"})
    os._exit(0)
"""


def write(folder, run, report=None):
    tables = dict.fromkeys([f"plans/rule{run}", "plan"], pd.DataFrame({"run": [run]}))
    Folder(folder, "csv").write({"format": 1}, tables, {"report.html": report or str(run)})


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "out", 1)
    (tmp_path / "out/notes.txt").write_text("mine")
    return tmp_path / "out"


def test_a_full_disk_leaves_the_earlier_results(folder):
    def fill(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(folder)
    with pytest.raises(outlay.InputError, match="No space left"):
        write(folder, 2, fill)
    assert contents(folder) == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt, PermissionError])
@pytest.mark.parametrize("moves", range(8))
def test_an_interrupt_or_a_locked_file_leaves_the_earlier_results(
    folder, monkeypatch, failure, moves
):
    before, replace, calls = contents(folder), Path.replace, iter(range(99))

    def faulty(source, target):
        if next(calls) == moves:
            raise failure
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", faulty)
    with pytest.raises((KeyboardInterrupt, outlay.InputError)):
        write(folder, 2)
    assert contents(folder) == before


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs fork and SIGKILL")
def test_a_kill_never_mixes_runs_and_the_next_run_cleans_up(folder, tmp_path):
    copies = [shutil.copytree(folder, tmp_path / str(moves)) for moves in range(9)]
    subprocess.run([sys.executable, "-c", KILLED_RUN, tmp_path], check=True, capture_output=True)
    write(folder, 3)
    whole = 0
    for copy in copies:
        seen = {name: text for name, text in contents(copy).items() if name[0] not in ".n"}
        if summary := seen.pop("summary.json", None):
            assert set(json.loads(summary)["files"]) == set(seen)
            whole += 1
        assert len({text.strip()[-1] for text in seen.values()}) <= 1
        write(copy, 3)
        assert contents(copy) == contents(folder)
    assert whole == 2  # killed before the first move, and not killed


def test_a_result_that_the_user_has_edited_is_not_replaced(folder):
    (folder / "plan.csv").write_text("my changes")
    with pytest.raises(outlay.InputError, match=r"plan\.csv: this was changed"):
        write(folder, 2)
    assert (folder / "plan.csv").read_text() == "my changes"


def test_a_summary_with_no_other_file_is_still_ours(tmp_path):
    Folder(tmp_path, "csv").write({"format": 1}, {}, {})
    write(tmp_path, 2)
    assert (tmp_path / "report.html").read_text() == "2"


def test_a_control_group_is_never_replaced_or_deleted(tmp_path):
    arms = {"assignment": pd.DataFrame({"arm": ["control"]})}
    waiting = Folder(tmp_path, "csv")
    Folder(tmp_path, "csv").write({"format": 1}, arms, {})
    before = contents(tmp_path)
    for command in (lambda: write(tmp_path, 2), lambda: waiting.write({"format": 1}, arms, {})):
        with pytest.raises(outlay.InputError, match=r"assignment\.csv: this is a control group"):
            command()
    assert contents(tmp_path) == before


def test_results_are_not_made_in_a_private_folder(tmp_path):
    """On Windows they would keep its permissions."""
    modes = []

    def report(path):
        modes.append(path.parents[1].stat().st_mode)
        path.write_text("")

    write(tmp_path / "out", 1, report)
    assert modes == [(tmp_path / "out").stat().st_mode]
