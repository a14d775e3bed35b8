"""The verdict of `compare`."""

from collections.abc import Iterator, Mapping, Sequence

from tenfold.results.comparison import Difference, SubgroupDifference
from tenfold.runtime.wording import listed, quoted


def verdict(
    main: Difference, cost: Difference | None, by: Mapping[str, Sequence[SubgroupDifference]]
) -> Iterator[str]:
    if main.better:
        yield f"The {main.better} model is better, by {_lead(main, f' in {main.title}')}."
    else:
        yield "These rows cannot tell which model is better."
    first, second = map(main.rounded, (main.first, main.second))
    yield f"The first has {main.title} {first}, and the second {second}."
    if not main.better:
        yield _doubt(main)
    if cost:
        first, second = map(cost.rounded, (cost.first, cost.second))
        outcome = f"the {cost.better} saves {_lead(cost)}" if cost.better else "that may be chance"
        yield f"Mistakes cost {first} a row with the first and {second} with the second: {outcome}."
    for name, groups in by.items():
        for side in ("first", "second"):
            levels = [
                own.level for own in groups if own.difference and own.difference.better == side
            ]
            if levels and side != main.better:
                yield f"But the {side} is clearly better where {quoted(name)} is {listed(levels)}."


def _lead(difference: Difference, unit: str = "") -> str:
    """Give the size of a difference that is clear, and so has an interval of one sign."""
    low, high = map(difference.rounded, sorted(map(abs, (difference.low, difference.high))))
    return f"{difference.rounded(abs(difference.value))}{unit} (95% interval {low} to {high})"


def _doubt(difference: Difference) -> str:
    if not difference.has_interval:
        return "There are too few rows, groups or cases of a class for an interval."
    if difference.low == difference.high:
        return "Their scores are the same on every part of the rows."
    value, low, high = (
        difference.rounded(number, signed=True)
        for number in (difference.value, difference.low, difference.high)
    )
    return f"The second less the first is {value} (95% interval {low} to {high})."
