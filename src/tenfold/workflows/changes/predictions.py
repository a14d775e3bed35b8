"""Whether a model's answers have moved.

Only their means are compared. The stored answers came from models that saw a part of the training
rows, and other features of their distribution differ from the final model's even without drift.
"""

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.number import Number
from tenfold.inference.predictors import Predictor, Supervised
from tenfold.inference.summaries import Summaries
from tenfold.results.drift import Change, Shares
from tenfold.runtime.wording import quoted, share
from tenfold.workflows.changes.chance import is_rare
from tenfold.workflows.changes.tallies import Spreads

# A move matters from this many standard deviations, and this part of the answers' possible range.
# For a rare class, a quarter of its share is enough.
_SMALL_EFFECT = 0.2
_SMALL_PART = 0.02
_FEWEST_ROWS = 10
_SHOWN = 8


def prediction_change(
    predictor: Predictor, summaries: Summaries, new: Spreads, alpha: float
) -> Change:
    before, after = summaries.answer_means, new.means
    # Either sample may lack the rare large answers that the other has.
    spreads = np.maximum(summaries.answer_spreads, new.spreads) + 1e-300
    sizes = np.abs(after - before) / spreads
    noise = np.sqrt(summaries.inflations.max() * (1 / summaries.n_answers + 1 / new.count))
    is_drifted = is_rare(sizes / noise, alpha / len(sizes)) & (sizes >= _SMALL_EFFECT)
    is_drifted &= new.count >= _FEWEST_ROWS

    target = predictor.target if isinstance(predictor, Supervised) else None
    is_clusters = hasattr(predictor, "centres")
    are_shares = is_clusters or bool(target and target.levels)
    if are_shares:
        is_drifted &= np.abs(after - before) >= np.minimum(_SMALL_PART, before / 4)
    best = int((sizes + 1e9 * is_drifted).argmax())
    if isinstance(predictor, Supervised) and predictor.positive is not None:
        best = predictor.positive

    labels = list(target.levels) if target else [f"cluster {i + 1}" for i in range(len(sizes))]
    if are_shares:
        what = f"The mean probability of {quoted(labels[best])}"
        what = f"The share of {labels[best]}" if is_clusters else what
        ends = share(before[best]), share(after[best])
    else:
        what = "The mean prediction" if target else f"The mean of component {best + 1}"
        column = target if isinstance(target, Amount) else Number(what)
        step = spreads[best] / 10
        ends = column.roughly(before[best], step), column.roughly(after[best], step)
    if is_drifted.any():
        verb = "rose" if after[best] > before[best] else "fell"
        description = f"{what} {verb} from {ends[0]} to {ends[1]}."
    else:
        description = f"{what} is {ends[1]}, against {ends[0]} in training: no clear change."
    shown = np.sort(np.argsort(-np.abs(after - before), kind="stable")[:_SHOWN])
    shares = [Shares(labels[i], before[i], after[i]) for i in shown] if are_shares else []
    return Change("predictions", bool(is_drifted.any()), float(sizes[best]), description, shares)
