"""Searches on a real scheduler and worker processes, all on loopback."""

import os
import pickle
import signal
import socket
import sys
import time
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tenfold import GridSearchCV, InputError
from tenfold.runtime.threads import check_cancelled
from tenfold.search.dask import cluster
from tenfold.search.engine import predict_folds
from tenfold.search.executors import connect
from tests.search.toys import ToyCentroids, ToyRidge

GRID = {"toyridge__alpha": [0.1, 10.0], "toyridge__shares": [True, False]}


def local_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as workers, Client(workers, set_as_default=False) as client:
        yield client


def search(**options):
    return GridSearchCV(make_pipeline(StandardScaler(), ToyRidge()), GRID, cv=3, **options)


def wait_until(condition):
    deadline = time.monotonic() + 25
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_results_equal_the_local_ones(client, numbers):
    local = search().fit(*numbers)
    for way in (client, client.scheduler.address):
        remote = clone(search(client=way)).fit(*numbers)
        assert_array_equal(
            remote.cv_results_["std_test_score"], local.cv_results_["std_test_score"]
        )
        assert_array_equal(remote.oof_predictions_, local.oof_predictions_)
        assert pickle.loads(pickle.dumps(remote)).best_params_ == local.best_params_


def test_a_dask_array_is_read_on_the_workers(client, numbers):
    X, y = numbers
    here = os.getpid()
    rows = da.from_array(X, chunks=20).map_blocks(lambda block: block * (os.getpid() != here))
    remote = GridSearchCV(ToyRidge(), {"alpha": [1.0]}, client=client).fit(rows, y)
    assert_allclose(remote.best_score_, GridSearchCV(ToyRidge(), {}).fit(X, y).best_score_)


def test_the_rows_are_sent_once_for_several_searches(client, labelled, monkeypatch):
    X, y = labelled
    sent, shares, scatter = [], [], client.scatter
    monkeypatch.setattr(
        client, "scatter", lambda data, **how: sent.extend(data) or scatter(data, **how)
    )
    arguments = ToyCentroids(), [{"power": 1}, {}], X, y, list(KFold(3).split(X)), ["predict"]
    with connect(client) as executor:
        for _ in range(2):
            predict_folds(*arguments, executor=executor, on_fold=shares.append)
    assert sum(value is X for value in sent) == 1
    assert sum(shares) == pytest.approx(2)

    def times_sent(rows):
        sent.clear()
        remote = GridSearchCV(ToyCentroids(), {}, client=client).fit(rows, y)
        assert remote.best_score_ == GridSearchCV(ToyCentroids(), {}).fit(rows, y).best_score_
        return sum(value is rows for value in sent)

    assert times_sent(X) == times_sent(X.copy()) == 0
    X[:, 0] = 0
    assert times_sent(X) == 1


def test_an_error_on_a_worker_is_raised_here(client, numbers):
    with pytest.raises(ValueError, match="alpha is negative"):
        GridSearchCV(ToyRidge(alpha=-1.0), {}, error_score="raise", client=client).fit(*numbers)


def test_ctrl_c_stops_running_units_and_drops_the_rest(client, labelled, tmp_path):
    class Endless(ToyCentroids):
        def sweep(self, X, *arguments):
            if len(X) > 10:
                (tmp_path / "started").touch()
                try:
                    wait_until(check_cancelled)
                except KeyboardInterrupt:
                    (tmp_path / "stopped").touch()
                    raise
            return super().sweep(X, *arguments)

    def press_ctrl_c(share):
        wait_until((tmp_path / "started").exists)
        raise KeyboardInterrupt

    folds = [(np.arange(size), np.arange(50, 60)) for size in (10, 20, 30, 40, 50)]
    with connect(client) as executor, pytest.raises(KeyboardInterrupt):
        predict_folds(
            Endless(), [{}], *labelled, folds, ["predict"], executor=executor, on_fold=press_ctrl_c
        )
    wait_until((tmp_path / "stopped").exists)
    wait_until(lambda: not any(client.processing().values()))
    assert len(client.nthreads()) == 2


def test_workers_with_another_version_are_named(client, numbers, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "99.0")
    with pytest.raises(InputError, match=r"worker at tcp://127.0.0.1.*tenfold==99.0"):
        search(client=client).fit(*numbers)


@pytest.mark.parametrize("n_killed", [1, 2], ids=["one worker", "every copy of the data"])
def test_killed_workers_change_nothing(n_killed, client, labelled, tmp_path):
    wait_until(lambda: len(client.nthreads()) == 2)
    doomed = list(client.run(os.getpid).values())[:n_killed]

    class Fatal(ToyCentroids):
        def sweep(self, *arguments):
            if os.getpid() in doomed:
                Path(tmp_path, str(os.getpid())).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().sweep(*arguments)

    grid = {"shrink": [0.0, 0.5], "power": [1, 2]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster, "WORKER_SECONDS", 60)  # A busy machine restarts them slowly.
        remote = GridSearchCV(Fatal(), grid, scoring="neg_log_loss", client=client).fit(*labelled)
    local = GridSearchCV(ToyCentroids(), grid, scoring="neg_log_loss").fit(*labelled)
    assert len(list(tmp_path.iterdir())) == n_killed
    assert_array_equal(remote.cv_results_["mean_test_score"], local.cv_results_["mean_test_score"])


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_scheduler_is_named(listens, numbers, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answered at '{address}'"):
            search(client=address).fit(*numbers)


def test_a_scheduler_without_workers_is_named(numbers, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    with local_cluster(0) as empty, pytest.raises(InputError, match="no workers"):
        search(client=empty.scheduler_address).fit(*numbers)


def test_without_dask_it_says_how_to_install_it(client, monkeypatch):
    monkeypatch.delitem(sys.modules, "tenfold.search.dask.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install"), connect(client.scheduler.address):
        pass
