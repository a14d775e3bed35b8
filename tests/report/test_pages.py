"""What the reports say, read from their HTML."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
import sklearn.metrics

from tenfold.charts.chart import Axis, Chart, Mark
from tenfold.charts.svg import as_svg
from tenfold.report.confusion import confusion
from tenfold.report.decisions import bands, gains, routes, thresholds
from tenfold.report.fit import evaluation_report, fit_report
from tenfold.report.scores import band
from tenfold.results.assessment import CostResult, Scenario, Score
from tenfold.results.study import Insights
from tests.report.results import classified, evaluation_result, fit_result, regressed

pytestmark = pytest.mark.filterwarnings("error")


def words(page):
    visible = re.sub(r"<(style|script).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", visible)).split())


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


@pytest.fixture(scope="module")
def page():
    return fit_report(fit_result(classified()))


def test_the_report_has_every_section_and_links_only_to_itself(page):
    expected = [
        "verdict",
        "statistics",
        "drivers",
        "use",
        "failures",
        "scores",
        "chosen",
        "data",
        "next",
        "repeat",
    ]
    assert sections(page) == re.findall(r'<a href="#(\w+)"', page) == expected
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|src="|url\()([^")]+)', page)) <= {f"#{name}" for name in ids}


def test_the_report_says_what_the_result_holds(page):
    for phrase in (
        "One column gives the answer away.",
        "Recall 0.900 0.864 to 0.909 of “yes” rows found",
        "id identifier 0 300 not used",
        "Kernel SVM chosen C=10, gamma=0.0123 0.921 ± 0.006",
        "Nearest neighbours tied",
        "Random forest Skipped: too many columns",
        "ROC AUC 0.910: outstanding The interval runs from excellent to outstanding.",
        "age ≤ 30 320 rows",
        "tenfold fit data.csv --target outcome",
    ):
        assert phrase in words(page)


def test_a_finding_that_the_verdict_quotes_is_not_repeated():
    result = evaluation_result(regressed())
    finding = replace(result.findings[0], serious=True)
    brief = replace(result.brief, doubt=finding.message)
    page = evaluation_report(replace(result, findings=[finding], brief=brief))
    assert words(page).count(finding.message) == 1
    assert sections(page) == ["verdict", "statistics", "use", "failures", "scores", "repeat"]


def test_scores_without_suspected_leaks_are_given_too():
    honest = replace(regressed(), scores={"rmse": Score(51_000.0, 46_000.0, 56_000.0, 79_000.0)})
    page = fit_report(replace(fit_result(regressed()), without_suspects=honest))
    assert "RMSE 51,000 46,000 to 56,000" in words(page).partition("may be leaks")[2]


def test_sections_with_nothing_to_say_are_left_out():
    page = fit_report(replace(fit_result(regressed()), insights=Insights()))
    assert sections(page) == re.findall(r'<a href="#(\w+)"', page)
    assert not {"drivers", "next"} & set(sections(page))


def test_the_same_result_gives_the_same_bytes_on_any_thread(page):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fit_report, [fit_result(classified())] * 2)) == [page, page]


def test_a_picture_keeps_any_text_as_text():
    name = '猫 किताब $x$ <b id="1"> 1.23456'
    chart = Chart(Axis(name), Axis(), [Mark("dots", [1, 2], [3, 4])])

    picture = ElementTree.fromstring(str(as_svg(chart)))

    assert name in [text.text for text in picture.iter("text")]


@pytest.mark.parametrize(
    "build",
    [
        lambda: fit_result(classified(250_000)),
        lambda: fit_result(regressed(250_000), n_columns=2000),
        lambda: fit_result(classified(5000, [f"kind {n}" for n in range(500)]), n_columns=2000),
    ],
    ids=["two classes", "numbers", "500 classes"],
)
def test_the_report_stays_small(build):
    assert len(fit_report(build()).encode()) < 1_000_000


@pytest.mark.parametrize("labels", [("no", "yes"), ("a", "b", "c")])
@pytest.mark.parametrize("only", [0, 1])
def test_rows_of_a_single_class_leave_no_undefined_number(labels, only):
    rows = classified(30, labels)
    same = np.full(30, only)
    page = evaluation_report(
        evaluation_result(replace(rows, truth=same, predicted=same, mistakes=[], doubtful=[]))
    )
    assert "The model got all 30 rows right." in words(page)
    assert not re.search(r"\bnan\b", page)


def test_a_perfect_regression_has_a_report():
    rows = regressed(5)
    page = evaluation_report(evaluation_result(replace(rows, predicted=rows.truth)))
    assert page.count("<svg") == 3
    assert not re.search(r"\bnan\b", page)


def test_each_classes_scores_agree_with_scikit_learn():
    rows = classified(2000, [f"kind {n}" for n in range(40)])
    found = confusion(rows)
    expected = sklearn.metrics.precision_recall_fscore_support(
        rows.truth, rows.predicted, average=None
    )
    ours = [(each.precision, each.recall, each.f1, each.rows) for each in found.by_class]
    np.testing.assert_allclose(ours, np.transpose(expected))
    shown = [rows.labels.index(label) for label in found.shown]
    counts = sklearn.metrics.confusion_matrix(rows.truth, rows.predicted)
    assert found.counts == counts[np.ix_(shown, shown)].tolist()
    pair = found.pairs[0]
    first, second = map(rows.labels.index, (pair.first, pair.second))
    assert (pair.taken, pair.reverse) == (counts[first, second], counts[second, first])
    assert pair.taken + pair.reverse == np.triu(counts + counts.T, 1).max()
    assert pair.share == pytest.approx((pair.taken + pair.reverse) / (2000 - counts.trace()))


@pytest.mark.parametrize("positive", [0, 1])
def test_every_stop_of_the_slider_matches_a_plain_count(positive):
    rows = classified(200)
    # Rounded, so that many rows sit exactly on a threshold.
    chances = rows.probabilities.round(1)
    predicted = np.where(chances[:, positive] >= 0.345, positive, 1 - positive)
    found = thresholds(
        replace(
            rows, positive=positive, probabilities=chances, predicted=predicted, threshold=0.345
        )
    )
    assert found.stops[found.start]["threshold"] == "0.345"
    for stop in found.stops:
        called, belongs = chances[:, positive] >= float(stop["threshold"]), rows.truth == positive
        assert stop["found"] == str(np.sum(called & belongs))
        assert stop["alarms"] == str(np.sum(called & ~belongs))
        assert stop["specificity"] == f"{np.mean(~called[~belongs]):.1%}"


def test_the_slider_starts_at_the_models_own_answers_despite_ties():
    rows = classified(50)
    found = thresholds(
        replace(rows, probabilities=np.full((50, 2), 0.5), predicted=np.zeros(50, int))
    )
    assert found.stops[found.start]["recall"] == "0.0%"


def test_gains_and_routes_match_plain_counts():
    rows = classified(1000)
    by_chance = rows.truth[np.argsort(-rows.probabilities[:, 1])]
    for top, held in gains(rows).table:
        assert held == pytest.approx(by_chance[: round(1000 * top)].sum() / rows.truth.sum())
    assert f"the top 10% hold {by_chance[:100].sum() / rows.truth.sum():.0%} of the cases" in words(
        evaluation_report(evaluation_result(rows))
    )
    assert [route.least for route in routes(rows)] == [0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
    for route in routes(rows):
        sure = rows.probabilities.max(axis=1) >= route.least
        assert route.answered == pytest.approx(sure.mean())
        assert route.accuracy == pytest.approx(np.mean((rows.truth == rows.predicted)[sure]))


def test_rows_that_tie_gain_nothing_from_their_order():
    rows = classified(1000)
    found = gains(replace(rows, truth=np.sort(rows.truth), probabilities=np.full((1000, 2), 0.5)))
    np.testing.assert_allclose(found.held, found.tops)


def test_a_weight_counts_as_so_many_copies_of_its_row():
    def both(rows):
        times = 1 + 3 * (np.arange(1000) % 3 == 0)
        arrays = {name: x for name, x in vars(rows).items() if isinstance(x, np.ndarray)}
        copied = {name: x.repeat(times, axis=0) for name, x in arrays.items()}
        return replace(rows, weights=times / 7), replace(rows, **copied)

    cost = CostResult(500, 50, None, 1, 2, 3)
    weighted, copied = both(replace(classified(1000), cost=cost))
    np.testing.assert_allclose(gains(weighted).held, gains(copied).held)
    np.testing.assert_allclose(*([astuple(r) for r in routes(own)] for own in (weighted, copied)))
    for ours, theirs in zip(thresholds(weighted).stops, thresholds(copied).stops, strict=True):
        assert all(ours[name] == theirs[name] for name in ("recall", "precision", "cost"))
    np.testing.assert_allclose(confusion(weighted).shares, confusion(copied).shares)
    np.testing.assert_allclose(*map(bands, both(regressed(1000))))


def test_the_cost_at_a_threshold_is_the_mean_cost_of_its_mistakes():
    rows = replace(classified(), cost=CostResult(500, 50, None, 1, 2, 3))
    acts = rows.probabilities[:, 1] >= 0.2
    expected = np.mean(500 * (rows.truth > acts) + 50 * (rows.truth < acts))
    assert thresholds(rows).stops[20]["cost"] == f"{expected:.3g}"


def test_the_report_shows_other_tests_dropped_candidates_and_held_rows():
    result = fit_result(regressed())
    other = replace(regressed(), scores={"rmse": Score(51_000.0, 46_000.0, 56_000.0, 79_000.0)})
    *entries, last, skipped = result.leaderboard
    result = replace(
        result,
        later=Scenario("day", other),
        new_groups=Scenario("store", other),
        leaderboard=[*entries, replace(last, dropped=True), skipped],
        holds_rows=True,
    )
    text = words(fit_report(result))
    assert re.search("On later rows .*RMSE 51,000 .* On a new “store” .*RMSE 51,000", text)
    assert "Decision tree dropped" in text
    assert "The saved model holds training rows" in text


def test_a_table_tested_by_folds_is_not_said_to_have_test_rows():
    result = fit_result(classified())
    rows = replace(result.rows, method="By folds.", all_tested=True)
    text = words(fit_report(replace(result, rows=rows)))
    assert "Each of the 300 rows was scored once" in text
    assert not re.search("test rows|set aside|played no part", text, flags=re.IGNORECASE)


def test_a_shareable_report_draws_no_single_row():
    rows = replace(regressed(), mistakes=[])
    plain, shared = (
        fit_report(fit_result(replace(rows, shows_rows=not own))).partition('id="failures"')[2]
        for own in (False, True)
    )
    assert plain.count("h0") > 900
    assert shared.partition("</section>")[0].count("h0") == 10
    assert "right." not in words(shared.partition("</section>")[0])


def test_bands_change_at_the_textbooks_limits():
    kappas = [band("kappa", value) for value in (0.19, 0.2, 0.4, 0.79, 0.8)]
    areas = [band("roc_auc", value) for value in (0.59, 0.6, 0.7, 0.89, 0.9)]
    assert kappas == ["poor", "fair", "moderate", "good", "excellent"]
    assert areas == ["no discrimination", "poor", "acceptable", "excellent", "outstanding"]


def test_a_model_with_its_own_threshold_is_not_routed_by_the_likeliest_class():
    rows = classified()
    assert "Routing" in evaluation_report(evaluation_result(rows))
    assert "Routing" not in evaluation_report(evaluation_result(replace(rows, threshold=0.09)))
