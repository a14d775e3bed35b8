"""What an estimator keeps of its constructor's call, and of a `fit` that fails."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

Fit = TypeVar("Fit", bound=Callable[..., Any])
# Beside the names that end in an underscore, these tell an estimator that it is fitted.
_MARKS = "_trees", "_vocabulary", "_summary"


def keep_parameters(arguments: Mapping[str, Any]) -> None:
    """Store a constructor's `locals()` on its `self`, each under its own name and unchanged."""
    parameters = dict(arguments)
    vars(parameters.pop("self")).update(parameters)


def all_or_nothing(fit: Fit) -> Fit:
    """Leave the estimator unfitted if `fit` fails. Under `warm_start` the earlier fit stays."""

    @wraps(fit)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        before = vars(self).copy()
        try:
            return fit(self, *arguments, **options)
        except BaseException:
            if not getattr(self, "warm_start", False):
                learned = [name for name in before if name.endswith("_") or name in _MARKS]
                before = {name: before[name] for name in before.keys() - learned}
            self.__dict__ = before
            raise

    return cast(Fit, guarded)
