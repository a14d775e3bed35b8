"""What a column's name says about its cells."""

import re

_ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "identifier", "rownames", "rowname", "unnamed"}
_ID_NAMES = re.compile(
    r"#|index|idx|row|obs|no|nr|(row|line|record|serial|s|sl|sr)(no|num|number|index)"
    r"|(row|user|customer|client|patient|passenger|order|item|product|sample|record|subject"
    r"|case|account|employee|student|member|transaction|session|movie|loan)id"
)
MEASUREMENTS = re.compile(
    r"(age|amount|area|balance|cost|count|date|day|depth|distance|dose|duration|height|hour"
    r"|income|length|minute|month|population|pop|price|quantity|rank|revenue|salary|sale|score"
    r"|second|size|speed|temp|temperature|time|timestamp|total|value|volume|week|weight|width"
    r"|year)s?"
)


def words_of(name: str) -> list[str]:
    """Split a name into words in lower case, also where it runs them together, as in UserId."""
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def says(words: list[str], pattern: str) -> bool:
    """Say whether one of a name's words is among the pattern's."""
    return any(re.fullmatch(pattern, word) for word in words)


def is_id_name(name: str) -> bool:
    """Say whether a name announces an identifier.

    >>> [is_id_name(name) for name in ("PassengerId", "user_id", "Row No.", "paid", "heat index")]
    [True, True, True, False, False]
    """
    words = words_of(name)
    if not words:
        return False
    leads = words[0] in _ID_WORDS and not MEASUREMENTS.fullmatch(words[-1])
    return leads or words[-1] in _ID_WORDS or bool(_ID_NAMES.fullmatch("".join(words)))
