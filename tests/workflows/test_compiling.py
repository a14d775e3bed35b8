"""`tenfold compile` leaves nothing for a later run to compile."""

import subprocess
import sys

import pytest

from tenfold.workflows import compiling
from tenfold.workflows.selection.plan import Plan

# In a process of its own, since other tests load kernels too. A kernel is asked of the cache once
# for each signature, whether or not the cache then has it.
PROGRAM = """
import importlib, pkgutil, sys, warnings
import numpy as np, polars as pl, scipy.sparse
import tenfold
from tenfold.cli.main import app
from tenfold.runtime.kernel_cache import KernelCache
from tenfold.runtime.threads import using_threads

def signatures():
    found = {}
    for module in list(sys.modules.values()):
        if module.__name__.startswith("tenfold."):
            for kernel in list(vars(module).values()):
                if isinstance(getattr(kernel, "_cache", None), KernelCache):
                    found[kernel._cache._name] = set(kernel.signatures)
    return found

app(["compile", "--quiet"], standalone_mode=False)
for module in pkgutil.walk_packages(tenfold.__path__, "tenfold."):
    if "@kernel" in open(importlib.util.find_spec(module.name).origin, encoding="utf-8").read():
        importlib.import_module(module.name)
compiled = signatures()

warnings.simplefilter("ignore")
rng = np.random.default_rng(1)
X, y = rng.integers(4, size=(90, 300)) * (rng.random((90, 300)) < 0.05), np.arange(90) % 3
frozen = np.asfortranarray(X[:, :6], np.float64)
frozen.flags.writeable = False
layouts = [frozen, X[:, :6].astype(np.float32), X, scipy.sparse.csc_matrix(X), pl.DataFrame(frozen)]
for name in tenfold.__all__:
    kind = getattr(tenfold, name)
    if not hasattr(kind, "predict") or not hasattr(kind, "sweep") or name == "MixedNB":
        continue
    for rows in layouts:
        model = kind()
        model.set_params(**{own: 3 for own in ("n_estimators", "max_iter") if own in vars(model)})
        if not scipy.sparse.issparse(rows) or model.__sklearn_tags__().input_tags.sparse:
            model.fit(rows, y).predict(rows[:1])
with using_threads(2):
    tenfold.HistGradientBoostingRegressor(max_iter=2).fit(rng.random((9000, 40)), range(9000))
words = [f"notes on {'cats' if own else 'dogs'} number {i % 7}, {i}" for i, own in enumerate(y)]
frame = pl.DataFrame({"x": y + rng.normal(size=90), "z": rng.random(90), "note": words, "y": y})
tenfold.fit(frame, "y", effort="quick").model.explain(frame)
tenfold.cluster(frame.drop("note"))

print("unused:", sorted(name for name, own in compiled.items() if not own))
print("new:", [(name, own) for name, own in signatures().items() if own != compiled[name]])
"""


def test_nothing_compiles_after_the_command():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)

    assert done.stdout.splitlines() == ["unused: []", "new: []"], done.stderr


def test_a_helper_takes_the_exercises_that_are_not_claimed(tmp_path):
    (tmp_path / "no such exercise").touch()

    with compiling._helper(str(tmp_path), ["no such exercise", "knn"]) as helper:
        assert helper.wait() == 0

    assert (tmp_path / "knn").exists()


def test_no_helper_starts_once_the_kernels_are_stored(monkeypatch):
    for name in ("trees", "svm", "knn"):
        compiling.EXERCISES[name]()
    monkeypatch.setattr(compiling, "_helper", lambda *_: pytest.fail("a helper was started"))

    compiling.compile_for(Plan(("svm", "knn")))
