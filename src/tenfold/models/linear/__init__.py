"""Linear models: least squares, with and without penalties, and logistic regression."""

from tenfold.interop import offer_to_skl2onnx
from tenfold.models.linear.elastic_net import ElasticNet, Lasso
from tenfold.models.linear.gradient_descent import GradientDescentRegressor
from tenfold.models.linear.inference import RegressionSummary
from tenfold.models.linear.least_squares import LinearRegression
from tenfold.models.linear.logistic import LogisticRegression
from tenfold.models.linear.rank import dependent_columns
from tenfold.models.linear.ridge import Ridge
from tenfold.models.linear.trimmed import TrimmedRegressor

__all__ = [
    "ElasticNet",
    "GradientDescentRegressor",
    "Lasso",
    "LinearRegression",
    "LogisticRegression",
    "RegressionSummary",
    "Ridge",
    "TrimmedRegressor",
    "dependent_columns",
]

offer_to_skl2onnx(ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge)
