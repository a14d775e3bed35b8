"""Levels of a category: which spellings are the same level, and in what order levels come."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.schema import MISSING, Column
from tenfold.tables.values.cells import as_text, without
from tenfold.tables.values.numbers import read_numbers

# Letters that abbreviate a word, and so mean the same in either case.
_ABBREVIATIONS = ["y", "n", "m", "f", "t"]
# A spelling this common beside another is deliberate, not a slip.
_DELIBERATE_SHARE = 0.2
_ANSWERS = ["yes", "no", "true", "false", *_ABBREVIATIONS]
_LEAST_ROWS = 10


def _tidied(text: pl.Series) -> pl.Series:
    tidy = pl.first().str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    return text.to_frame().select(tidy).to_series()


def _key(tidied: pl.Series) -> pl.Series:
    """Return what spellings of one level share. A frame with gaps writes 1 as 1.0."""
    folded = pl.first().str.normalize("NFKC").str.to_lowercase()
    key = folded.str.replace(r"^(-?[0-9]+)\.0$|(\p{L})\.$", "$1$2")
    return tidied.to_frame().select(key).to_series()


def missing_levels(distinct: pl.Series) -> list[str]:
    """Return the spellings of a missing value. NA is a region beside EU, and - a sign beside +.

    >>> "NA" in missing_levels(pl.Series(["EU", "NA", "AS"]))
    False
    """
    if not distinct.str.strip_chars().is_in(["NA", "-"]).any():
        return MISSING
    others = without(distinct, MISSING).drop_nulls()
    codes = others.str.contains("^[A-Z]{2,5}$") & ~others.is_in(["YES", "TRUE", "FALSE"])
    is_level = {"NA": len(others) > 0 and codes.sum() > 0.8 * len(others), "-": "+" in others}
    return [spelling for spelling in MISSING if not is_level.get(spelling)]


def lost_level(column: Column) -> str | None:
    """Return the level that a blank stands for: one that pandas blanks, where training had none."""
    lost = [level for level in ("NA", "None") if level in column.levels]
    return lost[0] if len(lost) == 1 and column.missing_share == 0 else None


def learn_levels(
    text: pl.Series, distinct: pl.Series, missing: list[str], inputs: pl.DataFrame | None = None
) -> tuple[pl.Series, list[Finding]]:
    """Make an Enum of a column with these `distinct` cells, each level in its commonest spelling.

    A target's labels also stay apart where the other columns, `inputs`, tell them apart.

    >>> text = pl.Series(["no", "Yes", "yes ", "yes", "?"])
    >>> learn_levels(text, text.unique(), ["?"])[0].to_list()
    ['no', 'yes', 'yes', 'yes', None]
    """
    level = _tidied(without(distinct, missing))
    spellings = pl.DataFrame({"cell": distinct, "level": level, "key": _key(level)})
    findings = []
    if spellings["key"].n_unique() < level.n_unique():
        spellings = spellings.join(text.alias("cell").value_counts(name="count"), on="cell")
        spellings = spellings.with_columns(pl.col("count").sum().over("level"))
        rivals = spellings.unique("level").filter(pl.len().over("key") > 1).sort("key", "level")
        common = rivals.filter(
            pl.col("count") >= _DELIBERATE_SHARE * pl.col("count").sum().over("key")
        ).filter(pl.col("level").str.strip_suffix(".").n_unique().over("key") > 1)
        if _case_matters(common, spellings) or _inputs_differ(common, text, inputs):
            outcome = "were kept apart, as letter case seems to distinguish them"
        else:
            outcome = "were merged where they differ only in letter case or a final dot or .0"
            ranked = spellings.sort("count", "level", descending=[True, False])
            spellings = ranked.with_columns(pl.col("level").first().over("key"))
        message = f"In {quoted(text.name)}, {listed(rivals['level'], most=6)} {outcome}."
        findings.append(Finding("letter_case", message, (text.name,)))
    levels = spellings["level"].drop_nulls().unique().sort()
    numbers = levels.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        levels = pl.DataFrame({"level": levels, "at": numbers}).sort("at", "level")["level"]
    return recode(text, spellings["cell"], spellings["level"], levels), findings


def _case_matters(common: pl.DataFrame, spellings: pl.DataFrame) -> bool:
    """Recognise codes such as a and A, AA and Aa, or mW and MW, as against careless typing."""
    # Generated codes, such as "dQw4" and "Dqw4", have capitals anywhere.
    if spellings["level"].str.contains(r"^\S*\p{Ll}\p{Lu}\S*$").sum() > max(len(spellings) / 4, 20):
        return True
    level, key = pl.col("level"), pl.col("key")
    letters = key.str.contains(r"^\p{L}$") & ~key.is_in(_ABBREVIATIONS)
    doubled = key.str.contains(r"^\p{L}{2}$") & (key.str.head(1) == key.str.tail(1))
    # "iPhone" beside "iphone" is a slip, but "aB" beside "Ab" is not, nor are several like "khId".
    inner_capital = level.str.contains(r"^\p{Ll}\p{Lu}\p{L}?$")
    several = key.filter(level.str.contains(r"^\p{Ll}+\p{Lu}")).n_unique() > 1
    return bool(common.select((letters | doubled | inner_capital).any() | several).item())


def _inputs_differ(common: pl.DataFrame, text: pl.Series, inputs: pl.DataFrame | None) -> bool:
    """Say whether the rows of two common spellings of a label differ greatly in some column."""
    common = common.filter(pl.col("count") >= _LEAST_ROWS, ~pl.col("key").is_in(_ANSWERS))
    pairs = [group["level"] for _, group in common.group_by("key") if len(group) > 1]
    if inputs is None or not pairs:
        return False
    step = len(text) // 20_000 + 1
    labels = _tidied(text.gather_every(step))
    sides = [
        [(labels == level).fill_null(False).to_numpy() for level in pair[:2]] for pair in pairs
    ]
    for column in inputs.gather_every(step):
        cells = as_text(column)
        numbers = cells.cast(pl.Float64, strict=False)
        # A column that only follows the file's order shows that two files were joined.
        if cells.n_unique() > _LEAST_ROWS and (numbers if numbers.count() else cells).is_sorted():
            continue
        if 2 * numbers.count() > cells.count():
            measures = [numbers.rank().fill_null(len(cells) / 2).to_numpy()]
        else:
            levels = cells.drop_nulls().value_counts(sort=True, name=" n")[:_LEAST_ROWS, 0]
            measures = [(cells == level).fill_null(False).to_numpy() * 1.0 for level in levels]
        for values in measures:
            for first, second in ([values[rows] for rows in pair] for pair in sides):
                gap = abs(first.mean() - second.mean())
                error = np.sqrt(1 / len(first) + 1 / len(second))
                spread = np.sqrt((first.var() + second.var()) / 2)
                if gap > spread * max(0.8, 5 * error):
                    return True
    return False


def recode(
    text: pl.Series, cells: pl.Series, meanings: pl.Series, levels: Sequence[str] | pl.Series
) -> pl.Series:
    """Replace each of `cells` by its meaning, as an Enum of `levels`."""
    if not cells.equals(meanings):
        text = text.replace_strict(cells, meanings, default=None, return_dtype=pl.String)
    return text.cast(pl.Enum(levels))


def match_levels(cells: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Return the level that each cell spells, or null. A looser spelling must fit only one level.

    >>> levels = ["male", "2", "01400", "07", "007"]
    >>> match_levels(pl.Series(["Male", "2.0", "1400", "7"]), levels).to_list()
    ['male', '2', '01400', None]
    """
    known = pl.Series(levels, dtype=pl.String)
    if cells.is_in(known.implode()).all():
        return cells
    cells = _tidied(cells)
    found = cells.clear(len(cells))
    for key_of in (pl.Series.clone, _key, _digits_key, _value_key):
        keys = key_of(known)
        clear = keys.is_unique() & keys.is_not_null()
        found = found.fill_null(
            key_of(cells).replace_strict(
                keys.filter(clear), known.filter(clear), default=None, return_dtype=pl.String
            )
        )
        if not found.has_nulls():
            break
    # Long codes that differ only in digits which a float lacks are not one level.
    is_other = cells.str.contains("^[0-9]{16,}$") & (_digits_key(cells) != _digits_key(found))
    return found.set(is_other.fill_null(False), None)


