"""Run the benchmark rows and print a Markdown table: `python -m benchmarks [FILTER ...]`."""

import argparse
import json
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks import rows
from benchmarks.data import Unavailable
from benchmarks.harness import Row, measure

HEADER = (
    "| Row | Data | Tenfold | Peak | Peer | Peer's time | Ratio (range) | Goal | Check |\n"
    "| --- | --- | ---: | ---: | --- | ---: | ---: | ---: | --- |"
)


def all_rows() -> list[Row]:
    modules = [f"{rows.__name__}.{module.name}" for module in pkgutil.iter_modules(rows.__path__)]
    return [row for module in modules for row in import_module(module).ROWS]


def table_lines(result: dict[str, Any]) -> list[str]:
    ours = [result["row"], result["data"], f"{result['seconds']:.3g} s"]
    ours.append(f"{result['peak_megabytes']:.0f} MB")
    goal = f"{result['goal']:g}x" if result["goal"] else ""
    lines = []
    for name, peer in result["peers"].items():
        ratio = "**{:.3g}x** ({:.3g} to {:.3g})".format(peer["ratio"], *peer["spread"])
        check = peer["evidence"] if peer["agrees"] else f"DIFFERENT: {peer['evidence']}"
        cells = [*ours, name, f"{peer['seconds']:.3g} s", ratio, goal, check]
        lines.append(f"| {' | '.join(cells)} |")
        ours, goal = [""] * len(ours), ""
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run what has one of these in 'row: data'")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--goals-only", action="store_true", help="skip the other data sets")
    parser.add_argument("--json", type=Path, help="append each result to this file")
    options = parser.parse_args()

    print(HEADER)
    all_agree = True
    for row in all_rows():
        for data in row.data[: 1 if options.goals_only else None]:
            title = f"{row.name}: {data.name}"
            if options.filters and not any(text in title for text in options.filters):
                continue
            try:
                result = measure(row, data, options.repeats)
            except Unavailable as reason:
                print(f"skipped {title}: {reason}", file=sys.stderr)
                continue
            all_agree &= all(peer["agrees"] for peer in result["peers"].values())
            print(*table_lines(result), sep="\n", flush=True)
            if options.json:
                with options.json.open("a", encoding="utf-8") as file:
                    print(json.dumps(result), file=file)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
