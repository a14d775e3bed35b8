"""Who goes on after screening and who wins, on answers whose errors are known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import tenfold
from tenfold.metrics.table import METRICS
from tenfold.tables.reading import read
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.data.splitting import shuffled_folds
from tenfold.workflows.selection.blend import blend_weights
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.leaderboard import choose, contenders, is_close, is_within_chance
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.out_of_fold import OutOfFold
from tenfold.workflows.selection.plan import Contest, Plan
from tenfold.workflows.selection.race import race

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, 3000))
TABLE = read(pl.DataFrame({"x": X, "y": 3 * X + NOISE}), target="y")
ROWS = Dataset.of(TABLE, [TABLE.columns["x"]], TABLE.columns["y"])
RMSE = Objective(METRICS["rmse"], 0)


def ridge(family, alpha):
    steps = [("encode", tenfold.TableEncoder())]
    return Candidate(family, tenfold.Ridge(alpha), family=family, steps=steps)


def raced(candidates, plan):
    return race(candidates, ROWS, shuffled_folds(ROWS, 5), False, Contest(RMSE, plan))


def test_a_candidate_that_is_clearly_behind_meets_only_the_first_folds():
    outcome = raced([ridge("linear", 1), ridge("tree", 1e4)], Plan())

    assert [own.candidate.family for own in outcome.finishers] == ["linear"]
    assert sorted(outcome.finishers[0].rows) == list(range(len(ROWS)))
    assert outcome.n_screening_folds == 2
    assert len(outcome.screened[1].result.rows) == 2 * len(ROWS) // 5


@pytest.mark.parametrize("plan", [Plan(("linear", "tree")), Plan(prefer="simple")])
def test_every_family_finishes_where_the_user_may_want_it(plan):
    assert len(raced([ridge("linear", 1), ridge("tree", 1e4)], plan).finishers) == 2


def test_of_equals_that_will_not_be_blended_only_one_goes_on():
    equals = [ridge("linear", 1) for _ in range(6)]
    assert len(raced(equals, Plan(("linear",))).finishers) == 1


def test_a_candidate_that_holds_rows_goes_on_only_if_named():
    candidates = [ridge("linear", 1e4), replace(ridge("knn", 1), holds_rows=True)]

    def finishers(plan):
        return [own.candidate.family for own in raced(candidates, plan).finishers]

    assert finishers(Plan()) == ["linear"]
    assert finishers(Plan(("linear", "knn"))) == ["linear", "knn"]


def test_a_failure_is_kept_with_its_reason_and_stops_nobody_else():
    broken = ridge("tree", -1)
    outcome = raced([ridge("linear", 1), broken], Plan())

    assert len(outcome.finishers) == 1
    assert "alpha" in outcome.failures[broken]


def winner(plan, **errors):
    """Choose among families whose answers miss the truth by these errors."""
    results = [
        OutOfFold(
            replace(ridge(family, 1), target="plain"),
            ROWS,
            np.arange(len(ROWS)),
            (ROWS.y + error)[None, :, None],
        )
        for family, error in errors.items()
    ]
    return choose(contenders(results, RMSE, plan), plan).family


def test_the_blend_wins_only_where_errors_cancel():
    assert winner(Plan(), linear=NOISE, forest=NOISE[::-1]) == "blend"
    assert winner(Plan(), linear=NOISE, forest=2 * NOISE) == "linear"


def test_the_simplest_wins_a_tie_only_if_that_is_asked_for():
    tied = {"linear": NOISE[::-1], "forest": 0.99 * NOISE}
    both = ("linear", "forest")

    assert winner(Plan(both), **tied) == "forest"
    assert winner(Plan(both, prefer="simple"), **tied) == "linear"
    assert winner(Plan(both, prefer="simple"), linear=1.3 * NOISE, forest=NOISE) == "forest"


@pytest.mark.parametrize(
    ("metric", "top", "near", "far"),
    [("rmse", 10, 10.9, 11.1), ("accuracy", 0.8, 0.76, 0.75), ("accuracy", 1.0, 0.99, 0.98)],
)
def test_a_gap_matters_by_the_room_that_is_left(metric, top, near, far):
    assert is_close(METRICS[metric], top, near)
    assert not is_close(METRICS[metric], top, far)


@pytest.mark.parametrize("shift", np.linspace(0, 2, 9))
def test_a_tie_is_a_t_test_with_the_variance_of_shared_folds(shift):
    gaps = NOISE[:10] + shift
    corrected = stats.ttest_1samp(gaps, 0).statistic / np.sqrt(1 + 10 / 9)
    assert is_within_chance(gaps) == (abs(corrected) <= stats.t.ppf(0.975, 9))


def test_independent_errors_are_weighed_by_their_precision():
    errors = np.random.default_rng(1).normal(size=(2, 100_000)) * [[1], [2]]
    assert blend_weights(errors, np.zeros(100_000)).tolist() == [0.8, 0.2]
