"""Which of two classes is the positive one, when nobody has said."""

import re

import numpy as np
from numpy.typing import ArrayLike

_AFFIRMATIVE = ("1", "1.0", "+1", "true", "yes", "positive", "pos", "+", "+ve")
# These mean yes only beside their opposite: T may be a tumour beside N, and Y young beside O.
_OPPOSITES = {
    "y": {"n", "no"},
    "t": {"f", "false"},
    "p": {"n"},
    "present": {"absent"},
    "presence": {"absence"},
    "on": {"off"},
    "ja": {"nein", "nee", "nej", "nei"},
    "j": {"n"},
    "oui": {"non"},
    "si": {"no"},
    "sí": {"no"},
    "sì": {"no"},
    "sim": {"não", "nao"},
    "wahr": {"falsch"},
    "vrai": {"faux"},
    "verdadero": {"falso"},
    "positivo": {"negativo"},
    "positiv": {"negativ"},
    "positif": {"négatif", "negatif"},
}


def affirmative_class(classes: ArrayLike) -> int | None:
    """Return the position of the class that says yes, if one does.

    Examples
    --------
    >>> affirmative_class(["N", "Y"]), affirmative_class(["tested_positive", "tested_negative"])
    (1, 0)
    """
    spellings = [str(label).strip().casefold() for label in np.asarray(classes).tolist()]
    if word := next((word for word in _AFFIRMATIVE if word in spellings), None):
        return spellings.index(word)
    if len(spellings) != 2:
        return None
    words = [set(re.findall(r"[^\W_]+", spelling)) for spelling in spellings]
    for own, other in ((0, 1), (1, 0)):
        said, denied = words[own] - words[other], words[other] - words[own]
        if len(said) == len(denied) == 1:
            (word,) = said
            if denied <= _OPPOSITES.get(word, set()) or (word in _AFFIRMATIVE and word.isalpha()):
                return own
    return None


def positive_class(classes: ArrayLike, counts: ArrayLike) -> int:
    """Return the position of the class that says yes, otherwise of the last of the rarest.

    Examples
    --------
    >>> positive_class(["no", "yes"], [3, 17]), positive_class(["ham", "spam"], [17, 3])
    (1, 1)
    """
    affirmative, sizes = affirmative_class(classes), np.asarray(counts)
    return len(sizes) - 1 - int(sizes[::-1].argmin()) if affirmative is None else affirmative
