"""Each column's part in a row's number or probability, for any member and so for a blend.

A learner's scores are split among the columns first. Against one background row, the answer then
changes by slopes times the differences in those parts, and a few such rows are averaged.

References
----------
Chen, Lundberg and Lee (2022), Explaining a series of models by propagating Shapley values.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tenfold.base.matrices import dense
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.encoder.table import Encoder
from tenfold.inference.ensemble import Member, TargetScale
from tenfold.inference.linear import Linear, Projection
from tenfold.inference.links import Link, respond
from tenfold.inference.polynomials import Polynomials
from tenfold.inference.reasons.background import Background
from tenfold.inference.reasons.features import Attribution, Features, applied, split_steps
from tenfold.inference.reasons.kernels import KernelParts, KernelSum
from tenfold.inference.reasons.linear import LinearParts, bayes_as_linear, unprojected
from tenfold.inference.reasons.products import ProductParts
from tenfold.inference.reasons.sampled import MOST_SAMPLED_COLUMNS, SampledParts
from tenfold.inference.reasons.slopes import class_slopes, number_slopes
from tenfold.inference.reasons.stand_ins import kernel_stand_in, linear_stand_in, stored_rows
from tenfold.runtime.arrays import Floats, Ints

_DRAWN, _REFERENCES, _MOST_SCORES, _OTHER_TEXTS = 256, 32, 16, 4
# A matrix of more columns than this, as of words, is too large to make dense.
_MOST_DENSE = 1_000


class MemberParts:
    """Holds what depends on the model alone, so that no row's parts depend on another row."""

    def __init__(
        self, member: Member, limits: tuple[float, float] | None, background: Background
    ) -> None:
        self._member, self._limits, self._background = member, limits, background
        first: Any = member.steps[0]
        steps: Sequence[Any]
        if isinstance(first, Encoder):
            self._features, steps = split_steps(member.steps, background.rows.layout)
            self._joined = {text.columns for text in first.words if len(text.columns) > 1}
        else:
            self._features, linear = bayes_as_linear(first, background.rows.layout)
            steps, self._joined = [linear], set()
        # Closely related columns play as one, under the first of them.
        self._features = replace(self._features, owners=background.leaders[self._features.owners])
        last: Any = steps[-1]
        self._link: Link = getattr(last, "link", "identity")
        if self._link != "identity":
            steps = [*steps[:-1], replace(last, link="identity")]
        self._scores = applied(steps)
        self._attribution = _attribution(steps, self._features, background)
        self._references = self._reference_parts()
        self._others = self._attribution.base + self._references.sum(axis=2)
        if self._link == "identity" and getattr(member.finish, "are_probabilities", False):
            # A stand-in's scores can stray beyond those of the learner.
            self._others = self._others.clip(0, 1)

    def _reference_parts(self) -> Floats:
        """Return the parts of background rows' scores, shape (n_rows, n_scores, n_columns).

        They are centred. So where the scores are in the answer's own terms, the average row alone
        does as well, and it has to do for very many classes.
        """
        n_scores, finish = len(self._attribution.base), self._member.finish
        is_plain = (
            finish.ceiling is None if isinstance(finish, TargetScale) else finish.are_probabilities
        )
        if (is_plain and self._link == "identity") or n_scores > _MOST_SCORES:
            return np.zeros((1, n_scores, len(self._background.shares)))
        drawn = self._features.drawn(self._background, _DRAWN)
        step = _DRAWN // _REFERENCES
        chosen = np.argsort(self._scores(drawn)[:, -1], kind="stable")[step // 2 :: step]
        slopes = np.tile(np.eye(n_scores), (_REFERENCES, 1))
        parts = self._attribution.parts(drawn[chosen.repeat(n_scores)], slopes)
        parts = parts.reshape(_REFERENCES, n_scores, -1)
        return parts - parts.mean(axis=0)

    def _answers(self, scores: Floats) -> Floats:
        answers = self._member.finished(respond(self._link, scores))
        return answers.clip(*self._limits) if self._limits else answers

    @np.errstate(all="ignore")
    def of(self, rows: TableRows, labels: Ints | None) -> Floats:
        """Return each row's parts and then its base, of its number or its label's probability."""
        features = self._features.of(rows)
        scores = self._scores(features)
        others = self._others
        answers, base = self._answers(scores), self._answers(others).mean(axis=0)
        if labels is None:
            each = number_slopes(self._answers, scores, others)
        else:
            each = class_slopes(self._member, self._link, scores, others, labels)
            answers, base = answers[np.arange(len(rows)), labels], base[labels]
        slopes = each.mean(axis=0)
        parts = self._attribution.parts(features, slopes)
        if len(others) > 1:
            parts -= np.tensordot(each, self._references, ([0, 2], [0, 1])) / len(others)
        for names in self._joined:
            self._share_among_texts(parts, names, rows, scores, slopes)
        parts = np.where(np.isfinite(parts), parts, 0.0)
        parts = _adding_up(parts if labels is None else _within_one(parts), answers - base)
        return np.c_[parts, np.broadcast_to(base, len(rows))]

    def _share_among_texts(
        self, parts: Floats, names: tuple[str, ...], rows: TableRows, scores: Floats, slopes: Floats
    ) -> None:
        """Split the part of texts that are read as one, by what is lost when each is replaced."""
        losses, others = np.zeros((len(rows), len(names))), self._background.drawn(_OTHER_TEXTS)
        for loss, name in zip(losses.T, names, strict=True):
            for text in others[name]:
                frame = rows.frame.with_columns(pl.lit(text, pl.String).alias(name))
                changed = self._features.of(replace(rows, frame=frame, corpora={}))
                loss += ((scores - self._scores(changed)) * slopes).sum(axis=1) / _OTHER_TEXTS
        columns = [rows.layout.names.tolist().index(name) for name in names]
        parts[:, columns] = _adding_up(losses, parts[:, columns].sum(axis=1))


def _attribution(steps: Sequence[Any], features: Features, background: Background) -> Attribution:
    *before, last = steps
    if isinstance(last, Linear) and all(isinstance(step, Projection) for step in before):
        return LinearParts(unprojected(last, before), features, background)
    if (hasattr(last, "trees") or hasattr(last, "plane")) and not before:
        from tenfold.inference.reasons import trees  # Numba is slow to import.

        kind = trees.TreeParts if hasattr(last, "trees") else trees.SlopedParts
        return kind(last, features, background)
    if isinstance(last, Linear) and len(before) == 1 and isinstance(before[0], Polynomials):
        return ProductParts(before[0], last, features, background)
    if before or stored_rows(last) is None:
        if len(np.unique(features.owners)) <= MOST_SAMPLED_COLUMNS:
            return SampledParts(steps, features, background)
    elif len(features.owners) <= _MOST_DENSE:
        return KernelParts(_as_kernels(last, features, background), features, background)
    return LinearParts(linear_stand_in(steps, features, background), features, background)


def _as_kernels(form: Any, features: Features, background: Background) -> KernelSum:
    """One Gaussian machine is a sum of kernels. Neighbours and pairs of classes get a stand-in."""
    if not (hasattr(form, "kernel") and form.kernel.name == "rbf"):
        return kernel_stand_in(form, None, features, background)
    if len(form.intercepts) > 1:
        return kernel_stand_in(form, form.kernel.gamma, features, background)
    return KernelSum(form.kernel.gamma, dense(form.vectors), dense(form.coefs), form.intercepts)


def _within_one(parts: Floats) -> Floats:
    """Large scores that cancel would give parts beyond any probability. Shrink both sides alike."""
    up, down = (np.maximum(sign * parts, 0).sum(axis=1, keepdims=True) for sign in (1, -1))
    excess = np.clip(np.maximum(up, down) - 1, 0, np.minimum(up, down))
    return parts * (1 - excess / np.maximum(np.where(parts > 0, up, down), 1e-300))


def _adding_up(parts: Floats, totals: Floats) -> Floats:
    """Spread what the parts lack of their totals by size. For exact parts that is only rounding."""
    sizes = np.abs(parts) + ~parts.any(axis=1, keepdims=True)
    lack = totals - parts.sum(axis=1)
    return parts + lack[:, None] * (sizes / sizes.sum(axis=1, keepdims=True))
