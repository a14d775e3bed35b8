"""The default score of every regressor."""

from typing import Any

from sklearn.base import RegressorMixin

from tenfold.runtime.arrays import Matrix


class Regressor(RegressorMixin):
    def score(self, X: Matrix, y: Any, sample_weight: Any = None) -> float:
        """Return R². Unlike scikit-learn's, it is 0 or 1 for a truth constant up to rounding."""
        from tenfold.metrics import r2_score  # Slow to import.

        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
