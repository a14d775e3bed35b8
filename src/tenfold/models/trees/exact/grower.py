"""Turns an estimator's parameters and targets into calls of the growing kernel."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from tenfold.base.inputs import check_choice, check_integer, check_number
from tenfold.inference.trees.nodes import Trees
from tenfold.inference.trees.walking import NODE, SUBSET_BYTES
from tenfold.models.trees.columns import Columns, Exceptions, select_rows
from tenfold.models.trees.exact.growing import MEMBERS, Work, grow, new_work
from tenfold.models.trees.exact.medians import rank_targets
from tenfold.models.trees.exact.records import Output, Rules, Task
from tenfold.models.trees.pruning import Limits
from tenfold.models.trees.rows import TreeRows
from tenfold.runtime.arrays import Array, Bools, Floats, Ints, readonly
from tenfold.runtime.threads import check_cancelled, thread_map

LIMITS = frozenset(Limits.__dataclass_fields__)
_UNLIMITED = 2**31 - 1
_SHARED_CELLS = 250_000
_CLASS_CRITERIA = "gini", "entropy", "log_loss"
# Friedman's improvement ranks splits exactly as the squared error does.
_NUMBER_CRITERIA = "squared_error", "friedman_mse", "absolute_error", "poisson"


def read_limits(params: Mapping[str, Any], n_rows: int) -> Limits:
    depth, n_leaves = params["max_depth"], params["max_leaf_nodes"]
    depth = _UNLIMITED if depth is None else check_integer("max_depth", depth)
    if n_leaves is not None:
        n_leaves = check_integer("max_leaf_nodes", n_leaves, 2)
    return Limits(
        max_depth=min(depth, (n_leaves or _UNLIMITED) - 1, _UNLIMITED),
        min_samples_split=_row_count(params, "min_samples_split", 2, n_rows),
        min_impurity_decrease=check_number(
            "min_impurity_decrease", params["min_impurity_decrease"]
        ),
        max_leaf_nodes=n_leaves,
        ccp_alpha=check_number("ccp_alpha", params["ccp_alpha"]),
    )


def read_rules(
    params: Mapping[str, Any],
    limits: list[Limits],
    rows: TreeRows,
    is_classifier: bool,
    directions: Ints,
) -> Rules:
    """Return rules that grow enough of a tree for each of the limits."""
    criteria = _CLASS_CRITERIA if is_classifier else _NUMBER_CRITERIA
    criterion = check_choice("criterion", params["criterion"], criteria)
    min_leaf = _row_count(params, "min_samples_leaf", 1, len(rows))
    share = check_number("min_weight_fraction_leaf", params["min_weight_fraction_leaf"], 0, 0.5)
    return Rules(
        is_classifier=is_classifier,
        uses_logs=criterion in ("entropy", "log_loss", "poisson"),
        uses_medians=criterion == "absolute_error",
        is_random=check_choice("splitter", params["splitter"], ["best", "random"]) == "random",
        max_features=feature_count(params["max_features"], rows.n_features),
        max_depth=max(own.max_depth for own in limits),
        min_split=max(2 * min_leaf, min(own.min_samples_split for own in limits)),
        min_leaf=min_leaf,
        min_weight_share=share,
        # Only a shortcut, with room for rounding: the limit itself is applied to the grown tree.
        min_gain=0.99 * min(own.min_impurity_decrease for own in limits),
        # A classifier's first value is the share of the negative class.
        directions=readonly(-directions if is_classifier else directions, np.int64),
    )


def _row_count(params: Mapping[str, Any], name: str, least: int, n_rows: int) -> int:
    if isinstance(params[name], Integral):
        if int(params[name]) < least:
            raise ValueError(
                f"The {name!r} parameter of a tree must be an int in the range [{least}, inf) or a "
                f"float in the range (0.0, 1.0], got {params[name]!r}."
            )
        return min(int(params[name]), _UNLIMITED)
    advice = "Give a number of rows, or a share of them."
    share = check_number(name, params[name], 0, 1, above=True, advice=advice)
    return max(least, math.ceil(share * n_rows))


def feature_count(wanted: Any, n_features: int) -> int:
    if wanted is None:
        return n_features
    if isinstance(wanted, Integral):
        return min(check_integer("max_features", wanted), n_features)
    if isinstance(wanted, str):
        is_root = check_choice("max_features", wanted, ["sqrt", "log2"]) == "sqrt"
        return max(1, int(math.sqrt(n_features) if is_root else math.log2(n_features)))
    return max(1, int(check_number("max_features", wanted, 0, 1, above=True) * n_features))


@dataclass(frozen=True)
class Grower:
    """Grows trees on one set of rows. `width` counts the classes or targets of all outputs."""

    columns: Columns
    is_categorical: Bools
    targets: Floats
    width: int

    @cached_property
    def _frozen_columns(self) -> Columns:
        def frozen(parts: Sequence[Any]) -> list[Any]:
            return [readonly(part, part.dtype) for part in parts]

        codes, values, value_starts = frozen(self.columns[:-1])
        return Columns(codes, values, value_starts, Exceptions(*frozen(self.columns.exceptions)))

    def grow(self, rules: Rules, weights: Floats, seeds: Ints) -> Trees:
        """Grow a tree for each seed and each row of `weights`, shape (n_trees, n_rows)."""
        return self._run(rules, weights, seeds, (0, 0), 0, 0.0)[0]

    def grow_one(
        self, rules: Rules, weights: Floats, seed: int, depth: int = 0, whole_weight: float = 0.0
    ) -> Trees:
        """Grow one tree. A large one hands its branches to threads.

        Each branch gets a copy of just its own rows, which fits the cache better.
        """
        n_rows, is_sparse = len(weights), self.columns.codes.size == 0
        is_large = n_rows * rules.max_features > _SHARED_CELLS and rules.max_depth - depth > 3
        is_shared = is_large and not is_sparse and not rules.directions.any()
        deferred = (max(n_rows // 64, 500), n_rows // 3) if is_shared else (0, 0)
        top, work = self._run(rules, weights[None], np.array([seed]), deferred, depth, whole_weight)
        cursor = work.cursor[0]
        if cursor["n_deferred"] == 0:
            return top

        def branch(entry: Any) -> Trees:
            rows = work.lists[MEMBERS, entry["start"] : entry["stop"]]
            own = replace(self, columns=select_rows(self.columns, rows), targets=self.targets[rows])
            level = int(top.nodes["depth"][entry["node"]])
            return own.grow_one(rules, weights[rows], entry["key"], level, cursor["tree_weight"])

        entries = work.pending[-cursor["n_deferred"] :]
        entries = entries[np.argsort(entries["start"] - entries["stop"], kind="stable")]
        return top.grafted(entries["node"], thread_map(branch, entries))

    def _run(
        self, rules: Rules, weights: Floats, seeds: Ints, *placement: Any
    ) -> tuple[Trees, Work]:
        n_rows, n_outputs = self.targets.shape
        task = Task(
            readonly(self.targets),
            readonly(self.is_categorical, bool),
            readonly(weights),
            readonly(seeds, np.int64),
            *placement,
        )
        columns = self._frozen_columns
        work = new_work(columns, n_rows, n_outputs, self.width)
        cursor = work.cursor[0]
        cursor["n_subsets"] = 1
        room = 4 + min(len(seeds) * n_rows // 2, len(seeds) << min(rules.max_depth + 1, 20))
        out = Output(
            np.empty(room, NODE),
            np.empty(len(seeds) + 1, np.int64),
            np.zeros((2 + room // 8 * bool(self.is_categorical.any()), SUBSET_BYTES), np.uint8),
            np.empty((room, self.width)),
            np.empty((room, 3)),
        )
        ranked = rank_targets(self.targets, work.lists.shape[1]) if rules.uses_medians else None
        while not grow(columns, task, rules, work, out, ranked):
            check_cancelled()
            if cursor["n_nodes"] + 3 > len(out.nodes):
                names = "nodes", "values", "statistics"
                out = out._replace(**{name: _doubled(getattr(out, name)) for name in names})
            if cursor["n_subsets"] == len(out.subsets):
                out = out._replace(subsets=_doubled(out.subsets))
        trees = Trees(
            out.nodes[: cursor["n_nodes"]],
            out.starts,
            out.subsets[: cursor["n_subsets"]],
            out.values[: cursor["n_values"]],
            out.statistics[: cursor["n_nodes"]],
        )
        return trees, work


def _doubled(array: Array) -> Array:
    larger = np.empty((2 * len(array), *array.shape[1:]), array.dtype)
    larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return larger
