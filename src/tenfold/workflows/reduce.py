"""Replace a table's columns by a few components, and say what they mean and what is lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.linalg import polar
from sklearn import config_context

from tenfold.features.pca import PCA
from tenfold.inference.linear import Projection
from tenfold.inference.model import Model
from tenfold.inference.summarising import with_summaries
from tenfold.inference.unsupervised import Components
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.results.reduction import ReduceResult, RowMap, ScoreCurve
from tenfold.runtime.arrays import Floats
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.streams import draw_rows, stream
from tenfold.runtime.threads import using_threads
from tenfold.runtime.wording import counted, quoted
from tenfold.tables.table import as_numbers
from tenfold.tables.writing import MODEL_FILE, write_rows
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.input_table import InputTable, open_table
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.unsupervised.space import RowSpace, check_scale, shared_inputs

DEFAULT_SHARE = 0.95
# Words and levels spread over so many components that the output would dwarf the table.
_MOST_BY_DEFAULT = 30
_MOST_WORDS = 500
_MAP_ROWS = 1500
_ICA_CELLS = 2_000_000
_ICA_ROUNDS = 300
_MOST_LOADINGS_SAVED = 50_000


@dataclass(frozen=True, repr=False, eq=False)
class Reduction(ReduceResult, Outcome):
    """What `reduce` returns. `frame` has the unused columns, then `component_1` and so on.

    It also has `loadings`, `explained_variance_ratio`, `score_curve` and `model`.
    """

    frame: pl.DataFrame
    model: Model

    def __repr__(self) -> str:
        return " ".join(self.verdict)

    @property
    def scores(self) -> Floats:
        """Each row's components, shape (n_rows, n_components)."""
        return self.frame[:, -self.n_components :].to_numpy()

    def report(self) -> str:
        from tenfold.report.structure import reduce_report

        return reduce_report(self)

    def _summary(self) -> dict[str, Any]:
        limit = max(10, _MOST_LOADINGS_SAVED // self.n_components)
        return {
            "verdict": " ".join(self.verdict),
            "method": self.method,
            "n_components": self.n_components,
            "explained_variance": self.explained_variance,
            "explained_variance_ratio": self.explained_variance_ratio,
            "reconstruction_error": self.reconstruction_error,
            "loadings": [dict(self.leading(i, limit)) for i in range(self.n_components)],
            "target": self.target,
            "score_curve": self.score_curve,
            "rows": {"read": self.rows},
            "columns": self.columns,
            "findings": self.findings,
        }

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        self.model.save(folder / MODEL_FILE)
        write_rows(self.frame, folder / "components.csv")


def _checked_request(components: Any) -> int | float:
    """Return a count as an int and a share as a float, so that 1 is one and 1.0 is all."""
    if isinstance(components, str):
        try:
            text = components.strip()
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
            return _checked_request(int(text) if text.isdigit() else share)
        except ValueError:
            pass
    elif isinstance(components, float | np.floating) and 0 < components <= 1:
        return float(components)
    elif isinstance(components, Real) and float(components) >= 1 and components % 1 == 0:
        return int(float(components))
    raise InputError(
        f"{option('components')} must be a count such as 2, or a share of the variance such as "
        f"0.9, got {components!r}."
    )


def _count_to_keep(
    request: int | float, spectrum: Floats, shape: tuple[int, int], ica: bool
) -> int:
    rank = int(np.count_nonzero(spectrum))
    if rank == 0:
        raise InputError("All rows are alike in the columns used. Add a column that varies.")
    if isinstance(request, float):
        enough = np.searchsorted(np.cumsum(spectrum), request * (1 - 1e-12)) + 1
        return rank if request == 1 else min(int(enough), rank)
    limits = [(shape[1], "columns in use"), (shape[0], "rows")]
    most, what = min([*limits, (rank, "directions in which the rows vary")] if ica else limits)
    if request > most:
        raise InputError(
            f"{option('components', request)} is more than the {most:,} {what}. "
            f"Give {most} or fewer, or a share of the variance such as 0.9."
        )
    return request


def _limit_default(kept: int, source: InputTable) -> int:
    most = max(_MOST_BY_DEFAULT, len(source.used))
    if kept > most:
        message = (
            f"Kept {most} components, although {DEFAULT_SHARE:.0%} of the variance takes {kept:,}. "
            f"For them all, use {option('components', DEFAULT_SHARE)}."
        )
        source.log.add([Finding("components_limited", message)])
    return min(kept, most)


def _independent_rotation(whitened: Floats, source: InputTable, seed: int) -> Floats:
    """Return the rotation under which uncorrelated components look least Gaussian.

    This is symmetric FastICA with the log cosh contrast (Hyvärinen 1999).
    """
    source.log.progress.stage("Finding independent components")
    n_rows, width = whitened.shape
    sample = whitened[draw_rows(n_rows, max(_ICA_CELLS // width, 5000), seed)]
    if len(sample) < n_rows:
        message = f"ICA learned its directions from a random {len(sample):,} rows."
        source.log.add([Finding("sampled", message)])
    rotation = polar(stream("ica", seed).normal(size=(width, width)))[0]
    for _ in range(_ICA_ROUNDS):
        bent = np.tanh(sample @ rotation.T)
        before = rotation
        slopes = 1 - np.einsum("ij,ij->j", bent, bent) / len(sample)
        rotation = polar(bent.T @ sample / len(sample) - slopes[:, None] * rotation)[0]
        if np.abs((rotation * before).sum(axis=1)).min() > 1 - 1e-4:
            return rotation
    message = (
        f"ICA did not settle, so another {option('seed')} would give other components. That "
        "happens when some are close to Gaussian. Try fewer components, or PCA."
    )
    source.log.add([Finding("not_converged", message, serious=True)])
    return rotation


def _unmix(pca: PCA, scores: Floats, source: InputTable, seed: int) -> tuple[Floats, Floats]:
    """Return ICA's unmixing matrix and loadings, largest component first."""
    deviations = np.sqrt(pca.explained_variance_[: scores.shape[1]])
    axes = pca.components_[: len(deviations)]
    rotation = _independent_rotation(scores / deviations, source, seed)
    loadings = (rotation * deviations) @ axes
    order = np.argsort(-(loadings**2).sum(axis=1), kind="stable")
    signs = np.sign(np.take_along_axis(loadings, np.abs(loadings).argmax(axis=1)[:, None], axis=1))
    return (signs * (rotation / deviations) @ axes)[order], (signs * loadings)[order]


def _row_map(source: InputTable, scores: Floats, shares: Floats, seed: int) -> RowMap:
    rows = draw_rows(len(scores), _MAP_ROWS, seed)
    if source.roles.target is None:
        return RowMap.of(scores[rows], shares, len(scores))
    values = as_numbers(source.table.frame[source.roles.target].gather(rows))
    levels = source.table.columns[source.roles.target].levels
    return RowMap.of(scores[rows], shares, len(scores), values, levels)


def _headline(method: str, shares: Floats, n_columns: int, n_features: int) -> list[str]:
    components = counted(
        len(shares), f"{'principal' if method == 'pca' else 'independent'} component"
    )
    total = 100 if shares.sum() > 1 - 1e-9 else min(round(100 * shares.sum(), 1), 99.9)
    keep = "keeps" if len(shares) == 1 else "keep"
    columns = counted(n_columns, "column")
    columns += "" if n_features == n_columns else f" ({n_features:,} once encoded)"
    first_two = [f"The first two, which the map shows, hold {shares[:2].sum():.0%}."]
    headline = f"{components} {keep} {total:g}% of the variance in {columns}."
    return [headline, *first_two] if len(shares) > 2 else [headline]


def _curve_reading(curve: ScoreCurve, target: str) -> str:
    place = curve.counts.index(curve.enough)
    score = curve.scores[place]
    error = curve.std_errors[place]
    if score - 2 * error <= curve.baseline:
        return f"A linear model on them predicts {quoted(target)} no better than guessing."
    how = "does best with" if curve.enough == curve.counts[-1] else "gains little beyond"
    return (
        f"For predicting {quoted(target)}, a linear model {how} "
        f"{counted(curve.enough, 'component')}: {'R²' if curve.metric == 'r2' else curve.metric} "
        f"{score:.3f}, against {curve.baseline:.3f} for guessing."
    )


def reduce(
    data: Any,
    *,
    components: float | str | None = None,
    method: str = "pca",
    scale: str = "z",
    target: str | None = None,
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    only: Sequence[str] | None = None,
    copy: Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Reduction:
    """Reduce a file or a pandas or polars frame to a few components.

    Parameters
    ----------
    components
        A count, or a share of the variance to keep: 1 is one component, and 1.0 all the variance.
        By default 0.95, in no more components than the larger of 30 and the number of columns.
    method
        "pca", or "ica" for independent components within the same principal subspace.
    scale
        How numbers are scaled first: "z", "minmax" or "none".
    target
        A column that takes no part, but colours the map and scores the components.
    copy
        Inputs to keep beside the components, as the columns that were not used are.
    data, drop, include, only, seed, jobs, progress, **reading
        As for `tenfold.fit`.

    Examples
    --------
    >>> reduce(pl.DataFrame({"x": [1.5, 2.5, 8.0], "y": [3.0, 5.0, 16.0]}))
    1 principal component keeps 100% of the variance in 2 columns.
    """
    origin = provenance("reduce", data, changed_options(reduce, locals()), seed)
    check_scale(scale)
    request = DEFAULT_SHARE if components is None else _checked_request(components)
    if method not in ("pca", "ica"):
        raise InputError(f"{option('method')} must be pca or ica, got {method!r}.")
    with using_threads(jobs), config_context(transform_output="default"):
        roles = Roles.of(target, drop=drop, include=include, only=only, copy=copy)
        source = open_table(data, roles, reading, progress)
        rows, columns, people = shared_inputs(source, seed)
        source.log.progress.stage("Finding the components")
        space = RowSpace.fit(rows, columns, scale, _MOST_WORDS, people)
        points = space.points(rows)
        pca = PCA().fit(points)
        spectrum = pca.explained_variance_ratio_
        variances = pca.explained_variance_
        kept = _count_to_keep(request, spectrum, points.shape, ica=method == "ica")
        kept = _limit_default(kept, source) if components is None else kept
        rank = int(np.count_nonzero(spectrum))
        loadings = pca.components_[:kept]
        predictor = Components(space.coordinates, Projection(pca.mean_, loadings))
        scores = predictor.projection.apply(points)
        explained = variances[:kept]
        if method == "ica":
            unmixing, loadings = _unmix(pca, scores, source, seed)
            predictor = Components(space.coordinates, Projection(pca.mean_, unmixing))
            scores = predictor.projection.apply(points)
            explained = (loadings**2).sum(axis=1)

        shares = explained / variances.sum()
        verdict = _headline(method, shares, rows.width, points.shape[1])
        curve = None
        if source.roles.target is not None:
            from tenfold.workflows.unsupervised.score_curve import score_curve

            fit_space = partial(RowSpace.fit, columns=columns, scale=scale, max_words=_MOST_WORDS)
            curve = score_curve(source, source.roles.target, fit_space, kept, rank, seed)
            verdict += [_curve_reading(curve, source.roles.target)] if curve else []

    by_feature = variances[:, None] * pca.components_**2
    lost = by_feature[kept:].sum(axis=0)
    whole = by_feature.sum(axis=0)
    carried = [n for n in source.table.source.columns if n not in rows or n in source.roles.copy]
    frame = source.beside(carried, predictor.outputs(scores))
    model = Model(space.layout.columns, predictor)
    return Reduction(
        rows=rows.height,
        method=method,
        verdict=verdict,
        features=space.names,
        loadings=loadings,
        explained_variance=explained,
        explained_variance_ratio=shares,
        spectrum=spectrum[: max(kept, rank)],
        reconstruction_error=float(np.sqrt(lost.mean() * (1 - 1 / rows.height))),
        feature_errors=np.divide(lost, whole, out=np.zeros_like(lost), where=whole > 0),
        row_map=_row_map(source, scores, shares, seed),
        target=source.roles.target,
        score_curve=curve,
        preparation=space.method(scale),
        columns=source.columns,
        findings=source.log.findings,
        provenance=origin,
        frame=frame,
        model=with_summaries(model, rows, answers=scores, units=people),
    )
