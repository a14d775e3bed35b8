"""Importances, curves and reasons on simulated tables whose true causes are known."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tenfold
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.explain.related import CLOSE, LOOSE, Relations, measure_ties

READINGS = [f"reading_{number}" for number in range(12)]


def relations_of(frame):
    table = read(frame, ReadOptions())
    *inputs, target = table.columns.values()
    return Relations.of(Dataset.of(table, inputs, target), {}), inputs, table.frame


def test_ties_are_the_usual_measures_for_each_pair_of_kinds():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=20_000)
    a, b, c, d = cause + 0.6 * rng.normal(size=(4, len(cause)))
    three = np.array([*"qrp"])[np.digitize(c, [-1, 0.5])]
    four = np.array([*"wzxy"])[np.digitize(d, [-1, 0, 1])]
    _, columns, frame = relations_of(
        pl.DataFrame({"a": a, "b": np.exp(-b), "three": three, "four": four, "y": cause})
    )
    ties = measure_ties(columns, frame)

    ranks = stats.rankdata(a)
    within = sum(ranks[three == level].var() * np.mean(three == level) for level in "pqr")
    counts = stats.contingency.crosstab(three, four).count
    assert ties[0, 1] == pytest.approx(stats.spearmanr(a, b).statistic, abs=0.005)
    assert ties[0, 2] == pytest.approx(np.sqrt(1 - within / ranks.var()), abs=0.005)
    assert ties[2, 3] == pytest.approx(stats.contingency.association(counts), abs=0.005)


@pytest.mark.parametrize(
    ("tie", "groups", "tied"),
    [
        (CLOSE + 0.06, 1, []),
        (CLOSE - 0.04, 2, ["b"]),
        (LOOSE + 0.08, 2, ["b"]),
        (LOOSE - 0.05, 2, []),
    ],
)
def test_columns_are_one_thing_or_tied_or_apart(tie, groups, tied):
    a, noise, y = np.random.default_rng(0).normal(size=(3, 1500))
    b = tie * a + np.sqrt(1 - tie**2) * noise
    relations, _, _ = relations_of(pl.DataFrame({"a": a, "b": b, "y": y}))

    assert len(relations.groups) == groups
    assert relations.tied_to(relations.groups[0]) == tied


def test_few_rows_of_many_columns_show_no_group_by_luck():
    relations, _, _ = relations_of(pl.DataFrame(np.random.default_rng(0).normal(size=(25, 100))))

    assert max(map(len, relations.groups)) == 1


@pytest.fixture(scope="module")
def readings():
    """A strong cause has twelve readings and a band, and a weak one has a column of its own."""
    rng = np.random.default_rng(0)
    strong, weak, idle, noise = rng.normal(size=(4, 900))
    columns = {name: strong + 0.2 * rng.normal(size=900) for name in READINGS}
    band = np.array(["low", "middle", "high"])[np.digitize(strong, [-0.5, 0.5])]
    y = 3 * strong + weak + 0.3 * noise
    return pl.DataFrame({**columns, "band": band, "weak": weak, "idle": idle, "y": y}), strong


@pytest.fixture(scope="module", params=["linear", "forest", "kernel"])
def study(request, readings):
    return tenfold.fit(readings[0], "y", models=[request.param], effort="quick", split="random")


def test_the_readings_of_a_strong_cause_matter_most_together(study):
    strong, weak, idle = study.insights.importances

    assert sorted(strong.columns) == sorted([*READINGS, "band"])
    assert strong.column == strong.columns[0]
    assert strong.low > weak.high > weak.low > idle.high
    assert (weak.columns, idle.columns) == (["weak"], ["idle"])


def test_their_curve_is_that_of_the_whole_cause(study):
    curve = study.insights.effects[0]

    assert sorted(curve.columns) == sorted([*READINGS, "band"])
    for means in (curve.answers["y"], curve.observed["y"]):
        assert np.polyfit(curve.points, means, 1)[0] == pytest.approx(3, abs=0.35)


def test_a_curve_shows_the_observed_means_and_what_parts_them_from_the_models():
    rng = np.random.default_rng(0)
    is_fibre = rng.random(2000) < 0.5
    charge = 2 * is_fibre + rng.normal(size=2000) * 1.4
    y = 8 * is_fibre - charge + 0.2 * rng.normal(size=2000)
    frame = pl.DataFrame({"line": np.where(is_fibre, "fibre", "copper"), "charge": charge, "y": y})
    study = tenfold.fit(frame, "y", models=["linear"], effort="quick", split="random")
    line, curve = study.insights.effects

    assert (curve.tied_to, curve.moves_with) == (["line"], [])
    assert np.polyfit(curve.points, curve.answers["y"], 1)[0] == pytest.approx(-1, abs=0.05)
    assert np.polyfit(curve.points, curve.observed["y"], 1)[0] > 0
    assert np.ptp(line.answers["y"]) == pytest.approx(8, abs=0.1)
    assert_allclose(line.observed["y"], [y[~is_fibre].mean(), y[is_fibre].mean()], atol=0.1)
    assert "Tied to <bdi>line</bdi>" in study.report()


def test_a_curve_has_no_point_where_no_rows_lie():
    rng = np.random.default_rng(0)
    x = rng.random(600) + 9 * (rng.random(600) < 0.5)
    frame = pl.DataFrame({"x": x, "y": x + 0.1 * rng.normal(size=600)})
    (curve,) = tenfold.fit(frame, "y", models=["linear"], effort="quick").insights.effects

    assert all(np.abs(x - point).min() < 0.3 for point in curve.points)


def test_importances_borrow_training_rows_where_the_test_rows_are_few():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 3000))
    frame = pl.DataFrame({"a": a, "b": b, "y": a + 0.15 * b + noise})
    study = tenfold.fit(frame, "y", models=["linear"], effort="quick", test_size=0.1)
    _, slight = study.insights.importances

    # Shuffling b adds twice its variance to the squared error.
    assert 0 < slight.low < np.sqrt(1 + 2 * 0.15**2) - 1 < slight.high


def test_they_give_one_reason_of_the_causes_size(study, readings, tmp_path):
    frame, strong = readings
    insights = study.insights
    study.model.save(tmp_path / "m")
    model = tenfold.load(tmp_path / "m")
    parts = model.explain(frame)
    row = int(strong.argmax())
    reasons = model.predict_frame(frame[row], reasons=4).row(0)[3:]

    together = parts.select(*READINGS, "band").sum_horizontal().to_numpy()
    assert (together - 3 * strong).std() < 0.45
    assert_allclose(parts["band"], together / 13)
    assert parts["base"][0] == pytest.approx(frame["y"].mean(), abs=0.15)
    assert reasons[0].startswith(f"{insights.related[0][0]} = ")
    assert reasons[0].endswith(f" and 9 more ({together[row]:+.2f})")
    assert reasons[3] is None