def _digits_key(tidied: pl.Series) -> pl.Series:
    """Return what is left of a code when a spreadsheet or pandas has taken it for a number."""
    key = _key(tidied).str.strip_prefix("'").replace({"true": "1", "false": "0"})
    key = key.str.replace(r"^\+?0*([0-9]+(?:[.,][0-9]+)?)$", "$1")
    return key.str.replace(r"^(-?[0-9]+)(?:[.,]0+|(\.[0-9]*[1-9])0+)$", "$1$2")


def _value_key(tidied: pl.Series) -> pl.Series:
    """Return the number that a cell spells, such as 1e3 or 10%."""
    return read_numbers(tidied, Column(tidied.name, "number")).values(".").cast(pl.String)


def order_levels(text: pl.Series, order: Sequence[str], missing: list[str]) -> pl.Series:
    """Make an Enum with the levels in the given order, which must hold every value."""
    levels = _tidied(pl.Series([str(level) for level in order], dtype=pl.String)).to_list()
    if len(set(levels)) < len(levels) or "" in levels or isinstance(order, str):
        raise InputError(
            f"{option('order')} for {quoted(text.name)} must list each level once, "
            f"got {listed(levels, 20)}."
        )
    cells = text.drop_nulls().unique(maintain_order=True)
    meanings = match_levels(cells, levels)
    if len(unknown := without(cells, missing).filter(meanings.is_null()).drop_nulls()):
        raise InputError(
            f"{option('order')} for {quoted(text.name)} lacks {listed(unknown, 10)}. "
            "List every level, from low to high."
        )
    return recode(text, cells, meanings, levels)
