"""The same seed gives the same result, wherever the work runs."""

import os
import socket
import time

import pytest

from oxitriage_study import Workers, derive_raihana, validate
from oxitriage_workers import cluster as cluster_module
from oxitriage_workers import pool as workers_module
from oxitriage_workers.errors import NoCluster, WorkersLost
from tests.models.study.cluster import local_cluster
from tests.models.study.cohorts import ONE_CORE, SEVEN, gems


def validated(workers, seed=3):
    return validate(gems(), SEVEN, resamples=150, seed=seed, workers=workers).as_json()


def derived(workers):
    return derive_raihana(gems(), SEVEN, resamples=200, seed=3, workers=workers).as_json()


@pytest.fixture(scope="module")
def on_one_core():
    return derived(ONE_CORE)


def test_threads_agree_with_one_core_and_another_seed_does_not():
    assert validated(Workers(cores=3)) == validated(ONE_CORE) != validated(ONE_CORE, seed=4)


def test_processes_agree_with_one_core(monkeypatch, on_one_core):
    monkeypatch.setattr(workers_module, "_PROCESS_START_S", 0)
    assert set(Workers(cores=2).repeat(lambda _: os.getpid(), 4, label="")) - {os.getpid()}
    assert derived(Workers(cores=2)) == on_one_core


def test_a_process_that_dies_is_told_in_a_sentence(monkeypatch):
    monkeypatch.setattr(workers_module, "_PROCESS_START_S", 0)
    with pytest.raises(WorkersLost, match="worker process died"):
        Workers(cores=2).repeat(lambda task: task and os._exit(1), 3, label="")


def test_progress_counts_every_task():
    reports = []
    assert Workers(progress=lambda *report: reports.append(report)).repeat(abs, 3, label="Adding") == [
        0,
        1,
        2,
    ]
    assert reports == [("Adding", done, 3) for done in range(4)]


def test_a_cluster_survives_a_busy_workers_death_but_not_its_last(monkeypatch, tmp_path, on_one_core):
    with local_cluster(tmp_path) as cluster:
        assert validated(Workers(cluster=cluster.address)) == validated(ONE_CORE)
        names = {
            address: worker["name"] for address, worker in cluster.client.scheduler_info()["workers"].items()
        }
        killed = []

        def kill_one_at_work(label, done, count):
            deadline_s = time.monotonic() + 5
            while 0 < done < count and not killed and time.monotonic() < deadline_s:
                if busy := [
                    names[address] for address, tasks in cluster.client.processing().items() if tasks
                ]:
                    cluster.workers[busy[0]].kill()
                    killed.append(busy[0])

        assert derived(Workers(cluster=cluster.address, progress=kill_one_at_work)) == on_one_core
        assert [name for name, worker in cluster.workers.items() if worker.poll() is not None] == killed != []

        def kill_all(label, done, count):
            for worker in cluster.workers.values() if done else ():
                worker.kill()

        monkeypatch.setattr(cluster_module, "_NO_WORKERS_TIMEOUT_S", 1)
        with pytest.raises(WorkersLost, match="has lost all its workers"):
            Workers(cluster=cluster.address, progress=kill_all).repeat(time.sleep, 9, label="")


def test_an_address_where_nothing_answers_is_named(monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_S", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(NoCluster, match=f"No Dask scheduler answers at {address}"):
            validated(Workers(cluster=address))
