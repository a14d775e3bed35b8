"""The largest terms and words of a linear model, in the table's own names."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tenfold.results.study import Coefficients
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.runtime.options import command
from tenfold.workflows.selection.blend import Tuned
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.out_of_fold import target_scale
from tenfold.workflows.selection.refit import fit_pipeline

_TERMS_SHOWN = 15
_WORDS_SHOWN = 10
_FEWEST_ROWS = 8
_ROWS_READ = 5_000

TellingWords = dict[str, list[tuple[str, float]]]


def _influence(X: Matrix) -> Floats:
    """Return each column's standard deviation, or 0 if it concerns only a handful of rows."""
    X = sparse.csr_array(X)
    variances = X.multiply(X).mean(axis=0) - X.mean(axis=0) ** 2
    is_common = (X != 0).sum(axis=0) >= min(_FEWEST_ROWS, X.shape[0] / 10)
    return np.sqrt(np.maximum(variances, 0)) * is_common


def _largest(merit: Floats, count: int) -> list[int]:
    return [i for i in np.argsort(-merit, kind="stable")[:count].tolist() if merit[i] > 0]


def linear_terms(
    tuned: Tuned, objective: Objective, *, is_winner: bool
) -> tuple[Coefficients | None, TellingWords]:
    """Return the terms that move a linear model's answers most, and its most telling words."""
    dataset = tuned.result.dataset
    candidate = tuned.candidate
    # Whole words are what a reader can make sense of, so the title says if the model had others.
    setting = {k: v for k, v in tuned.setting.items() if "encode" not in k or "scale" in k}
    shown = ", ".join(f"{name.split('__')[-1]}={value}" for name, value in setting.items())
    title = f"{candidate.title} ({shown})" + ("" if setting == tuned.setting else " on whole words")
    fitted = fit_pipeline(replace(candidate, max_rows=2 * _ROWS_READ), setting, dataset)
    encoder = fitted[0]
    model = fitted[-1]
    names = encoder.get_feature_names_out()
    sources = encoder.sources_
    roles = encoder.roles_
    weights = np.atleast_2d(model.coef_)
    labels = dataset.target.levels
    if not labels:
        weights = weights * target_scale(candidate, dataset).scale
        outcomes = [dataset.target.name]
        subject = "logarithm of the prediction" if candidate.target == "log" else "prediction"
        sides = {"higher": weights[0], "lower": -weights[0]}
    else:
        seen = [labels[i] for i in model.classes_]
        both = [-weights[0], weights[0]] if len(seen) == 2 else weights
        sides = dict(zip(seen, both, strict=True))
        subject = "log odds of the class"
        outcomes = seen if objective.positive is None else [labels[objective.positive]]
        weights = np.array([sides[outcome] for outcome in outcomes])

    sample = dataset.features[dataset.sample(_ROWS_READ)]
    influence = _influence(encoder.transform(sample))
    is_word = roles == "word"
    # The two sides of a yes-or-no column mirror each other, so one is shown against the other.
    for source in set(sources[roles == "category"]):
        pair = np.flatnonzero((sources == source) & (roles == "category"))
        if len(pair) == 2:
            weights[:, pair[1]] -= weights[:, pair[0]]
            influence[pair[0]] = 0
    terms = _largest(np.abs(weights).max(axis=0) * influence * ~is_word, _TERMS_SHOWN)
    tamed = " once its long tails are drawn in" if encoder.scale == "robust" else ""
    note = (
        f"The weight of each term in this model's {subject}. A number counts per standard "
        f"deviation{tamed}, and a category when it applies. The penalty shrinks every weight "
        "towards 0, so these describe the model and are no estimates of effects; "
        f"{command('effects')} gives those."
    )
    if not is_winner:
        note = f"This model is for reading, and is not the one that was saved. {note}"
    table = Coefficients(names[terms].tolist(), outcomes, weights[:, terms].T.tolist(), note, title)

    words: TellingWords = {}
    if is_word.any():
        prefix = f"{sources[is_word][0]}: " if len(set(sources[is_word])) == 1 else ""
        for outcome, side in sides.items():
            telling = _largest(side * (is_word & (influence > 0)), _WORDS_SHOWN)
            words[outcome] = [(names[i].removeprefix(prefix), float(side[i])) for i in telling]
    return table if terms else None, words
