"""An ensemble as a sequence of its fitted members."""

from collections.abc import Iterator
from typing import Any


class Members:
    estimators_: Any

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        """Without this, `estimator or default` would ask an unfitted ensemble for its length."""
        return True
