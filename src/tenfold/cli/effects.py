"""The `effects` command, and what it prints."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from tenfold.cli.console import print_table, say
from tenfold.cli.options import Copy, Data, Force, Jobs, Only, Out, Quiet, assignments, reads_data
from tenfold.cli.running import run
from tenfold.runtime.wording import shorten

if TYPE_CHECKING:
    from tenfold.results.effects import EffectsResult

_MOST_TERMS = 40


def _column(help_text: str) -> Any:
    return Option(metavar="COLUMN", help=help_text)


@reads_data
def effects(
    data: Data,
    target: Annotated[str, _column("The outcome: a number, a count or two classes.")],
    family: Annotated[
        Literal["gaussian", "binomial", "poisson"] | None,
        Option(help="By default binomial for two classes, otherwise gaussian."),
    ] = None,
    reference: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=LEVEL", help="The level to compare with; by default the commonest."),
    ] = None,
    interaction: Annotated[
        list[str] | None, Option(metavar="A:B", help="Add a product term. Can be repeated.")
    ] = None,
    weights: Annotated[str | None, _column("Row weights.")] = None,
    weights_are: Annotated[
        Literal["counts", "survey", "precision"] | None,
        Option(help="Counts of equal rows, sampling weights, or inverse variances."),
    ] = None,
    exposure: Annotated[str | None, _column("The time or size behind each count.")] = None,
    group: Annotated[
        list[str] | None, _column("Rows that share it may go together. Repeat it for a pair.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The class whose odds are given.")
    ] = None,
    level: Annotated[float, Option(metavar="SHARE", help="Coverage of the intervals.")] = 0.95,
    errors: Annotated[
        Literal["auto", "classical", "robust"], Option(help="Which standard errors to give.")
    ] = "auto",
    only: Only = None,
    copy: Copy = None,
    out: Out = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Say how much each input matters, other things equal, and how sure that is."""
    options = locals()
    options["reference"] = assignments("--reference", "race=white", reference)
    run("effects", **options)


def show_effects(result: "EffectsResult") -> None:
    # These bring NumPy, which --help must not.
    from tenfold.report.effects import clearest, measure, p_value
    from tenfold.results.effects import with_interval

    terms = result.terms if len(result.terms) <= _MOST_TERMS else clearest(result, _MOST_TERMS)
    headers = [measure(result), f"{100 * result.level:g}% interval", "p"]
    rows = [
        [shorten(term.name, 40), term.note, "", ""]
        if term.note
        else [
            shorten(term.name, 40) + (term.shown_per and f", per {term.per}"),
            *with_interval(term),
            p_value(term.p_value),
        ]
        for term in terms
    ]
    print_table(["Term", *headers], rows, headers)
    if len(terms) < len(result.terms):
        say(f"These are the clearest of {len(result.terms):,} terms; effects.csv has all.", "dim")
    say(" ".join(result.method), "dim")
    say("")
    for sentence in result.verdict[:-1]:
        say(sentence, "bold")
    say(result.verdict[-1])
    for finding in result.findings:
        if finding.serious:
            say(finding.message, "yellow")
