"""The data that rows run on: generated sets, and public ones found through TENFOLD_DATA."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn import datasets


class Unavailable(Exception):
    """A data set or a peer is not on this machine."""


@dataclass(frozen=True)
class Data:
    name: str
    load: Callable[[], tuple[Any, Any]]

    def tenfold_rows(self) -> "Data":
        """Ten times the rows. Numbers get a little noise, so that the new rows are not copies."""

        def load() -> tuple[Any, Any]:
            X, y = self.load()
            X, y = np.concatenate([X] * 10), np.concatenate([y] * 10)
            if X.dtype.kind == "f":
                X += 0.1 * X.std(axis=0) * np.random.default_rng(0).normal(size=X.shape)
            return X, y

        return Data(f"{self.name} x10", load)


def public_file(name: str) -> Path:
    path = Path(os.environ.get("TENFOLD_DATA", "")) / name
    if not path.is_file():
        raise Unavailable(f"set TENFOLD_DATA to a folder that holds {name}")
    return path


def classification(n_rows: int) -> Data:
    return Data(
        f"C({n_rows:,})",
        lambda: datasets.make_classification(n_rows, 30, n_informative=12, random_state=0),
    )


def regression(n_rows: int) -> Data:
    return Data(
        f"R({n_rows:,})", lambda: datasets.make_regression(n_rows, 100, noise=50, random_state=0)
    )


def _numbers(name: str, target: str, **options: Any) -> tuple[Any, Any]:
    frame = pl.read_csv(public_file(name), infer_schema_length=None, **options).drop_nulls()
    frame = frame.sample(fraction=1.0, shuffle=True, seed=0)
    X = frame.drop(target).select(pl.selectors.numeric().cast(pl.Float64)).to_numpy(order="c")
    y = frame[target].to_numpy()
    return X.copy(), np.unique(y, return_inverse=True)[1] if y.dtype == object else y.astype(float)


def _texts(name: str, **options: Any) -> tuple[Any, Any]:
    frame = pl.read_csv(public_file(name), has_header=False, infer_schema=False, **options)
    texts = frame.select(pl.concat_str(frame.columns[1:], separator=" ")).to_series()
    return texts.to_numpy(), np.unique(frame[:, 0].to_numpy(), return_inverse=True)[1]


BREAST_CANCER = Data("breast cancer", lambda: datasets.load_breast_cancer(return_X_y=True))
DIGITS = Data("digits", lambda: datasets.load_digits(return_X_y=True))
LETTERS = Data(
    "letters",
    lambda: _numbers("letter-recognition.data", "letter", has_header=False, new_columns=_LETTER),
)
_LETTER = ["letter", *(f"x{i}" for i in range(16))]
HOUSING = Data("housing", lambda: _numbers("california_housing.csv", "median_house_value"))
WINE = Data("wine", lambda: _numbers("winequality-white.csv", "quality", separator=";"))
SMS = Data("SMS", lambda: _texts("SMSSpamCollection", separator="\t", quote_char=None))
AG_NEWS = Data("AG News", lambda: _texts("ag_news_test.csv.gz"))
