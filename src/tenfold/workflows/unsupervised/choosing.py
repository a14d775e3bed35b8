"""How many clusters a sample of rows has, and whether it has any."""

from collections.abc import Sequence

import numpy as np

from tenfold.base.matrices import dense
from tenfold.models.kmeans import KMeans
from tenfold.models.kmeans.rows import as_rows
from tenfold.results.clustering import CountTrial
from tenfold.results.progress import Progress
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.streams import stream
from tenfold.runtime.threads import thread_map
from tenfold.workflows.unsupervised.references import Outline, References
from tenfold.workflows.unsupervised.space import RowSpace

_STARTS = 3
_ROUNDS_TO_JUDGE = 2
# Chance varies more among fewer rows than this, and they are quick, so they get twice the tables.
_FEW_ROWS = 500
# Clusters of texts are real if they explain this many times what they do by chance.
_MORE_EXPLAINED = 1.2
_SHAPES: tuple[Outline, ...] = ("box", "box", "blob", "blob", "blob")


def distances_between(points: Matrix) -> Floats:
    squares = as_rows(points, near=points).squared_distances(dense(points))
    return np.sqrt(squares, out=squares)


def silhouettes(distances: Floats, labels: Ints) -> Floats:
    """Return (b - a) / max(a, b) for each row; 0 for a row alone in its cluster.

    a is its mean distance from the rest of its cluster, and b from the nearest other cluster.

    References
    ----------
    Rousseeuw (1987), Silhouettes: a graphical aid to the interpretation and validation of cluster
    analysis.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    totals = np.eye(len(sizes))[labels].T @ distances
    rows = np.arange(len(labels))
    with np.errstate(invalid="ignore", divide="ignore"):
        own = totals[labels, rows] / (sizes[labels] - 1)
        totals[labels, rows] = np.inf
        other = (totals / sizes[:, None]).min(axis=0)
        widths = (other - own) / np.maximum(own, other)
    return np.where(sizes[labels] > 1, np.nan_to_num(widths), 0.0)


def _best_start(points: Matrix, k: int, seed: int) -> KMeans:
    """A poor start shows within a few rounds, so only the best is run to its end."""
    start = KMeans(k, n_init=_STARTS, max_iter=_ROUNDS_TO_JUDGE, random_state=seed).fit(points)
    return KMeans(k, init=start.cluster_centers_, n_init=1, tol=1e-3).fit(points)


def _try(points: Matrix, counts: Sequence[int], seed: int) -> Floats:
    """Return the share of the spread left, and the mean silhouette, for each number of clusters."""
    distances = distances_between(points)
    spread = total_spread(points) or 1.0
    models = [_best_start(points, k, seed) for k in counts]
    widths = [silhouettes(distances, model.labels_).mean() for model in models]
    return np.array([[model.inertia_ / spread for model in models], widths])


def total_spread(points: Matrix) -> float:
    """Return the sum of squared distances from the mean, which is the inertia of one cluster."""
    mean = np.asarray(points.mean(axis=0)).reshape(1, -1)
    labels = np.zeros(points.shape[0], dtype=np.intp)
    return float(as_rows(points, near=mean).own_distances(mean, labels).sum())


def try_counts(
    points: Matrix, space: RowSpace, counts: Sequence[int], seed: int, progress: Progress
) -> list[CountTrial]:
    """Cluster the rows, and tables like them that have no clusters, for each count."""
    n_rows = points.shape[0]
    shapes = _SHAPES * (2 if n_rows < _FEW_ROWS else 1)
    progress.stage("Trying numbers of clusters", 1 + len(shapes))
    references = References(points, space)

    def run(number: int) -> Floats:
        random = stream(f"reference table {number}", seed)
        table = references.draw(shapes[number - 1], random) if number else points
        results = _try(table, counts, seed)
        progress.advance()
        return results

    own, *others = thread_map(run, range(1 + len(shapes)))
    (left, widths) = own
    (left_drawn, drawn) = np.swapaxes(others, 0, 1)
    by_chance = drawn.max(axis=0)
    left_by_chance = left_drawn.min(axis=0)
    scatter = np.median(drawn[np.array(shapes) == "blob"].std(axis=0, ddof=1))
    # The best of a few references is itself uncertain, and many counts get a try at beating it.
    room = np.minimum(np.abs(by_chance), 1 - by_chance)
    margins = 0.002 + np.maximum(room * (0.15 + 0.5 / np.sqrt(n_rows)), 3 * scatter)
    real = (widths > by_chance + margins) & (left < left_by_chance)
    if space.n_words:
        # Most texts share no word, so silhouettes are near 0 even where the topics are plain.
        real |= (widths > by_chance) & (1 - left > _MORE_EXPLAINED * (1 - left_by_chance))
    columns = (left, widths, by_chance, real)
    return [CountTrial(*row) for row in zip(counts, *(c.tolist() for c in columns), strict=True)]


def elbow_of(trials: Sequence[CountTrial]) -> int:
    """Return the count whose spread lies furthest below the line from the first to the last."""
    counts, left = np.transpose([(1, 1.0), *((trial.k, trial.spread_left) for trial in trials)])
    line = np.interp(counts, counts[[0, -1]], left[[0, -1]])
    return int(counts[1 + np.argmax((line - left)[1:])])


def choose(trials: Sequence[CountTrial]) -> int:
    """Take the widest silhouette among those that beat chance, or else the elbow."""
    real = [trial for trial in trials if trial.beats_chance]
    return max(real, key=lambda trial: trial.silhouette).k if real else elbow_of(trials)
