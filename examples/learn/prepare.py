"""Lesson 2, prepare: encoding, scaling, counting words, and keeping the test rows out of it."""

# %%
import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tenfold import CountVectorizer, KNeighborsClassifier, TableEncoder, cross_val_score, plots

people = pl.DataFrame({"age": [20.0, None, 60.0], "city": ["Lima", "Oslo", "Lima"]})
encoder = TableEncoder(scale="minmax", kinds={"city": "category"})
matrix = encoder.fit_transform(people)
print(encoder.get_feature_names_out(), matrix, sep="\n")

# %%
vectorizer = CountVectorizer()
counts = vectorizer.fit_transform(["win cash, win now", "lunch now"])
print(vectorizer.get_feature_names_out(), counts.toarray(), sep="\n")

# %%
cancer = load_breast_cancer(as_frame=True)
X = cancer.data[["worst area", "worst smoothness"]]
y = cancer.target_names[cancer.target]
models = {
    "Raw": KNeighborsClassifier(15),
    "Scaled": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
}
accuracy = {name: cross_val_score(model, X, y, cv=10).mean() for name, model in models.items()}

_, panels = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for (name, model), ax in zip(models.items(), panels, strict=True):
    print(f"{name} columns: accuracy {accuracy[name]:.3f}")
    plots.decision_regions(model.fit(X, y), X, y, ax=ax).set_title(f"{name} columns")
plt.show()

# %%
rng = np.random.default_rng(0)
noise, coin = rng.normal(size=(100, 5000)), rng.integers(0, 2, 100)

picked = SelectKBest(k=30).fit_transform(noise, coin)  # This has seen every row's answer.
wrong = cross_val_score(KNeighborsClassifier(), picked, coin, cv=10).mean()

pipeline = make_pipeline(SelectKBest(k=30), KNeighborsClassifier())
right = cross_val_score(pipeline, noise, coin, cv=10).mean()
print(f"Columns picked beforehand: {wrong:.2f}. Picked inside each fold: {right:.2f}.")
