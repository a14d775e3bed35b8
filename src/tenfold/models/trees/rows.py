"""The reading of X that all tree models share."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from tenfold.base.inputs import check_integer, refuse_dask
from tenfold.base.validation import check_array, check_is_fitted, validate_data
from tenfold.inference.trees.sums import TreeSum
from tenfold.models.trees import categories
from tenfold.models.trees.columns import Columns, rank_columns, select_rows
from tenfold.runtime.arrays import Array, Bools, Floats, Ints, Matrix, PreparedRows


@dataclass(frozen=True, eq=False)
class TreeRows(PreparedRows):
    """Some rows of a checked matrix whose categories are codes, and the matrix's one sort."""

    whole: Matrix
    levels: categories.Levels
    names: Array | None
    ranked: Columns | None
    chosen: Ints | None = None

    def __len__(self) -> int:
        return self.whole.shape[0] if self.chosen is None else len(self.chosen)

    def __getitem__(self, rows: Any) -> Self:
        chosen = np.arange(len(self)) if self.chosen is None else self.chosen
        return type(self)(self.whole, self.levels, self.names, self.ranked, chosen[rows])

    @property
    def n_features(self) -> int:
        return self.whole.shape[1]

    @property
    def is_categorical(self) -> Bools:
        mask = np.zeros(self.n_features, bool)
        mask[list(self.levels)] = True
        return mask

    @cached_property
    def matrix(self) -> Matrix:
        return self.whole if self.chosen is None else self.whole[self.chosen]

    def columns(self) -> Columns:
        if self.ranked is None:
            return rank_columns(self.matrix)
        return self.ranked if self.chosen is None else select_rows(self.ranked, self.chosen)

    def some_columns(self, which: slice) -> tuple[Array, Floats, Ints]:
        """Return the codes, values and value starts of a few dense columns."""
        if self.ranked is None:
            return rank_columns(self.matrix[:, which])[:3]
        codes, values, starts, _ = self.ranked
        codes = codes[which] if self.chosen is None else codes[which].take(self.chosen, axis=1)
        return codes, values, starts[which.start : which.stop + 1]


