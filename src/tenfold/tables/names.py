"""Column names: making them distinct, and finding the one that a user means."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed, quoted


def tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())
    # Polars would take these for patterns that select other columns.
    return f"{name}_" if re.fullmatch(r"\*|\^.*\$", name) else name


def name_key(name: str) -> str:
    """Return what two spellings of one name have in common.

    >>> name_key(" Sepal  Length") == name_key("sepal_length")
    True
    """
    return tidy(name).casefold().replace("_", "").replace(" ", "")


def positional_name(position: int) -> str:
    return f"column_{position + 1}"


def distinct_names(header: Sequence[str]) -> list[str]:
    """Name blank cells by position and number the repeats, sparing names that are in use.

    >>> distinct_names(["a", "", "a", "a_2"])
    ['a', 'column_2', 'a_3', 'a_2']
    """
    typed = [tidy(cell) for cell in header]
    reserved = set(typed)
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, cell in enumerate(typed):
        name = stem = cell or positional_name(position)
        while name in names or (name != cell and name in reserved):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        names[name] = None
    return list(names)


def repeated_names(
    header: Sequence[str], names: Sequence[str]
) -> tuple[frozenset[str], list[Finding]]:
    """Return the names that a header has more than once, and say what the later ones are called."""
    pairs = [
        (cell, name)
        for cell, name in zip(map(tidy, header), names, strict=True)
        if cell and cell != name
    ]
    renamed = tuple(name for _, name in pairs)
    message = f"Some columns share a name, so the later ones are called {listed(renamed)}."
    findings = [Finding("renamed_columns", message, renamed)] if renamed else []
    return frozenset(cell for cell, _ in pairs), findings


def as_names(names: object) -> list[str]:
    """Take one column name, any collection of them, or None. A frame's names may be numbers."""
    if names is None:
        return []
    if isinstance(names, Iterable) and not isinstance(names, str):
        return list(map(as_name, names))
    return [as_name(names)]


def as_name(name: object) -> str:
    """Spell a frame's column label, which is a tuple if its header has several levels."""
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def find_name(name: object, names: Collection[str]) -> str:
    """Return the column that `name` means, forgiving case and spaces, or suggest one."""
    name = as_name(name)
    if name in names:
        return name
    matches = [other for other in names if name_key(other) == name_key(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{quoted(name)} could be any of {listed(matches)}. Type it exactly.")
    raise InputError(
        f"There is no column {quoted(name)}.{suggestion(name, names)} "
        f"The columns are {listed(names, most=20)}."
    )


def suggestion(name: str, names: Collection[str]) -> str:
    """Return a sentence that offers the nearest of `names`, or nothing if none is near."""
    import difflib  # Only a mistake needs it.

    by_key = {name_key(other): other for other in names}
    close = difflib.get_close_matches(name_key(name), by_key, n=1, cutoff=0.7)
    return f" Did you mean {quoted(by_key[close[0]])}?" if close else ""


def position_of(name: str) -> int | None:
    """Undo `positional_name`, or return None for any other name."""
    match = re.fullmatch(r"column([1-9][0-9]{0,5})", name_key(name))
    return int(match[1]) - 1 if match else None
