"""Trees and their ensembles, on one node structure and one prediction kernel."""

from tenfold.models.trees.adaboost import AdaBoostClassifier
from tenfold.models.trees.boosting.estimators import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from tenfold.models.trees.extra import ExtraTreesClassifier, ExtraTreesRegressor
from tenfold.models.trees.forest import RandomForestClassifier, RandomForestRegressor
from tenfold.models.trees.single import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = [
    "AdaBoostClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
