"""The forms that make features: the encoder, a choice of columns, a projection, polynomials."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from tenfold.inference.encoder.categories import Categories, TargetMeans
from tenfold.inference.encoder.numbers import LARGEST, Numbers
from tenfold.inference.encoder.table import Encoder, TextForm
from tenfold.inference.linear import Projection, Subset, spreads
from tenfold.inference.onnx.columns import InputRows
from tenfold.inference.onnx.graph import Tensor, hstack
from tenfold.inference.polynomials import Polynomials
from tenfold.inference.unsupervised import Coordinates
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed


def encoder(form: Encoder, rows: InputRows) -> Tensor:
    if form.words:
        refuse_text(*form.words)
    parts = [_PARTS[type(part)](part, rows) for part in form.parts]
    return hstack(parts or [rows.slots.for_each_row([0.0])])


def refuse_text(*forms: TextForm) -> NoReturn:
    names = list(dict.fromkeys(name for form in forms for name in form.columns))
    raise InputError(
        f"ONNX cannot express the splitting of free text into words or tokens, which the model "
        f"does with {listed(names)}. Fit it again with {option('drop', names)}."
    )


def _numbers(form: Numbers, rows: InputRows) -> Tensor:
    values = rows.numbers.columns(form.measures)
    missing = values.op("IsNaN")
    if form.fences is not None:
        values = values.clip(*form.fences)
    if form.impute:
        values = missing.where(form.median, values)
    if form.scale != "none":
        values = ((values * 0.5 - 0.5 * form.centre) / form.unit).clip(-LARGEST, LARGEST)
        values = ((values.asinh() if form.scale == "robust" else values) - form.shift) * form.gain
    return hstack([values, missing.columns(np.flatnonzero(form.flagged)).doubles()])


def _categories(form: Categories, rows: InputRows) -> Tensor:
    if not form.one_hot:
        codes = np.where(form.codes >= 0, form.codes, np.nan)
        return rows.slots.columns(form.columns).look_up(codes)
    places = rows.slots.look_up(np.maximum(form.codes, 0).astype(np.int64))
    marks = rows.slots.look_up((form.codes >= 0).astype(float))
    zeros = places.for_each_row(np.zeros(form.width))
    return zeros.op("ScatterElements", places, marks, axis=1, reduction="add")


def _target_means(form: TargetMeans, rows: InputRows) -> Tensor:
    return rows.slots.columns(form.columns).look_up(form.table).op("Flatten")


_PARTS: dict[type, Callable[[Any, InputRows], Tensor]] = {
    Numbers: _numbers,
    Categories: _categories,
    TargetMeans: _target_means,
}


def coordinates(form: Coordinates, rows: InputRows) -> Tensor:
    factors = np.where(np.arange(len(form.kept)) < form.n_numbers, form.factor, 1.0)
    if form.weights is not None:
        factors = factors * form.weights
    return encoder(form.encoder, rows).columns(form.kept) * factors


def subset(form: Subset, rows: Tensor) -> Tensor:
    chosen = rows.columns(form.columns)
    return chosen if form.weights is None else chosen * form.weights


def projection(form: Projection, rows: Tensor) -> Tensor:
    scores = (rows - form.mean) @ form.axes.T
    if form.variances is None:
        return scores
    scores = (abs(scores) <= form.noise).where(0.0, scores)
    return scores / spreads(form.variances) if form.whiten else scores


def polynomials(form: Polynomials, rows: Tensor) -> Tensor:
    width, curved = len(form.shift), form.terms[len(form.shift) :]
    x = (rows - form.shift) / np.where(form.scale, form.scale, np.inf)
    outputs = [_rising(form, x, 1)[1]]
    if curved:
        values = hstack(_rising(form, x.clip(-1.0, 1.0) if form.bounded else x, form.degrees.max()))
        # Position 0 holds a polynomial of degree 0, which fills up the shorter products.
        factors = np.zeros((len(curved), max(map(len, curved))), np.int64)
        for own, term in zip(factors, curved, strict=True):
            own[: len(term)] = [degree * width + column for column, degree in term]
        outputs.append(values.columns(factors).op("ReduceProd", [2], keepdims=0))
    return hstack(outputs) / np.full(len(form.terms), np.sqrt(form.n_rows))


def _rising(form: Polynomials, x: Tensor, highest: int) -> list[Tensor]:
    values = [x.for_each_row(np.ones(len(form.shift)))]
    for degree, step in enumerate(form.steps[:highest]):
        rising = (x - form.centres[degree]) * values[-1]
        if degree:
            rising -= values[-2] * form.steps[degree - 1]
        values.append(rising / np.where(step, step, np.inf))
    return values
