"""Lesson 4, evaluate: test rows, baselines, kinds of mistake, and cross-validation."""

# %%
import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import train_test_split

import tenfold
from tenfold import metrics, plots

cancer = load_breast_cancer()
X, y = cancer.data, cancer.target_names[cancer.target]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

tree = tenfold.DecisionTreeClassifier(random_state=0).fit(X_train, y_train)
print(f"On the training rows: {tree.score(X_train, y_train):.2f}")
print(f"On the test rows:     {tree.score(X_test, y_test):.2f}")
print(f"Always 'benign':      {(y_test == 'benign').mean():.2f}")

# %%
bayes = tenfold.GaussianNB().fit(X_train, y_train)
predicted = bayes.predict(X_test)
stats = metrics.confusion_stats(y_test, predicted, pos_label="malignant")
print(f"Recall {stats.recall:.2f}, precision {stats.precision:.2f}, kappa {stats.kappa:.2f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
plots.confusion_matrix(y_test, predicted, ax=left)
plots.roc_curve(y_test, bayes.predict_proba(X_test)[:, 1], positive="malignant", ax=right)
plt.show()

# %%
scores = tenfold.cross_val_score(tenfold.GaussianNB(), X, y, cv=10)
print("Each fold:", scores.round(2))
print(f"Mean: {scores.mean():.3f}")

# %%
inputs, progress = load_diabetes(return_X_y=True)
estimates = tenfold.cross_val_predict(tenfold.LinearRegression(), inputs, progress, cv=10)
print(f"MAE  {metrics.mean_absolute_error(progress, estimates):.0f}")
print(f"RMSE {metrics.root_mean_squared_error(progress, estimates):.0f}")
print(f"R²   {metrics.r2_score(progress, estimates):.2f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
plots.predicted_against_actual(progress, estimates, ax=left)
plots.residuals(progress, estimates, ax=right)
plt.show()
