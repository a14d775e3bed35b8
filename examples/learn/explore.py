"""Lesson 1, explore: summaries, a scatter plot, k-means and principal components."""

# %%
import matplotlib.pyplot as plt
import polars as pl
from sklearn.datasets import load_digits, load_iris

import tenfold
from tenfold import PCA, KMeans, plots

iris = load_iris()
flowers = pl.DataFrame(iris.data, schema=iris.feature_names)
species = iris.target_names[iris.target]

found = tenfold.explore(flowers.with_columns(species=species), target="species")
for name in flowers.columns:
    print(f"{name:18} mean {found.summaries[name].mean:.2f}, spread {flowers[name].std():.2f}")
closest = found.pairs[0]
print(f"The strongest correlation is {closest.correlation:.2f}")

# %%
petals = flowers.select("petal length (cm)", "petal width (cm)")
kmeans = KMeans(n_clusters=3, n_init=10, random_state=0).fit(petals)
for cluster in range(3):
    members = species[kmeans.labels_ == cluster].tolist()
    print(f"Cluster {cluster}:", {name: members.count(name) for name in sorted(set(members))})

plots.decision_regions(kmeans, petals).set_title("Three clusters, found without the species")
plt.show()

# %%
pixels, digit = load_digits(return_X_y=True)
pca = PCA().fit(pixels)
kept = pca.explained_variance_ratio_.cumsum()
for count in (2, 10, 30):
    print(f"{count:2} components keep {kept[count - 1]:.0%} of the variance")

first, second = pca.transform(pixels)[:, :2].T
_, ax = plt.subplots(layout="constrained")
for shown in (0, 1, 3, 4):
    ax.scatter(first[digit == shown], second[digit == shown], s=10, label=shown)
ax.set(xlabel="First component", ylabel="Second component")
ax.legend(title="Digit")
plt.show()
