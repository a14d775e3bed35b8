import io
import pickle
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text as reference
from snowballstemmer.english_stemmer import EnglishStemmer

from tenfold import CountVectorizer, TfidfVectorizer
from tenfold.inference.text import corpus
from tests.support import r_values

PHRASE = "the of a I Cat cats dog_1 42 7 naïve Über мир Ωμέγα don't x-ray 😀 run . , \t \n"
WORDS = PHRASE.split(" ")


def documents(seed, count=40):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, rng.integers(0, 12))) for _ in range(count)]


def terms(texts, **options):
    return CountVectorizer(**options).fit(texts).get_feature_names_out().tolist()


@pytest.mark.parametrize("name", ["CountVectorizer", "TfidfVectorizer"])
def test_parameters_are_scikit_learns_plus_two(name):
    theirs = getattr(reference, name)().get_params()
    assert globals()[name]().get_params() == {**theirs, "stemmer": None, "min_count": 1}


COUNTING = [
    {},
    {"lowercase": False, "binary": True},
    {"strip_accents": "unicode"},
    {"strip_accents": "ascii", "dtype": np.float32},
    {"stop_words": "english", "ngram_range": (1, 3)},
    {"ngram_range": (2, 2), "min_df": 2},
    {"min_df": 0.2, "max_df": 11},
    {"analyzer": "char", "ngram_range": (1, 3)},
    {"analyzer": "char_wb", "ngram_range": (2, 4)},
    {"analyzer": "char_wb", "ngram_range": (5, 7)},
    {"analyzer": str.split},
    {"tokenizer": str.split, "token_pattern": None, "ngram_range": (1, 2)},
    {"preprocessor": str.upper},
    {"token_pattern": r"(\w)\w*"},
    {"vocabulary": ["run", "cat", "absent"]},
    {"vocabulary": {"run": 1, "the": 0}},
]
WEIGHING = [
    {"norm": "l1", "sublinear_tf": True},
    {"norm": None, "smooth_idf": False},
    {"use_idf": False},
]


@pytest.mark.parametrize(
    ("name", "options"),
    [("CountVectorizer", options) for options in COUNTING]
    + [("TfidfVectorizer", options) for options in COUNTING + WEIGHING],
    ids=str,
)
def test_matches_scikit_learn(name, options, monkeypatch):
    monkeypatch.setattr(corpus, "_CHARACTERS_PER_BLOCK", 200)
    ours, theirs = globals()[name](**options), getattr(reference, name)(**options)
    for method, texts in [("fit_transform", documents(0)), ("transform", [*documents(1), "new"])]:
        got, expected = getattr(ours, method)(texts), getattr(theirs, method)(texts)
        assert (type(got), got.dtype) == (type(expected), expected.dtype)
        assert got.has_canonical_format
        assert_allclose(got.toarray(), expected.toarray(), rtol=1e-6)  # One case is float32.
    assert ours.vocabulary_ == theirs.vocabulary_
    assert ours.fixed_vocabulary_ == theirs.fixed_vocabulary_
    for found, wanted in zip(
        ours.inverse_transform(got), theirs.inverse_transform(got), strict=True
    ):
        assert_array_equal(found, wanted)
    assert sorted(ours.build_analyzer()(PHRASE)) == sorted(theirs.build_analyzer()(PHRASE))


def test_matches_scikit_learn_on_real_messages(data_dir):
    lines = (data_dir / "SMSSpamCollection").read_text(encoding="utf-8").splitlines()
    # One message holds a stray Chinese character, which is a term of its own for us.
    texts = [line.split("\t")[1] for line in lines if max(line) < "\u3000"]
    ours, theirs = TfidfVectorizer(), reference.TfidfVectorizer()
    assert abs(ours.fit_transform(texts) - theirs.fit_transform(texts)).max() < 1e-12
    assert ours.vocabulary_ == theirs.vocabulary_


def test_words_with_vowel_signs_stay_whole():
    assert terms(["किताब पानी", "भारत किताब"]) == ["किताब", "पानी", "भारत"]


def test_unspaced_scripts_give_characters_and_pairs():
    assert set(terms(["我喜欢猫"])) == {"我", "喜", "欢", "猫", "我喜", "喜欢", "欢猫"}
    assert set(terms(["猫,狗iPhone", "猫"])) == {"猫", "狗", "iphone"}
    assert set(terms(["น้ำ"])) == {"น้", "ำ", "น้ำ"}


@pytest.mark.parametrize("lowercase", [True, False])
def test_composed_and_decomposed_accents_are_one_word(lowercase):
    assert terms(["café", unicodedata.normalize("NFD", "café")], lowercase=lowercase) == ["café"]


def test_no_letter_is_lost_or_joined():
    assert terms(["İstanbul", "Istanbul"]) == ["istanbul"]
    assert terms(["ab", "cd", "❤️love", "ok\ud800no"]) == ["ab", "cd", "love", "no", "ok"]


def test_missing_documents_are_empty():
    counts = CountVectorizer().fit_transform(["good day", None, np.nan, pd.NA])
    assert_array_equal(counts.toarray(), [[1, 1], [0, 0], [0, 0], [0, 0]])


