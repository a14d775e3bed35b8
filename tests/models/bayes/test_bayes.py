import pickle
import re
import string
from functools import reduce

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import softmax
from sklearn import naive_bayes as reference
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tenfold import (
    BernoulliNB,
    CategoricalNB,
    CountVectorizer,
    GaussianNB,
    GridSearchCV,
    MixedNB,
    MultinomialNB,
    TfidfVectorizer,
)
from tenfold.models.bayes import moments
from tenfold.runtime.threads import using_threads
from tests.support import assert_search_contract, assert_sweep_matches_fits, r_values

DISCRETE = [MultinomialNB, BernoulliNB, CategoricalNB]
MODELS = [GaussianNB, MixedNB, *DISCRETE]
PRIORS = [0.5, 0.2, 0.3]


def counts(seed, n_rows=90, gaps=0.0):
    """Small whole numbers, which every kind of model can read, with three classes and weights."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n_rows)
    X = rng.poisson(rng.uniform(0.5, 3, (3, 5))[y]).astype(float)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y, rng.uniform(0.5, 2, n_rows)


def settings_for(model):
    if model in DISCRETE:
        return [{"alpha": 0}, {"alpha": 2.5, "fit_prior": False}, {"class_prior": PRIORS}]
    return [{"var_smoothing": 0}, {"var_smoothing": 0.5}, {"priors": PRIORS}]


def expected_failures(estimator):
    checks = [
        "check_sample_weight_equivalence_on_dense_data",
        "check_classifiers_one_label_sample_weights",
    ]
    reason = "the check passes fractions as category codes, which we refuse rather than truncate"
    return dict.fromkeys(checks, reason) if isinstance(estimator, CategoricalNB) else {}


@parametrize_with_checks([model() for model in MODELS], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (GaussianNB, {"var_smoothing": 0}),
        (GaussianNB, {"var_smoothing": 0, "priors": PRIORS}),
        (MultinomialNB, {"alpha": [1, 2, 3, 4, 0.1], "fit_prior": False}),
        (MultinomialNB, {"class_prior": PRIORS}),
        (BernoulliNB, {}),
        (BernoulliNB, {"alpha": 0.3, "binarize": 1.0}),
        (CategoricalNB, {}),
        (CategoricalNB, {"alpha": 0.3, "min_categories": [20, 1, 1, 1, 30]}),
    ],
)
def test_matches_scikit_learn(model, options, weighted):
    X, y, weights = counts(0)
    y, weights = np.array(["a", "b", "c"])[y], weights if weighted else None
    ours = model(**options).fit(X, y, weights)
    theirs = getattr(reference, model.__name__)(**options).fit(X, y, weights)
    assert ours.get_params() == theirs.get_params()
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for method in ["predict_proba", "predict_log_proba", "predict_joint_log_proba"]:
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)
    for name in [name for name in vars(theirs) if name.endswith("_") and name != "classes_"]:
        got, expected = (getattr(fitted, name) for fitted in (ours, theirs))
        if isinstance(expected, list):
            got, expected = np.hstack(got), np.hstack(expected)
        assert_allclose(got, expected, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("model", [MultinomialNB, BernoulliNB])
def test_sparse_rows_equal_dense_rows(model):
    X, y, weights = counts(1, gaps=0.1)
    rows = sparse.coo_array(X)
    expected = model().fit(X, y, weights).predict_proba(X)
    assert_allclose(model().fit(rows, y, weights).predict_proba(rows), expected, atol=1e-12)


@pytest.mark.parametrize("model", [BernoulliNB, CategoricalNB])
@pytest.mark.parametrize(
    "case", [case for case in r_values()["bayes"]["cases"].values() if not case["zero_replaced_by"]]
)
def test_the_email_table_gives_the_values_of_r(model, case):
    table = r_values()["bayes"]
    words, X, y = list(table["yes_counts"]), [], []
    for label, size in table["class_counts"].items():
        X += [[row < table["yes_counts"][word][label] for word in words] for row in range(size)]
        y += [label] * size
    query = [[{"yes": 1, "no": 0, None: np.nan}[case["evidence"].get(word)] for word in words]]
    fitted = model(alpha=case["laplace"]).fit(X, y)
    assert_allclose(fitted.predict_proba(query)[0], [*case["posterior"].values()], atol=1e-8)
    joint = np.exp(fitted.predict_joint_log_proba(query))[0]
    assert_allclose(joint, [*case["joint"].values()], atol=1e-8)


def test_the_sms_filter_gives_the_values_of_r(data_dir):
    sms = r_values()["sms"]
    lines = (data_dir / "SMSSpamCollection").read_text(encoding="utf-8").rstrip("\n").split("\n")
    labels, texts = np.array([line.split("\t", 1) for line in lines], dtype=object).T
    stop_words = re.compile(rf"\b({'|'.join(sorted(sms['stopwords'], reverse=True))})\b")
    punctuation = str.maketrans("", "", string.punctuation)
    vectorizer = CountVectorizer(
        preprocessor=lambda text: stop_words.sub("", text.lower()).translate(punctuation),
        token_pattern=r"\S{3,}",
        min_count=sms["min_count"],
    )
    test = sms["test_rows"]
    model = make_pipeline(vectorizer, BernoulliNB())
    model.fit(np.delete(texts, test), np.delete(labels, test))

    assert vectorizer.get_feature_names_out().tolist() == sorted(sms["vocabulary"])
    assert_allclose(model.predict_proba(texts[test])[:, 1], sms["laplace1"]["p_spam"], atol=1e-8)
    confusion = confusion_matrix(labels[test], model.predict(texts[test]))
    assert_array_equal(confusion, sms["laplace1"]["confusion"])


@pytest.mark.parametrize("x", [[1.0] * 4, [0.1, 0.1 + 0.2 - 0.2] * 2, [np.nan] * 4])
def test_when_nothing_varies_the_priors_decide(x):
    model = GaussianNB().fit(np.transpose([x]), [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[1.0], [1e200]]), [[0.25, 0.75]] * 2)
    assert model.predict([[1.0]]) == [1]


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e6), (0, 1e-100), (0, 1e100), (1.7e9, 1)])
def test_no_column_drowns_the_rest(offset, unit):
    y = np.arange(200) % 2
    signal, noise = (np.random.default_rng(seed).normal(size=200) for seed in (0, 1))
    X = np.column_stack([y + 0.1 * signal, noise])
    moved = X * [1, unit] + [0, offset]
    model = GaussianNB().fit(moved, y)
    assert model.score(moved, y) == 1
    # Adding 1.7e9 rounds the values to about 1e-7.
    expected = GaussianNB().fit(X, y).predict_log_proba(X)
    assert_allclose(model.predict_log_proba(moved), expected, atol=1e-5)


@pytest.mark.parametrize("model", [GaussianNB, MixedNB])
def test_nearly_constant_columns_do_not_outvote_the_rest(model):
    X, y = load_digits(return_X_y=True)
    units = 10.0 ** np.random.default_rng(0).integers(-6, 7, X.shape[1])
    ours, rescaled, theirs = (
        cross_val_score(learner, rows, y, cv=10)
        for learner, rows in [(model(), X), (model(), X * units), (reference.GaussianNB(), X)]
    )
    assert ours.mean() > theirs.mean()
    assert_array_equal(ours, rescaled)


def test_a_class_that_never_varies_needs_no_smoothing():
    model = GaussianNB(var_smoothing=0).fit([[1], [1], [2], [4]], [0, 0, 1, 1])
    assert_allclose(model.predict_proba([[1], [1.1]]), [[1, 0], [0, 1]], atol=1e-12)


@pytest.mark.parametrize("as_rows", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("model", "top"), [(MultinomialNB, 2), (BernoulliNB, 1)])
def test_without_smoothing_no_probability_is_nan(model, top, as_rows):
    fitted = model(alpha=0).fit(as_rows([[top, 0, 0], [0, top, 0], [0, top, 0]]), [0, 1, 1])
    queries = as_rows([[1, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 0]])
    # No class has shown the third column, and the last row is impossible under both classes.
    assert_allclose(fitted.predict_proba(queries), [[1, 0], [0, 1], [1, 0], [1 / 3, 2 / 3]])
    assert_array_equal(fitted.predict(queries), [0, 1, 0, 1])


def test_an_unseen_category_drops_out():
    model = CategoricalNB().fit([[0, 0], [1, 1]] * 2, [0, 1] * 2)
    assert_allclose(model.predict_proba([[2, 1], [1e300, 1], [np.nan, 1]]), [[0.25, 0.75]] * 3)


def test_very_negative_scores_are_normalised_in_log_space():
    model = MultinomialNB().fit([[3, 1], [2, 2], [1, 3]], [0, 1, 2])
    assert_allclose(model.predict_proba([[1e6, 0]]), [[1, 0, 0]])
    alike = GaussianNB().fit([[-1], [1]] * 4, [0, 0, 1, 1, 1, 1, 1, 1])
    assert_allclose(alike.predict_proba([[1e20], [1e200]]), [[0.25, 0.75]] * 2)


@pytest.mark.parametrize("model", MODELS)
def test_weights_count_as_repeated_rows(model):
    X, y, _ = counts(2, gaps=0.1)
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    repeated = model().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(model().fit(X, y, weights).predict_proba(X), repeated.predict_proba(X))


@pytest.mark.parametrize("model", [GaussianNB, BernoulliNB, CategoricalNB])
def test_a_missing_value_drops_out_of_training_and_prediction(model):
    X, y, _ = counts(3, gaps=0.2)
    joint = np.tile(np.log(np.bincount(y) / len(y)), (len(y), 1))
    for column in X.T:
        seen = ~np.isnan(column)
        alone = getattr(reference, model.__name__)().fit(column[seen, None], y[seen])
        priors = np.log(alone.class_count_ / seen.sum())
        joint[seen] += alone.predict_joint_log_proba(column[seen, None]) - priors
    assert_allclose(model().fit(X, y).predict_proba(X), softmax(joint, axis=1), atol=1e-12)


def test_blocks_give_the_same_bits_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(moments, "_CELLS_PER_BLOCK", 100)
    rng = np.random.default_rng(0)
    X, y = 1e8 + rng.normal(size=(1000, 3)), np.arange(1000) // 400
    answers = []
    for n_jobs in (1, 3):
        with using_threads(n_jobs):
            model = GaussianNB(var_smoothing=0).fit(X, y)
            answers.append(model.predict_joint_log_proba(X))
    assert_array_equal(*answers)
    last = X[y == 2] - 1e8
    expected = stats.norm(last.mean(axis=0), last.std(axis=0)).logpdf(X - 1e8).sum(axis=1)
    assert_allclose(answers[0][:, 2], expected + np.log(0.2), atol=1e-6)  # Means round at 1e-8.


@pytest.mark.parametrize("model", MODELS)
def test_batches_and_dask_blocks_give_the_model_of_all_rows(model):
    X, y, weights = counts(4, gaps=0.1)
    order = np.argsort(y)
    X, y = X[order], y[order]
    expected = model().fit(X, y, weights).predict_proba(X)

    batched = model()
    for rows in np.array_split(np.arange(len(y)), 7):
        batched.partial_fit(X[rows], y[rows], [0, 1, 2], weights[rows])
        assert np.isfinite(batched.predict_proba(X)).all()
    assert_allclose(batched.predict_proba(X), expected, atol=1e-12)

    blocks = da.from_array(X, chunks=(25, 3))
    streamed = model().fit(blocks, da.from_array(y, chunks=40), weights)
    assert_allclose(streamed.predict_proba(blocks).compute(), expected, atol=1e-12)
    assert_array_equal(streamed.predict(blocks).compute(), expected.argmax(axis=1))


@pytest.mark.parametrize("model", MODELS)
def test_sweeps_equal_separate_fits(model):
    X, y, weights = counts(5, gaps=0.1)
    settings, methods = settings_for(model), ["predict", "predict_proba"]
    assert_sweep_matches_fits(model(), settings, X, y, X[:20], methods, sample_weight=weights)

    parts = [model().summarise(X[i::3], y[i::3], classes=np.arange(3)) for i in range(3)]
    summary = reduce(lambda a, b: pickle.loads(pickle.dumps(a)).merge(b), parts)
    swept = model().sweep_summary(summary, None, X, settings, methods)
    for method, expected in model().sweep(X, y, X, settings, methods).items():
        assert_allclose(swept[method], expected, atol=1e-12)


@pytest.mark.parametrize("model", MODELS)
def test_the_search_contract_holds_even_when_a_fold_lacks_a_class(model):
    X, y, _ = counts(8, gaps=0.1)
    grid = [{name: [value] for name, value in s.items()} for s in settings_for(model)[:2]]
    assert_search_contract(model(), grid, X, y, scoring=["accuracy", "neg_log_loss"])
    y[0] = -1
    assert_search_contract(model(), grid, X, y, cv=KFold(3))


def test_the_search_contract_holds_behind_a_scaler_or_a_vectorizer():
    X, y, _ = counts(9)
    scaled = make_pipeline(StandardScaler(), GaussianNB())
    grid = {"gaussiannb__var_smoothing": [1e-9, 1]}
    assert_search_contract(scaled, grid, X, y, scoring="neg_log_loss")
    texts = [" ".join(f"w{j}x{count:.0f}" for j, count in enumerate(row)) for row in X]
    grid = {
        "tfidfvectorizer__min_df": [1, 4],
        "tfidfvectorizer__ngram_range": [(1, 1), (1, 2)],
        "multinomialnb__alpha": [0.1, 1],
    }
    words = make_pipeline(TfidfVectorizer(), MultinomialNB())
    assert_search_contract(words, grid, texts, y, scoring="neg_log_loss")


@pytest.mark.parametrize("model", MODELS)
def test_a_search_over_a_dask_array_scores_as_in_memory(model):
    X, y, _ = counts(10)
    grid = [{name: [value] for name, value in s.items()} for s in settings_for(model)]
    scores = [
        GridSearchCV(model(), grid, cv=KFold(3)).fit(rows, y).cv_results_["mean_test_score"]
        for rows in (X, da.from_array(X, chunks=(25, 5)))
    ]
    assert_allclose(*scores, atol=1e-12)


def test_moments_stand_in_for_a_scaler():
    X, y, _ = counts(6)
    scaler = StandardScaler().fit(X)
    _, mean, variance = GaussianNB().summarise(X, y).column_moments()
    assert_allclose([mean, variance], [scaler.mean_, scaler.var_])


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (CategoricalNB(), [[0.2], [0.7]], "whole numbers"),
        (CategoricalNB(), [[0], [1e12]], "too many"),
        (CategoricalNB(), [[0], [-1]], "Negative values"),
        (MultinomialNB(), [[0], [np.inf]], "infinity"),
        (MultinomialNB(), [[1e308, 1e308], [0, 1]], "too large"),
        (MultinomialNB(alpha=-1), [[0], [1]], "alpha"),
        (BernoulliNB(binarize=None), [[0], [2]], "from 0 to 1"),
        (GaussianNB(), [[0], [np.inf]], "infinity"),
        (GaussianNB(), [[0], [1e200]], "Rescale"),
        (GaussianNB(), [[0], [1e-200]], "Rescale"),
        (GaussianNB(priors=[0.5, 0.6]), [[0], [1]], "sum of the priors"),
        (GaussianNB(priors=[1.0]), [[0], [1]], "Number of priors"),
    ],
)
def test_bad_input_is_named(model, X, message):
    with pytest.raises(ValueError, match=message):
        clone(model).fit(X, [0, 1])


def test_an_infinite_query_is_refused_even_in_a_constant_column():
    with pytest.raises(ValueError, match="infinity"):
        GaussianNB().fit([[0, 1], [1, 1]], [0, 1]).predict([[0, np.inf]])


def test_a_batch_with_a_new_class_is_refused():
    with pytest.raises(ValueError, match="initial classes"):
        GaussianNB().partial_fit([[0], [1]], [0, 2], classes=[0, 1])
