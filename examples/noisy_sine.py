"""Fit a noisy sine: gradient descent, the degree of a polynomial, penalties and outliers."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline

from tenfold import (
    GradientDescentRegressor,
    GridSearchCV,
    Lasso,
    LinearRegression,
    OrthogonalPolynomials,
    Ridge,
    TrimmedRegressor,
    metrics,
    plots,
)

rng = np.random.default_rng(0)
X = np.linspace(0, 1, 201)[:, None]
sine = np.sin(3 * np.pi * X[:, 0])
y = sine + rng.normal(scale=0.3, size=len(X))
# The rows are sorted by x, so unshuffled folds would each leave out a whole stretch of the curve.
folds = KFold(10, shuffle=True, random_state=0)
figure, panels = plt.subplots(2, 3, figsize=(14, 7.5), layout="constrained")


def polynomial(degree, model):
    return Pipeline([("poly", OrthogonalPolynomials(degree)), ("model", model)])


def tuned(model, grid, refit=True):
    scoring = "neg_root_mean_squared_error"
    return GridSearchCV(model, grid, cv=folds, scoring=scoring, refit=refit).fit(X, y)


def show(name, model):
    """Only made-up data can tell how far a fit is from the truth behind the noise."""
    print(f"{name:44}{metrics.root_mean_squared_error(sine, model.predict(X)):.3f}")


# Least squares solves for the best line. Gradient descent walks downhill to the same one.
line = LinearRegression().fit(X, y)
descent = GradientDescentRegressor(learning_rate=1.0, scale=False).fit(X, y)
for name, model in {"Least squares": line, f"{descent.n_iter_} steps downhill": descent}.items():
    print(f"{name:20} intercept {model.intercept_:.4f}, slope {model.coef_[0]:.4f}")
plots.descent_cost(descent, ax=panels[0, 0]).set_title("The cost falls")
plots.descent_path(descent, X, y, ax=panels[0, 1]).set_title("The way down")

# A line underfits, and a high degree chases the noise. Cross-validation finds the middle:
# "one_se" takes the lowest degree whose score is within a standard error of the best.
print(f"\n{'':28}RMSE against the sine")
show("a line", line)
degrees = range(1, 21)
search = tuned(polynomial(1, LinearRegression()), {"poly__degree": degrees}, refit="one_se")
degree = search.best_params_["poly__degree"]
show(f"degree {degree}, by cross-validation", search)
panels[0, 2].plot(degrees, -search.cv_results_["mean_test_score"], "o-")
panels[0, 2].set(title="Ten-fold error", xlabel="Degree", ylabel="RMSE", xticks=degrees[::2])
plots.fitted_curve(search, X, y, ax=panels[1, 0]).set_title(f"Degree {degree}")

# Or keep a high degree and penalise it: ridge shrinks every term, and the lasso drops some.
show("degree 20", polynomial(20, LinearRegression()).fit(X, y))
for name, model, marker in (("ridge", Ridge(), "o"), ("lasso", Lasso(), "x")):
    search = tuned(polynomial(20, model), {"model__alpha": np.geomspace(1e-4, 1, 25)})
    weights = search.best_estimator_["model"].coef_
    show(f"degree 20, {name}, {np.count_nonzero(weights)} terms kept", search)
    panels[1, 1].plot(degrees, weights, marker, label=name)
panels[1, 1].set(title="Coefficients", xlabel="Degree of the term", xticks=degrees[::2])
panels[1, 1].legend()

# Squared error lets a few wild rows drag the curve. Trimming sets the worst tenth aside.
spoiled = y.copy()
spoiled[rng.choice(len(y), 10, replace=False)] += 5
dragged = polynomial(degree, LinearRegression()).fit(X, spoiled)
trimmed = polynomial(degree, TrimmedRegressor(LinearRegression(), trim=0.1)).fit(X, spoiled)
show("with outliers, least squares", dragged)
show("with outliers, trimmed", trimmed)
plots.fitted_curve(trimmed, X, spoiled, ax=panels[1, 2]).set_title("Trimmed, and not (dashes)")
panels[1, 2].plot(X, dragged.predict(X), "k--")

figure.savefig("noisy_sine.png")
print("\nSaved noisy_sine.png")
