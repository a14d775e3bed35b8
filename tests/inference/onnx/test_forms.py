"""Each form answers in ONNX Runtime as it does in Tenfold."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_regressor

import tenfold
from tenfold.columns.category import Category
from tenfold.columns.cells import SeriesCells
from tenfold.columns.date import Date
from tenfold.columns.number import Number
from tenfold.inference.encoder.layout import Layout
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.ensemble import Calibration, Ensemble, Member, TargetScale
from tenfold.inference.intervals import Intervals
from tenfold.inference.linear import Projection, Subset
from tenfold.inference.model import Model
from tenfold.inference.onnx.export import EXPRESSIONS
from tenfold.inference.predictors import Supervised
from tenfold.inference.storage.records import FORMS
from tenfold.inference.unsupervised import Components, Coordinates
from tenfold.models.trees.boosting.sloped import SlopedBoosting
from tests.inference.onnx.running import answers, assert_agrees, session_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Unseen levels and far values.

TOWNS, SIZES = tuple(f"town {i}" for i in range(90)), ("small", "medium", "large")
COLUMNS = (
    Number("x", missing_codes=(-999.0,)),
    Number("count"),
    Number("offset"),
    Category("colour", levels=("blue", "green", "red")),
    Category("town", levels=TOWNS),
    Category("size", levels=SIZES, is_ordered=True),
    Date("when"),
)


def table(seed, n_rows):
    rng = np.random.default_rng(seed)
    start = datetime(2019, 1, 1)
    columns = {
        "x": rng.lognormal(size=n_rows),
        "count": rng.poisson(2, n_rows).astype(float),
        # Single precision cannot tell these apart.
        "offset": 1e9 + rng.normal(size=n_rows),
        "colour": rng.choice(COLUMNS[3].levels, n_rows),
        "town": rng.choice(TOWNS, n_rows),
        "size": rng.choice(SIZES, n_rows),
        "when": [start + timedelta(minutes=m) for m in rng.integers(0, 1e6, n_rows).tolist()],
    }
    frame = pl.DataFrame(columns)
    signal = np.log(columns["x"]) + (columns["offset"] - 1e9) + (columns["colour"] == "red")
    signal += 2 * np.char.endswith(columns["town"], ("3")) - (columns["size"] == "small")
    return frame.select(c.set(pl.Series(rng.random(n_rows) < 0.1), None) for c in frame), signal


TRAINING, SIGNAL = table(0, 400)
ODD = {"x": [1e6, -5.0, np.inf], "colour": ["mauve", "?", "RED"], "size": ["huge", " large ", ""]}
ROWS = pl.concat([TRAINING.head(100), table(1, 200)[0], table(2, 3)[0].update(pl.DataFrame(ODD))])
CODES = {"scale": "none", "categories": "codes", "missing": "keep"}
CODED = {"categorical_features": [0, 1]}
LEARNERS = [
    *(
        ({"scale": scale, "clip": 0.5, "target_means": 10, "min_frequency": 4}, learner)
        for scale in ("z", "robust", "minmax")
        for learner in (tenfold.Ridge(), tenfold.LogisticRegression())
    ),
    ({}, tenfold.LinearSVC()),
    ({"clip": 1}, tenfold.SVC(decision_function_shape="margin")),
    ({}, tenfold.PCA(4, whiten=True), tenfold.LogisticRegression()),
    ({"max_categories": 2}, tenfold.OrthogonalPolynomials(2, interactions=True), tenfold.Ridge()),
    *(({"clip": 1}, tenfold.SVC(kernel=name)) for name in ("rbf", "linear", "poly", "sigmoid")),
    ({}, tenfold.SVR()),
    ({}, tenfold.KNeighborsClassifier(7, p=1)),
    ({"scale": "robust"}, tenfold.KNeighborsClassifier(weights="distance")),
    ({"scale": "robust"}, tenfold.KNeighborsClassifier(weights="distance", metric="cosine")),
    ({}, tenfold.KNeighborsRegressor(p=np.inf)),
    ({}, tenfold.KNeighborsRegressor(p=3, weights="distance")),
    (CODES, tenfold.DecisionTreeClassifier(**CODED)),
    (CODES, tenfold.DecisionTreeRegressor(min_samples_leaf=400)),
    (CODES, tenfold.RandomForestClassifier(20, random_state=0, **CODED)),
    (CODES, tenfold.RandomForestRegressor(20, random_state=0, **CODED)),
    (CODES, tenfold.HistGradientBoostingClassifier(max_iter=20, **CODED)),
    (CODES, tenfold.HistGradientBoostingRegressor("poisson", max_iter=20, **CODED)),
    (
        {**CODES, "missing": "impute"},
        SlopedBoosting(tenfold.HistGradientBoostingRegressor(**CODED), max_iter=20),
    ),
    ({}, tenfold.AdaBoostClassifier(n_estimators=20)),
]


def rows_of(frame, columns):
    typed = pl.DataFrame(
        [own.series(own.read(SeriesCells(frame[own.name])).values) for own in columns]
    )
    return TableRows.of(typed, Layout(columns))


def member(encoding, *steps, n_classes=3, columns=COLUMNS):
    is_numbers = is_regressor(steps[-1])
    y = np.exp(SIGNAL / 2) if is_numbers else np.digitize(SIGNAL, [0, 1][: n_classes - 1])
    steps, rows = [tenfold.TableEncoder(**encoding), *map(clone, steps)], rows_of(TRAINING, columns)
    for step in steps[:-1]:
        rows = step.fit_transform(rows, y)
    steps[-1].fit(rows, y)
    forms = tuple(step.fitted_form() for step in steps)
    if is_numbers:
        return Member(forms, TargetScale(0.1, 3.3), 1.0)
    chances = hasattr(steps[-1], "predict_proba")
    finish = Calibration(chances, np.array([0.7, 0.3]), np.arange(n_classes) / 7)
    return Member(forms, finish, 1.0, np.arange(n_classes))


def model_of(*members, columns=COLUMNS, limits=None, labels=("a", "b", "c"), **options):
    weights = np.arange(1, len(members) + 1) / sum(range(len(members) + 1))
    blend = [replace(own, weight=weight) for own, weight in zip(members, weights, strict=True)]
    if isinstance(finish := members[0].finish, Calibration):
        target = Category("y", levels=labels[: len(finish.biases)])
    else:
        target, options["intervals"] = Number("y"), Intervals(*np.ones((5, 1)), False)
    return Model(columns, Supervised("", target, "", Ensemble(tuple(blend), limits), **options))


def test_every_form_but_free_text_has_an_expression():
    homes = {f"{form.__module__}.{form.__name__}" for form in EXPRESSIONS}
    lacking = {name for name, home in FORMS.items() if f"tenfold.inference.{home}" not in homes}
    assert lacking == {"words", "embeddings", "familiarity"}


@pytest.mark.parametrize(
    ("steps", "n_classes"),
    [(steps, n) for steps in LEARNERS for n in ([2] if is_regressor(steps[-1]) else [2, 3])],
    ids=lambda part: repr(part[-1])[:40] if isinstance(part, tuple) else None,
)
def test_a_learner_agrees(steps, n_classes, tmp_path):
    assert_agrees(model_of(member(*steps, n_classes=n_classes)), ROWS, tmp_path)


@pytest.mark.parametrize("names", [["x"], ["colour"], ["count", "colour", "size"]])
@pytest.mark.parametrize(
    "steps",
    [
        (tenfold.Ridge(),),
        (tenfold.OrthogonalPolynomials(1), tenfold.Ridge()),
        (tenfold.KNeighborsRegressor(9),),  # Most rows are tied for the last place.
        (tenfold.KNeighborsRegressor(9, p=1),),
    ],
    ids=repr,
)
def test_few_columns_agree(names, steps, tmp_path):
    columns = tuple(column for column in COLUMNS if column.name in names)
    model = model_of(member({}, *steps, columns=columns), columns=columns)
    assert_agrees(model, ROWS.drop_nulls(names[0]), tmp_path)


@pytest.mark.parametrize("columns", [COLUMNS, COLUMNS[:1], COLUMNS[3:6]], ids=len)
def test_naive_bayes_agrees(columns, tmp_path):
    learner = tenfold.MixedNB().fit(rows_of(TRAINING, columns), np.digitize(SIGNAL, [0, 1]))
    finish = Calibration(True, np.array([0.7, 0.3]), np.zeros(3))
    model = model_of(Member((learner.fitted_form(),), finish, 1.0), columns=columns)
    assert_agrees(model, ROWS.drop_nulls(columns[0].name), tmp_path)


def test_bounded_polynomials_of_chosen_columns_agree(tmp_path):
    encoder = member({}, tenfold.Ridge()).steps[0]
    X = encoder.apply(rows_of(TRAINING, COLUMNS))[:, [2, 0]]
    curves = replace(tenfold.OrthogonalPolynomials(4).fit(X).fitted_form(), bounded=True)
    line = tenfold.Ridge().fit(curves.apply(X), SIGNAL).fitted_form()
    steps = encoder, Subset(np.array([2, 0])), curves, line
    assert_agrees(model_of(Member(steps, TargetScale(0.0, 1.0), 1.0)), ROWS, tmp_path)


def test_a_blend_with_a_log_target_and_limits_agrees(tmp_path):
    line = member({}, tenfold.Ridge())
    logs = replace(line, finish=TargetScale(0.1, 0.5, ceiling=2.0))
    model = model_of(line, logs, limits=(0.5, 9.0))
    assert_agrees(model, ROWS, tmp_path)
    assert model.predict(ROWS).max() == pytest.approx(9 / 3 + np.exp(2) * 2 / 3)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("labels", [("no", "sí"), ("0", "1"), ("False", "True"), ("0.5", "2.5")])
def test_a_threshold_chooses_labels_of_their_own_type(labels, positive, tmp_path):
    blend = [member({}, m, n_classes=2) for m in (tenfold.LogisticRegression(), tenfold.SVC())]
    assert_agrees(model_of(*blend, labels=labels, positive=positive, threshold=0.2), ROWS, tmp_path)


@pytest.mark.parametrize("learner", [tenfold.LogisticRegression(), tenfold.LinearSVC()], ids=repr)
def test_a_class_that_the_learner_never_saw_has_a_column(learner, tmp_path):
    two = member({}, learner, n_classes=2)
    three = replace(two, finish=replace(two.finish, biases=np.ones(3)), classes=np.array([0, 2]))
    assert_agrees(model_of(three), ROWS, tmp_path)


@pytest.mark.parametrize("categories", ["onehot", "codes"])
def test_the_parts_of_any_date_are_exact(categories, tmp_path):
    new_years = np.arange("1590", "2410", dtype="M8[Y]").astype("M8[s]")
    anywhen = np.random.default_rng(0).integers(-5e9, 5e9, 3000).astype("M8[s]")
    edges = new_years[:, None] + np.array([-1, 0, 59 * 86_400], "m8[s]")
    moments = np.r_[edges.ravel(), anywhen]
    frame = pl.DataFrame({"when": moments.astype("M8[us]")})
    rows = rows_of(frame, COLUMNS[-1:])
    encoder = tenfold.TableEncoder(scale="none", categories=categories).fit(rows).fitted_form()
    width = encoder.numbers.width
    parts = Coordinates(encoder, np.arange(width), 0, 0, 1.0)
    model = Model(COLUMNS[-1:], Components(parts, Projection(np.zeros(width), np.eye(width))))
    found = answers(session_of(model, tmp_path), frame)["prediction"]
    assert width > 4
    assert_array_equal(found, encoder.apply(rows))