class TreeModel(BaseEstimator):
    """An estimator that takes numbers, gaps and categories, or rows that it has prepared."""

    # Boosting takes infinities and no sparse matrix, as in scikit-learn; the others, the reverse.
    _is_binned: ClassVar[bool] = False

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trees")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = not self._is_binned
        return tags

    def prepare_rows(self, X: Matrix) -> PreparedRows:
        """Check and sort the columns once. Any fold of the result fits as its own rows would."""
        return X if isinstance(X, TreeRows) else clone(self)._training_rows(X, is_shared=True)

    def _categorical_features(self) -> Any:
        return self.categorical_features

    def _training_rows(self, X: Matrix, *, is_shared: bool = False) -> TreeRows:
        if not isinstance(X, TreeRows):
            refuse_dask(self, X)
            chosen = categories.categorical_columns(X, self._categorical_features())
            X = self._indexable(X) if chosen else X
            self._levels: categories.Levels = {
                j: categories.learn_levels(categories.cells_of(X, j), j) for j in chosen
            }
            matrix = self._checked(X, reset=True)
            n_jobs = getattr(self, "n_jobs", None)
            # Ranks take more room than the rows, and one fit needs them only to find its bins.
            is_kept = not sparse.issparse(matrix) and (is_shared or not self._is_binned)
            ranked = rank_columns(matrix, n_jobs) if is_kept else None
            X = TreeRows(matrix, self._levels, getattr(self, "feature_names_in_", None), ranked)
        self._levels, self.n_features_in_ = X.levels, X.n_features
        self.__dict__.pop("feature_names_in_", None)
        if X.names is not None:
            self.feature_names_in_ = X.names
        return X

    def _query_rows(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        return self._checked_queries(X)

    def _checked_queries(self, X: Matrix) -> Matrix:
        if not isinstance(X, TreeRows):
            refuse_dask(self, X)
            return self._checked(self._indexable(X) if self._levels else X, reset=False)
        if X.n_features != self.n_features_in_ or X.levels.keys() != self._levels.keys():
            raise ValueError("These rows were prepared with other columns than the model's.")
        if X.levels is self._levels or not X.levels:
            return X.matrix
        matrix = X.matrix.copy()
        for j, levels in X.levels.items():
            codes = np.append(categories.encode(levels, self._levels[j]), np.nan)
            matrix[:, j] = codes[np.nan_to_num(matrix[:, j], nan=len(levels)).astype(int)]
        return matrix

    def _indexable(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            raise TypeError("categorical_features needs dense rows, not a sparse matrix.")
        if hasattr(X, "columns"):
            return X
        X = X if isinstance(X, np.ndarray) else np.array(X, object)
        return check_array(X, dtype=None, ensure_all_finite=False)

    def _checked(self, X: Matrix, *, reset: bool) -> Matrix:
        options: dict[str, Any] = {
            "dtype": np.float64,
            "accept_sparse": False if self._is_binned else "csr",
            "ensure_all_finite": False if self._is_binned else sparse.issparse(X) or "allow-nan",
        }
        if not self._levels:
            return validate_data(self, X, reset=reset, **options)
        validate_data(self, X, reset=reset, skip_check_array=True)
        is_borrowed = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
        if is_borrowed:
            matrix = np.asarray(X, float)
        else:
            matrix = np.empty(X.shape)
            for j in sorted(set(range(X.shape[1])) - set(self._levels)):
                cells = categories.cells_of(X, j)
                if cells.dtype == object:
                    raise ValueError(f"Column {j} holds text: list it in categorical_features.")
                matrix[:, j] = cells
        for j, levels in self._levels.items():
            codes = categories.encode(categories.cells_of(X, j), levels)
            # Categories often come as their codes already, and a large matrix then needs no copy.
            if not np.array_equal(codes, matrix[:, j], equal_nan=True):
                matrix = matrix.copy() if is_borrowed else matrix
                is_borrowed = False
                matrix[:, j] = codes
        return check_array(matrix, input_name="X", estimator=self, **options)

    def _check_target(self, y: Any, n_rows: int, dtype: Any) -> Array:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        is_plain = type(y) is np.ndarray and y.dtype.kind in "iub" and y.ndim == 1
        if is_plain:
            y = np.asarray(y, dtype)
        else:
            y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=self)
        if len(y) != n_rows:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows "
                f"and y has {len(y)}."
            )
        return y

    def _layout(self) -> Any:
        """Return what must stay the same if new trees are to join those already fitted."""
        return self.n_features_in_, {j: own.tolist() for j, own in self._levels.items()}

    def _check_warm_start(self, earlier: Self, size: str, fitted: str, n_fitted: int) -> None:
        """Refuse to go on from an earlier fit that differs."""
        if earlier._layout() != self._layout():
            raise ValueError("warm_start needs the same columns, categories and kind of target.")
        if (wanted := getattr(self, size)) < n_fitted:
            raise ValueError(
                f"{size}={wanted} must be larger than or equal to {fitted}={n_fitted} when "
                "warm_start==True, since it counts the earlier fit too."
            )

    def _tree_sum(self) -> TreeSum:
        raise NotImplementedError

    def _explained_sum(self) -> TreeSum:
        """Return the sum that shap splits into parts. Its scores must be what a method returns."""
        return self._tree_sum()

    def fitted_form(self) -> TreeSum:
        if any(own.tolist() != list(range(len(own))) for own in self._levels.values()):
            raise TypeError("A saved tree reads categories as the codes 0, 1, 2 and so on.")
        return self._tree_sum()


def check_magnitudes(y: Array, weights: Floats | None) -> None:
    """Refuse targets or weights whose products would overflow or vanish, hiding every split."""
    with np.errstate(over="ignore"):
        spread = float(np.ptp(y)) or 1.0
        total = len(y) if weights is None else float(weights.sum())
    if not 2 * abs(math.log10(spread)) + 3 * abs(math.log10(total)) < 290:
        raise ValueError(
            f"The targets span {spread:.3g} and the weights add up to {total:.3g}: too large or "
            "too small to square. Rescale them to nearer 1."
        )


def seed_of(random_state: Any) -> int:
    """Return the number that keys all of a model's draws."""
    if isinstance(random_state, Integral):
        return check_integer("random_state", random_state, 0) % 2**63
    return int(check_random_state(random_state).randint(2**31 - 1))


def draw_seeds(seed: int, count: int) -> Ints:
    """Return a seed for each tree. A longer list begins with every shorter one."""
    return np.random.default_rng(seed).integers(2**31 - 1, size=count)
