"""Group a table's rows with k-means, judge whether the groups are real, and describe them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from sklearn import config_context

from tenfold.features.pca import PCA
from tenfold.inference.model import Model
from tenfold.inference.summarising import with_summaries
from tenfold.inference.unsupervised import Clusters
from tenfold.models.kmeans import KMeans
from tenfold.models.kmeans.rows import as_rows
from tenfold.results.clustering import ClusterProfile, ClusterResult, CountTrial, OddRow
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.results.reduction import RowMap
from tenfold.runtime.arrays import Floats, Ints, Matrix
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.streams import draw_rows
from tenfold.runtime.threads import using_threads
from tenfold.runtime.warning_log import held_warnings
from tenfold.runtime.wording import counted, listed
from tenfold.tables.names import as_names
from tenfold.tables.writing import MODEL_FILE, write_rows
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.input_table import InputTable, open_table
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.unsupervised import choosing, profiles
from tenfold.workflows.unsupervised.naming import cluster_names
from tenfold.workflows.unsupervised.space import SCALES, RowSpace, check_scale, shared_inputs

MOST_TRIED = 12
MOST_CLUSTERS = 500
# A silhouette takes every pair of rows, so it is measured on a sample.
SAMPLE_ROWS = 1500
_MOST_WORDS = 3000
# Beyond this many cells times clusters, ten starts of k-means would take too long.
_MOST_WORK = 10**8
# Kaufman and Rousseeuw call a silhouette from 0.5 reasonable. Many columns narrow every silhouette,
# so a modest one is clear too if it is this many times what chance gives.
_CLEAR = 0.5
_MODEST = 0.35
_ABOVE_CHANCE = 1.25
# Under this silhouette, a row is hardly nearer to its own cluster than to the next.
_FAINT = 0.1
# A cluster with under this part of an even share is more likely a few outliers.
_TINY = 0.02


@dataclass(frozen=True, repr=False, eq=False)
class Clustering(ClusterResult, Outcome):
    """What `cluster` returns.

    `frame` is the input's rows with their `cluster`, counted from 1, and their `distance` from its
    centre. It also has `k`, `structure`, `labels`, `clusters`, `oddest`, `by`, `trials` and
    `model`.
    """

    frame: pl.DataFrame
    model: Model

    def __repr__(self) -> str:
        return " ".join(self.verdict)

    @property
    def labels(self) -> Ints:
        return self.frame["cluster"].to_numpy()

    def report(self) -> str:
        from tenfold.report.structure import cluster_report

        return cluster_report(self)

    def _summary(self) -> dict[str, Any]:
        return {
            "verdict": " ".join(self.verdict),
            "k": self.k,
            "structure": self.structure,
            "silhouette": self.silhouette,
            "variance_explained": self.variance_explained,
            "rows": {"read": self.rows, "sampled": self.sampled},
            "clusters": self.clusters,
            "oddest": self.oddest,
            "by": self.by,
            "trials": self.trials,
            "elbow": self.elbow,
            "columns": self.columns,
            "findings": self.findings,
        }

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        self.model.save(folder / MODEL_FILE)
        write_rows(self.frame, folder / "clusters.csv")


def _check_enough_rows(k: int | None, distinct: int) -> None:
    if distinct < 2:
        raise InputError("All rows are alike in the columns used. Add a column that varies.")
    if k and k > distinct:
        raise InputError(
            f"{option('k', k)} is more than the {distinct:,} distinct rows in the columns used. "
            f"Give {option('k', distinct)} or less, or leave it out."
        )


def _fit_by_size(points: Matrix, k: int, seed: int) -> tuple[KMeans, Ints]:
    """Return a model whose clusters come largest first, and its labels."""
    starts = 10 if points.size * k < _MOST_WORK else 3
    model = KMeans(k, n_init=starts, random_state=seed).fit(points)
    sizes = np.bincount(model.labels_, minlength=k)
    model.cluster_centers_ = model.cluster_centers_[np.argsort(-sizes, kind="stable")]
    return model, model.predict(points).astype(np.intp)


def _distances(space: RowSpace, points: Matrix, centres: Floats, labels: Ints) -> Floats:
    squares = as_rows(points, near=centres).own_distances(centres, labels)
    if space.n_words:
        # A text without a known word lies near every centre and is typical of none. Counting its
        # length as 1, like the others', puts it as far away as an unrelated text.
        squares += np.diff(points[:, space.first_word :].indptr) == 0
    return np.sqrt(np.maximum(squares, 0))


def _describe(
    source: InputTable,
    space: RowSpace,
    rows: pl.DataFrame,
    centres: Floats,
    labels: Ints,
    widths: Floats,
) -> tuple[list[ClusterProfile], list[OddRow], Floats]:
    """Return the clusters, the oddest rows, and every row's distance from its centre.

    `widths` holds the silhouettes of the sampled rows, and NaN for the others.
    """
    sizes = np.bincount(labels)
    points = space.unfenced_points(rows)
    distances = _distances(space, points, centres, labels)
    traits = profiles.traits_by_cluster(source, space, points, labels, len(sizes))
    words = profiles.words_by_cluster(space, centres, sizes)
    names = cluster_names(traits, words, space.weights)
    clusters = [
        ClusterProfile(
            number=label + 1,
            description=names[label],
            size=len(members),
            share=len(members) / len(labels),
            silhouette=float(np.nanmean(widths[members])),
            traits=traits[label],
            words=words[label],
            typical=profiles.typical_rows(source, members, distances[members], traits[label]),
        )
        for label, members in enumerate(
            np.split(labels.argsort(kind="stable"), sizes.cumsum()[:-1])
        )
    ]
    oddest = profiles.oddest_rows(source, space, points, centres, labels, distances)
    return clusters, oddest, distances


def _row_map(points: Matrix, labels: Ints, k: int, n_rows: int) -> RowMap:
    pca = PCA(min(2, *points.shape)).fit(points)
    groups = tuple(str(label + 1) for label in range(k))
    shares = pca.explained_variance_ratio_
    return RowMap.of(pca.transform(points), shares, n_rows, labels.astype(float), groups)


def _structure(trial: CountTrial, silhouette: float) -> Literal["clear", "weak", "none"]:
    if not trial.beats_chance:
        return "none"
    least = np.clip(_ABOVE_CHANCE * trial.by_chance, _MODEST, _CLEAR)
    return "clear" if silhouette >= least else "weak"


def _verdict(
    trials: list[CountTrial], trial: CountTrial, silhouette: float, given: bool
) -> list[str]:
    k = trial.k
    best = choosing.choose(trials)
    digits = 3 if silhouette < _FAINT else 2
    evidence = (
        f"Their silhouette is {silhouette:.{digits}f}, where 1 is far apart and 0 is touching. "
        f"Similar data without clusters reaches {trial.by_chance:.{digits}f}."
    )
    tried = f"from {trials[0].k} to {trials[-1].k}"
    if not any(other.beats_chance for other in trials):
        use = f"The {k} groups are one way to divide the rows, not natural kinds."
        how = [] if given else [f"No count {tried} beat chance, so the elbow was taken."]
        return ["This data shows no real clusters.", f"{use} {evidence}", *how]
    headline = {
        "clear": f"The rows fall into {k} clear clusters.",
        "weak": f"The rows form {k} {'loose' if silhouette >= _FAINT else 'faint'} clusters.",
        "none": f"These {k} groups are no better separated than chance would give.",
    }[_structure(trial, silhouette)]
    how = [] if given else [f"No other count {tried} that beats chance scores higher."]
    if best != k:
        how = [f"Without {option('k')}, {best} clusters would have been chosen."]
    elif not given and k == MOST_TRIED:
        how.append(f"That is the most that was tried, so a larger {option('k')} may fit better.")
    return [headline, " ".join([evidence, *how])]


def _size_findings(clusters: list[ClusterProfile]) -> list[Finding]:
    if not (tiny := [c.number for c in clusters if c.share * len(clusters) < _TINY]):
        return []
    which = f"Cluster {tiny[0]} has" if len(tiny) == 1 else f"Clusters {listed(tiny)} have"
    rows = counted(sum(clusters[number - 1].size for number in tiny), "row")
    message = f"{which} only {rows}. Check whether they are outliers or errors."
    return [Finding("tiny_cluster", message)]


def cluster(
    data: Any,
    *,
    k: int | None = None,
    by: Sequence[str] = (),
    scale: str = "auto",
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    only: Sequence[str] | None = None,
    copy: Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Clustering:
    """Cluster the rows of a file or a pandas or polars frame: numbers, categories, dates and text.

    Parameters
    ----------
    k
        The number of clusters; by default the best from 2 to 12.
    by
        Columns that take no part in the clustering, and are summarised for each cluster.
    copy
        Columns that name the rows in the report. Otherwise no cell of an identifier is shown.
    scale
        How numbers are scaled first: "z", "minmax" or "none". "auto" gives z-scores too, but
        draws in long tails, and keeps a column of two values from deciding the clusters alone.
    data, drop, include, only, seed, jobs, progress, **reading
        As for `tenfold.fit`.

    Examples
    --------
    >>> cluster(pl.DataFrame({"x": [0.1, 9.2, 0.3, 9.0, 0.2]}), k=2).labels
    array([1, 2, 1, 2, 1])
    """
    origin = provenance("cluster", data, changed_options(cluster, locals()), seed)
    check_scale(scale, list(SCALES))
    if k is not None and not (isinstance(k, Integral) and 2 <= k <= MOST_CLUSTERS):
        raise InputError(
            f"{option('k')} must be a whole number from 2 to {MOST_CLUSTERS}, got {k!r}."
        )
    with using_threads(jobs), config_context(transform_output="default"):
        reserved = dict.fromkeys(as_names(by), "describes the clusters, without shaping them")
        roles = Roles.of(drop=drop, include=include, only=only, copy=copy)
        source = open_table(data, roles, reading, progress, reserved)
        outcomes = [source.table.frame[source.table.find(name)] for name in reserved]
        for outcome in outcomes:
            if outcome.name in source.roles.insisted:
                raise InputError(
                    f"{option('by', outcome.name)} keeps that column out of the clustering. Take "
                    f"it out of {option('include')} and {option('only')}."
                )
            profiles.check_breakdown(outcome)
        rows, columns, people = shared_inputs(source, seed)
        distinct = rows.hash_rows().n_unique()
        _check_enough_rows(k, distinct)
        space = RowSpace.fit(rows, columns, scale, _MOST_WORDS, people)
        points = space.points(rows)
        sampled = draw_rows(rows.height, SAMPLE_ROWS, seed)
        sample = points[sampled]
        most = min(MOST_TRIED, distinct, rows.height // 3)
        counts = sorted({2, *range(2, most + 1), k or 2})

        # References and small samples can have too few distinct rows, which is no news to a user.
        with held_warnings():
            trials = choosing.try_counts(sample, space, counts, seed, source.log.progress)
            trial = trials[counts.index(k or choosing.choose(trials))]
            source.log.progress.stage(f"Finding {trial.k} clusters")
            kmeans, labels = _fit_by_size(points, trial.k, seed)
            _check_enough_rows(trial.k, int(np.count_nonzero(np.bincount(labels))))

            source.log.progress.stage("Describing the clusters")
            widths = np.full(rows.height, np.nan)
            between = choosing.distances_between(sample)
            widths[sampled] = choosing.silhouettes(between, labels[sampled])
            centres = kmeans.cluster_centers_
            clusters, oddest, distances = _describe(source, space, rows, centres, labels, widths)
        silhouette = float(widths[sampled].mean())
        source.log.add(_size_findings(clusters))
        verdict = _verdict(trials, trial, silhouette, given=k is not None)
        answers = pl.DataFrame({"cluster": labels + 1, "distance": distances})
        frame = source.beside(source.table.source.columns, answers)
        if not any(other.beats_chance for other in trials):
            source.log.findings.append(Finding("no_real_clusters", verdict[0], serious=True))
        model = Model(space.layout.columns, Clusters(space.coordinates, centres))
        return Clustering(
            rows=rows.height,
            k=trial.k,
            structure=_structure(trial, silhouette),
            verdict=verdict,
            silhouette=silhouette,
            variance_explained=1 - kmeans.inertia_ / choosing.total_spread(points),
            clusters=clusters,
            oddest=oddest,
            by=[profiles.breakdown(source, outcome.name, labels, trial.k) for outcome in outcomes],
            trials=trials,
            elbow=choosing.elbow_of(trials),
            sampled=len(sampled),
            row_map=_row_map(sample, labels[sampled], trial.k, rows.height),
            method=space.method(scale),
            columns=source.columns,
            findings=source.log.findings,
            provenance=origin,
            frame=frame,
            model=with_summaries(model, rows, answers=labels + 1, units=people),
        )
