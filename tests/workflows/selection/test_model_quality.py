"""Tables on which a careless model gives wild, flat or impossible answers."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special

import tenfold
from tenfold.tables.reading import read
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.calibration import fit_calibration
from tenfold.workflows.selection.plan import Plan
from tests.workflows.tables import amounts, classes, codes, flagged, numbers


def fit(frame, **options):
    return tenfold.fit(frame, "y", **{"models": ["linear"], **options})


def test_a_small_table_has_every_row_tested_once():
    frame = classes(189, noise=2.5)
    studies = [fit(frame, seed=seed, effort="quick") for seed in range(5)]
    assert np.ptp([study.test["roc_auc"].value for study in studies]) < 0.06
    assert studies[0].predictions["row"].to_list() == list(range(1, 190))
    assert len(studies[0].assessment.truth) == studies[0].result.rows.test == 189
    assert fit(frame, test_size=0.25, effort="quick").result.rows.test == 48


def test_the_luck_of_the_winner_is_taken_out():
    rng, gaps = np.random.default_rng(0), []
    for seed in range(6):
        noise = numbers(100, 8, seed).with_columns(y=rng.permutation(100) % 2)
        study = fit(noise, models=["linear", "knn", "tree"], effort="quick")
        gaps.append(study.leaderboard["cv_score"][0] - study.test["roc_auc"].value)
    assert np.mean(gaps) > 0.04


@pytest.mark.parametrize("seed", range(10))
def test_probabilities_keep_their_spread_on_a_weak_signal(seed):
    frame = numbers(300, 8, seed)
    chances = special.expit(-1 + 0.35 * frame.to_numpy().sum(axis=1))
    frame = frame.with_columns(y=np.random.default_rng([seed, 1]).random(300) < chances)
    answers = fit(frame).model.predict_proba(numbers(2000, 8, 99))[:, 1]
    assert np.ptp(np.quantile(answers, [0.01, 0.99])) > 0.3


def test_calibration_is_platts():
    """Where the scores tell nothing apart within a class, his targets are the answer."""
    y = np.repeat([0, 1], [30, 8])
    scores = np.c_[1 - 2 * y, 2 * y - 1] * 1.0
    chances = fit_calibration(scores, y, None, are_probabilities=False).apply(scores)[:, 1]
    assert_allclose(chances[[0, -1]], [1 / 32, 9 / 10], atol=0.01)


def test_a_target_that_is_never_negative_gets_no_negative_answer():
    frame = amounts(600).with_columns(y=((pl.col("y") - 48) * 4).clip(0).round())
    outputs = fit(frame).model.predict_frame(amounts(2000, seed=1))
    assert outputs["prediction"].min() == outputs["low_90"].min() == 0


def test_counts_are_numbers_with_a_poisson_candidate():
    frame = numbers(1500)
    counts = np.random.default_rng(1).poisson(0.15 * np.exp(frame["a"]))
    study = fit(frame.with_columns(y=counts), models=["boosting"], effort="quick")
    assert study.assessment.task == "regression"
    assert study.model.predict(frame).min() >= 0

    def titles(y):
        table = read(frame.with_columns(y=y), target="y")
        *inputs, target = table.columns.values()
        return {own.title for own in Plan().candidates(Dataset.of(table, inputs, target))[0]}

    assert titles(counts) - titles(counts - 0.5) == {"gradient boosting for counts"}


def test_a_true_trend_goes_on():
    x = np.random.default_rng(0).uniform(0, 10, 300)
    model = fit(pl.DataFrame({"x": x, "y": 5 + 2 * x + numbers(300)["a"] / 2})).model
    assert_allclose(model.predict(pl.DataFrame({"x": [14.0, 18.0]})), [33, 41], atol=1)


def test_noise_columns_look_like_noise():
    excluded = []
    for seed, n_rows in enumerate([400, 400, 2000, 2000]):
        rng = np.random.default_rng(seed)
        frame = pl.DataFrame(rng.normal(size=(n_rows, 40))).with_columns(y=rng.normal(size=n_rows))
        importances = fit(frame, models=["forest"], effort="quick").insights.importances
        excluded += [not item.low <= 0 <= item.high for item in importances]
    assert len(excluded) == 160
    assert np.mean(excluded) < 0.1


def test_tied_means_close():
    frame = numbers(60).with_columns(y=pl.col("a").exp() ** 3).with_columns(b=pl.col("y") ** 0.5)
    frame = frame.select(
        "b", "c", y=10 * pl.col("b") + pl.col("c") + numbers(60, seed=3)["a"] / 1e4
    )
    board = fit(frame, models=["linear", "tree", "knn"], include="b").leaderboard
    assert board["tied"].to_list() == [True, False, False]


def test_coefficients_name_their_model_and_are_not_called_effects():
    study = fit(amounts(2000).with_columns(a=10 * pl.col("a")))
    table = study.insights.coefficients
    assert table.title.startswith(("ridge regression (", "lasso ("))
    assert "no estimates of effects" in table.note
    assert table.weights[0][0] == pytest.approx(2, abs=0.15)


def test_a_column_filled_in_for_one_class_only_is_a_suspect():
    frame, rng = classes(600), np.random.default_rng(0)
    is_filled = rng.random(600) < np.where(frame["y"] == "yes", 0.6, 0.01)
    study = fit(frame.with_columns(reason=np.where(is_filled, rng.random(600), np.nan)))
    assert flagged(study, "target_leak") == {"reason"}
    assert study.result.without_suspects.scores["roc_auc"].value < study.test["roc_auc"].value
    at_random = np.where(rng.random(600) < 0.3, rng.random(600), np.nan)
    assert not flagged(fit(frame.with_columns(reason=at_random)), "target_leak")


def test_a_class_that_is_ranked_well_but_never_predicted_gets_advice():
    study = fit(classes(8000, noise=1.5, cut=4.8), effort="quick")
    assert "never_predicted" in codes(study)
    assert re.search(r"A threshold of 0\.\d+ would find \d+% of its rows", study.verdict)


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_a_target_that_is_mostly_zero_has_a_baseline(metric):
    frame = amounts(1500).with_columns(y=(pl.col("y") - 53.1).clip(0) * 100)
    study = fit(frame, metric=metric, effort="quick")
    score = study.test[metric]
    assert f"against {score.rounded(score.baseline)} for" in study.verdict
    assert float(score.rounded(score.baseline)) == pytest.approx(score.baseline, rel=0.25)


def test_rows_stay_out_of_a_blend_that_they_do_not_help():
    held = [
        fit(amounts(1200, seed=seed), models=["linear", "knn", "forest", "blend"], effort="quick")
        for seed in range(4)
    ]
    assert not any(study.summary()["holds_rows"] for study in held)
    study = fit(amounts(), models=["knn"], effort="quick")
    assert study.summary()["holds_rows"]
    assert "holds_rows" in codes(study)


def test_candidates_that_cannot_win_are_dropped_and_listed():
    board = fit(amounts(3000), models=(), effort="quick").leaderboard
    (tree,) = board.filter(model="tree").to_dicts()
    assert tree["dropped"]
    assert tree["note"].startswith("dropped after")
    assert not board["dropped"][0]


def test_the_sign_of_the_test_rows_chooses_nothing():
    train, test = (amounts(200, seed=s).with_columns(y=(pl.col("y") - 50).exp()) for s in (0, 1))
    frame = pl.concat([train, test[:66]]).with_columns(t=pl.int_range(266))
    flipped = frame.with_columns(y=pl.when(pl.col("t") >= 200).then(-pl.col("y")).otherwise("y"))
    first, second = (fit(own, time_column="t", effort="quick") for own in (frame, flipped))
    assert "log target" in first.leaderboard["title"][0]
    assert first.leaderboard.drop("seconds").equals(second.leaderboard.drop("seconds"))


def test_steep_slopes_and_a_step_are_learned_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_200, 6))
    y = 10 * X.sum(axis=1) + 8 * (X[:, 0] * X[:, 1] > 0) + rng.normal(size=1_200)

    study = fit(pl.DataFrame(X).with_columns(y=y), models=["boosting"])

    # A plane alone misses the step, which leaves 4.1.
    assert study.test["rmse"].value < 3


def test_trees_find_one_column_among_thousands_and_give_the_others_no_part():
    X = np.random.default_rng(0).normal(size=(100, 2_100))
    frame = pl.DataFrame(X).with_columns(y=X[:, 2_050] > 0)

    study = fit(frame, models=["boosting"], effort="quick")

    parts = study.model.explain(frame[:3]).drop("base").to_numpy()
    assert study.test["roc_auc"].value > 0.95
    assert (np.abs(parts).argmax(axis=1) == 2_050).all()
    assert np.count_nonzero(parts) <= 3 * 1_000
