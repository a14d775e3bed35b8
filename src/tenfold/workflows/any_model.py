"""A model in any of the ways that a user may give one."""

import os
from typing import TypeAlias

from tenfold.inference.model import Model, load
from tenfold.workflows.study import Study

AnyModel: TypeAlias = Study | Model | str | os.PathLike[str]


def as_model(model: AnyModel) -> Model:
    if isinstance(model, Study):
        return model.model
    return model if isinstance(model, Model) else load(model)
