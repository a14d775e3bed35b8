"""The command behind `make check-docs` and `make requote`."""

import argparse
import os
import sys
from pathlib import Path
from time import perf_counter

from tools.manual import ROOT, reference, runnable_pages, snippets, write


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.manual")
    parser.add_argument(
        "action",
        choices=["check", "generate", "requote"],
        help="run the snippets; rewrite what is generated from the code; or do both, and also "
        "rewrite the quoted outputs and the pictures",
    )
    parser.add_argument("pages", nargs="*", type=Path, help="the pages to run; by default all")
    arguments = parser.parse_args()
    os.environ["COLUMNS"] = str(snippets.WIDTH)
    os.environ["MPLBACKEND"] = "agg"

    if arguments.action != "check":
        for page, text in reference.generated().items():
            write(page, text)
    if arguments.action == "generate":
        return 0

    n_failed = 0
    for page in [page.resolve() for page in arguments.pages] or runnable_pages():
        start = perf_counter()
        run = snippets.run_page(page, is_requoting=arguments.action == "requote")
        if run.n_snippets:
            print(f"{page.relative_to(ROOT)}: {perf_counter() - start:.0f} s", flush=True)
        for fault in run.faults:
            print(f"FAILED {page.relative_to(ROOT)}, {fault}", flush=True)
        n_failed += bool(run.faults)
    return 1 if n_failed else 0


if __name__ == "__main__":
    sys.exit(main())
