"""Pictures of what a model learned."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from matplotlib.axes import Axes

from tenfold.charts.chart import BLUE, FAINT, INK, MUTED, colour
from tenfold.plots.style import axes, axes_of_rows, label, legend
from tenfold.results.study import Branch, Importance


def importances(items: Sequence[Importance], *, limit: int = 15, ax: Axes | None = None) -> Axes:
    """Draw how much the score suffers when each column is shuffled, with its standard error."""
    top = sorted(items, key=lambda item: -item.loss)[:limit]
    ax = axes_of_rows(ax, [item.column for item in top], "Score lost when shuffled")
    losses, errors = [item.loss for item in top], [item.std_error for item in top]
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


def _depth(node: Branch | None) -> int:
    return 0 if node is None else 1 + max(_depth(node.yes), _depth(node.no))


def _draw_branch(ax: Axes, node: Branch, depth: int, leaf_rows: Iterator[int]) -> float:
    """Draw a node and all below it, and return its height: midway between its children's."""
    if node.yes is None or node.no is None:
        row, fill = float(next(leaf_rows)), "#e3edf8"
        share = "" if node.share is None else f"{node.share:.0%} of "
        text = f"{label(node.prediction, 22)}\n{share}{node.rows:,} rows"
    else:
        rows = [_draw_branch(ax, child, depth + 1, leaf_rows) for child in (node.yes, node.no)]
        row, fill, text = sum(rows) / 2, "white", label(node.question, 26)
        across = [depth + 1, depth, depth, depth + 1]
        ax.plot(across, [rows[0], rows[0], rows[1], rows[1]], color=FAINT, linewidth=1)
        for answer, height, side in (("yes", rows[0], "bottom"), ("no", rows[1], "top")):
            ax.text(depth + 0.04, height, answer, va=side, color=MUTED, fontsize=8)
    box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": FAINT}
    ax.text(depth, row, text, ha="center", va="center", color=INK, fontsize=8.5, bbox=box)
    return row


def tree(root: Branch, *, ax: Axes | None = None) -> Axes:
    """Draw a small tree from left to right: questions in white, predictions in blue."""
    depth = _depth(root)
    ax = axes(ax, size=(2.1 * depth, min(1 + 0.3 * 2**depth, 20)))
    leaf_rows = count()
    _draw_branch(ax, root, 0, leaf_rows)
    ax.set(xlim=(-0.5, depth - 0.5), ylim=(next(leaf_rows) - 0.4, -0.6))
    ax.set_axis_off()
    return ax
