"""Pictures of a study: how the families compare, and what the winner learned."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

import polars as pl
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from tenfold.charts import effects, scores
from tenfold.charts.chart import BLUE, FAINT, INK, MUTED, colour
from tenfold.metrics.table import metric_named
from tenfold.models.trees.branches import branches_of
from tenfold.plots.style import axes, axes_of_rows, draw, label, legend
from tenfold.results.effects import EffectTerm
from tenfold.results.study import Branch, Curve, Entry, Importance
from tenfold.runtime.wording import capital, counted


def leaderboard(
    entries: pl.DataFrame | Sequence[Entry], *, metric: str = "score", ax: Axes | None = None
) -> Axes:
    """Draw a study's leaderboard with standard errors. Grey scores are clearly behind the first."""
    if isinstance(entries, pl.DataFrame):
        entries = [Entry(**row) for row in entries.iter_rows(named=True)]
    scored = [(entry, entry.cv_score) for entry in entries if entry.cv_score is not None]
    names = [entry.title for entry, _ in scored]
    ax = axes_of_rows(ax, names, f"{capital(metric_named(metric).title)} in cross-validation")
    for row, (entry, score) in enumerate(scored):
        ink = BLUE if entry.tied or row == 0 else FAINT
        ax.errorbar(score, row, xerr=entry.cv_std_error, fmt="o", color=ink, linewidth=1.8)
    return ax


def setting_curve(curve: Curve, *, metric: str = "score", ax: Axes | None = None) -> Axes:
    """Draw training and validation score at each value tried, spaced evenly as grids are meant."""
    return draw(scores.setting_curve(curve, metric), ax)


def learning_curve(curve: Curve, *, metric: str = "score", ax: Axes | None = None) -> Axes:
    """Draw training and validation score against the number of training rows."""
    return draw(scores.learning_curve(curve, metric), ax)


def importances(items: Sequence[Importance], *, limit: int = 15, ax: Axes | None = None) -> Axes:
    """Draw how much the score suffers when columns are shuffled, with its standard error."""
    top = sorted(items, key=lambda item: -item.loss)[:limit]
    ax = axes_of_rows(ax, [item.title for item in top], "Score lost when shuffled")
    losses = [item.loss for item in top]
    errors = [item.std_error for item in top]
    ax.barh(range(len(top)), losses, 0.65, xerr=errors, color=BLUE, ecolor=FAINT)
    return ax


def words(
    by_outcome: Mapping[str, Sequence[tuple[str, float]]], *, limit: int = 8, ax: Axes | None = None
) -> Axes:
    """Draw each outcome's most telling words, which come strongest first, with their weights."""
    groups = {outcome: terms[:limit] for outcome, terms in by_outcome.items() if terms}
    ax = axes_of_rows(ax, [word for terms in groups.values() for word, _ in terms], "Weight")
    rows = count()
    bars = [
        ax.barh([next(rows) for _ in terms], [weight for _, weight in terms], 0.65, color=colour(i))
        for i, terms in enumerate(groups.values())
    ]
    legend(ax, [group[0] for group in bars], list(groups), loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _cut(node: Branch, depth: int) -> Branch:
    if node.yes is None or node.no is None:
        return node
    if depth == 0:
        return Branch(f"{node.prediction} …", node.rows, node.share)
    return replace(node, yes=_cut(node.yes, depth - 1), no=_cut(node.no, depth - 1))


def _draw_branch(ax: Axes, node: Branch, depth: int, leaf_rows: Iterator[int]) -> float:
    """Draw a node and all below it, and return its height: midway between its children's."""
    if node.yes is None or node.no is None:
        row = float(next(leaf_rows))
        fill = "#e3edf8"
        share = "" if node.share is None else f"{node.share:.0%} of "
        text = f"{label(node.prediction, 22)}\n{share}{counted(node.rows, 'row')}"
    else:
        rows = [_draw_branch(ax, child, depth + 1, leaf_rows) for child in (node.yes, node.no)]
        row = sum(rows) / 2
        fill = "white"
        text = label(node.question, 26)
        across = [depth + 1, depth, depth, depth + 1]
        ax.plot(across, [rows[0], rows[0], rows[1], rows[1]], color=FAINT, linewidth=1)
        for answer, height, side in (("yes", rows[0], "bottom"), ("no", rows[1], "top")):
            ax.text(depth + 0.04, height, answer, va=side, color=MUTED, fontsize=8)
    box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": FAINT}
    ax.text(depth, row, text, ha="center", va="center", color=INK, fontsize=8.5, bbox=box)
    return row


def tree(
    root: Branch | BaseEstimator,
    *,
    feature_names: Sequence[str] | None = None,
    max_depth: int = 4,
    ax: Axes | None = None,
) -> Axes:
    """Draw a study's tree or a fitted one from left to right: questions white, predictions blue.

    A fitted tree may be scikit-learn's, or the last step of a pipeline. A branch that goes on
    below `max_depth` questions ends in an ellipsis.
    """
    if not isinstance(root, Branch):
        root = branches_of(root, feature_names, max_depth + 1)
    root = _cut(root, max_depth)
    depth = root.depth + 1
    ax = axes(ax, size=(2.1 * depth, min(1 + 0.3 * 2**depth, 20)))
    leaf_rows = count()
    _draw_branch(ax, root, 0, leaf_rows)
    ax.set(xlim=(-0.5, depth - 0.5), ylim=(next(leaf_rows) - 0.4, -0.6))
    ax.set_axis_off()
    return ax


def forest(terms: Sequence[EffectTerm], xlabel: str = "", *, ax: Axes | None = None) -> Axes:
    """Draw each estimate with its interval: blue if that excludes no effect, and otherwise grey.

    Ratios go on a log scale. A number's effect is that of a round step, which its label gives.
    """
    return draw(effects.forest(terms, xlabel), ax, size=(6.0, 1.0 + 0.42 * len(terms)))
