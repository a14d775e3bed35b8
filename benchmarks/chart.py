"""Draw the README's chart: `python -m benchmarks.chart RESULTS docs/speed.svg`.

RESULTS is the file that `python -m benchmarks --json RESULTS` wrote.
"""

import json
import sys
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from tenfold.charts.chart import BLUE, INK, MUTED


def main(results: str, picture: str) -> None:
    rows = map(json.loads, Path(results).read_text(encoding="utf-8").splitlines())
    ratios = {
        row["row"].removeprefix("search/"): next(iter(row["peers"].values()))["ratio"]
        for row in rows
        if row["goal"] and row["row"].startswith("search/")
    }
    names = sorted(ratios, key=ratios.__getitem__)
    figure = Figure(figsize=(6.4, 0.3 * len(names) + 0.9), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(names, [ratios[name] - 1 for name in names], 0.65, left=1, color=BLUE)
    ax.bar_label(bars, [f"{ratios[name]:.0f}x" for name in names], padding=4, color=INK)
    ax.set(xscale="log", xlim=(1, 2 * max(ratios.values())))
    ax.set_xticks([1, 10, 100], ["1x", "10x", "100x"], color=MUTED)
    ax.set_xlabel("Times faster than the same grid search in scikit-learn", color=MUTED)
    ax.tick_params(which="both", length=0)
    ax.spines[:].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tenfold"}):
        figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
