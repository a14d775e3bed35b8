"""What a `fit` that fails leaves behind."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Fit = TypeVar("Fit", bound=Callable[..., Any])
# Beside the names that end in an underscore, these tell an estimator that it is fitted.
_MARKS = "_trees", "_vocabulary", "_summary"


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
