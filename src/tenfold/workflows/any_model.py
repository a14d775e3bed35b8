"""A model in any of the ways that a user may give one."""

import os
from typing import Protocol, TypeAlias

from tenfold.inference.model import Model, load


class HasModel(Protocol):
    """What `fit`, `cluster` and `reduce` return."""

    @property
    def model(self) -> Model: ...


AnyModel: TypeAlias = HasModel | Model | str | os.PathLike[str]


def as_model(model: AnyModel) -> Model:
    if isinstance(model, str | os.PathLike):
        return load(model)
    return model if isinstance(model, Model) else model.model
