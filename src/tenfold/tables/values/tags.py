"""Several tags in one cell, such as "wifi;pool;spa"."""

import polars as pl

from tenfold.tables.schema import MISSING
from tenfold.tables.values.cells import as_text, without

MOST_TAGS = 300
_LONGEST_TAG = 4  # words


def _lists(text: pl.Series) -> pl.Series:
    """Split at semicolons, bars and commas, inside any brackets and quotes of a written list."""
    tags = text.str.to_lowercase().str.normalize("NFC").str.replace_all(r"\s+", " ")
    tags = tags.str.strip_chars("[]{} ").str.replace_all("[|,]", ";").str.split(";")
    tag = pl.element().str.strip_chars(" \"'")
    return tags.list.eval(tag.filter(tag != ""))


def are_tags(distinct: pl.Series) -> bool:
    """Tell tags from names with commas: tags recur in other company, and have no fixed place.

    >>> are_tags(pl.Series(["wifi;pool", "pool;spa", "wifi", "spa"]))
    True
    >>> are_tags(pl.Series(["Paris, TX", "Paris, FR", "Austin, TX", "Nice, FR"]))
    False
    """
    if distinct.str.contains("[;|,]").sum() < max(0.2 * len(distinct), 2):
        return False
    lists = _lists(distinct.drop_nulls())
    lengths = lists.list.len()
    has_commas = distinct.str.contains(",").any()
    tags = pl.DataFrame({"tag": lists, "at": pl.int_ranges(lengths, eager=True), "of": lengths})
    tags = tags.filter(lengths > 0).explode("tag", "at")
    recurring = tags.filter(pl.len().over("tag") > 1)
    if len(recurring) < 0.8 * max(len(tags), 1) or recurring["tag"].n_unique() > len(distinct):
        return False
    # After a comma, the last word may always be of one sort, as in "Yes, always" or "Leeds, UK".
    moving = tags.filter(pl.col("of") > 1).filter(pl.col("at").n_unique().over("tag") > 1)
    is_loose = 4 * len(moving) >= len(recurring) or lengths.n_unique() > 1 + has_commas
    is_short = recurring["tag"].str.count_matches(" ").sum() < (_LONGEST_TAG - 1) * len(recurring)
    is_worded = recurring["tag"].str.contains(r"[^0-9. \-]").any() or not has_commas
    return bool(is_loose and is_short and is_worded)


def read_tags(cells: pl.Series) -> pl.Series:
    """Spell each cell as its tags, sorted, in lower case, and joined by semicolons.

    >>> read_tags(pl.Series(["Wifi | pool", "['spa']", "NA"])).to_list()
    ['pool;wifi', 'spa', None]
    """
    joined = _lists(without(as_text(cells), MISSING)).list.unique().list.sort().list.join(";")
    return joined.replace("", None)


def common_tags(tags: pl.Series) -> tuple[str, ...]:
    """Return the tags that get a flag. One that only a single row has could name a person."""
    counts = tags.alias("tag").str.split(";").explode().drop_nulls().value_counts()
    ranked = counts.filter(pl.col("count") > 1).sort("count", "tag", descending=[True, False])
    return tuple(ranked["tag"].head(MOST_TAGS).sort())
