"""Cross-validated search: plan what candidates can share, run it, and score them together."""

from tenfold.search.estimators import GridSearchCV, RandomizedSearchCV

__all__ = ["GridSearchCV", "RandomizedSearchCV"]
