"""Which columns and rows a regression can use."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tenfold.columns.tags import Tags
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Bools, Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command, option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.workflows.data.dataset import renumber
from tenfold.workflows.data.groups import group_numbers, group_title
from tenfold.workflows.data.preparing import read_weights
from tenfold.workflows.input_table import InputTable

WEIGHT_MEANINGS = ("counts", "survey", "precision")
_FEW_LEVELS = 20
_FEWEST_ROWS_A_LEVEL = 5
_MOST_LEVELS = 200
# A line through fewer rows than this leaves nothing to judge the noise by.
_FEWEST_ROWS = 3
# Losing more than this share of the rows to empty cells can bias the estimates.
_MANY_LOST = 0.1
_MOST_NAMED = 8


@dataclass(frozen=True)
class RegressionRoles:
    """The target, and the columns that say how the rows count.

    `outcome` has any further columns that a formula computes the outcome from.
    """

    target: str
    weights: str | None
    exposure: str | None
    group: tuple[str, ...]
    weights_are: str | None = None
    trials: str | None = None
    outcome: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: InputTable, served: Mapping[str, Sequence[str]]) -> Self:
        """`served` maps each keyword to the columns that it names."""
        find = source.table.find
        found = {role: tuple(dict.fromkeys(map(find, names))) for role, names in served.items()}
        (target,) = found.pop("target")
        for keyword, names in found.items():
            if target in names:
                raise InputError(f"{option(keyword)} cannot be the target. Choose another column.")
        return cls(
            target=target,
            weights=next(iter(found["weights"]), None),
            exposure=next(iter(found["exposure"]), None),
            group=found["group"],
            trials=next(iter(found["trials"]), None),
            outcome=found["outcome"],
        )


@dataclass(frozen=True)
class CompleteRows:
    """The rows in use, at `positions` in the table. `missing` counts the others' empty cells.

    `groups` are numbered from 0. Without a column of `trials`, each row is one.
    """

    positions: Ints
    frame: pl.DataFrame
    weights: Floats
    offset: Floats
    trials: Floats
    groups: Ints | None
    missing: dict[str, int]

    @property
    def are_batches(self) -> bool:
        """Whether rows hold several trials, so that a row's own variance is known."""
        return bool(self.trials.max() > 1)


def meaning_of_weights(
    source: InputTable, roles: RegressionRoles, asked: str | None, errors: str
) -> str | None:
    """Return what the weights are. None leaves fractions to be read by the family."""
    if roles.weights is None:
        return None
    weights = read_weights(source.table, roles.weights)
    name = quoted(roles.weights)
    are_whole = np.all(weights % 1 == 0)
    if asked == "counts" and not are_whole:
        raise InputError(
            f"{name} has fractions, so it does not count rows. Use "
            f"{option('weights_are', 'survey')} or {option('weights_are', 'precision')}."
        )
    if asked:
        return asked
    if errors == "classical":
        return "precision"
    if errors == "robust" or roles.group:
        return "survey"
    if weights.max() == 1 and are_whole:
        return "precision"
    if are_whole:
        raise InputError(
            f"The weights in {name} are whole numbers, and the intervals depend on what they mean. "
            f"Pass {option('weights_are', 'counts')} if each row stands for that many equal rows, "
            f"{option('weights_are', 'survey')} if they are sampling weights, or "
            f"{option('weights_are', 'precision')} if each row is a mean of that many."
        )
    return None


