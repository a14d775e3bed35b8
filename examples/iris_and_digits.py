"""Before and without a target: explore a table, cluster it, and count principal components."""

import matplotlib.pyplot as plt
import polars as pl
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tenfold import PCA, GridSearchCV, KMeans, KNeighborsClassifier, plots

iris = load_iris()
flowers = pl.DataFrame(iris.data, schema=iris.feature_names)
species = iris.target_names[iris.target]

# Look first. The report has each column's summary, and ranks the columns by what they tell.
exploration = tenfold.explore(flowers.with_columns(species=species), target="species")
print("Saved", exploration.save("iris-explore", force=True) / "report.html")

# K-means measures distance, so the column with the biggest numbers decides, and a change of units
# changes the clusters. After scaling, units no longer matter, though lucky raw units can do
# better. Agreement is 1 for a perfect match.
in_cm = flowers.select("sepal width (cm)", "petal width (cm)")
mixed = in_cm.select((pl.nth(0) * 10).alias("sepal width (mm)"), pl.nth(1))
figure, panels = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
kmeans = KMeans(3, n_init=10, random_state=0)
print(f"\n{'Agreement with the species':28}{'both in cm':>12}{'mm and cm':>12}")
models = {"raw": kmeans, "scaled": make_pipeline(StandardScaler(), kmeans)}
for (name, model), ax in zip(models.items(), panels[0], strict=True):
    agreement = [adjusted_rand_score(species, model.fit_predict(table)) for table in (in_cm, mixed)]
    print(f"{name:28}{agreement[0]:12.2f}{agreement[1]:12.2f}")
    plots.decision_regions(model, mixed, ax=ax).set_title(f"Three clusters, {name} columns")

# A digit is 64 pixels, but neighbouring pixels say much the same. One decomposition for each fold
# serves every count. "one_se" takes the first setting within a standard error of the best.
X, y = load_digits(return_X_y=True)
counts = [2, 3, 4, 6, 8, 10, 12, 16, 20, 25, 30, 40, 50]
knn = Pipeline([("pca", PCA()), ("knn", KNeighborsClassifier())])
search = GridSearchCV(knn, {"pca__n_components": counts}, cv=10, refit="one_se").fit(X, y)
enough, accuracy = search.best_params_["pca__n_components"], search.cv_results_["mean_test_score"]
variance = PCA().fit(X).explained_variance_ratio_.cumsum()
print(f"\n{'Components':>10}{'variance':>10}{'accuracy':>10}")
for count, score in zip(counts, accuracy, strict=True):
    print(f"{count:10}{variance[count - 1]:10.0%}{score:10.3f}", "<- enough" * (count == enough))

flat = PCA(2).fit_transform(X)
plots.decision_regions(KNeighborsClassifier(25).fit(flat, y), flat, y, ax=panels[1, 0])
panels[1, 0].set(xlabel="First component of the digits", ylabel="Second component")
panels[1, 1].plot(counts, accuracy, "o-", label="ten-fold accuracy")
panels[1, 1].plot(range(1, 65), variance, label="share of variance")
panels[1, 1].axvline(enough, color="grey", linestyle="--", label="enough")
panels[1, 1].set(title="How many a classifier needs", xlabel="Components")
panels[1, 1].legend()
figure.savefig("iris_and_digits.png")
print("\nSaved iris_and_digits.png")
