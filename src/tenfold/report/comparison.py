"""The report of `compare`."""

from collections.abc import Iterable

from tenfold.report.page import render
from tenfold.report.parts import Ruler
from tenfold.results.comparison import ComparisonResult, Difference


def _ruler(differences: Iterable[Difference | None]) -> Ruler:
    """Return a ruler that reaches every interval, with no difference in its middle."""
    ends = [end for own in differences if own and own.has_interval for end in (own.low, own.high)]
    reach = max(map(abs, ends), default=0.0)
    return Ruler(-reach, reach)


def comparison_report(result: ComparisonResult) -> str:
    return render("compare.html", result=result, provenance=result.provenance, ruler_of=_ruler)
