"""Where units of work run: on threads, on joblib's processes, or on a Dask cluster."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from tenfold.base.sweep import PairsRows, PreparesRows
from tenfold.runtime.arrays import Matrix
from tenfold.runtime.errors import InputError
from tenfold.runtime.threads import thread_map
from tenfold.search.job import Executor, Job, OnDone, Result, UnitCall, ignore
from tenfold.search.plan import SearchPlan


@dataclass(frozen=True)
class Threads:
    """For our own learners, which release the GIL. An idle thread joins a running unit."""

    n_jobs: int | None = None
    units_wanted = 1

    def map(
        self, units: Sequence[UnitCall[Result]], X: Matrix, job: Job, on_done: OnDone = ignore
    ) -> list[Result]:
        reporting = threading.Lock()

        def run(position: int) -> Result:
            result = units[position](X, job)
            with reporting:
                on_done(position)
            return result

        return thread_map(run, range(len(units)), self.n_jobs, n_cells=_cells_read(X, job.plan))


def _cells_read(X: Matrix, plan: SearchPlan) -> float:
    """Estimate a unit's work. Learners that prepare their rows always go on to long kernels."""
    steps = [learner.step for learner in plan.learners]
    is_numbers = isinstance(X, np.ndarray) and X.dtype.kind in "fiub"
    if not is_numbers or any(isinstance(step, PreparesRows) for step in steps):
        return math.inf
    return max(X.size, len(X) ** 2 * any(isinstance(step, PairsRows) for step in steps))


@dataclass(frozen=True)
class Processes:
    """For other libraries' learners, which may hold the GIL or share a random generator.

    `n_jobs` means what it does in scikit-learn, so None runs them in turn in this process.
    """

    n_jobs: int | None = None
    pre_dispatch: int | str = "2*n_jobs"

    @property
    def units_wanted(self) -> int:
        workers = joblib.effective_n_jobs(self.n_jobs)
        return 1 if workers == 1 else 8 * workers

    def map(
        self, units: Sequence[UnitCall[Result]], X: Matrix, job: Job, on_done: OnDone = ignore
    ) -> list[Result]:
        # The job is pickled with every unit, and a unit brings its own part of the tree.
        job = replace(job, plan=replace(job.plan, roots=[]))
        parallel = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch)
        results = parallel(delayed(unit)(X, job) for unit in units)
        for position in range(len(units)):
            on_done(position)
        return results


def local_executor(
    plan: SearchPlan, n_jobs: int | None = None, pre_dispatch: int | str = "2*n_jobs"
) -> Executor:
    is_ours = all(root.suits_threads for root in plan.roots)
    return Threads(n_jobs) if is_ours else Processes(n_jobs, pre_dispatch)


@contextmanager
def connect(scheduler: Any) -> Iterator[Executor | None]:
    """Give the executor for a Dask scheduler's address or a `Client`; for None, give None.

    A connection made here is closed afterwards, and a client that was given stays open.
    """
    if scheduler is None:
        yield None
        return
    try:
        from tenfold.search.dask.cluster import open_cluster
    except ImportError as error:
        raise InputError(
            "Running on a cluster needs Dask, Tenfold's optional extra. Install it with: "
            "pip install 'dask[array,distributed]'"
        ) from error
    with open_cluster(scheduler) as cluster:
        yield cluster
