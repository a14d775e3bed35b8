"""Find a model's columns among those of a new table."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from tenfold.columns.kind import Column
from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import counted, listed, quoted
from tenfold.tables.names import name_key, position_of, positional_name, suggestion
from tenfold.tables.table import RawTable


def by_position(cells: RawTable, columns: Sequence[Column]) -> tuple[list[str], list[Finding]]:
    """Name the columns of a file with no header as those of the training file were named.

    Positions mean the same only if the file has all the columns, or all but the target.
    """
    names = cells.frame.columns
    trained = next((column for column in columns if column.table_width is not None), None)
    if cells.has_header or trained is None or trained.table_width is None:
        return names, []
    width = trained.table_width
    target = trained.target_position
    found = len(names)
    while found > width and not cells.frame[:, found - 1].str.strip_chars().str.len_bytes().sum():
        found -= 1
    if found == width:
        return names, []
    if target is not None and found == width - 1:
        message = (
            f"The file has no header and one column fewer than the training file, so the target "
            f"({positional_name(target)}) was taken to be the one that is absent."
        )
        shifted = [positional_name(i + (i >= target)) for i in range(found)]
        return shifted, [Finding("target_absent", message)]
    raise InputError(
        f"The file has no header and {counted(found, 'column')}, but the model was trained on "
        f"{width}, so they cannot be matched by position. Give the same columns, or add a header "
        f"that names them as in training ({listed((column.name for column in columns), 3)})."
    )


def check_alignment(findings: Sequence[Finding]) -> None:
    """Refuse a file that was taken to lack the target, if a column is then mostly unreadable."""
    for finding in findings:
        if finding.serious and finding.code == "unreadable_cells":
            raise InputError(
                "The file has no header and one column fewer than the training file, and its "
                f"values do not fit with the target being the absent one. {finding.message} "
                "Give the same columns as in training."
            )


def by_name(
    names: Sequence[str],
    columns: Sequence[Column],
    repeated: Collection[str] = (),
    has_header: bool = True,
) -> dict[str, str]:
    """Return the table's name for each of `columns`, or refuse, naming all that it lacks."""
    needed = {column.name for column in columns}
    present = set(names)
    spare = [name for name in names if name not in needed]
    by_key = defaultdict(list)
    for name in spare:
        by_key[name_key(name)].append(name)
    found = {}
    lacking = []
    for name in (column.name for column in columns):
        if name in present:
            found[name] = name
        elif len(by_key[name_key(name)]) == 1:
            found[name] = by_key[name_key(name)].pop()
        else:
            lacking.append(name)
    for column in columns:
        # In a model of format 1, the numbered twin is the only sign that training had one too.
        is_expected = column.name_shared or f"{column.name}_2" in needed
        if found.get(column.name) in repeated and not is_expected:
            raise InputError(
                f"The data has more than one column named {quoted(found[column.name])}, which the "
                "model needs. Keep the right one."
            )
    if lacking:
        unused = [name for name in spare if name not in found.values()]
        raise _lacking_error(names, lacking, unused, has_header)
    return found


def _lacking_error(
    names: Sequence[str], lacking: Sequence[str], spare: Sequence[str], has_header: bool
) -> InputError:
    if not has_header:
        hint = f" The file has no header: add one, or point to it with {option('header_row')}."
    elif position_of(lacking[0]) is not None:
        hint = (
            " It was trained on a file with no header: remove this one, or use "
            f"{option('header_row', 0)}."
        )
    else:
        hint = suggestion(lacking[0], spare)
    what = f"column {quoted(lacking[0])}" if len(lacking) == 1 else f"columns {listed(lacking, 20)}"
    return InputError(
        f"The data is missing the {what}, which the model needs.{hint} "
        f"Its columns are {listed(names, 20)}."
    )
