import pickle
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import estimator_checks

from tenfold import TableEncoder
from tenfold.columns.category import UNSEEN
from tenfold.features.encoder import estimator, numbers
from tests.features.mixed import KINDS, mixed_frame
from tests.support import round_trip

VARIANTS = [
    {},
    {"scale": "robust", "analyzer": "both", "ngram_range": (1, 2), "stemmer": "english"},
    {"scale": "minmax", "max_categories": 3, "min_df": 3, "join_text": True},
    {"scale": "none", "categories": "codes", "missing": "keep", "sparse": False, "max_words": 4},
    {"categories": "codes", "text": "counts", "min_frequency": 8},
]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def encoded(columns, **options):
    """The output for a frame, as a dict from each output column's name to its values."""
    encoder = TableEncoder(**options)
    matrix = dense(encoder.fit_transform(pl.DataFrame(columns)))
    return dict(zip(encoder.get_feature_names_out(), matrix.T.tolist(), strict=True))


def levels(values, names=None):
    return pl.Series(values, dtype=pl.Enum(names or sorted(set(values) - {None})))


@estimator_checks.parametrize_with_checks([TableEncoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_output_name_checks(check):
    check("TableEncoder", TableEncoder())


@pytest.mark.parametrize(("scale", "scaler"), [("z", StandardScaler), ("minmax", MinMaxScaler)])
@pytest.mark.parametrize("missing", ["impute", "keep"])
def test_numbers_match_scikit_learns_imputer_and_scalers(scale, scaler, missing, monkeypatch):
    monkeypatch.setattr(numbers, "CELLS_PER_BLOCK", 700)
    monkeypatch.setattr("tenfold.inference.encoder.table.CELLS_PER_BLOCK", 700)
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(600, 5)) * [1, 10, 1e-5, 1e6, -3]
    X[:, 1:][rng.random((600, 4)) < 0.2] = np.nan
    imputer = SimpleImputer(strategy="median") if missing == "impute" else "passthrough"
    expected = make_pipeline(imputer, scaler()).fit(X[:300]).transform(X)
    got = TableEncoder(scale=scale, missing=missing).fit(X[:300]).transform(X)
    assert_allclose(got[:, :5], expected, atol=1e-12)
    assert_array_equal(got[:, 5:], np.isnan(X[:, 1:]) if missing == "impute" else X[:, :0])


@pytest.mark.parametrize("scale", ["z", "minmax", "robust"])
@pytest.mark.parametrize(("offset", "unit"), [(1.7e15, 1), (0, 1e-200), (0, 3e307), (-1e9, 0.125)])
def test_scaling_ignores_offset_and_units(scale, offset, unit):
    x = np.array([[-5.0], [0], [1], [1], [2], [5]])
    encoder = TableEncoder(scale=scale)
    assert_allclose(encoder.fit_transform(offset + unit * x), encoder.fit_transform(x), atol=1e-12)


@pytest.mark.parametrize("scale", ["z", "robust"])
def test_a_column_is_constant_only_up_to_rounding(scale):
    X = np.tile([[0.1, 1e-20, np.nan], [0.1 + 0.2 - 0.2, 3e-20, np.nan]], (500, 1))
    encoder = TableEncoder(scale=scale).fit(X)
    assert_allclose(encoder.transform(X[:2]), [[0, -1, 0, 1], [0, 1, 0, 1]], atol=1e-12)
    assert np.isfinite(encoder.transform([[1e308, 1e308, 1e308]])).all()


def test_infinities_are_missing():
    got = encoded({"x": [1.0, np.inf, 3.0, -np.inf]}, scale="none")
    assert got == {"x": [1, 2, 3, 2], "x missing": [0, 1, 0, 1]}


def test_robust_scaling_keeps_a_bell_and_draws_in_a_tail():
    rng = np.random.default_rng(0)
    bell, mostly_zero = rng.normal(size=2000), rng.lognormal(size=2000) * (rng.random(2000) < 0.05)
    X = np.column_stack([bell, np.append(bell[1:], 1e6), mostly_zero])
    got = TableEncoder(scale="robust").fit_transform(X)
    assert_allclose([got.mean(axis=0), got.std(axis=0)], [[0] * 3, [1] * 3], atol=1e-12)
    assert_array_equal(stats.rankdata(got, axis=0), stats.rankdata(X, axis=0))
    assert np.corrcoef(got[:, 0], bell)[0, 1] > 0.99
    assert got[:-1, 1].std() > 0.5  # A plain z-score would squeeze these into 0.0001.


def test_rare_levels_merge_and_unseen_levels_are_zeros():
    train = pl.DataFrame({"c": levels(["b", "b", "d", "d", "a", "c", None], list("abcde"))})
    encoder = TableEncoder(max_categories=3).fit(train)
    assert encoder.get_feature_names_out().tolist() == [
        "c = b",
        "c = d",
        "c = (other)",
        "c missing",
    ]
    new = pl.DataFrame({"c": levels(["d", "a", None, "e", "new", UNSEEN])})
    assert_array_equal(encoder.transform(new), [*np.eye(4)[1:], *np.zeros((3, 4))])
    codes = TableEncoder(categories="codes", min_frequency=2).fit(train).transform(new)
    assert_array_equal(codes.ravel(), [1, 2, np.nan, np.nan, np.nan, np.nan])


def test_codes_come_first_and_stay_below_255():
    many = levels([f"{i:03}" for i in range(400)])
    frame = pl.DataFrame({"x": np.arange(400.0), "c": many})
    encoder = TableEncoder(categories="codes", max_categories=1000)
    assert_array_equal(encoder.fit_transform(frame)[:, 0], np.minimum(np.arange(400), 254))
    assert (encoder.roles_.tolist(), encoder.sources_.tolist()) == (["code", "number"], ["c", "x"])


def test_ordered_levels_are_ranks():
    sizes, order = ["high", "low", None, "mid"], ["low", "mid", "high"]
    expected = {"s": [2, 0, 1, 1], "s missing": [0, 0, 1, 0]}
    assert encoded({"s": levels(sizes, order)}, ordered=["s"], scale="none") == expected
    assert encoded({"s": sizes}, ordered={"s": order}, scale="none") == expected


@pytest.mark.parametrize("as_pandas", [False, True])
def test_ordered_levels_keep_their_order_beside_undeclared_columns(as_pandas):
    sizes, order = ["high", "low", "mid"], ["low", "mid", "high"]
    frame = pl.DataFrame({"s": levels(sizes, order), "other": ["a", "b", "a"]})
    if as_pandas:
        frame = pd.DataFrame({"s": pd.Categorical(sizes, order), "other": ["a", "b", "a"]})
    got = TableEncoder(ordered=["s"], scale="none").fit_transform(frame)
    assert_array_equal(got[:, 0], [2, 0, 1])


def test_an_index_is_no_feature_and_blank_rows_keep_their_place():
    frame = pd.DataFrame({" x ": [1.0, None, 3.0]}, index=pd.Index([7, 8, 9], name="id"))
    encoder = TableEncoder(scale="none")
    assert_array_equal(encoder.fit_transform(frame), [[1, 0], [2, 1], [3, 0]])
    assert encoder.get_feature_names_out(frame.columns).tolist() == ["x", "x missing"]


def test_cells_that_cannot_be_read_are_reported():
    encoder = TableEncoder().fit(pl.DataFrame({"x": [1.0, 3.0]}))
    with pytest.warns(UserWarning, match="could not be read as a number"):
        got = encoder.transform(pl.DataFrame({"x": ["3", "1", "three"]}))
    assert_array_equal(got.ravel(), [1, -1, 0])


def test_dates_give_elapsed_days_and_the_parts_that_vary():
    mondays = {"d": [date(1970, 1, 5), date(1970, 2, 2)]}
    got = encoded(mondays, categories="codes", scale="none")
    assert got == {"d": [4, 32], "d month": [1, 2], "d day of month": [5, 2]}
    hours = {"t": [datetime(2024, 1, 1) + timedelta(hours=h) for h in (0, 12)]}
    got = encoded(hours)
    assert list(got) == ["t", "t time of day (cos)"]
    assert_allclose(list(got.values()), [[-1, 1], [1, -1]])


def test_text_is_sublinear_tfidf_beside_the_other_columns():
    frame = mixed_frame(0)
    encoder = TableEncoder(kinds=KINDS)
    matrix = encoder.fit_transform(frame)
    reference = TfidfVectorizer(sublinear_tf=True)
    expected = reference.fit_transform(frame["note"].fill_null("")).toarray()
    is_note = encoder.sources_ == "note"
    assert matrix.format == "csr"
    assert_allclose(matrix.toarray()[:, is_note], expected, atol=1e-12)
    names = [f"note: {word}" for word in reference.get_feature_names_out()]
    assert encoder.get_feature_names_out()[is_note].tolist() == names


def test_joined_text_shares_one_vocabulary():
    columns, kinds = {"a": ["red", None], "b": ["red fox", "fox"]}, {"a": "text", "b": "text"}
    got = encoded(columns, kinds=kinds, text="counts", join_text=True)
    assert got == {"a + b: fox": [1, 1], "a + b: red": [2, 0]}


def test_text_with_nothing_to_count_is_skipped_even_in_one_fold():
    frame = pl.DataFrame({"t": ["a b", "1 2", "", None, "good day"]})
    encoder = TableEncoder(kinds={"t": "text"})
    rows = encoder.prepare_rows(frame)
    assert_array_equal(encoder.fit(rows[np.arange(4)]).transform(rows), np.zeros((5, 1)))
    assert encoder.skipped_ == ["t"]
    assert encoder.fit(rows).skipped_ == []


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_prepared_rows_learn_from_the_selected_rows_alone(options):
    frame, train, valid = mixed_frame(1), np.array([3, 3, *range(30)]), np.arange(59, 25, -1)
    encoder = TableEncoder(kinds=KINDS, ordered=["size"], **options)
    rows = pickle.loads(pickle.dumps(encoder.prepare_rows(frame)))
    alone = clone(encoder).fit(frame[train])
    fitted = dense(encoder.fit_transform(rows[train]))
    assert_array_equal(fitted, dense(alone.transform(frame[train])))
    expected = dense(alone.transform(frame[valid]))
    assert expected.shape[1] == len(set(encoder.get_feature_names_out()))
    for model in [encoder, pickle.loads(pickle.dumps(encoder))]:
        assert_array_equal(dense(model.transform(rows[valid])), expected)
        assert_array_equal(dense(model.transform(frame[valid])), expected)
        assert_array_equal(model.get_feature_names_out(), alone.get_feature_names_out())
    assert_array_equal(dense(round_trip(encoder).apply(rows[valid])), expected)
    always_dense = clone(encoder).set_params(sparse=False).fit(frame[train])
    assert_array_equal(always_dense.transform(frame[valid]), expected)


def test_a_great_many_one_hot_zeros_stay_sparse(monkeypatch):
    frame = pl.DataFrame({"c": levels([f"{i:02}" for i in range(50)])})
    assert isinstance(TableEncoder().fit_transform(frame), np.ndarray)
    monkeypatch.setattr(estimator, "_MOST_DENSE_CELLS", 100)
    assert_array_equal(TableEncoder().fit_transform(frame).toarray(), np.eye(50))


def test_an_undeclared_pandas_frame_is_read_and_matched_by_name():
    frame = pd.DataFrame(
        {
            "age": [20.0, 40.0, None] * 10,
            "port": ["S", "C", None] * 10,
            "note": [
                f"the {i}th note has some more words" if i % 3 < 2 else None for i in range(30)
            ],
        },
        index=range(100, 130),
    )
    encoder = TableEncoder(sparse=False).set_output(transform="pandas")
    got = encoder.fit_transform(frame)
    assert {"age", "age missing", "port = S", "port missing", "note: words"} <= set(got.columns)
    assert got["age missing"].tolist() == [0, 0, 1] * 10
    assert got.index.equals(frame.index)
    assert encoder.transform(frame[["note", "port", "age"]].assign(extra=1)).equals(got)
    with pytest.raises(ValueError, match="port"):
        encoder.transform(frame.drop(columns="port"))


def test_real_passengers_need_no_declarations(data_dir):
    encoder = TableEncoder().fit(pd.read_csv(data_dir / "titanic_train.csv"))
    assert {"Age missing", "Sex = male", "Name: mrs"} <= set(encoder.get_feature_names_out())


@pytest.mark.parametrize(
    "options", [{"scale": "log"}, {"text": "bag"}, {"max_categories": 1}, {"kinds": {"x": "word"}}]
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))[:4]):
        TableEncoder(**options).fit(pl.DataFrame({"x": [1.0, 2.0]}))
