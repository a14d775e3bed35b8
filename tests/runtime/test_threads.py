import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tenfold import PCA
from tenfold.runtime.threads import check_cancelled, thread_count, thread_map, using_threads


def test_nested_loops_keep_their_order():
    result = thread_map(lambda i: thread_map(lambda j: i * j, range(4)), range(9), n_jobs=3)
    assert result == np.outer(range(9), range(4)).tolist()


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_nested_loops_share_one_limit(n_jobs):
    lock, running, most = threading.Lock(), [0], [0]

    def task(_):
        with lock:
            running[0] += 1
            most[0] = max(most[0], running[0])
        time.sleep(0.002)
        with lock:
            running[0] -= 1

    with using_threads(n_jobs):
        thread_map(lambda _: thread_map(task, range(6), n_jobs=8), range(2))
    assert most[0] <= n_jobs


def test_the_earliest_error_is_raised():
    def task(i):
        time.sleep(0.02 if i == 0 else 0)
        raise ValueError(f"item {i}")

    with pytest.raises(ValueError, match="item 0"):
        thread_map(task, range(4), n_jobs=4)


def test_ctrl_c_stops_the_other_threads():
    started, stopped = threading.Barrier(2), []

    def task(_):
        started.wait(10)
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        try:
            for _ in range(10_000):
                check_cancelled()
                time.sleep(0.001)
        except KeyboardInterrupt:
            stopped.append(True)
            raise

    caller = threading.current_thread()
    with pytest.raises(KeyboardInterrupt):
        thread_map(task, range(2), n_jobs=2)
    assert stopped
    assert thread_map(abs, [-1, -2], n_jobs=2) == [1, 2]


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_has_one_thread_inside_and_is_restored():
    before = blas_threads()
    assert thread_map(lambda _: blas_threads(), range(2)) == [{1}, {1}]
    assert blas_threads() == before


def test_pca_gives_the_same_bits_from_a_second_thread():
    X = np.random.default_rng(0).normal(size=(3000, 700))
    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        here, there = PCA(5).fit(X), other.submit(PCA(5).fit, X).result()
    np.testing.assert_array_equal(here.components_, there.components_)


def test_the_blas_limit_lasts_until_the_last_thread_leaves():
    entered, alone = threading.Event(), threading.Event()

    def outstay():
        with using_threads():
            entered.set()
            alone.wait(10)
            return blas_threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        with using_threads():
            inside = other.submit(outstay)
            entered.wait(10)
        alone.set()
        assert inside.result() == {1}
        assert blas_threads() == {2}


def test_small_work_imports_nothing_heavy_and_a_blas_loaded_later_is_limited():
    script = """
import sys, numpy, threadpoolctl
from tenfold.runtime.threads import thread_map, using_threads
with using_threads():
    thread_map(abs, [1])
    assert not {"joblib", "scipy"} & sys.modules.keys()
    import scipy.linalg
    [pools] = thread_map(lambda _: threadpoolctl.threadpool_info(), [1])
assert {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"} == {1}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("setting", "expected"), [("1", 1), ("5", 5), (" 3,2", 3)])
def test_omp_num_threads_sets_the_default(monkeypatch, setting, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert thread_count() == thread_count(-1) == expected
    assert thread_count(7) == 7
    with using_threads():
        assert thread_count(7) == expected


@pytest.mark.parametrize("setting", ["", "0", "many"])
def test_a_meaningless_omp_num_threads_is_ignored(monkeypatch, setting):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = thread_count()
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert thread_count() == cores


def _in_child(queue):
    queue.put(thread_map(abs, [-1, -2, -3], n_jobs=2))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_loops_work_after_a_fork():
    thread_map(time.sleep, [0.01, 0.01], n_jobs=2)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=_in_child, args=(queue,), daemon=True)
    child.start()
    assert queue.get(timeout=60) == [1, 2, 3]