def test_ties_at_the_limit_go_to_the_first_in_sorted_order():
    text = " ".join(f"w{i:03}" for i in [*reversed(range(100)), 50])
    assert terms([text], max_features=5) == ["w000", "w001", "w002", "w003", "w050"]


def test_stems_are_those_of_r():
    stems = r_values()["stems"]
    assert CountVectorizer(stemmer="english").build_analyzer()(" ".join(stems)) == [*stems.values()]


def test_min_count_counts_occurrences_not_documents():
    assert terms(["go go go", "stop", "stop"], min_count=3, binary=True) == ["go"]


def test_files_bytes_and_generators_are_read(tmp_path):
    (tmp_path / "a.txt").write_bytes("café noir".encode("cp1252"))
    expected = ["café", "noir"]
    assert terms([tmp_path / "a.txt"], input="filename", encoding="cp1252") == expected
    assert terms([io.StringIO("café noir")], input="file") == expected
    assert terms(text.encode() for text in expected) == expected
    assert terms(pl.Series(["café", None, "noir"])) == expected


def test_a_subclass_may_override_the_hooks():
    class Reversed(CountVectorizer):
        def build_analyzer(self):
            analyze = super().build_analyzer()
            return lambda doc: [term[::-1] for term in analyze(doc)]

        def build_tokenizer(self):
            return lambda text: text.split("|")

    assert Reversed().fit(["Ab c|de"]).get_feature_names_out().tolist() == ["c ba", "ed"]


@pytest.mark.parametrize(
    ("options", "texts", "message"),
    [
        ({}, ["a b", "1 2", ""], "empty vocabulary"),
        ({}, [], "empty vocabulary"),
        ({}, "one string", "Got one string"),
        ({}, [12], "must be text"),
        ({}, pd.DataFrame({"text": ["good day"]}), "one column"),
        ({"min_df": 3}, ["good day"], "no terms remain"),
        ({"min_df": 1.5}, ["good day"], "min_df"),
        ({"ngram_range": (2, 1)}, ["good day"], "ngram_range"),
        ({"stemmer": "klingon"}, ["good day"], "stemmer"),
        ({"vocabulary": ["a", "a"]}, ["good day"], "Duplicate"),
        ({"vocabulary": {"a": 5}}, ["good day"], "contain index 0"),
    ],
)
def test_bad_input_is_named(options, texts, message):
    with pytest.raises(ValueError, match=message):
        TfidfVectorizer(**options).fit(texts)


def test_only_counts_of_a_given_vocabulary_need_no_fit():
    assert CountVectorizer(vocabulary=["day"]).transform(["day day"]).toarray() == [[2]]
    for vectorizer in [CountVectorizer(), TfidfVectorizer(vocabulary=["day"])]:
        with pytest.raises(NotFittedError):
            vectorizer.transform(["day"])


def test_a_vocabulary_may_be_replaced_but_not_grown_in_place():
    vectorizer = CountVectorizer().fit(["good day"])
    vectorizer.vocabulary_["night"] = 10**6
    with pytest.raises(ValueError, match="in place"):
        vectorizer.transform(["night"])
    vectorizer.vocabulary_ = {"night": 0}
    assert vectorizer.transform(["night day"]).toarray() == [[1]]


def test_a_sweep_over_prepared_rows_equals_fits_on_the_documents():
    texts = np.array([*documents(2), "unseen word"], dtype=object)
    train, valid = np.array([5, 5, *range(30)]), np.arange(40, 25, -1)
    settings = [{}, {"min_df": 3}, {"max_df": 0.2, "min_count": 2}, {"max_features": 7}]
    settings += [{"binary": True, "max_features": 7}, *WEIGHING]
    vectorizer = TfidfVectorizer(ngram_range=(1, 2))
    rows = pickle.loads(pickle.dumps(vectorizer.prepare_rows(texts)))
    swept = vectorizer.sweep_transform(rows[train], None, rows[valid], settings)
    for setting, (fitted, asked) in zip(settings, swept, strict=True):
        alone = clone(vectorizer).set_params(**setting)
        assert_array_equal(fitted.toarray(), alone.fit_transform(texts[train]).toarray())
        assert_array_equal(asked.toarray(), alone.transform(texts[valid]).toarray())
    assert b"unseen" not in pickle.dumps(vectorizer.fit(rows[train]))


def test_stems_are_the_same_with_and_without_the_compiled_stemmer():
    pytest.importorskip("Stemmer")
    endings = ["", "s", "'s", "ed", "ing", "ingly", "ies", "ist", "ization", "fulness", "ogist"]
    roots = ["add", "even", "emerg", "univers", "organ", "past", "later", "sky", "dy", "café"]
    words = [root + ending for root in roots for ending in endings]
    analyzer = CountVectorizer(stemmer="english", tokenizer=str.split, token_pattern=None)
    assert analyzer.build_analyzer()(" ".join(words)) == EnglishStemmer().stemWords(words)
