"""What explore, cluster and reduce print."""

from collections.abc import Sequence

from tenfold.cli.console import print_table, say
from tenfold.report.explore import amount, contents
from tenfold.report.page import number, percent
from tenfold.report.structure import breakdown_table
from tenfold.results.clustering import ClusterResult
from tenfold.results.exploration import ExploreResult, TargetView
from tenfold.results.reduction import ReduceResult
from tenfold.results.summaries import NumberSummary
from tenfold.runtime.wording import counted, shorten


def _table(
    title: str,
    headers: Sequence[str],
    rows: Sequence[Sequence[object]],
    right: Sequence[str],
    limit: int = 30,
) -> None:
    if not rows:
        return
    say("")
    if title:
        say(title, "bold")
    print_table(headers, rows[:limit], right)
    if len(rows) > limit:
        say(f"... and {counted(len(rows) - limit)} more.", "dim")


def _show_numbers(result: ExploreResult) -> None:
    numbers = {n: s for n, s in result.summaries.items() if isinstance(s, NumberSummary)}
    if not numbers:
        return
    headers = ["Min", "Q1", "Median", "Q3", "Max"]
    rows = [
        [
            shorten(name, 24),
            *(
                amount(result, name, value, s.digits)
                for value in (s.min, s.q1, s.median, s.q3, s.max)
            ),
        ]
        for name, s in numbers.items()
    ]
    _table("", ["Number", *headers], rows, headers, 15)
    shares = list(next(iter(numbers.values())).quantiles)
    headers = ["Mean", "Trimmed", "SD", *(f"{100 * share:g}%" for share in shares)]
    rows = [
        [
            shorten(name, 24),
            *(amount(result, name, value, s.digits) for value in (s.mean, s.trimmed_mean_10)),
            number(s.sd, 4),
            *(amount(result, name, value, s.digits) for value in s.quantiles.values()),
        ]
        for name, s in numbers.items()
    ]
    _table("", ["Number", *headers], rows, headers, 15)


def _show_target(target: TargetView) -> None:
    total = sum(target.classes.values())
    classes = [
        [shorten(c, 40), counted(n), percent(n / total, 1)] for c, n in target.classes.items()
    ]
    _table("", [shorten(target.name, 40), "Rows", "Share"], classes, ["Rows", "Share"], 10)
    measure = "Uncertainty removed" if target.classes else "Variance removed"
    rows = [[shorten(link.column, 40), percent(link.strength)] for link in target.ranking]
    _table(f"What each column says about {target.name}", ["Column", measure], rows, [measure], 10)


def show_exploration(result: ExploreResult) -> None:
    say(f"{counted(result.rows, 'row')} and {counted(len(result.columns), 'column')}.", "bold")
    first = dict(list(result.first_rows.items())[:6])
    width = 72 // len(first)
    head = [[shorten(cell, width) for cell in row] for row in zip(*first.values(), strict=True)]
    _table("", [shorten(name, width) for name in first], head[:3], [])
    rows = [
        [
            shorten(use.name, 24),
            use.kind,
            counted(use.missing),
            counted(use.distinct),
            contents(result, use),
        ]
        for use in result.columns
    ]
    _table(
        "",
        ["Column", "Described", "Missing", "Distinct", "Contents"],
        rows,
        ["Missing", "Distinct"],
    )
    _show_numbers(result)
    pairs = [
        [shorten(pair.first, 30), shorten(pair.second, 30), number(round(pair.correlation, 3))]
        for pair in result.pairs[:5]
    ]
    _table("Strongest correlations", ["Column", "With", "r"], pairs, ["r"])
    if result.target:
        _show_target(result.target)


def _show_verdict(sentences: Sequence[str]) -> None:
    say(sentences[0], "bold")
    if sentences[1:]:
        say(" ".join(sentences[1:]))


def show_clustering(result: ClusterResult) -> None:
    _show_verdict(result.verdict)
    headers = ["Cluster", "Rows", "Share"]
    rows = [
        [
            cluster.number,
            counted(cluster.size),
            percent(cluster.share),
            shorten(cluster.description, 120),
        ]
        for cluster in result.clusters
    ]
    _table("", [*headers, "What sets it apart"], rows, headers)
    if result.oddest:
        names = "; ".join(shorten(row.name, 40) for row in result.oddest[:3])
        say(f"The rows furthest from their centres: {names}. The report has more.", "dim")
    for breakdown in result.by:
        headers, *cells = breakdown_table(breakdown, most_levels=5)
        _table(f"{shorten(breakdown.column)} in each cluster", headers, cells, headers)
    headers = ["k", "Spread left", "Silhouette", "By chance"]
    rows = [
        [
            trial.k,
            percent(trial.spread_left),
            f"{trial.silhouette:.3f}",
            f"{trial.by_chance:.3f}",
            ", ".join(
                word for word, k in (("used", result.k), ("elbow", result.elbow)) if k == trial.k
            ),
        ]
        for trial in result.trials
    ]
    _table("", [*headers, ""], rows, headers)
    if result.sampled < result.rows:
        say(f"Silhouettes and these trials come from a random {result.sampled:,} rows.", "dim")


def show_reduction(result: ReduceResult) -> None:
    _show_verdict(result.verdict)
    headers = ["Component", "Variance", "Cumulative"]
    shares = result.explained_variance_ratio
    rows = [
        [
            place + 1,
            percent(share, 1),
            percent(min(round(total, 12), 1), 1),
            ", ".join(
                f"{shorten(name, 24)} {weight:+.2f}" for name, weight in result.leading(place)
            ),
        ]
        for place, (share, total) in enumerate(zip(shares, shares.cumsum(), strict=True))
    ]
    _table("", [*headers, "Largest loadings"], rows, headers, 10)
    say("")
    say(f"Reconstruction error: {number(result.reconstruction_error)} (RMS of a scaled cell).")
