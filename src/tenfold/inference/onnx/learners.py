"""The forms that score features, other than trees."""

import math

import numpy as np

from tenfold.base.matrices import dense
from tenfold.inference.bayes import BayesTables, plain_measures, sum_of_logs
from tenfold.inference.linear import Linear
from tenfold.inference.links import LARGEST_EXPONENT, Link
from tenfold.inference.neighbors.nearest import NearestRows
from tenfold.inference.neighbors.space import Space
from tenfold.inference.onnx.columns import InputRows
from tenfold.inference.onnx.features import refuse_text
from tenfold.inference.onnx.graph import Tensor
from tenfold.inference.svm.machines import Machines

# In units of a typical distance. The runtime's logarithm need not round as NumPy's does, and a
# training row must still be at no distance from itself.
_SAME_ROW = 1e-12


def respond(link: Link, scores: Tensor, width: int) -> Tensor:
    if link == "softmax":
        return (scores if width > 1 else scores.op("Pad", [0, 1, 0, 0])).op("Softmax")
    return scores.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT).op("Exp") if link == "log" else scores


def linear(form: Linear, rows: Tensor) -> Tensor:
    return respond(form.link, rows @ form.coefficients.T + form.intercepts, len(form.intercepts))


def bayes(form: BayesTables, rows: InputRows) -> Tensor:
    if form.texts:
        refuse_text(*(text.words for text in form.texts))
    total = rows.slots.for_each_row(np.zeros(len(form.log_priors)))
    if form.means.size:
        used = form.variances > 0
        spread = np.sqrt(2 * np.where(used, form.variances, 1.0))
        x = rows.numbers.columns(plain_measures(rows.layout)).unsqueeze(1)
        distances = (x - form.means) * (used / spread)
        terms = distances * distances + used * np.log(np.sqrt(np.pi) * spread)
        total -= x.op("IsNaN").where(0.0, terms).sum(2)
    if form.log_shares.size:
        # The last two slots of a column, for unseen and missing values, add nothing.
        ends = rows.layout.slot_starts[1:] - 2 * np.arange(1, len(rows.layout.slot_starts))
        by_level = sum_of_logs(np.transpose, form.log_shares)
        total += rows.slots.look_up(np.insert(by_level, ends.repeat(2), 0.0, axis=0)).sum(1)
    best = total.columns(np.flatnonzero(form.log_priors > -np.inf)).op("ReduceMax", [1])
    return (best.op("IsInf").where(0.0, total - best) + form.log_priors).op("Softmax")


def machines(form: Machines, rows: Tensor) -> Tensor:
    kernel, vectors = form.kernel, dense(form.vectors)
    # Centred, an expanded square keeps the digits of a column with a large offset.
    centre = vectors.mean(axis=0)

    def expand(x: Tensor) -> Tensor:
        if kernel.name == "rbf":
            x, others = x - centre, vectors - centre
            squares = (x * x).sum(1, keepdims=True) + np.square(others).sum(axis=1)
            values = ((squares - x @ (2 * others.T)) * -float(kernel.gamma)).op("Exp")
        else:
            values = x @ (kernel.gamma * vectors.T) + float(kernel.coef0)
            is_power = kernel.name == "poly"
            values = values.op("Pow", float(kernel.degree)) if is_power else values.op("Tanh")
        return values @ dense(form.coefs).T

    if kernel.name == "linear":
        values = rows @ dense(form.planes()).T + form.intercepts
    else:
        values = rows.in_blocks(expand, len(vectors)) + form.intercepts
    if form.n_classes == 2:
        return values
    return (_narrowest if form.by_margin else _tournament)(values, form.n_classes)


def _narrowest(values: Tensor, n_classes: int) -> Tensor:
    first, second = np.eye(n_classes)[np.array(np.triu_indices(n_classes, 1))]
    signs = (first - second).T
    classes, pairs = signs.nonzero()
    against = values.columns(pairs) * signs[classes, pairs]
    return against.op("Reshape", [0, n_classes, n_classes - 1]).op("ReduceMin", [2], keepdims=0)


def _tournament(values: Tensor, n_classes: int) -> Tensor:
    first, second = np.eye(n_classes)[np.array(np.triu_indices(n_classes, 1))]
    wins = (values >= 0.0).doubles() @ (first - second) + second.sum(axis=0)
    margins = values @ (first - second)
    return wins + margins / ((abs(margins) + 1.0) * 3.0)


def neighbors(form: NearestRows, rows: Tensor) -> Tensor:
    space = Space(dense(form.rows), form.p or math.inf, form.column_weights, cosine=form.cosine)
    if form.cosine:
        rows *= form.column_weights ** (1 / space.p)
        length = (rows * rows).sum(1, keepdims=True).op("Sqrt")
        rows = (length > 0.0).where(rows / length, 0.0)

    def vote(block: Tensor) -> Tensor:
        distances, nearest = nearest_rows(space, block, form.k)
        least = distances.columns([0] * form.k if form.weights == "distance" else range(form.k))
        weights = (distances > least).where(least / distances, 1.0)
        targets = nearest.look_up(form.targets).unsqueeze(2)
        if form.n_classes:
            targets = targets.op("Equal", np.arange(float(form.n_classes))).doubles()
        return (targets * weights.unsqueeze(2)).sum(1) / weights.sum(1, keepdims=True)

    return rows.in_blocks(vote, math.prod(form.rows.shape))


def nearest_rows(space: Space, queries: Tensor, k: int) -> list[Tensor]:
    """Return the distances and positions of the k nearest rows. Of equals, TopK takes the first."""
    x, others, p = queries.unsqueeze(2), dense(space.rows).T, space.p
    differences = (x - others) * space.factors[:, None]
    if space.cosine:
        products, squares = _sum_in_order(x * others), _sum_in_order(differences * differences)
        squares = (squares <= _SAME_ROW**2).where(0.0, squares)
        distances = (products > 0.5).where(squares * 0.5, -products + 1.0)
    else:
        if p == 2:
            distances = _sum_in_order(differences * differences).op("Sqrt")
        elif p == 1:
            distances = _sum_in_order(abs(differences))
        elif p == math.inf:
            distances = abs(differences).op("ReduceMax", [1], keepdims=0)
        else:
            distances = _sum_in_order(abs(differences).op("Pow", float(p))).op("Pow", 1 / p)
        distances = (distances <= _SAME_ROW).where(0.0, distances)
    return queries.graph.ops("TopK", 2, distances, [k], largest=0)


def _sum_in_order(terms: Tensor) -> Tensor:
    """Rounding decides between rows that are equally near, so it must be that of `Space`."""
    return terms.op("CumSum", 1).columns(-1)
