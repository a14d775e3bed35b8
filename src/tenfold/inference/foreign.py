"""Another library's estimator inside a model, which can predict but cannot be saved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.inference.ensemble import Ensemble
from tenfold.inference.form import Form
from tenfold.runtime.arrays import Floats, Matrix
from tenfold.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class Foreign(Form):
    estimator: Any
    method: str

    def apply(self, rows: Matrix) -> Floats:
        outputs = np.asarray(getattr(self.estimator, self.method)(rows)).reshape(len(rows), -1)
        is_labels = self.method == "predict" and hasattr(self.estimator, "classes_")
        return 1.0 * (outputs == self.estimator.classes_ if is_labels else outputs)

    @property
    def refusal(self) -> str:
        return (
            f"A model file runs no code, so it cannot hold a {type(self.estimator).__name__}. The "
            "model predicts in this process and can be pickled; for a model file, fit again "
            "without that candidate."
        )

    def packed(self) -> None:
        raise InputError(self.refusal)


def foreign_part(ensemble: Ensemble) -> Foreign | None:
    steps = (step for member in (*ensemble.members, *ensemble.for_new) for step in member.steps)
    return next((step for step in steps if isinstance(step, Foreign)), None)
