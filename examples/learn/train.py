"""Lesson 3, train: nearest neighbours, naive Bayes, regression, a tree and an SVM."""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tenfold import plots

cancer = load_breast_cancer(as_frame=True)
X = cancer.data[["mean radius", "mean texture"]]
y = cancer.target_names[cancer.target]

knn = make_pipeline(StandardScaler(), tenfold.KNeighborsClassifier(9)).fit(X, y)
ax = plots.decision_regions(knn, X, y)
plots.nearest_neighbors(knn, X, y, query=[14.5, 32.5], ax=ax)
plt.show()

# %%
spam = ["win cash now", "win free cash", "free cash prize"]
ham = ["free lunch", "need cash", "we win"]
vectorizer = tenfold.CountVectorizer()
counts = vectorizer.fit_transform(spam + ham)
message = vectorizer.transform(["win free cash, free lunch, win cash"])

chance = {}
for alpha in (0, 1):
    bayes = tenfold.MultinomialNB(alpha=alpha).fit(counts, ["spam"] * 3 + ["ham"] * 3)
    chance[alpha] = bayes.predict_proba(message)[0, 1]
    print(f"alpha = {alpha}: the chance of spam is {chance[alpha]:.2f}")

# %%
rng = np.random.default_rng(0)
hours = rng.uniform(0, 2, (40, 1))
marks = 50 + 20 * hours[:, 0] + rng.normal(0, 5, 40)

line = tenfold.LinearRegression().fit(hours, marks)
descent = tenfold.GradientDescentRegressor(learning_rate=0.3, scale=False).fit(hours, marks)
for name, model in {"Least squares": line, "Gradient descent": descent}.items():
    print(f"{name}: marks = {model.intercept_:.1f} + {model.coef_[0]:.1f} * hours")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
plots.fitted_curve(line, hours, marks, ax=left).set(xlabel="Hours of study", ylabel="Marks")
plots.descent_path(descent, hours, marks, ax=right)
plt.show()

# %%
logistic = tenfold.LogisticRegression().fit(X.to_numpy(), y)
for radius in (11, 15, 19):
    print(f"Radius {radius}: {logistic.predict_proba([[radius, 19]])[0, 1]:.0%} malignant")

# %%
tree = tenfold.DecisionTreeClassifier(max_depth=2).fit(X, y)
plots.tree(tree)
plt.show()

# %%
points, moon = make_moons(150, noise=0.15, random_state=0)
_, panels = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for kernel, ax in zip(("linear", "rbf"), panels, strict=True):
    svm = tenfold.SVC(kernel=kernel, C=10).fit(points, moon)
    print(f"{kernel}: {len(svm.support_)} of the 150 points are support vectors")
    plots.decision_regions(svm, points, moon, ax=ax).set_title(f"{kernel} kernel")
plt.show()
