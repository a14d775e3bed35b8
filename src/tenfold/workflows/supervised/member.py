"""One fitted pipeline as forms."""

from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline

from tenfold.base.sweep import Method
from tenfold.inference.ensemble import Calibration, Member, TargetScale
from tenfold.inference.linear import Subset
from tenfold.runtime.arrays import Floats


def raw_method(learner: Any, is_classes: bool) -> Method:
    if not is_classes:
        return "predict"
    return "predict_proba" if hasattr(learner, "predict_proba") else "decision_function"


def target_scale(y: Floats, log: bool) -> TargetScale:
    y = np.log(y) if log else y
    return TargetScale(float(y.mean()), float(y.std()) or 1.0, float(y.max()) if log else None)


def member_of(fitted: Pipeline, finish: Calibration | TargetScale, weight: float) -> Member:
    steps = tuple(
        Subset(step.get_support(indices=True))
        if isinstance(step, SelectorMixin)
        else step.fitted_form()
        for _, step in fitted.steps
    )
    return Member(steps, finish, weight, getattr(fitted[-1], "classes_", None))