def leave_out_unusable(source: InputTable, insisted: Collection[str]) -> None:
    """Set aside the inputs that would swamp the rows with terms, or cost most of the rows."""
    n_rows = source.table.frame.height
    anyway = f"To use it anyway, pass {option('include')}."
    for use in [use for use in source.columns if use.name in source.used]:
        most_levels = np.clip(n_rows // _FEWEST_ROWS_A_LEVEL, _FEW_LEVELS, _MOST_LEVELS)
        if isinstance(source.table.columns[use.name], Tags):
            continue
        if use.kind == "text":
            reason = "is free text, and so has no one effect"
            remedy = (
                f"If it holds labels, pass {option('kind', {use.name: 'category'})}; "
                f"{command('fit')} can learn from its words."
            )
            if use.name in insisted:
                raise InputError(f"{quoted(use.name)} {reason}. {remedy}")
            source.leave_out(use.name, "text_column", reason, remedy)
        elif use.name in insisted:
            continue
        elif 2 * use.missing > n_rows:
            reason = f"is empty in {use.missing:,} of {n_rows:,} rows and would cost them all"
            source.leave_out(use.name, "mostly_missing", reason, anyway)
        elif use.kind == "category" and use.distinct > most_levels:
            reason = f"has {use.distinct:,} levels, too many to compare"
            remedy = f"If its rows belong together, pass {option('group', use.name)}. {anyway}"
            source.leave_out(use.name, "many_levels", reason, remedy)


def complete_rows(source: InputTable, roles: RegressionRoles) -> CompleteRows:
    """Keep the rows that have every value and count for something."""
    whole = source.table.frame
    served = filter(None, (roles.target, *roles.outcome, roles.exposure, roles.trials))
    names = dict.fromkeys([*source.inputs()[0].columns, *served])
    kept, missing = _filled_rows(source, names)

    ones = np.ones(whole.height)
    weights = read_weights(source.table, roles.weights) if roles.weights else ones
    exposure = _exposure(source, roles.exposure) if roles.exposure else ones
    trials = _trials(source, roles.trials) if roles.trials else ones
    for keyword, column, amounts in (
        ("weight", roles.weights, weights),
        ("exposure", roles.exposure, exposure),
        ("trials", roles.trials, trials),
    ):
        if column and (zeros := int((kept & (amounts == 0)).sum())):
            message = f"Left out {counted(zeros, 'row')} in which {quoted(column)} is 0."
            source.log.add([Finding(f"zero_{keyword}", message, (column,))])
            kept &= amounts > 0
    _check_enough(trials[kept], missing)

    positions = np.flatnonzero(kept)
    frame = pl.DataFrame([whole[name] for name in names])
    return CompleteRows(
        positions=positions,
        frame=frame if kept.all() else frame.filter(kept),
        weights=weights[kept],
        offset=np.log(exposure[kept]),
        trials=trials[kept],
        groups=_group_numbers(source, roles.group, positions) if roles.group else None,
        missing=missing,
    )


def _filled_rows(source: InputTable, names: Collection[str]) -> tuple[Bools, dict[str, int]]:
    """Return which rows have all these columns, and each column's empty cells, the most first."""
    whole = source.table.frame
    # An empty cell of tags has none of them.
    needed = [name for name in names if not isinstance(source.table.columns[name], Tags)]
    missing = {name: count for name in needed if (count := whole[name].null_count())}
    missing = dict(sorted(missing.items(), key=lambda item: -item[1]))
    filled = np.ones(whole.height, dtype=bool)
    for name in missing:
        filled &= whole[name].is_not_null().to_numpy()
    if missing:
        source.log.add([_missing_finding(int((~filled).sum()), whole.height, missing)])
    return filled, missing


def _missing_finding(lost: int, n_rows: int, missing: dict[str, int]) -> Finding:
    causes = [f"{quoted(name)} ({count:,})" for name, count in missing.items()]
    message = (
        f"Left out {lost:,} of {n_rows:,} rows for missing values in "
        f"{', '.join(causes[:_MOST_NAMED])}{' and more' if causes[_MOST_NAMED:] else ''}."
    )
    if is_serious := lost > _MANY_LOST * n_rows:
        message += f" The rest may not be typical; {option('drop')} of an input keeps its rows."
    return Finding("missing_values", message, tuple(missing), is_serious)


def _check_enough(trials: Floats, missing: Collection[str]) -> None:
    if trials.sum() < _FEWEST_ROWS or len(trials) == 1:
        culprits = f" ({listed(missing)})" if missing else ""
        raise InputError(
            f"Only {counted(len(trials), 'row')} can be used, which is too few. Add rows, or "
            f"leave out columns with empty cells{culprits} with {option('drop')}."
        )


def _trials(source: InputTable, name: str) -> Floats:
    values = source.table.frame[name]
    if not values.dtype.is_float() or ((values < 0) | (values % 1 != 0)).any():
        raise InputError(f"{option('trials', name)} must hold counts: whole numbers of 0 or more.")
    return values.to_numpy()


def _exposure(source: InputTable, name: str) -> Floats:
    values = source.table.frame[name]
    if not values.dtype.is_float() or (values < 0).any():
        raise InputError(
            f"{option('exposure', name)} must hold times or sizes, as numbers of 0 or more. "
            "Give the amount itself, and not its logarithm."
        )
    return values.to_numpy()


def _group_numbers(source: InputTable, names: Sequence[str], positions: Ints) -> Ints:
    groups = renumber(group_numbers(names, source.table)[positions])
    if not groups.any():
        raise InputError(f"The group {group_title(names)} has only one value. Choose another.")
    return groups
