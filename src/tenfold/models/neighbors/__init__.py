"""Nearest neighbours, in one order under every algorithm: by distance, then by row number."""

from tenfold.models.neighbors.estimators import KNeighborsClassifier, KNeighborsRegressor

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor"]
