"""What the boosted classifier and regressor share."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import column_or_1d

from tenfold.base.fitting import all_or_nothing
from tenfold.base.inputs import check_choice, check_integer, check_number, check_weights
from tenfold.base.sweep import Method, Predictions, Setting, values_of
from tenfold.inference.trees.nodes import Trees
from tenfold.inference.trees.sums import TreeSum
from tenfold.inference.trees.walking import MAX_CATEGORIES
from tenfold.models.trees.boosting.binning import bin_columns
from tenfold.models.trees.boosting.interactions import read_groups
from tenfold.models.trees.boosting.losses import Loss, Pinball
from tenfold.models.trees.boosting.records import Rules
from tenfold.models.trees.boosting.rounds import Booster
from tenfold.models.trees.boosting.stopping import Watched, has_stalled, set_aside
from tenfold.models.trees.monotonic import read_directions
from tenfold.models.trees.rows import TreeModel, TreeRows, check_magnitudes, draw_seeds, seed_of
from tenfold.runtime.arrays import Array, Floats, Ints, Matrix
from tenfold.runtime.threads import using_threads

_AUTO_STOPPING_ROWS = 10_000
# A smaller sample could outgrow the room that is left in the sums.
LEAST_SUBSAMPLE = 0.01
# The rows outside a sample meet every split, so large trees would be slow.
_MOST_SAMPLED_LEAVES = 1_024


class Boosting(TreeModel):
    """A constant plus many small trees, each a Newton step on the loss.

    References
    ----------
    Friedman (2001), Greedy function approximation: a gradient boosting machine.
    """

    _is_binned = True
    _loss: Loss
    _baseline: Floats
    _trees: Trees
    train_score_: Floats
    validation_score_: Floats

    def _read_targets(self, y: Array, weights: Floats | None) -> tuple[Array, Floats | None]:
        """Choose the loss, and return the targets as it takes them, with the final weights."""
        raise NotImplementedError

    def _encode(self, y: Array) -> Array:
        return y

    def _decode(self, y: Array) -> Array:
        return y

    def _output(self, method: Method, scores: Floats) -> Array:
        """Return a method's answer, with classes as positions, for one or a stack of scores."""
        return self._loss.response(scores)

    @all_or_nothing
    def fit(
        self,
        X: Matrix,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Matrix = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Add up to `max_iter` rounds. Early stopping watches `X_val`, or else rows set aside."""
        return self._fit(X, y, sample_weight, (X_val, y_val, sample_weight_val), keeps_history=True)

    def fit_watching(
        self, X: Matrix, y: Any, sample_weight: Any, held: tuple[Any, ...], tol: float
    ) -> Self:
        """Stop early on the `held` rows, targets and weights, and score no training rows."""
        self.set_params(early_stopping=True, tol=tol)
        return self._fit(X, y, sample_weight, held, keeps_history=False)

    def _fit(
        self, X: Matrix, y: Any, sample_weight: Any, held: tuple[Any, ...], keeps_history: bool
    ) -> Self:
        earlier = copy(self) if self.warm_start and hasattr(self, "_trees") else None
        rows = self._training_rows(X)
        weights = check_weights(sample_weight, len(rows))
        y, weights = self._read_targets(self._one_target(y, len(rows)), weights)
        check_magnitudes(y, weights)
        if earlier is None:
            self._seed: int = seed_of(self.random_state)
        else:
            self._check_warm_start(earlier, "max_iter", "n_iter_", earlier.n_iter_)
        self.is_categorical_ = rows.is_categorical if rows.levels else None
        kept, valid = self._divide(rows, y, weights, *held)
        if len(kept) < len(rows):
            rows, y, weights = rows[kept], y[kept], None if weights is None else weights[kept]
        max_bins = check_integer("max_bins", self.max_bins, 2)
        check_number("max_bins", max_bins, 2, MAX_CATEGORIES)

        if earlier is None:
            self._baseline = self._loss.start(y, weights)
            self.n_trees_per_iteration_ = len(self._baseline)
        watched = []
        with using_threads():
            for part in [(rows, y, weights), *valid]:
                scores = self._first_scores(len(part[1]))
                if earlier is not None:
                    scores = self._add_up(earlier._trees, part[0].matrix)
                watched.append(Watched(*part, scores))
            binned = bin_columns(rows, weights, max_bins)
            rules = self._read_rules(rows)
            booster = Booster(binned, rules, self._loss, y, weights, watched[0].scores)
            self._boost(booster, watched, earlier, keeps_history)
        return self

    def _one_target(self, y: Any, n_rows: int) -> Array:
        y = self._check_target(y, n_rows, None if is_classifier(self) else np.float64)
        return y if y.ndim == 1 else column_or_1d(y, warn=True)

    def _divide(
        self, rows: TreeRows, y: Array, weights: Floats | None, X_val: Any, *targets_val: Any
    ) -> tuple[Ints, list[tuple[TreeRows, Array, Floats | None]]]:
        """Return the rows to train on, and a list with the validation rows if there are any."""
        wanted = check_choice("early_stopping", self.early_stopping, ["auto", True, False])
        y_val, weights_val = targets_val
        is_given = X_val is not None or y_val is not None
        if (X_val is None) != (y_val is None):
            given, absent = ("y_val", "X_val") if X_val is None else ("X_val", "y_val")
            raise ValueError(f"{given} is provided, but {absent} was not provided. Give both.")
        if is_given and not wanted:
            raise ValueError(
                "X_val and y_val serve only early stopping. Pass early_stopping=True, or leave "
                "them out."
            )
        is_large = len(rows) > _AUTO_STOPPING_ROWS
        self.do_early_stopping_ = is_large if wanted == "auto" else bool(wanted)
        kept = np.arange(len(rows)) if weights is None else np.flatnonzero(weights)
        if self.do_early_stopping_ and is_given:
            valid = TreeRows(self._checked_queries(X_val), rows.levels, rows.names, None)
            y_val = self._encode(self._one_target(y_val, len(valid)))
            return kept, [(valid, y_val, check_weights(weights_val, len(valid)))]
        if not self.do_early_stopping_ or self.validation_fraction is None:
            return kept, []
        strata = y[kept] if is_classifier(self) else np.zeros(len(kept))
        is_held = set_aside(strata, self.validation_fraction, self._seed)
        held = kept[is_held]
        return kept[~is_held], [(rows[held], y[held], None if weights is None else weights[held])]

    def _read_rules(self, rows: TreeRows) -> Rules:
        n_rows, n_leaves, depth = len(rows), self.max_leaf_nodes, self.max_depth
        min_leaf = min(check_integer("min_samples_leaf", self.min_samples_leaf), n_rows)
        depth = n_rows if depth is None else min(check_integer("max_depth", depth), n_rows)
        n_leaves = n_rows if n_leaves is None else check_integer("max_leaf_nodes", n_leaves, 2)
        share = check_number("max_features", self.max_features, 0, 1, above=True)
        directions = read_directions(
            self.monotonic_cst, rows, is_multiclass=len(self._baseline) > 1
        )
        subsample = check_number("subsample", self.subsample, LEAST_SUBSAMPLE, 1)
        max_leaves = min(n_leaves, n_rows // min_leaf, 2 ** min(depth, 30))
        if subsample < 1 and (isinstance(self._loss, Pinball) or max_leaves > _MOST_SAMPLED_LEAVES):
            raise ValueError(
                "subsample does not work with the absolute error, quantiles or over "
                f"{_MOST_SAMPLED_LEAVES:,} leaves. Leave it at 1."
            )
        return Rules(
            max_leaves=max_leaves,
            max_depth=depth,
            min_leaf=min_leaf,
            l2=check_number("l2_regularization", self.l2_regularization),
            learning_rate=check_number("learning_rate", self.learning_rate, above=True),
            max_features=math.ceil(share * rows.n_features),
            subsample=subsample,
            cuts_at_random=check_choice("splitter", self.splitter, ["best", "random"]) == "random",
            directions=directions,
            is_monotonic=bool(directions.any()),
            groups=read_groups(self.interaction_cst, rows.n_features),
            updates_scores=not isinstance(self._loss, Pinball),
        )

    def _boost(
        self, booster: Booster, watched: list[Watched], earlier: Self | None, keeps_history: bool
    ) -> None:
        patience = check_integer("n_iter_no_change", self.n_iter_no_change)
        tol = check_number("tol", self.tol)
        keys = draw_seeds(self._seed, check_integer("max_iter", self.max_iter))
        kept = [] if earlier is None else [earlier._trees]
        histories: list[list[float]] = [[], []]
        if earlier is not None:
            histories = [list(earlier.train_score_), list(earlier.validation_score_)]
            keys = keys[earlier.n_iter_ :]
        judge = self._judge(lambda: Trees.join([*kept, booster.trees()]))
        judged = list(zip(watched, histories, strict=False)) if self.do_early_stopping_ else []
        judged = judged if keeps_history else judged[-1:]
        for part, history in judged:
            history[:] = history or [judge(part)]

        for own in keys[:, None] if judged else [keys]:
            booster.add_rounds(own)
            for part in watched[1:]:
                booster.last_round().add_to(part.scores[..., None], part.X.matrix)
            for part, history in judged:
                history.append(judge(part))
            if judged and has_stalled(judged[-1][1], patience, tol):
                break
        self._trees = Trees.join([*kept, booster.trees()])
        self.train_score_, self.validation_score_ = map(np.array, histories)

    def _judge(self, trees_so_far: Callable[[], Trees]) -> Callable[[Watched], float]:
        """Return what scores the model so far on some rows. Higher is better."""
        if self.scoring == "loss":
            return lambda part: -self._loss.mean(part.y, part.scores, part.weights)
        from sklearn.metrics import check_scoring  # Slow to import.

        scorer = check_scoring(self, self.scoring)

        def judge(part: Watched) -> float:
            def scores(X: Matrix) -> Floats:
                if X is part.X.matrix:
                    return part.scores
                return self._add_up(trees_so_far(), self._checked_queries(X))

            so_far = copy(self)
            so_far.__dict__["_scores"] = scores
            weights = {} if part.weights is None else {"sample_weight": part.weights}
            return scorer(so_far, part.X.matrix, self._decode(part.y), **weights)

        return judge

    @property
    def n_iter_(self) -> int:
        """The number of rounds that were fitted."""
        return len(self._trees) // len(self._baseline)

    def _layout(self) -> Any:
        return super()._layout(), list(getattr(self, "classes_", [])), type(self._loss)

    def _first_scores(self, n_rows: int) -> Floats:
        return np.repeat(self._baseline[:, None], n_rows, axis=1)

    def _tree_sum(self, trees: Trees | None = None) -> TreeSum:
        trees = self._trees if trees is None else trees
        return TreeSum(trees, self.n_features_in_, self._baseline, link=self._loss.link)

    def _add_up(self, trees: Trees, X: Matrix) -> Floats:
        return np.ascontiguousarray(self._tree_sum(trees).scores(X).T)

    def _scores(self, X: Matrix) -> Floats:
        X = self._query_rows(X)
        return self._add_up(self._trees, X)

    def _stages(self, X: Matrix, rounds: Sequence[int] | None = None) -> Iterator[Floats]:
        """Yield the scores after each of some rising numbers of rounds, or after every round."""
        X, per_round, n_done = self._query_rows(X), len(self._baseline), 0
        scores = self._first_scores(len(X))
        for count in range(1, self.n_iter_ + 1) if rounds is None else rounds:
            self._trees.part(n_done * per_round, count * per_round).add_to(scores[..., None], X)
            n_done = count
            yield scores.copy()

    def predict(self, X: Matrix) -> Array:
        """Return the predicted number, or the most probable class."""
        scores = self._scores(X)
        return self._decode(self._output("predict", scores))

    def staged_predict(self, X: Matrix) -> Iterator[Array]:
        """Yield the predictions after each round."""
        return (self._decode(self._output("predict", scores)) for scores in self._stages(X))

    def sweepable(self) -> frozenset[str]:
        return frozenset({"max_iter"})

    def sweep(
        self,
        X: Matrix,
        y: Any,
        queries: Matrix,
        settings: Sequence[Setting],
        methods: Collection[Method],
        sample_weight: Floats | None = None,
    ) -> Predictions:
        """Fit the most rounds. A shorter fit is the same up to its end, or to the same stop."""
        counts = [check_integer("max_iter", own) for own in values_of(self, settings, "max_iter")]
        model = clone(self)
        model.max_iter = max(counts)
        model._fit(X, y, sample_weight, (None, None, None), keeps_history=False)
        rounds, positions = np.unique(np.minimum(counts, model.n_iter_), return_inverse=True)
        scores = np.stack(list(model._stages(queries, rounds.tolist())))[positions]
        return {method: model._output(method, scores) for method in methods}
