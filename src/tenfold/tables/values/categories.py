"""Levels of a category: which spellings are the same level, and in what order levels come."""

from collections.abc import Sequence

import polars as pl

from tenfold.results.finding import Finding
from tenfold.runtime.errors import InputError
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.values.cells import without

# Letters that abbreviate a word, and so mean the same in either case.
_ABBREVIATIONS = ["y", "n", "m", "f", "t"]
# A spelling this common beside another is deliberate, not a slip.
_DELIBERATE_SHARE = 0.2


def _tidied(text: pl.Series) -> pl.Series:
    tidy = pl.first().str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    return text.to_frame().select(tidy).to_series()


def _key(tidied: pl.Series) -> pl.Series:
    """Return what spellings of one level share. A frame with gaps writes 1 as 1.0."""
    folded = pl.first().str.normalize("NFKC").str.to_lowercase()
    key = folded.str.replace(r"^(-?[0-9]+)\.0$|(\p{L})\.$", "$1$2")
    return tidied.to_frame().select(key).to_series()


def learn_levels(
    text: pl.Series, distinct: pl.Series, missing: list[str]
) -> tuple[pl.Series, list[Finding]]:
    """Make an Enum of a column with these `distinct` cells, each level in its commonest spelling.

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
        if _case_matters(rivals, spellings):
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


def _case_matters(rivals: pl.DataFrame, spellings: pl.DataFrame) -> bool:
    """Recognise codes such as a and A, AA and Aa, or mW and MW, as against careless typing."""
    # Generated codes, such as "dQw4" and "Dqw4", have capitals anywhere.
    if spellings["level"].str.contains(r"^\S*\p{Ll}\p{Lu}\S*$").sum() > max(len(spellings) / 4, 20):
        return True
    level, key, count = pl.col("level"), pl.col("key"), pl.col("count")
    common = rivals.filter(count >= _DELIBERATE_SHARE * count.sum().over("key"))
    letters = key.str.contains(r"^\p{L}$") & ~key.is_in(_ABBREVIATIONS)
    doubled = key.str.contains(r"^\p{L}{2}$") & (key.str.head(1) == key.str.tail(1))
    # "iPhone" beside "iphone" is a slip, but "aB" beside "Ab" or "AB" is not.
    inner_capital = level.str.contains(r"^\p{Ll}\p{Lu}\p{L}?$")
    deliberate = common.filter(level.str.strip_suffix(".").n_unique().over("key") > 1)
    return bool(deliberate.select((letters | doubled | inner_capital).any()).item())


def recode(
    text: pl.Series, cells: pl.Series, meanings: pl.Series, levels: Sequence[str] | pl.Series
) -> pl.Series:
    """Replace each of `cells` by its meaning, as an Enum of `levels`."""
    if not cells.equals(meanings):
        text = text.replace_strict(cells, meanings, default=None, return_dtype=pl.String)
    return text.cast(pl.Enum(levels))


def match_levels(cells: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Return the level that each cell spells, or null. Case counts only if it splits levels.

    >>> match_levels(pl.Series(["Male", "2.0", "07"]), ["male", "2", "7"]).to_list()
    ['male', '2', None]
    """
    known = pl.Series(levels, dtype=pl.String)
    if cells.is_in(known.implode()).all():
        return cells
    cells, keys = _tidied(cells), _key(known)
    clear = keys.is_unique()
    exact = cells.replace_strict(known, known, default=None, return_dtype=pl.String)
    loose = _key(cells).replace_strict(
        keys.filter(clear), known.filter(clear), default=None, return_dtype=pl.String
    )
    return exact.fill_null(loose)


def order_levels(text: pl.Series, order: Sequence[str], missing: list[str]) -> pl.Series:
    """Make an Enum with the levels in the given order, which must hold every value."""
    levels = _tidied(pl.Series([str(level) for level in order], dtype=pl.String)).to_list()
    if len(set(levels)) < len(levels) or "" in levels or isinstance(order, str):
        raise InputError(
            f"--order for {quoted(text.name)} must list each level once, got {listed(levels, 20)}."
        )
    cells = text.drop_nulls().unique(maintain_order=True)
    meanings = match_levels(cells, levels)
    if len(unknown := without(cells, missing).filter(meanings.is_null()).drop_nulls()):
        raise InputError(
            f"--order for {quoted(text.name)} lacks {listed(unknown, 10)}. "
            "List every level, from low to high."
        )
    return recode(text, cells, meanings, levels)
