"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import time
from functools import partial

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import outlay
from outlay import cluster as ours
from outlay.cli import app
from outlay.estimators.execution import Execution

ON_LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as started:
        yield started


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """More customers than any one job takes, with both logs as folders of Parquet parts."""
    firm, folder = (
        outlay.simulate(customers=2300, years=2, wallets=True),
        tmp_path_factory.mktemp("firm"),
    )
    scenario = firm.scenario()
    for role in ("transactions", "contacts"):
        table = scenario["data"][role]
        table.assign(year=table["date"].dt.year).to_parquet(folder / role, partition_cols=["year"])
        scenario["data"][role] = folder / role
    lengths = {"chains": 2, "warmup": 80, "sweeps": 80, "draws": 40, "doublings": 0}
    return scenario | {"model": lengths | {"wallet": "A"}, "plan": {"search": {"population": 30}}}


@pytest.fixture(scope="module")
def alone(scenario):
    return outlay.run(scenario)


def assert_same(found, expected):
    """Counts exactly. Kernels just compiled and kernels loaded can differ in a last digit."""
    summaries = (pd.json_normalize(result.summary["rules"]) for result in (found, expected))
    pd.testing.assert_frame_equal(*summaries, rtol=1e-9)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found.tables[name], table, rtol=1e-9)


def jobs_done(cluster):
    with Client(cluster, set_as_default=False) as client:
        return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_plan_equals_the_one_machine_plan(cluster, scenario, alone):
    assert_same(outlay.run(scenario, scheduler=cluster.scheduler_address), alone)
    # Five partitions each for clocks, paths and tables, nine of wallets, and two each for the
    # frontier and the search.
    assert sum(done := jobs_done(cluster)) >= 28
    assert min(done) > 0


def test_the_plan_survives_a_worker_being_killed(cluster, scenario, alone):
    killed = []

    def kill_one(stage, share):
        if stage == "Projecting" and not killed:
            busy = max(cluster.scheduler.workers.values(), key=lambda own: len(own.processing))
            killed.append(len(busy.processing))
            os.kill(cluster.workers[busy.name].pid, signal.SIGKILL)

    found = outlay.run(scenario, scheduler=cluster.scheduler_address, progress=kill_one)
    assert killed[0] > 0  # it had jobs
    assert_same(found, alone)


def test_the_command_line_takes_a_scheduler(cluster, brief, tmp_path):
    settings = [f"--set={key}={value}" for key, value in brief.items()]
    for out, where in {"alone": [], "shared": ["--scheduler", cluster.scheduler_address]}.items():
        before = sum(jobs_done(cluster))
        arguments = ["forecast", "shop", *settings, f"--out={tmp_path / out}", *where]
        assert CliRunner().invoke(app, arguments).exit_code == 0
        assert (sum(jobs_done(cluster)) > before + 1) == bool(where)
    pd.testing.assert_frame_equal(*map(pd.read_csv, tmp_path.glob("*/forecast.csv")))


def test_workers_with_other_code_are_refused(cluster, monkeypatch):
    monkeypatch.setattr(ours, "code_digest", lambda: "another release")
    with pytest.raises(outlay.InputError, match="other code"):
        outlay.forecast("shop", scheduler=cluster.scheduler_address)


def test_another_python_is_refused_before_any_code_is_sent(cluster, monkeypatch):
    versions = Client.get_versions

    def with_a_newer_scheduler(client):
        found = versions(client)
        found["scheduler"]["packages"]["python"] = "3.99.0.final.0"
        return found

    monkeypatch.setattr(Client, "get_versions", with_a_newer_scheduler)
    for sends_code in ("run", "run_on_scheduler", "submit"):
        monkeypatch.delattr(Client, sends_code)
    with pytest.raises(outlay.InputError, match=r"runs Python 3\.99"):
        outlay.forecast("shop", scheduler=cluster.scheduler_address)


def test_a_scheduler_that_is_absent_idle_or_lost_is_named(monkeypatch):
    monkeypatch.setattr(ours, "CONNECTING_SECONDS", 1)
    monkeypatch.setattr(ours, "PATIENCE_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(outlay.InputError, match="no Dask scheduler answers"):
            outlay.forecast("shop", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    with LocalCluster(n_workers=0, threads_per_worker=1, **ON_LOOPBACK) as idle:
        with pytest.raises(outlay.InputError, match="no worker"):
            outlay.forecast("shop", scheduler=idle.scheduler_address)
        idle.scale(1)
        idle.wait_for_workers(1)
        execution = Execution(cluster=ours.connect(idle.scheduler_address))
        results = execution.by_partition(lambda _: partial(time.sleep, 0.2), 20, size=1)
        next(results)
    with pytest.raises(outlay.InputError, match="stopped answering"):
        list(results)
