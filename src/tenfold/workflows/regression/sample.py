"""Which columns and rows a regression can use, and its outcome as numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tenfold.columns.tags import Tags
from tenfold.models.glm.families import BINOMIAL, GAUSSIAN, GLM_FAMILIES, POISSON, GlmFamily
from tenfold.results.finding import Finding
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import command, option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.workflows.data.dataset import renumber
from tenfold.workflows.data.groups import group_numbers, group_title
from tenfold.workflows.data.preparing import read_weights
from tenfold.workflows.input_table import InputTable, as_numbers
from tenfold.workflows.selection.objective import choose_positive

WEIGHT_MEANINGS = ("counts", "survey", "precision")
_FEW_LEVELS = 20
_FEWEST_ROWS_A_LEVEL = 5
_MOST_LEVELS = 200


@dataclass(frozen=True)
class RegressionRoles:
    """The target, and the columns that say how the rows count."""

    target: str
    weights: str | None
    exposure: str | None
    group: tuple[str, ...]
    weights_are: str | None = None

    @classmethod
    def of(
        cls,
        source: InputTable,
        target: str,
        weights: str | None,
        exposure: str | None,
        group: Sequence[str],
    ) -> Self:
        find = source.table.find
        roles = cls(
            target=find(target),
            weights=None if weights is None else find(weights),
            exposure=None if exposure is None else find(exposure),
            group=tuple(dict.fromkeys(map(find, group))),
        )
        given = {"weights": [roles.weights], "exposure": [roles.exposure], "group": roles.group}
        for keyword, names in given.items():
            if roles.target in names:
                raise InputError(f"{option(keyword)} cannot be the target. Choose another column.")
        return roles


@dataclass(frozen=True)
class CompleteRows:
    """The rows in use, at `positions` in the table. `missing` counts the others' empty cells.

    `groups` are numbered from 0.
    """

    positions: Ints
    frame: pl.DataFrame
    weights: Floats
    offset: Floats
    groups: Ints | None
    missing: dict[str, int]


@dataclass(frozen=True)
class Response:
    """`y` is 1 for the `positive` class, if there is one. `name` is the outcome in a sentence."""

    name: str
    family: GlmFamily
    y: Floats
    positive: str | None = None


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
    names = dict.fromkeys(
        [*source.inputs()[0].columns, *filter(None, (roles.target, roles.exposure))]
    )
    # An empty cell of tags has none of them.
    needed = [name for name in names if not isinstance(source.table.columns[name], Tags)]
    missing = {name: count for name in needed if (count := whole[name].null_count())}
    missing = dict(sorted(missing.items(), key=lambda item: -item[1]))
    kept = np.ones(whole.height, dtype=bool)
    for name in missing:
        kept &= whole[name].is_not_null().to_numpy()
    if lost := int((~kept).sum()):
        source.log.add([_missing_finding(lost, whole.height, missing)])
    weights = read_weights(source.table, roles.weights) if roles.weights else np.ones(len(kept))
    exposure = _exposure(source, roles.exposure) if roles.exposure else np.ones(len(kept))
    for keyword, column, amounts in (
        ("weight", roles.weights, weights),
        ("exposure", roles.exposure, exposure),
    ):
        if column and (zeros := int((kept & (amounts == 0)).sum())):
            message = f"Left out {counted(zeros, 'row')} in which {quoted(column)} is 0."
            source.log.add([Finding(f"zero_{keyword}", message, (column,))])
            kept &= amounts > 0
    if kept.sum() < 3:
        raise InputError(
            f"Only {counted(int(kept.sum()), 'row')} can be used, which is too few. Add rows, or "
            f"leave out columns with empty cells{f' ({listed(missing)})' if missing else ''} "
            f"with {option('drop')}."
        )
    positions = np.flatnonzero(kept)
    frame = pl.DataFrame([whole[name] for name in names])
    return CompleteRows(
        positions=positions,
        frame=frame if kept.all() else frame.filter(kept),
        weights=weights[kept],
        offset=np.log(exposure[kept]),
        groups=_group_numbers(source, roles.group, positions) if roles.group else None,
        missing=missing,
    )


def _missing_finding(lost: int, n_rows: int, missing: dict[str, int]) -> Finding:
    causes = [f"{quoted(name)} ({count:,})" for name, count in missing.items()]
    message = (
        f"Left out {lost:,} of {n_rows:,} rows for missing values in "
        f"{', '.join(causes[:8])}{' and more' if causes[8:] else ''}."
    )
    if is_serious := lost > n_rows / 10:
        message += f" The rest may not be typical; {option('drop')} of an input keeps its rows."
    return Finding("missing_values", message, tuple(missing), is_serious)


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


def read_response(
    rows: CompleteRows, roles: RegressionRoles, asked: str | None, positive: object
) -> Response:
    values = rows.frame[roles.target]
    name = quoted(roles.target)
    distinct = values.n_unique()
    is_number = values.dtype.is_float()
    if distinct < 2:
        raise InputError(f"The target {name} is the same in every row in use. Choose another.")
    if not is_number and distinct > 2:
        raise InputError(
            f"The target {name} has {distinct:,} different values that are not numbers, and "
            "effects need a number or two classes. Make a column that sets one class against "
            f"the rest, or predict them all with {command('fit')}."
        )
    family = GLM_FAMILIES[asked] if asked else BINOMIAL if distinct == 2 else GAUSSIAN
    if roles.exposure:
        if asked and family is not POISSON:
            raise InputError(f"{option('exposure')} needs {option('family', 'poisson')}.")
        family = POISSON
    if family is BINOMIAL and distinct > 2:
        raise InputError(
            f"{option('family', 'binomial')} needs two classes, and {name} has {distinct:,} "
            "different numbers. Leave it out, or make a column of two classes."
        )
    if family is BINOMIAL or not is_number or (distinct == 2 and positive is not None):
        return _two_classes(family, values, rows.weights, positive)
    if positive is not None:
        raise InputError(f"{option('positive')} needs a target of two classes. Leave it out.")
    y = as_numbers(values)
    if family is POISSON and y.min() < 0:
        raise InputError(
            f"Poisson regression needs counts, and {name} has negative numbers. "
            f"Use {option('family', 'gaussian')}."
        )
    return Response(roles.target, family, y)


def _two_classes(family: GlmFamily, values: pl.Series, weights: Floats, asked: object) -> Response:
    classes = values.unique().sort()
    labels = tuple(f"{c:.15g}" if isinstance(c, float) else str(c) for c in classes)
    second = (values == classes[1]).to_numpy()
    place = choose_positive(labels, second.astype(np.intp), asked)
    assert place is not None
    name = f"{values.name} = {labels[place]}"
    return Response(name, family, (second == place).astype(float), labels[place])
