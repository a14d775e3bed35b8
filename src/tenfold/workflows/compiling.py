"""Compiling kernels before they are needed, on several cores.

Numba compiles one function at a time in a process, so other processes help, through the cache on
disk. A kernel is compiled by using it: each exercise here is a few fits on made-up rows.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tenfold.inference import bayes
from tenfold.inference.neighbors import shortlist
from tenfold.models.linear import log_loss
from tenfold.models.smoothing import exponential_smoothing
from tenfold.models.svm import smo
from tenfold.models.trees.boosting import leafwise
from tenfold.models.trees.exact import growing
from tenfold.results.progress import Progress
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.kernel_cache import is_worth_storing
from tenfold.runtime.threads import thread_count, using_threads
from tenfold.runtime.warning_log import held_warnings
from tenfold.workflows.selection.plan import Plan

_MOST_HELPERS = 3


def _rows(n_rows: int = 60, width: int = 20) -> tuple[Floats, Ints]:
    return np.random.default_rng(0).random((n_rows, width)), np.arange(n_rows) % 2


def _sparse_rows() -> tuple[Matrix, Ints]:
    X, y = _rows(200, 600)
    return sparse.csr_array(X * (X > 0.99)), y


def _trees() -> None:
    X, y = _rows()
    tenfold.RandomForestClassifier(2).fit(X, y).predict(X)
    tenfold.DecisionTreeClassifier(min_impurity_decrease=0.01, ccp_alpha=0.01).fit(X, y)


def _medians() -> None:
    tenfold.DecisionTreeRegressor(criterion="absolute_error").fit(*_rows())


def _boosting() -> None:
    # Other threads help with a table of this many cells, by a kernel of their own.
    with using_threads(2):
        X, y = _rows(4000, 80)
        tenfold.HistGradientBoostingClassifier(max_iter=3).fit(X, y).predict(X)


def _svm() -> None:
    X, y = _rows()
    tenfold.SVC().fit(X, y).predict(X)


def _knn() -> None:
    X, y = _rows()
    for metric in ("euclidean", "manhattan"):
        tenfold.KNeighborsClassifier(metric=metric).fit(X, y).predict(X)


def _tree_readers() -> None:
    tenfold.HistGradientBoostingClassifier(max_iter=1).fit(_rows(4000, 80)[0], np.arange(4000) % 3)
    X, y = _sparse_rows()
    tenfold.DecisionTreeClassifier().fit(X, y).predict(sparse.vstack([X] * 3))
    # Only a large forest has its deepest nodes treated apart.
    frame = pl.DataFrame(_rows(500, 2)[0], schema=["x", "y"], orient="row")
    forest = tenfold.Candidate("large forest", tenfold.RandomForestRegressor(40))
    tenfold.fit(frame, "y", models=[forest], effort="quick").model.explain(frame[:2])


def _kmeans() -> None:
    for X, _ in (_rows(), _rows(8000), _sparse_rows()):
        tenfold.KMeans(20, max_iter=2).fit(X)


def _linear() -> None:
    for X, y in (_rows(), _sparse_rows()):
        tenfold.Lasso(alpha=1e-4).fit(X, y)
        tenfold.Ridge().fit(X, y)
        tenfold.LinearSVC(penalty="l1").fit(X, y)
        tenfold.LinearSVC(loss="hinge").fit(X, y)
    tenfold.LinearRegression().fit(*_rows(60, 3))
    tenfold.GradientDescentRegressor(batch_size=8, max_iter=2).fit(*_rows())
    scaled = make_pipeline(StandardScaler(), tenfold.LogisticRegression())
    tenfold.GridSearchCV(scaled, {"logisticregression__C": [1, 2]}, cv=2).fit(*_rows())


def _logistic() -> None:
    for width in (20, 80):
        tenfold.LogisticRegression().fit(*_rows(width=width))


def _bayes() -> None:
    X, y = _rows()
    tenfold.GaussianNB().fit(X, y).predict(X)


def _others() -> None:
    X, y = _sparse_rows()
    tenfold.MultinomialNB().fit(X, y)
    tenfold.KNeighborsClassifier(metric="cosine").fit(X, y).predict(X)
    tenfold.TfidfVectorizer().fit_transform(["some words", "other words"])
    exponential_smoothing(_rows(2, 20)[0], season=2, horizon=1)
    # Rows are shrunk out only where the cache is too small for them.
    tenfold.SVC(C=10, gamma=30, cache_size=0.05).fit(*_rows(300, 2))


# The longest first, so that the processes end together.
EXERCISES: dict[str, Callable[[], None]] = {
    "boosting": _boosting,
    "trees": _trees,
    "medians": _medians,
    "svm": _svm,
    "kmeans": _kmeans,
    "linear": _linear,
    "others": _others,
    "knn": _knn,
    "logistic": _logistic,
    "bayes": _bayes,
    "tree readers": _tree_readers,
}
# The exercises that take seconds in `fit`, which share their families' names, by slowest kernel.
_SLOWEST = {
    "boosting": leafwise.grow,
    "trees": growing.grow,
    "svm": smo.optimise,
    "knn": shortlist.prune,
    "bayes": bayes._log_density,
    "logistic": log_loss._tiled_loss,
}


def compile_kernels(jobs: int | None = None, progress: Progress | None = None) -> None:
    """Fill the cache with every kernel that the commands and the estimators use.

    `jobs` limits the processes that share the work, and `progress` hears of each part.
    """
    progress = progress or Progress()
    progress.stage("Compiling", len(EXERCISES))
    _share_out(list(EXERCISES), thread_count(jobs))
    # What a helper left undone is compiled here, where its errors can be seen.
    for name in EXERCISES:
        _exercise(name)
        progress.advance()


def compile_for(plan: Plan) -> None:
    """On a first run, compile side by side what `fit` would compile one kernel after another."""
    # The checks for leaks grow trees, whatever the plan.
    wanted = _SLOWEST if plan.is_open else ["trees", *plan.models]
    names = [name for name in _SLOWEST if name in wanted and is_worth_storing(_SLOWEST[name])]
    _share_out(names, thread_count())


def _share_out(names: Sequence[str], n_processes: int) -> None:
    n_helpers = min(n_processes - 1, len(names) - 1, _MOST_HELPERS)
    # In a frozen program, `sys.executable` is that program and not Python.
    if n_helpers < 1 or not sys.executable or getattr(sys, "frozen", False):
        return
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        claims = stack.enter_context(tempfile.TemporaryDirectory())
        helpers = [stack.enter_context(_helper(claims, names)) for _ in range(n_helpers)]
        _take_turns(claims, *names)
        for helper in helpers:
            helper.wait()


@contextlib.contextmanager
def _helper(claims: str, names: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    # Without -P, modules in the working folder would be imported in place of the real ones.
    command = [sys.executable, "-P", "-m", __name__, claims, *names]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _take_turns(claims: str, *names: str) -> None:
    """Do each exercise that no other process has claimed, by making a file of its name."""
    for name in names:
        with contextlib.suppress(FileExistsError):
            Path(claims, name).touch(exist_ok=False)
            _exercise(name)


def _exercise(name: str) -> None:
    with held_warnings():
        EXERCISES[name]()


if __name__ == "__main__":
    _take_turns(*sys.argv[1:])
    # Freeing all that compiling made would keep the caller waiting.
    os._exit(0)
