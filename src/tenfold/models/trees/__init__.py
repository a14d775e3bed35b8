"""Trees and their ensembles, on one node structure and one prediction kernel."""

from tenfold.interop import offer_to_plot_tree, offer_to_shap, offer_to_skl2onnx
from tenfold.models.trees.adaboost import AdaBoostClassifier
from tenfold.models.trees.boosting.estimators import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from tenfold.models.trees.extra import ExtraTreesClassifier, ExtraTreesRegressor
from tenfold.models.trees.forest import RandomForestClassifier, RandomForestRegressor
from tenfold.models.trees.rows import TreeModel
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

offer_to_plot_tree(DecisionTreeClassifier, DecisionTreeRegressor)
offer_to_shap(TreeModel)
offer_to_skl2onnx(*map(globals().__getitem__, __all__))
