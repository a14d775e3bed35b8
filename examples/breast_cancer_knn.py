"""Diagnose breast cancer with nearest neighbours: scaling, choosing k, and honest scores."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import PredefinedSplit, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tenfold import GridSearchCV, KNeighborsClassifier, plots

cancer = load_breast_cancer()
X, y = cancer.data, cancer.target_names[cancer.target]
# A quarter of the rows is set aside now, and plays no part in any choice.
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
knn = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])

# Areas run into the thousands and smoothness stays below 1, so raw distances are all about area.
# Inside a pipeline, the scaler learns from the training part of each fold only.
scaling = GridSearchCV(knn, {"scale": ["passthrough", StandardScaler()]}, cv=10)
raw, scaled = scaling.fit(X_train, y_train).cv_results_["mean_test_score"]
print(f"Accuracy with raw columns {raw:.3f}, with scaled columns {scaled:.3f}")

# With k = 1 each training row is its own neighbour, so the training score is perfect and empty.
ks = list(range(1, 52, 2))
grid = {"knn__n_neighbors": ks}
ten_fold = GridSearchCV(knn, grid, cv=10, return_train_score=True).fit(X_train, y_train)
on_training, on_folds = (ten_fold.cv_results_[f"mean_{part}_score"] for part in ("train", "test"))
print(f"With k = 1: {on_training[0]:.3f} on the training rows, {on_folds[0]:.3f} on others")

# A 50/25/25 split validates on a third of the training rows. Ten folds use each of them once, so
# their curve is steadier. Either way, the score that picked k flatters it; the test rows do not.
validation = np.where(np.arange(len(y_train)) % 3 == 0, 0, -1)
one_split = GridSearchCV(knn, grid, cv=PredefinedSplit(validation)).fit(X_train, y_train)
print(f"\n{'':16}{'k':>3}{'validation':>12}{'test':>8}")
for name, search in {"50/25/25 split": one_split, "ten folds": ten_fold}.items():
    k = search.best_params_["knn__n_neighbors"]
    print(f"{name:16}{k:3}{search.best_score_:12.3f}{search.score(X_test, y_test):8.3f}")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
left.plot(ks, on_training, "--", label="training rows")
left.plot(ks, one_split.cv_results_["mean_test_score"], label="one validation split")
left.plot(ks, on_folds, label="ten folds")
left.set(title="Small k overfits, large k underfits", xlabel="k", ylabel="Accuracy")
left.legend()

two_columns = X_train[:, :2]
knn.set_params(**ten_fold.best_params_).fit(two_columns, y_train)
plots.decision_regions(knn, two_columns, y_train, ax=middle)
plots.nearest_neighbors(knn, two_columns, y_train, query=[14.5, 32.5], ax=middle)
middle.set(title="The vote, on two columns", xlabel="Mean radius", ylabel="Mean texture")

plots.confusion_matrix(y_test, ten_fold.predict(X_test), ax=right).set_title("The test rows")
figure.savefig("breast_cancer_knn.png")
print("\nSaved breast_cancer_knn.png")
