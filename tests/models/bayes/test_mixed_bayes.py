import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import naive_bayes as reference
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from tenfold import BernoulliNB, MixedNB, TableEncoder
from tests.features.mixed import KINDS, mixed_frame
from tests.support import assert_search_contract, assert_sweep_matches_fits, round_trip

Y = np.arange(60) % 3


def test_the_likelihood_is_the_product_of_one_model_for_each_column():
    frame = mixed_frame(0)
    joint = np.zeros((60, 3))
    for cells in frame:
        seen = cells.is_not_null().to_numpy()
        cells = cells.drop_nulls()
        if cells.name in KINDS:
            model, X = reference.MultinomialNB(alpha=0.5), CountVectorizer().fit_transform(cells)
        elif cells.dtype == pl.Enum:
            codes = np.unique(cells.to_list(), return_inverse=True)[1]
            model, X = reference.CategoricalNB(alpha=0.5), codes[:, None]
        else:
            model, X = reference.GaussianNB(), cells.to_physical().to_numpy()[:, None] * 1.0
        model.fit(X, Y[seen])
        joint[seen] += model.predict_joint_log_proba(X) - np.log(model.class_count_ / seen.sum())
    ours = MixedNB(alpha=0.5, kinds=KINDS, ordered=["size"]).fit(frame, Y)
    assert_allclose(ours.predict_proba(frame), softmax(joint, axis=1), atol=1e-10)


def test_prepared_rows_teach_only_the_selected_levels_and_words():
    frame, train = mixed_frame(1), np.arange(15)
    rows = TableEncoder(kinds=KINDS).prepare_rows(frame)
    expected = MixedNB(kinds=KINDS).fit(frame[train], Y[train]).predict_proba(frame)
    model = MixedNB().fit(rows[train], Y[train])
    assert_allclose(model.predict_proba(rows), expected, atol=1e-12)
    assert_array_equal(round_trip(model).apply(rows).round(12), expected.round(12))
    settings = [{"alpha": 0}, {"alpha": 3, "var_smoothing": 0.1}]
    assert_sweep_matches_fits(MixedNB(), settings, rows[train], Y[train], rows, ["predict_proba"])


def test_unseen_levels_and_words_leave_the_priors():
    kinds = {"c": "category", "t": "text", "empty": "text"}
    frame = pd.DataFrame({"c": list("abbb"), "t": ["win", "tea", "tea", "tea"], "empty": ["?"] * 4})
    model = MixedNB(kinds=kinds).fit(frame, [0, 1, 1, 1])
    new = pd.DataFrame({"empty": ["now", None], "t": ["other", None], "c": ["z", None]})
    assert_allclose(model.predict_proba(new), [[0.25, 0.75]] * 2)


def test_later_batches_may_bring_new_levels_and_words():
    frame = mixed_frame(2).cast({"colour": pl.String})
    kinds = {**KINDS, "colour": "category"}
    model = MixedNB(kinds=kinds)
    for start in range(0, 60, 10):
        model.partial_fit(frame[start : start + 10], Y[start : start + 10], classes=[0, 1, 2])
    expected = MixedNB(kinds=kinds).fit(frame, Y).predict_proba(frame)
    assert_allclose(model.predict_proba(frame), expected, atol=1e-10)


def test_the_search_contract_holds_on_a_frame():
    frame, options = mixed_frame(3), {"scoring": "neg_log_loss"}
    grid = {"alpha": [0.1, 1], "var_smoothing": [1e-9, 0.1]}
    assert_search_contract(MixedNB(kinds=KINDS), grid, frame, Y, **options)
    encoded = make_pipeline(TableEncoder(kinds=KINDS, scale="minmax"), BernoulliNB())
    grid = {"tableencoder__ordered": [None, ["size"]], "tableencoder__min_df": [1, 2]}
    assert_search_contract(encoded, grid, frame, Y, **options)
