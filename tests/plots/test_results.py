"""The pictures of scores and insights, checked by reading back what was drawn."""

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
import scipy.stats
import sklearn.calibration
import sklearn.metrics
import sklearn.tree
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import tenfold
from tenfold import plots
from tenfold.charts.chart import MAX_POINTS, thin
from tenfold.plots.style import PlainNumbers
from tenfold.results.study import Curve, Importance
from tenfold.workflows.study import Study
from tests.report.results import classified, fit_result, regressed, small_tree

# Broken mathematics, which Matplotlib refuses to draw, behind the mark that hides a legend entry.
AWKWARD = r"_$\frac{$"


def awkward(text):
    return f"{AWKWARD}{text}"


def calls():
    labels = [awkward(letter) for letter in "abc"]
    classes, numbers = classified(labels=labels), regressed()
    result = fit_result(classes, name=awkward)
    truth, insights = np.array(labels)[classes.truth], result.insights
    return {
        plots.confusion_matrix: (truth, np.array(labels)[classes.predicted]),
        plots.roc_curve: (truth, classes.probabilities),
        plots.precision_recall_curve: (truth, classes.probabilities),
        plots.calibration_curve: (truth, classes.probabilities),
        plots.predicted_against_actual: (numbers.truth, numbers.predicted),
        plots.residuals: (numbers.truth, numbers.predicted),
        plots.normal_quantiles: (numbers.truth, numbers.predicted),
        plots.leaderboard: (result.leaderboard,),
        plots.importances: (insights.importances,),
        plots.setting_curve: (insights.setting_curves[0],),
        plots.learning_curve: (insights.learning_curve,),
        plots.tree: (insights.tree,),
        plots.words: (insights.words,),
    }


