"""Classical machine learning: from a raw file to a verdict, with searches that share their work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tenfold.runtime import forks as _forks  # noqa: F401  (must be watching before any fork)
from tenfold.runtime.version import __version__ as __version__

if TYPE_CHECKING:
    from tenfold import metrics as metrics
    from tenfold import plots as plots
    from tenfold.features.encoder import TableEncoder as TableEncoder
    from tenfold.features.pca import PCA as PCA
    from tenfold.features.polynomials import OrthogonalPolynomials as OrthogonalPolynomials
    from tenfold.features.text import CountVectorizer as CountVectorizer
    from tenfold.features.text import TfidfVectorizer as TfidfVectorizer
    from tenfold.inference.model import Model as Model
    from tenfold.inference.model import load as load
    from tenfold.models.bayes import BernoulliNB as BernoulliNB
    from tenfold.models.bayes import CategoricalNB as CategoricalNB
    from tenfold.models.bayes import GaussianNB as GaussianNB
    from tenfold.models.bayes import MixedNB as MixedNB
    from tenfold.models.bayes import MultinomialNB as MultinomialNB
    from tenfold.models.kmeans import KMeans as KMeans
    from tenfold.models.linear import ElasticNet as ElasticNet
    from tenfold.models.linear import GradientDescentRegressor as GradientDescentRegressor
    from tenfold.models.linear import Lasso as Lasso
    from tenfold.models.linear import LinearRegression as LinearRegression
    from tenfold.models.linear import LogisticRegression as LogisticRegression
    from tenfold.models.linear import Ridge as Ridge
    from tenfold.models.linear import TrimmedRegressor as TrimmedRegressor
    from tenfold.models.neighbors import KNeighborsClassifier as KNeighborsClassifier
    from tenfold.models.neighbors import KNeighborsRegressor as KNeighborsRegressor
    from tenfold.models.svm import SVC as SVC
    from tenfold.models.svm import SVR as SVR
    from tenfold.models.svm import LinearSVC as LinearSVC
    from tenfold.models.trees import AdaBoostClassifier as AdaBoostClassifier
    from tenfold.models.trees import DecisionTreeClassifier as DecisionTreeClassifier
    from tenfold.models.trees import DecisionTreeRegressor as DecisionTreeRegressor
    from tenfold.models.trees import ExtraTreesClassifier as ExtraTreesClassifier
    from tenfold.models.trees import ExtraTreesRegressor as ExtraTreesRegressor
    from tenfold.models.trees import (
        HistGradientBoostingClassifier as HistGradientBoostingClassifier,
    )
    from tenfold.models.trees import HistGradientBoostingRegressor as HistGradientBoostingRegressor
    from tenfold.models.trees import RandomForestClassifier as RandomForestClassifier
    from tenfold.models.trees import RandomForestRegressor as RandomForestRegressor
    from tenfold.runtime.errors import InputError as InputError
    from tenfold.runtime.errors import ModelFileError as ModelFileError
    from tenfold.search.sklearn_compat.searches import GridSearchCV as GridSearchCV
    from tenfold.search.sklearn_compat.searches import RandomizedSearchCV as RandomizedSearchCV
    from tenfold.search.sklearn_compat.validation import cross_val_predict as cross_val_predict
    from tenfold.search.sklearn_compat.validation import cross_val_score as cross_val_score
    from tenfold.search.sklearn_compat.validation import cross_validate as cross_validate
    from tenfold.search.sklearn_compat.validation import learning_curve as learning_curve
    from tenfold.search.sklearn_compat.validation import validation_curve as validation_curve
    from tenfold.tables.reading import read_table as read_table
    from tenfold.workflows.cluster import cluster as cluster
    from tenfold.workflows.compare import compare as compare
    from tenfold.workflows.drift import drift as drift
    from tenfold.workflows.effects import effects as effects
    from tenfold.workflows.evaluate import evaluate as evaluate
    from tenfold.workflows.explore import explore as explore
    from tenfold.workflows.fit import fit as fit
    from tenfold.workflows.forecast import forecast as forecast
    from tenfold.workflows.reduce import reduce as reduce
    from tenfold.workflows.refit import refit as refit
    from tenfold.workflows.selection.candidate import Candidate as Candidate
    from tenfold.workflows.serve import serve as serve
    from tenfold.workflows.study import Study as Study

# Names load on first use, so that `tenfold --help` imports no NumPy.
_EXPORTS = {
    "features.encoder": ["TableEncoder"],
    "features.pca": ["PCA"],
    "features.polynomials": ["OrthogonalPolynomials"],
    "features.text": ["CountVectorizer", "TfidfVectorizer"],
    "models.bayes": ["BernoulliNB", "CategoricalNB", "GaussianNB", "MixedNB", "MultinomialNB"],
    "models.kmeans": ["KMeans"],
    "models.linear": [
        "ElasticNet",
        "GradientDescentRegressor",
        "Lasso",
        "LinearRegression",
        "LogisticRegression",
        "Ridge",
        "TrimmedRegressor",
    ],
    "models.neighbors": ["KNeighborsClassifier", "KNeighborsRegressor"],
    "models.svm": ["SVC", "SVR", "LinearSVC"],
    "models.trees": [
        "AdaBoostClassifier",
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "HistGradientBoostingClassifier",
        "HistGradientBoostingRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "runtime.errors": ["InputError", "ModelFileError"],
    "search.sklearn_compat.searches": ["GridSearchCV", "RandomizedSearchCV"],
    "search.sklearn_compat.validation": [
        "cross_val_predict",
        "cross_val_score",
        "cross_validate",
        "learning_curve",
        "validation_curve",
    ],
    "tables.reading": ["read_table"],
    "workflows.cluster": ["cluster"],
    "workflows.compare": ["compare"],
    "workflows.drift": ["drift"],
    "workflows.effects": ["effects"],
    "workflows.evaluate": ["evaluate"],
    "workflows.explore": ["explore"],
    "workflows.fit": ["fit"],
    "workflows.forecast": ["forecast"],
    "inference.model": ["Model", "load"],
    "workflows.reduce": ["reduce"],
    "workflows.refit": ["refit"],
    "workflows.serve": ["serve"],
    "workflows.selection.candidate": ["Candidate"],
    "workflows.study": ["Study"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBPACKAGES = ["metrics", "plots"]

if not TYPE_CHECKING:
    __all__ = sorted([*_HOMES, *_SUBPACKAGES])

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return import_module(f"tenfold.{name}")
        if name in _HOMES:
            return getattr(import_module(f"tenfold.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'tenfold' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
