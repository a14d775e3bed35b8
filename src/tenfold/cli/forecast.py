"""The `forecast` command, and what it prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from tenfold.cli.console import print_table, say
from tenfold.cli.options import Data, Force, Jobs, Out, Quiet, path_or_url, reads_data
from tenfold.cli.running import run

if TYPE_CHECKING:
    from tenfold.workflows.forecast import Forecast

_ROWS_SHOWN = 6


@reads_data
def forecast(
    data: Data,
    target: Annotated[str, Option(metavar="COLUMN", help="The amount to forecast.")],
    horizon: Annotated[
        int,
        Option(
            metavar="N",
            help="How many of the table's steps, such as days, to forecast. At most as "
            "many as it has.",
        ),
    ],
    time_column: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column of the time. Needed if two could be, or if it is a count "
            "such as 1, 2, 3.",
        ),
    ] = None,
    series: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="The columns that tell series apart. By default found from the table. Rows that "
            "share them and a step are summed.",
        ),
    ] = None,
    future: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            parser=path_or_url,
            help="A table of inputs that are known ahead, such as prices and promotions.",
        ),
    ] = None,
    level: Annotated[
        float, Option(metavar="SHARE", help="The share of outcomes that the intervals should hold.")
    ] = 0.9,
    step: Annotated[
        Literal["minute", "hour", "day", "week", "month", "quarter", "year"] | None,
        Option(
            metavar="NAME", help="Sum the rows by minute, hour, day, week, month, quarter or year."
        ),
    ] = None,
    keep_last: Annotated[
        bool, Option("--keep-last", help="Learn from a last step that looks unfinished.")
    ] = False,
    out: Out = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Forecast the next steps of every series in a dated table, with intervals.

    Writes report.html, summary.json and forecast.csv.

    Example: `tenfold forecast sales.csv --target units --horizon 28`
    """
    options = locals()
    options["series"] = series and [name for names in series for name in names.split(",")]
    run("forecast", **options)


def show_forecast(outcome: "Forecast") -> None:
    # This brings NumPy, which --help must not.
    from tenfold.report.page import number, percent

    result = outcome.result
    say(result.found)
    say("")
    headers = ["MASE in the test", "Weight"]
    methods = [[own.name, number(own.test_mase), percent(own.weight)] for own in result.leaderboard]
    print_table(["Method", *headers], methods, headers)
    say("")
    frame = outcome.frame
    rows = [[*row[:-3], *map(number, row[-3:])] for row in frame.head(_ROWS_SHOWN).rows()]
    print_table(frame.columns, rows, frame.columns[-3:])
    if frame.height > _ROWS_SHOWN:
        say(f"These are the first of {frame.height:,} rows; forecast.csv has all.", "dim")
    say("")
    say(" ".join(result.verdict), "bold")
    for finding in result.findings:
        if finding.serious:
            say(finding.message, "yellow")