CALLS = calls()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", CALLS, ids=lambda draw: draw.__name__)
def test_a_picture_goes_on_the_given_axes_whatever_the_names(draw):
    ax = Figure().subplots()
    assert draw(*CALLS[draw], ax=ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.has_data()
    assert plt.get_fignums() == []


def test_without_axes_each_picture_gets_a_new_pyplot_figure():
    first, second = (plots.residuals([1, 2], [2, 1]) for _ in range(2))
    assert first.figure is not second.figure
    assert plt.gca() is second


def test_a_legend_keeps_names_that_start_with_an_underscore():
    ax = plots.roc_curve(*CALLS[plots.roc_curve])
    shown = [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()]
    assert shown == [awkward(letter) for letter in "abc"]


def test_confusion_has_actual_classes_in_rows():
    ax = plots.confusion_matrix(["a", "a", "a", "b"], ["a", "b", "b", "b"])
    cells = {text.get_position()[::-1]: text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (0, 1): "2", (1, 0): "0", (1, 1): "1"}
    assert ax.get_ylabel() == "Actual"
    assert ax.yaxis_inverted()


@pytest.mark.parametrize("n_rows", [200, 100_000])
@pytest.mark.parametrize("positive", [0, 1])
def test_the_areas_under_the_drawn_curves_are_the_scores(n_rows, positive):
    rows = classified(n_rows)
    belongs, scores = rows.truth == positive, rows.probabilities[:, positive]
    # Thinning moves a curve by at most one of 400 cells.
    tolerance = 1e-12 if n_rows == 200 else 1 / 400
    for draw, score in (
        (plots.roc_curve, sklearn.metrics.roc_auc_score),
        (plots.precision_recall_curve, sklearn.metrics.average_precision_score),
    ):
        x, y = draw(rows.truth, rows.probabilities, positive=positive).lines[-1].get_data()
        assert abs(np.trapezoid(y, x)) == pytest.approx(score(belongs, scores), abs=tolerance)
        assert len(x) < 4000


def test_calibration_agrees_with_scikit_learn():
    rows = classified(2000)
    scores = rows.probabilities[:, 1]
    observed, stated = sklearn.calibration.calibration_curve(rows.truth, scores, n_bins=10)
    drawn = plots.calibration_curve(rows.truth, scores).collections[-1].get_offsets()
    assert_allclose(drawn.T, (stated, observed))


def test_calibration_of_several_classes_judges_the_most_probable():
    probabilities = [[0.7, 0.2, 0.1], [0.2, 0.1, 0.7], [0.05, 0.9, 0.05]]
    drawn = plots.calibration_curve(["a", "b", "b"], probabilities, labels="abc")
    assert_allclose(drawn.collections[-1].get_offsets().T, ([0.7, 0.9], [0.5, 1.0]))


@pytest.mark.parametrize(
    ("truth", "scores", "options", "remedy"),
    [
        (["a", "b", "c"], [0.1, 0.2, 0.3], {}, "positive="),
        (["a", "b"], [[0.1, 0.2, 0.7]] * 2, {}, "labels="),
        (["a", "b"], [0.1, 0.2], {"positive": "B"}, "spelling"),
        (["a", "b"], [-3.0, 2.0], {}, "predict_proba"),
    ],
)
def test_scores_that_do_not_fit_the_classes_are_refused(truth, scores, options, remedy):
    with pytest.raises(ValueError, match=remedy):
        plots.calibration_curve(truth, scores, **options)


def test_a_residual_is_actual_minus_predicted():
    assert_array_equal(plots.residuals([5, 1], [3, 2]).lines[0].get_data(), ([3, 2], [2, -1]))


def test_a_sampled_scatter_says_so():
    rows = regressed(20_000)
    ax = plots.predicted_against_actual(rows.truth, rows.predicted)
    assert len(ax.lines[0].get_xdata()) == MAX_POINTS
    assert [text.get_text() for text in ax.texts] == ["a random 1,500 of 20,000 rows"]


def test_normal_errors_lie_on_the_line_of_the_quantile_plot():
    errors = scipy.stats.norm(3, 2).ppf((np.arange(5001) + 0.5) / 5001)
    dots, line = plots.normal_quantiles(errors[::-1], np.zeros(5001)).lines
    # Quartiles of the sample differ from the distribution's by about one row in 5,001.
    for x, y in (dots.get_data(), line.get_data()):
        assert_allclose(y, 3 + 2 * x, atol=0.01)
    assert dots.get_ydata()[[0, -1]].tolist() == [errors[0], errors[-1]]


def test_thinning_keeps_a_spike():
    x, y = np.linspace(0, 1, 50_000), np.zeros(50_000)
    y[31_234] = 1
    assert thin(x, y)[1].sum() == 1


@pytest.mark.parametrize(
    ("ticks", "expected"),
    [
        ([-0.1, 1e-17, 0.1], ["−0.1", "0", "0.1"]),
        ([1.7e9, 1.7e9 + 2], ["1700000000", "1700000002"]),
        ([1e6, 1.5e6], ["1M", "1.5M"]),
        ([2e-9, 4e-9], ["2e−09", "4e−09"]),
    ],
)
def test_ticks_differ_and_stand_alone(ticks, expected):
    assert PlainNumbers().format_ticks(ticks) == expected


@pytest.mark.parametrize("as_frame", [False, True])
def test_the_leaderboard_leaves_out_families_without_a_score(as_frame):
    result = fit_result(classified())
    ax = plots.leaderboard(
        Study(result, None, None, None).leaderboard if as_frame else result.leaderboard
    )
    assert [bar.lines[0].get_xdata()[0] for bar in ax.containers] == [0.921, 0.915, 0.85]


def test_importances_show_the_largest_first():
    items = [
        Importance(name, loss, 0.01, 0, 1)
        for name, loss in zip("abc", (0.1, 0.3, 0.2), strict=True)
    ]
    ax = plots.importances(items, limit=2)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["b", "c"]
    assert [bar.get_width() for bar in ax.patches] == [0.3, 0.2]


def test_a_setting_curve_takes_zero_and_no_limit():
    curve = Curve("Tree", "depth", [0, 2, np.inf], [0.5, 0.8, 1], [0.5, 0.7, 0.6], "", chosen=2)
    ax = plots.setting_curve(curve)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "2", "no limit"]
    assert ax.lines[-1].get_xdata()[0] == ax.get_xticks()[1]


def test_no_two_nodes_of_a_tree_share_a_place():
    boxes = [text for text in plots.tree(small_tree()).texts if text.get_bbox_patch()]
    assert len({box.get_position() for box in boxes}) == len(boxes) == 15


@pytest.mark.parametrize("library", [tenfold, sklearn.tree], ids=["ours", "scikit-learn's"])
def test_a_fitted_tree_is_drawn_down_to_a_depth(library):
    x = np.arange(40.0)
    fitted = library.DecisionTreeClassifier().fit(
        pl.DataFrame({"age": x}), np.array(["young", "old", "older"])[np.digitize(x, [20, 30])]
    )

    texts = {text.get_text() for text in plots.tree(fitted).texts}
    assert {"age ≤ 19.5", "age ≤ 29.5", "young\n100% of 20 rows"} < texts
    texts = {text.get_text() for text in plots.tree(fitted, feature_names=["n"], max_depth=1).texts}
    assert {"n ≤ 19.5", "old …\n50% of 20 rows"} < texts
    with pytest.raises(TypeError, match="one decision tree"):
        plots.tree(tenfold.Ridge())
