"""What each column of an encoded matrix stands for."""

from typing import Literal, NamedTuple


class Output(NamedTuple):
    name: str
    source: str
    role: Literal["number", "indicator", "category", "code", "word"]
