"""Fitting the chosen members on some rows, and keeping them as a model that holds only forms."""

from contextlib import suppress
from dataclasses import astuple, replace

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tenfold.base.sweep import Setting
from tenfold.inference.ensemble import Ensemble, Member, TargetScale
from tenfold.inference.foreign import Foreign
from tenfold.inference.form import Form
from tenfold.inference.model import Model
from tenfold.inference.predictors import Supervised
from tenfold.models.svm.nystroem import Nystroem
from tenfold.runtime.arrays import Floats
from tenfold.runtime.threads import thread_map
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.selection.blend import Blend, Tuned
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.families import FAMILIES
from tenfold.workflows.selection.out_of_fold import answer_limits, scaled_target, target_scale

_ROWS_COMPARED = 50


def fit_pipeline(candidate: Candidate, setting: Setting, dataset: Dataset) -> Pipeline:
    rows = dataset.sample(candidate.max_rows)
    weights = {} if dataset.weights is None else {"model__sample_weight": dataset.weights[rows]}
    pipeline = clone(candidate.pipeline()).set_params(**candidate.parameters(setting))
    return pipeline.fit(dataset.features[rows], scaled_target(candidate, dataset)[rows], **weights)


def refit(
    chosen: Blend, dataset: Dataset, *, is_final: bool = False, reuses: bool = False
) -> Model:
    """The settings, calibrations, weights, threshold and intervals stay as they were learned.

    A model that `is_final` is tested or saved, and gets its candidates' `final` parameters.
    One that `reuses` takes a fit that the race kept, though that lacks the validation rows.
    """
    features = dataset.features
    objective = chosen.objective
    pairs = zip(chosen.members, chosen.weights, strict=True)
    members = thread_map(lambda pair: _member(*pair, dataset, is_final, reuses), pairs)
    predictor = Supervised(
        title=chosen.title,
        target=dataset.target,
        metric=objective.metric.name,
        ensemble=Ensemble(tuple(members), None if dataset.n_classes else answer_limits(dataset)),
        positive=objective.positive,
        threshold=chosen.threshold,
        intervals=chosen.intervals,
        groups=dataset.group,
        costs=astuple(objective.costs) if objective.costs else None,
    )
    return Model(features.layout.columns, predictor)


def _member(tuned: Tuned, weight: float, dataset: Dataset, is_final: bool, reuses: bool) -> Member:
    candidate = tuned.candidate
    finish = tuned.finish
    fitted = tuned.result.fitted
    if fitted is None or not reuses:
        setting = {**tuned.setting, **(candidate.final if is_final else {})}
        fitted = fit_pipeline(candidate, setting, dataset)
    if isinstance(finish, TargetScale):
        correction = finish.shift - target_scale(candidate, tuned.result.dataset).shift
        scale = target_scale(candidate, dataset)
        finish = replace(scale, shift=scale.shift + correction)
    *steps, learner = (step for _, step in fitted.steps)
    if steps and isinstance(steps[0], Nystroem):
        forms = steps[0].forms_with(learner)
    elif candidate.family in FAMILIES:
        forms = [step.fitted_form() for step in (*steps, learner)]
    else:
        forms = [step.fitted_form() for step in steps]
        rows = forms[0].apply(dataset.features[:_ROWS_COMPARED])
        forms.append(_form_of(Foreign(learner, candidate.method(dataset.n_classes > 0)), rows))
    return Member(tuple(forms), finish, weight, learner.classes_ if dataset.n_classes else None)


def _form_of(foreign: Foreign, rows: Floats) -> Form:
    """A user's candidate may be one of our estimators, and can then be saved like any other."""
    with suppress(AttributeError, TypeError):
        form = foreign.estimator.fitted_form()
        expected = foreign.apply(rows)
        if form.apply(rows).shape == expected.shape and np.allclose(form.apply(rows), expected):
            return form
    return foreign
