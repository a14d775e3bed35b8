"""TF-IDF on its own, and searched together with multinomial Bayes."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from sklearn import model_selection, naive_bayes
from sklearn.feature_extraction import text
from sklearn.pipeline import Pipeline

import tenfold
from benchmarks.data import AG_NEWS, SMS, Data
from benchmarks.harness import Row, same_search_scores

SKLEARN = SimpleNamespace(
    GridSearchCV=model_selection.GridSearchCV,
    MultinomialNB=naive_bayes.MultinomialNB,
    TfidfVectorizer=text.TfidfVectorizer,
)
# At ten times the rows of all AG News, the peer would search for minutes.
FEW_STORIES = Data("AG News, 400 rows", lambda: tuple(part[::19] for part in AG_NEWS.load()))


def search(library, X, y):
    steps = [("words", library.TfidfVectorizer()), ("bayes", library.MultinomialNB())]
    grid = {"words__min_df": [1, 2, 5], "bayes__alpha": np.logspace(-2, 1, 10)}
    folds = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
    return library.GridSearchCV(Pipeline(steps), grid, cv=folds, n_jobs=-1).fit(X, y)


def vectorise(library, X, y):
    vectorizer = library.TfidfVectorizer()
    return vectorizer, vectorizer.fit_transform(X)


def same_weights(ours, peer, X, y):
    """Compare the documents in spaced scripts; the others are split differently on purpose."""
    spaced = np.flatnonzero([max(document, default="") < "\u0e00" for document in X])
    terms = peer[0].get_feature_names_out()[np.unique(peer[1][spaced].indices)]
    if not set(terms) <= set(ours[0].vocabulary_):
        return False, "terms differ"
    mine, theirs = (
        matrix[spaced][:, [vectorizer.vocabulary_[term] for term in terms]]
        for vectorizer, matrix in (ours, peer)
    )
    gap = abs(mine - theirs).max()
    return gap < 1e-12, f"weights within {gap:.0e}"


ROWS = [
    Row(
        "search/text",
        50,
        [SMS, FEW_STORIES, FEW_STORIES.tenfold_rows()],
        partial(search, tenfold),
        {"scikit-learn": partial(search, SKLEARN)},
        # One message holds a Chinese character, which only we count, so one row may differ.
        same_search_scores(2e-4),
    ),
    Row(
        "fit/tfidf",
        4,
        [AG_NEWS.tenfold_rows(), SMS, SMS.tenfold_rows()],
        partial(vectorise, tenfold),
        {"scikit-learn": partial(vectorise, SKLEARN)},
        same_weights,
    ),
]
