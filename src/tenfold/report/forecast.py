"""The report of `forecast`."""

import numpy as np

from tenfold.charts.chart import BLUE, FAINT, MUTED, ORANGE, Axis, Chart, Mark, MarkKind
from tenfold.charts.svg import HALF_PAGE, as_svg
from tenfold.columns.ticks import date_ticks
from tenfold.report.page import render
from tenfold.results.forecast import Course, ForecastResult, Path

_WIDE = (760, 300)


def _path_marks(path: Path, colour: str, name: str) -> list[Mark]:
    """One step ahead makes no line, so it is a dot on a bar."""
    if np.isnan(path.middle).all():
        return []
    if len(path.times) == 1:
        return [Mark("estimates", path.times, path.middle, colour, name, path.low, path.high, [0])]
    band = Mark("band", path.times, colour=colour, low=path.low, high=path.high)
    return [band, Mark("line", path.times, path.middle, colour, name)]


def course_chart(course: Course, has_dates: bool) -> Chart:
    kind: MarkKind = "line" if np.sum(~np.isnan(course.values)) > 1 else "dots"
    marks = [
        Mark("rule", course.times[-1:], colour=FAINT),
        Mark(kind, course.times, course.values, MUTED, "history"),
    ]
    for path in course.tests:
        marks += _path_marks(path, ORANGE, "back-test" if path is course.tests[-1] else "")
    marks += _path_marks(course.forecast, BLUE, "forecast")
    ticks = date_ticks(course.times[0], course.forecast.times[-1]) if has_dates else None
    return Chart(Axis(ticks=ticks), Axis(), marks)


def forecast_report(result: ForecastResult) -> str:
    main = course_chart(result.total or result.largest[0], result.has_dates)
    others = result.largest if result.total else []
    return render(
        "forecast.html",
        provenance=result.provenance,
        result=result,
        wide=as_svg(main, *_WIDE),
        narrow=as_svg(main, *HALF_PAGE),
        others=[(own, as_svg(course_chart(own, result.has_dates), *HALF_PAGE)) for own in others],
    )
