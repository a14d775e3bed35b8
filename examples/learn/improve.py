"""Lesson 5, improve: tuning, penalties, outliers, fewer columns and ensembles."""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline

import tenfold
from tenfold import GridSearchCV, LinearRegression, OrthogonalPolynomials, metrics, plots

rng = np.random.default_rng(0)
X = np.linspace(0, 1, 201)[:, None]
truth = np.sin(3 * np.pi * X[:, 0])
y = truth + rng.normal(scale=0.3, size=len(X))
# The rows are sorted, so unshuffled folds would each leave out a whole stretch of the curve.
folds = KFold(10, shuffle=True, random_state=0)
rmse = {"cv": folds, "scoring": "neg_root_mean_squared_error"}


def polynomial(degree, model):
    return Pipeline([("poly", OrthogonalPolynomials(degree)), ("model", model)])


degrees = range(1, 26)
curve = polynomial(1, LinearRegression())
grid = {"poly__degree": degrees}
search = GridSearchCV(curve, grid, refit="one_se", return_train_score=True, **rmse).fit(X, y)
best = search.best_params_["poly__degree"]

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
left.plot(degrees, -search.cv_results_["mean_train_score"], "--", label="training rows")
left.plot(degrees, -search.cv_results_["mean_test_score"], label="held-out rows")
left.set(xlabel="Degree", ylabel="RMSE")
left.legend()
plots.fitted_curve(search, X, y, ax=right).set_title(f"The chosen degree, {best}")
plt.show()

# %%
penalties = {"model__alpha": np.geomspace(1e-4, 1, 25)}
models = {
    "No penalty": polynomial(25, LinearRegression()),
    "Ridge": GridSearchCV(polynomial(25, tenfold.Ridge()), penalties, **rmse),
    "Lasso": GridSearchCV(polynomial(25, tenfold.Lasso()), penalties, **rmse),
}
miss = {}
for name, model in models.items():
    miss[name] = metrics.root_mean_squared_error(truth, model.fit(X, y).predict(X))
    print(f"{name:11} misses the true curve by {miss[name]:.3f}")

# %%
spoiled = y.copy()
spoiled[rng.choice(len(y), 10, replace=False)] += 5
trimming = tenfold.TrimmedRegressor(LinearRegression(), trim=0.1)
for name, model in {"Least squares": LinearRegression(), "Trimmed": trimming}.items():
    fitted = polynomial(best, model).fit(X, spoiled)
    miss[name] = metrics.root_mean_squared_error(truth, fitted.predict(X))
    print(f"{name:13} misses the true curve by {miss[name]:.3f}")

# %%
pixels, digit = load_digits(return_X_y=True)
knn = Pipeline([("pca", tenfold.PCA()), ("knn", tenfold.KNeighborsClassifier())])
counts = [2, 5, 10, 20, 50]
search = GridSearchCV(knn, {"pca__n_components": counts}, cv=10).fit(pixels, digit)
for count, score in zip(counts, search.cv_results_["mean_test_score"], strict=True):
    print(f"{count:2} components: accuracy {score:.3f}")

# %%
cells, diagnosis = load_breast_cancer(return_X_y=True)
models = {
    "One tree": tenfold.DecisionTreeClassifier(random_state=0),
    "Random forest": tenfold.RandomForestClassifier(random_state=0),
    "Boosting": tenfold.HistGradientBoostingClassifier(random_state=0),
}
accuracy = {}
for name, model in models.items():
    accuracy[name] = tenfold.cross_val_score(model, cells, diagnosis, cv=folds).mean()
    print(f"{name:13} accuracy {accuracy[name]:.3f}")
