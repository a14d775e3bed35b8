"""Run the installed scikit-learn's own tests on Tenfold's estimators of the same names.

    python -m benchmarks.conformance [pytest options, such as -k forest]

This module is also the pytest plugin that swaps the classes. A test counts if it makes one of our
estimators and uses no private name of scikit-learn's. An error or warning must be of the kind that
the test expects; whether it also has the words is counted apart. The run fails if under 95% pass.
"""

import ast
import importlib
import inspect
import re
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import pytest

import tenfold

GOAL = 0.95
# Each public module of scikit-learn, with its test modules for the estimators that we offer.
MODULES = {
    "cluster": ["k_means"],
    "decomposition": ["pca"],
    "ensemble": [
        "forest",
        "weight_boosting",
        "_hist_gradient_boosting/gradient_boosting",
        "_hist_gradient_boosting/monotonic_constraints",
        "_hist_gradient_boosting/warm_start",
    ],
    "feature_extraction.text": ["text"],
    "linear_model": [
        "base",
        "coordinate_descent",
        "logistic",
        "ridge",
        "sparse_coordinate_descent",
    ],
    "model_selection": ["search", "validation"],
    "naive_bayes": ["naive_bayes"],
    "neighbors": ["neighbors"],
    "svm": ["sparse", "svm"],
    "tree": ["export", "monotonic_tree", "tree"],
}

_made: list[str] = []
_reworded: list[str] = []
_outcomes: dict[str, Counter[str]] = {}


def paths() -> Iterator[str]:
    for module, names in MODULES.items():
        package = Path(importlib.import_module(f"sklearn.{module}").__file__ or "").parent
        for name in map(Path, names):
            yield str(package / name.parent / "tests" / f"test_{name.name}.py")


def _watched(method: Any) -> Any:
    @wraps(method)
    def watched(*arguments: Any, **options: Any) -> Any:
        _made.append(method.__qualname__)
        return method(*arguments, **options)

    return watched


def _in_any_words(expect: Any) -> Any:
    """Wrap `pytest.raises` or `pytest.warns`, so that other words are noted and do not fail."""

    @contextmanager
    def noting(kind: Any, match: Any) -> Iterator[Any]:
        with expect(kind) as caught:
            yield caught
        said = [own.message for own in caught] if hasattr(caught, "list") else [caught.value]
        if not any(re.search(match, str(own)) for own in said):
            _reworded.append(match)

    def expecting(*arguments: Any, match: Any = None, **options: Any) -> Any:
        if match is None:
            return expect(*arguments, **options)
        return noting(*arguments or [Warning], match)

    return expecting


def pytest_configure() -> None:
    """Put our classes where the tests import from. scikit-learn's own code keeps its own."""
    pytest.raises, pytest.warns = _in_any_words(pytest.raises), _in_any_words(pytest.warns)
    modules = [importlib.import_module(f"sklearn.{name}") for name in MODULES]
    for module in modules:
        for name in set(tenfold.__all__) & set(module.__all__):
            ours = getattr(tenfold, name)
            if isinstance(ours, type):
                setattr(module, name, ours)
                for method in {"__init__", "fit", "fit_transform", "partial_fit"} & {*dir(ours)}:
                    setattr(ours, method, _watched(getattr(ours, method)))
            else:
                setattr(module, name, _watched(ours))


@cache
def _reach(function: Any) -> tuple[bool, bool]:
    """Say whether a test, or a function beside it that it calls, names ours and private things."""
    is_ours = is_private = False
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        if isinstance(node, ast.Attribute):
            is_ours |= node.attr[0].isupper() and node.attr in tenfold.__all__
            is_private |= bool(re.match("_[^_]", node.attr))
        elif isinstance(node, ast.Name) and node.id in function.__globals__:
            value = function.__globals__[node.id]
            home = getattr(value, "__module__", None) or ""
            is_ours |= _holds_ours(value)
            if home != function.__module__:
                is_private |= home.startswith("sklearn") and not _is_public(node.id, home)
            elif inspect.isfunction(value) and value is not function:
                ours, private = _reach(inspect.unwrap(value))
                is_ours, is_private = is_ours or ours, is_private or private
    return is_ours, is_private


def _holds_ours(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_ours, value.values() if isinstance(value, dict) else value))
    value = value.func if isinstance(value, partial) else value
    return str(getattr(value, "__module__", "")).startswith("tenfold")


def _is_public(name: str, home: str) -> bool:
    """Test utilities count as public, since they do not reach into an estimator."""
    package = sys.modules[home.partition("._")[0]]
    return home.startswith("sklearn.utils") or (hasattr(package, name) and name[0] != "_")


def pytest_collection_modifyitems(items: list[Any]) -> None:
    def counts(item: Any) -> bool:
        is_ours, is_private = _reach(inspect.unwrap(item.function))
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return (is_ours or _holds_ours(parameters)) and not is_private

    items[:] = filter(counts, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Any:
    report = yield
    if call.when == "setup":
        _made.clear()
        _reworded.clear()
    elif call.when == "call" and not _made:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "uses none of ours")
    elif call.when == "call" and not report.skipped:
        outcome = "reworded" if report.passed and _reworded else report.outcome
        _outcomes.setdefault(item.module.__name__, Counter())[outcome] += 1
    return report


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        options = ["-q", "--tb=no", "-rf", "--disable-warnings", "-p", "no:cacheprovider"]
        settings = Path(folder, "pytest.ini")
        settings.write_text("[pytest]\n")
        arguments = [*paths(), *options, "-c", str(settings), *sys.argv[1:]]
        pytest.main(arguments, plugins=[sys.modules[__name__]])
    total = sum(_outcomes.values(), Counter())
    for name, counts in [*_outcomes.items(), ("all", total)]:
        passed, reworded = counts.total() - counts["failed"], counts["reworded"]
        print(f"{passed:5} of {counts.total():5}, {reworded:3} of them in other words  {name}")
    return int(not total or total["failed"] > (1 - GOAL) * total.total())


if __name__ == "__main__":
    sys.exit(main())
