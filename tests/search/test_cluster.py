"""A real Ray cluster of two nodes on loopback."""

import os
import signal

import psutil
import pytest
from samples import QUICK, results

import gunspot
from gunspot.search.cluster import RayWorkers


@pytest.fixture
def cluster(monkeypatch):
    # Keeps Ray on loopback.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray.cluster_utils import Cluster

    # Ray's API server asks cloud metadata services where it runs, even with usage statistics off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 * 2**20}
    cluster = Cluster()
    try:
        cluster.add_node(**node, include_dashboard=False, no_monitor=True)
        cluster.add_node(**node)
        yield cluster
    finally:
        cluster.shutdown()


def test_a_cluster_gives_the_local_result_though_workers_die(
    cluster, tuned, labelled_photos, tmp_path, monkeypatch
):
    monkeypatch.setenv("GUNSPOT_CACHE", str(tmp_path / "cache"))
    submit, killed, notes = RayWorkers.submit, set(), tmp_path / "notes"
    notes.mkdir()

    def doomed(work):
        def first_try_dies(*arguments):
            note = notes / work.__name__
            if not note.exists():
                note.write_text(psutil.Process().parent().name())
                os.kill(os.getpid(), signal.SIGKILL)
            return work(*arguments)

        return first_try_dies

    def submit_doomed(workers, work, *arguments):
        assert workers.slots == 2
        first = work not in killed
        killed.add(work)
        return submit(workers, doomed(work) if first else work, *arguments)

    monkeypatch.setattr(RayWorkers, "submit", submit_doomed)
    run = gunspot.tune(labelled_photos, tmp_path / "run", space=QUICK, ray=cluster.address)
    assert {note.name: note.read_text() for note in notes.iterdir()} == {
        "run_trunk": "raylet",
        "train": "raylet",
    }
    assert results(run.folder) == results(tuned.folder)
