"""k-means clustering."""

from tenfold.models.kmeans.estimator import KMeans

__all__ = ["KMeans"]
