"""What a caller asks of `predict` beside the plain answers, checked before any row is read."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from tenfold.inference.predictors import Predictor, Supervised
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option

_MOST_REASONS = 1000


@dataclass(frozen=True)
class Request:
    threshold: float | None = None
    reasons: int | None = None
    sort: bool = False
    top: int | None = None
    unsure_below: float | None = None
    level: float | None = None

    def checked(self, predictor: Predictor) -> Predictor:
        """Refuse what this predictor cannot give, and return it with the threshold set."""
        asked = [own.name for own in fields(self) if getattr(self, own.name) is not own.default]
        if not asked:
            return predictor
        n_classes = predictor.n_classes if isinstance(predictor, Supervised) else None
        needs = {
            "threshold": (n_classes == 2, "a model of two classes"),
            "top": (bool(n_classes), "a model that predicts classes"),
            "unsure_below": (bool(n_classes), "a model that predicts classes"),
            "level": (n_classes == 0, "a model that predicts numbers"),
        }
        for name in asked:
            suits, need = needs.get(name, (n_classes is not None, "a model with a target"))
            if not suits:
                raise InputError(f"{option(name)} needs {need}. Leave it out.")
        assert isinstance(predictor, Supervised)
        for name in ("threshold", "unsure_below"):
            self._require(name, Real, 0, 1, "a probability from 0 to 1")
        self._require("reasons", Integral, 1, _MOST_REASONS, f"a count from 1 to {_MOST_REASONS}")
        most = predictor.n_classes
        self._require("top", Integral, 1, most, f"a count from 1 to the model's {most} classes")
        self._require("level", Real, 1e-9, 1 - 1e-9, "a share between 0 and 1, such as 0.8")
        if self.level is not None and predictor.intervals is not None:
            predictor.intervals.check_level(self.level)
        if self.threshold is None:
            return predictor
        return replace(predictor, threshold=float(self.threshold))

    def _require(self, name: str, kind: Any, low: float, high: float, meaning: str) -> None:
        value = getattr(self, name)
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        if value is not None and not (is_number and low <= value <= high):
            raise InputError(f"{option(name)} is {meaning}, got {value!r}.")

    @property
    def output_options(self) -> dict[str, Any]:
        given = {"top": self.top, "unsure_below": self.unsure_below, "level": self.level}
        return {name: value for name, value in given.items() if value is not None}
