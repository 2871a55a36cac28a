"""A real Dask cluster, of two worker processes on loopback, gives the single machine's numbers."""

import json
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import partial

import dask.dataframe as dd
import joblib
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose
from support import survey

import efakit as ek
from efakit.core import cluster, limits

assert_same = partial(assert_allclose, rtol=0, atol=1e-10)


@pytest.fixture(scope="module")
def running():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local) as client,
    ):
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(2, timeout=60)
    return running


@pytest.fixture
def kill_a_worker(client, tmp_path):
    """Arrange that one worker dies as it starts its second task whose name holds a given word."""
    from distributed import WorkerPlugin

    mark = str(tmp_path / "killed")

    class Killer(WorkerPlugin):
        def __init__(self, word):
            self.word, self.started = word, 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing" and self.word in str(key)
            if self.started == 2:
                with suppress(FileExistsError), open(mark, "x"):
                    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    yield lambda word: client.register_plugin(Killer(word), name="killer")
    assert os.path.exists(mark)


@pytest.mark.parametrize("categories", [None, 4])
def test_dask_frame(client, categories):
    frame = survey(categories, gaps=0.05)
    lazy = dd.from_pandas(frame, npartitions=7)
    result, expected = ek.efa(lazy, 2), ek.efa(frame, 2)
    assert result.correlation.method == ("polychoric" if categories else "pearson")
    assert_same(result.correlation.matrix, expected.correlation.matrix)
    assert_same(result.loadings, expected.loadings)
    assert_same(result.scores(lazy), expected.scores(frame))
    assert result.n_obs == expected.n_obs


def test_empty_partitions_and_a_late_code(client):
    frame = survey(5)
    lazy = dd.from_pandas(frame.assign(n=frame.index), npartitions=6)
    later = lazy[lazy.n >= 700].drop(columns="n")
    assert_same(ek.correlate(later).matrix, ek.correlate(frame[700:]).matrix)
    frame.loc[2510, "q2"] = -99
    with pytest.raises(ek.DataError, match=r"partition 5: q2 holds -99 \(first in row 11 "):
        ek.correlate(dd.from_pandas(frame, npartitions=6))


def draws(frame):
    intervals = ek.efa(frame, 2).bootstrap(400)
    return intervals.loadings_lower, intervals.phi_se, ek.retain(frame).parallel.null_upper


def assert_same_draws(frame):
    with joblib.parallel_config(backend="dask"):
        remote = draws(frame)
    for ours, theirs in zip(remote, draws(frame), strict=True):
        assert_same(ours, theirs)


def test_draws(client):
    with get_task_stream(client) as stream:
        assert_same_draws(survey(gaps=0.05, rows=300))
    assert len(stream.data) >= 16


def test_worker_lost_in_the_reduction(kill_a_worker):
    frame = survey(4, gaps=0.05)
    kill_a_worker("_of_piece")
    assert_same(
        ek.correlate(dd.from_pandas(frame, npartitions=12)).matrix, ek.correlate(frame).matrix
    )


def test_worker_lost_in_the_draws(kill_a_worker):
    kill_a_worker("_run")
    assert_same_draws(survey(gaps=0.05, rows=3000))


def test_command(client, command, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS_IN_MEMORY", 5000)
    frame = survey(gaps=0.01)
    frame[:1000].to_csv(tmp_path / "a.csv", index=False)
    frame[1000:].to_parquet(tmp_path / "b.parquet")
    arguments = "fit", tmp_path, "--json"
    with get_task_stream(client) as stream:
        status, out, _ = command(*arguments, "--scheduler", client.scheduler.address)
    assert status == 0
    assert_same(json.loads(out)["loadings"], json.loads(command(*arguments)[1])["loadings"])
    names = " ".join(str(task["key"]) for task in stream.data)
    assert "_of_piece" in names
    assert "_run" in names


def test_unreachable_scheduler(command, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, err = command("retain", "example:bfi", "--scheduler", address)
    assert status == 1
    assert f"Cannot reach a Dask scheduler at '{address}'" in err


def test_missing_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, err = command("fit", "example:bfi", "--scheduler", "tcp://127.0.0.1:1")
    assert status == 1
    assert "dask[complete]" in err
