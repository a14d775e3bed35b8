"""The linear models for a table with free text, on its words and on its embeddings."""

from collections.abc import Iterator, Sequence
from functools import partial

from tenfold.models.linear import LogisticRegression, Ridge
from tenfold.models.svm import LinearSVC
from tenfold.workflows.selection.candidate import Candidate, Grid, TargetForm
from tenfold.workflows.selection.profile import TableProfile

# Pieces of words catch the spelling and codes of messages this short, and swamp longer texts.
_SHORT_TEXT = 150
# With more classes than this, a logistic fit on words takes several times as long as an SVM's.
_MANY_CLASSES = 10
# The SVM's held-out answers stop changing long before its weights do.
_SVM_TOLERANCE = 0.3
# The same holds for logistic regression among many classes, where each step is slow.
_ROUGH_TOLERANCE = 1e-2
# On fewer texts than this, any model that beats a linear one on embeddings mostly does so by luck.
_FEW_TEXTS = 200
_WIDE_COSTS = [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000]
_RIDGE_PENALTIES = [1000.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01]


def needs_embeddings_alone(table: TableProfile) -> bool:
    """Say whether a linear model on the embeddings is the only one worth trying."""
    is_only_text = table.n_text == table.n_columns
    return table.is_embedded and table.is_open and is_only_text and table.n_rows < _FEW_TEXTS


def linear_on_text(table: TableProfile) -> Iterator[Candidate]:
    scale = "z" if 0 < table.n_classes <= _MANY_CLASSES else "robust"
    if table.n_classes:
        name = "logistic regression"
        model = LogisticRegression(max_iter=300, tol=1e-3)
        axis = "C"
        values = table.by_effort([0.3, 2, 15, 100], [0.3, 1, 3, 10, 30, 100], _WIDE_COSTS)
    else:
        name = "ridge regression"
        model = Ridge()
        axis = "alpha"
        values = _RIDGE_PENALTIES
    grids = _for_each_counting(table, {axis: values})
    if table.n_classes > _MANY_CLASSES and table.is_open and table.effort != "thorough":
        # The linear SVM is as accurate here, so it alone tries the other ways of counting.
        grids = [{axis: [3, 10, 30]}]
        model.set_params(tol=_ROUGH_TOLERANCE)
    plain = partial(
        Candidate, estimator=model, axis=axis, is_likelihood=True, pilot_rows=2 * table.pilot_rows
    )
    targets: list[TargetForm] = ["standard", "log"] if table.is_skewed else ["standard"]
    for target in targets:
        if not needs_embeddings_alone(table):
            steps = table.encoder(scale, embed=False)
            yield plain(name, grid=grids, steps=steps, target=target, is_readable=True)
        if table.is_embedded:
            steps = table.encoder(scale)
            yield plain(f"{name} on embeddings", grid={axis: values}, steps=steps, target=target)


def svm_on_words(table: TableProfile) -> Candidate:
    costs = table.by_effort([0.03, 0.3, 3], [0.03, 0.1, 0.3, 1, 3], [0.03, 0.1, 0.3, 1, 3])
    if table.n_classes > _MANY_CLASSES and table.effort != "thorough":
        # Each class is then a small minority, which a low cost would give up on.
        costs = [0.1, 0.3, 1]
    return Candidate(
        "linear SVM",
        LinearSVC(tol=_SVM_TOLERANCE, random_state=table.seed),
        _for_each_counting(table, {"C": costs}),
        steps=table.encoder(embed=False),
        axis="C",
        pilot_rows=2 * table.pilot_rows,
    )


def _for_each_counting(table: TableProfile, grid: Grid) -> Sequence[Grid]:
    """Repeat the grid for each way of counting text that is worth its cost."""
    forms: list[Grid] = [{}]
    if table.effort != "quick":
        joined = {"encode__join_text": [True]} if table.n_text > 1 else {}
        forms.append({"encode__stemmer": ["english"], **joined})
        if table.characters <= min(table.n_rows * _SHORT_TEXT, table.rows(1_000_000)):
            forms.append({"encode__analyzer": ["both"]})
    return [{**form, **grid} for form in forms]
