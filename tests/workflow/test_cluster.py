import logging
import os
import socket

import dask
import gauge
import psutil
import pytest
from distributed import Client, LocalCluster

from lineside.errors import LinesideError
from lineside.registry import ASSETS, Listing
from lineside.workflow import cluster as module
from lineside.workflow.diagnose import diagnose
from lineside.workflow.gather import gather


@pytest.fixture(scope="module")
def cluster():
    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.CRITICAL,
    }
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **quiet) as running,
    ):
        yield running


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Named by a relative path, which the workers cannot follow."""
    monkeypatch.chdir(tmp_path)
    for number in range(24):
        (tmp_path / f"{number}.gauge").write_text("bad" if number == 3 else f"{number / 24}")
    return "."


def test_the_command_gives_the_findings_of_a_local_run(cluster, folder, command, monkeypatch):
    monkeypatch.setitem(ASSETS, "gauge", Listing("gauge:ASSET", "Toy gauges."))
    local = "gauge", "diagnose", folder, "--json"
    assert command(*local, "--scheduler", cluster.scheduler_address).json == command(*local).json


def test_a_worker_that_is_killed_midway_costs_no_finding(cluster, folder):
    with Client(cluster, set_as_default=False) as client:
        victim = psutil.Process(min(client.run(os.getpid).values()))
    slow = gather(gauge.ASSET, folder, {"pause_s": 0.03})
    found = []
    for finding in diagnose(gauge.ASSET, slow, scheduler=cluster.scheduler_address):
        found.append(finding.to_dict())
        if len(found) == 6:
            victim.kill()
    local = diagnose(gauge.ASSET, gather(gauge.ASSET, folder, {}), jobs=1)
    assert found == [finding.to_dict() for finding in local]


def test_an_input_that_kills_its_workers_costs_only_itself(cluster, folder, tmp_path):
    (tmp_path / "5.gauge").write_text("crash")
    found = diagnose(
        gauge.ASSET, gather(gauge.ASSET, folder, {}), scheduler=cluster.scheduler_address
    )
    refused = {f.source: f.reason for f in found if f.verdict == "cannot_assess"}
    assert refused == {"3.gauge": "unreadable", "5.gauge": "worker_died"}


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(LinesideError, match="No Dask scheduler answers"):
            list(module.cluster_map(abs, [1], address, abs))
