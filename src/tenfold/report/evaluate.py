"""The report of a saved model on newly labelled rows."""

from tenfold.report.assessment import assessment_context
from tenfold.report.page import render
from tenfold.results.assessment import EvaluationResult


def evaluation_report(result: EvaluationResult) -> str:
    context = assessment_context(result.assessment)
    return render("evaluate.html", result=result, provenance=result.provenance, **context)
