"""The `effects` command, and what it prints."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from tenfold.cli.console import print_table, say
from tenfold.cli.options import Copy, Data, Force, Jobs, Only, Out, Quiet, assignments, reads_data
from tenfold.cli.running import run
from tenfold.runtime.wording import shorten

if TYPE_CHECKING:
    from tenfold.results.effects import EffectsResult, EffectTerm

_MOST_TERMS = 40


def _column(help_text: str) -> Any:
    return Option(metavar="COLUMN", help=help_text)


@reads_data
def effects(
    data: Data,
    target: Annotated[str | None, _column("The outcome: a number, a count or two classes.")] = None,
    formula: Annotated[
        str | None,
        Option(
            metavar="Y~X",
            help='The whole model, as in "y ~ log(x) + bs(age, 4) + a * b", in place of --target, '
            "--only, --include and --interaction. It is run as Python code.",
        ),
    ] = None,
    family: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="gaussian (linear), binomial (logistic) or poisson. By default binomial for two "
            "classes or with --trials, poisson with --exposure, and otherwise gaussian.",
        ),
    ] = None,
    reference: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=LEVEL",
            help="The level that the others are compared with. By default the commonest, or the "
            "lowest of an ordered category.",
        ),
    ] = None,
    interaction: Annotated[
        list[str] | None,
        Option(metavar="A:B", help="Let the effect of A depend on B. A:A adds a square."),
    ] = None,
    weights: Annotated[str | None, _column("A column of row weights.")] = None,
    weights_are: Annotated[
        Literal["counts", "survey", "precision"] | None,
        Option(
            metavar="counts|survey|precision",
            help="What the weights are: counts of equal rows, sampling weights or inverse "
            "variances.",
        ),
    ] = None,
    exposure: Annotated[
        str | None,
        _column("The time or size behind each count, which makes the effects ratios of rates."),
    ] = None,
    trials: Annotated[str | None, _column("The target counts successes out of this many.")] = None,
    group: Annotated[
        list[str] | None,
        _column(
            "Allow for rows that share this value, such as one patient's visits, by clustered "
            "errors. With two columns, the group is the pair."
        ),
    ] = None,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="The class whose odds are given. By default as in fit."),
    ] = None,
    level: Annotated[
        float, Option(metavar="SHARE", help="The confidence level of the intervals.")
    ] = 0.95,
    errors: Annotated[
        Literal["auto", "classical", "robust"],
        Option(
            metavar="auto|classical|robust",
            help="Which standard errors to give. auto follows the data, classical gives "
            "those of R's "
            "lm and glm, and robust gives HC3, or clustered errors for groups.",
        ),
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
    """Say how much each input matters, other things equal, and how sure that is.

    Give --target or --formula. Writes report.html, summary.json and effects.csv.

    Example: `tenfold effects births.csv --target low --only smoker,age`
    """
    options = locals()
    options["reference"] = assignments("--reference", "race=white", reference)
    run("effects", **options)


def _show_terms(result: "EffectsResult") -> None:
    # These bring NumPy, which --help must not.
    from tenfold.report.effects import clearest, measure, p_value
    from tenfold.results.effects import with_interval

    def cells(term: "EffectTerm") -> list[str]:
        title = shorten(term.title, 40)
        if term.note:
            return [title, "", term.note, "", ""]
        if term.shown_per:
            title += f", per {term.per}"
        alone = term.unadjusted
        unadjusted = with_interval(alone)[0] if alone and not alone.note else ""
        return [title, unadjusted, *with_interval(term), p_value(term.p_value)]

    terms = result.terms
    if len(terms) > _MOST_TERMS:
        terms = clearest(terms[1:], _MOST_TERMS)
    headers = ["Unadjusted", measure(result), f"{100 * result.level:g}% interval", "p"]
    print_table(["Term", *headers], map(cells, terms), headers)
    if len(terms) < len(result.terms):
        say(f"These are the clearest of {len(result.terms):,} terms; effects.csv has all.", "dim")


def show_effects(result: "EffectsResult") -> None:
    _show_terms(result)
    aic = [] if result.aic is None else [f"AIC is {result.aic:,.1f}."]
    say(" ".join([*result.method, *aic]), "dim")
    say("")
    for sentence in result.verdict[:-1]:
        say(sentence, "bold")
    say(result.verdict[-1])
    for finding in result.findings:
        if finding.serious:
            say(finding.message, "yellow")
