"""What people write around the digits of a number: signs, bounds, magnitudes and units."""

import re
from functools import lru_cache
from typing import NamedTuple

# For each quantity, a unit's size and its spellings, of which the first is its name.
_QUANTITIES: dict[str, dict[float, str]] = {
    "mass": {
        1e-9: "µg ug mcg μg", 1e-6: "mg", 1e-3: "g gram gr", 1: "kg kilo kilogram", 1e3: "tonne",
        0.028349523125: "oz ounce", 0.45359237: "lb pound", 6.35029318: "stone",
    },
    "length": {
        1e-9: "nm", 1e-6: "µm um μm", 1e-3: "mm", 1e-2: "cm", 1: "m metre meter",
        1e3: "km kilometre kilometer", 0.0254: 'in inch inches " ″', 0.3048: "ft foot feet ' ′",
        0.9144: "yd yard", 1609.344: "mi mile",
    },
    "area": {
        1: "m² m2 sqm", 1e4: "ha hectare", 1e6: "km² km2", 0.09290304: "ft² ft2 sqft",
        4046.8564224: "acre",
    },
    "volume": {1e-3: "ml cc cm³ cm3", 1e-2: "cl", 0.1: "dl", 1: "l litre liter", 1e3: "m³ m3"},
    "time": {
        1e-3: "ms", 1: "s sec second", 60: "min minute", 3600: "h hr hour", 86400: "day d",
        604800: "week wk", 2629800: "month mo", 31557600: "year yr",
    },
    "speed": {1: "km/h kmh kph kmph", 1.609344: "mph", 3.6: "m/s", 1.852: "knot kn"},
    "data": {1: "B byte", 1e3: "KB", 1e6: "MB", 1e9: "GB", 1e12: "TB"},
    "power": {1: "W", 1e3: "kW", 1e6: "MW", 1e-3: "mW"},
    "torque": {1: "Nm"},
    "molarity": {1e-3: "mM", 1e-6: "µM uM", 1e-9: "nM"},
    "bit rate": {1e3: "kbps", 1e6: "Mbps", 1e9: "Gbps"},
    "energy": {1: "Wh", 1e3: "kWh", 1e6: "MWh"},
    "frequency": {1: "Hz", 1e3: "kHz", 1e6: "MHz", 1e9: "GHz"},
    "temperature": {1: "°C ºC ℃", 5 / 9: "°F ºF ℉"},
}  # fmt: skip
_SIZES = {
    names.split()[0]: (quantity, size)
    for quantity, units in _QUANTITIES.items()
    for size, names in units.items()
}
_NAMES = {
    spelling: names.split()[0]
    for units in _QUANTITIES.values()
    for names in units.values()
    for spelling in names.split()
}
# Where letter case alone tells two units apart, a careless spelling means the earlier one.
_FOLDED = {spelling.lower(): name for spelling, name in reversed(_NAMES.items())}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NOT_UNITS = re.compile(
    rf"(?i)[ap]\.?m\.?|(?:{_MONTHS.replace(' ', '|')})(?:r?uary|ch|il|e|y|ust|t|(?:te|o|e)m?ber)?"
)
_FREEZING = {"°F": 32}
_SYMBOLS = {
    "USD": "$",
    "US$": "$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "￥": "¥",
    "INR": "₹",
    "Rs": "₹",
}
_POWERS = {
    "k": 3, "thousand": 3, "m": 6, "mn": 6, "mio": 6, "million": 6, "b": 9, "bn": 9, "billion": 9,
}  # fmt: skip
# These are metres, kelvins and bytes, unless the column's other cells show that they are not.
LOOSE_MAGNITUDES = {"m": 1e6, "K": 1e3, "B": 1e9}

CURRENCY = (
    r"(?:[A-Z]{0,2}[$¢-¥฿₠-₿￥]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK|HUF|CNY|BRL"
    r"|kr\.?|zł|Kč|Rs\.?)"
)
_AFFIXES = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥])?\s*(?P<open>\()?(?P<sign>[+\-−–])?(?:(?P<before>{CURRENCY})\s*)?"
    r"(?(sign)|(?P<inner>[+\-−–])?)0"
    rf"(?:(?P<gap>\s*)(?P<power>(?i:{'|'.join(_POWERS)}))(?![\w/]))?(?P<over>\+)?(?P<space>\s*)"
    rf"(?:(?P<after>{CURRENCY}|%)|(?P<unit>(?:[^\W\d_]|[°℃℉/'\"′″])(?:[^\W\d]|[/.·]|(?<=m|t)[23]"
    r"|(?<=sq) |(?<=sq\.) )*)(?:\s*(?P<rest>\d+(?:\.\d+)?)\s*(?P<minor>[a-z]+|\"|″|'')?)?)?"
    r"(?(open)\)|(?P<last>-)?)"
)


class Affixes(NamedTuple):
    """The number is `times` its digits, by ten to the `power`, `plus` a part in a smaller unit.

    `known` says that the unit is none or a usual one, so that the cell is not a code such as 12A.
    """

    times: float
    power: int
    plus: float
    unit: str
    bound: bool
    known: bool


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def is_known_unit(unit: str) -> bool:
    """Say whether a unit is none or a usual one, and not just a word that followed numbers."""
    affixes = read_affixes(f"0 {unit}") if unit else None
    return affixes is None or affixes.known


@lru_cache(4096)
def read_affixes(outline: str) -> Affixes | None:
    """Read a cell whose digits are replaced by 0, or return None if it is not a number.

    >>> read_affixes("-$0M")
    Affixes(times=-1, power=6, plus=0.0, unit='$', bound=False, known=True)
    >>> read_affixes("0 ft 11 in")[:4]
    (12, 0, 11.0, 'in')
    """
    if not (found := _AFFIXES.fullmatch(outline)):
        return None
    signs = f"{found['sign']}{found['inner']}{found['open']}{found['last']}"
    times = -1 if re.search("[(−–-]", signs) else 1
    symbol = found["before"] or found["after"] or ""
    word, power = _word_and_power(found, symbol)
    unit = _unit(symbol, word, is_attached=not found["space"])
    if unit is None:
        return None
    plus = 0.0
    if found["rest"]:
        minor = _unit_name(found["minor"] or "in").replace("''", "in")
        if not (change := conversion(unit, minor)) or change[0] <= 1 or times < 0:
            return None
        times = round(change[0])
        plus = float(found["rest"])
        unit = minor
    is_known = not word or bool(symbol) or unit in _SIZES or unit in LOOSE_MAGNITUDES
    exponent = _POWERS.get(power.lower(), 0) - 2 * (unit == "%")
    return Affixes(times, exponent, plus, unit, bool(found["bound"] or found["over"]), is_known)


def _word_and_power(found: re.Match[str], symbol: str) -> tuple[str, str]:
    """Without a currency, the m of 5m may be metres, so it stays a unit for now."""
    word = found["unit"] or ""
    power = found["power"] or ""
    if power in LOOSE_MAGNITUDES and not (symbol or word) and (power == "m" or found["gap"]):
        return power, ""
    return word, power


def _unit(symbol: str, word: str, is_attached: bool) -> str | None:
    """Return the unit that a symbol and a word make, or None if the word is no unit."""
    currency = _SYMBOLS.get(symbol.rstrip("."), symbol.rstrip("."))
    if not word:
        return currency
    # A lone capital, as in 5G or 3D, more often ends a code than an amount.
    is_kept = word in LOOSE_MAGNITUDES or (word in ("G", "D", "S", "H") and is_attached)
    name = word if is_kept else _unit_name(word)
    is_ordinal = name in ("st", "nd", "rd", "th", "er", "e", "º", "ª") and is_attached
    if is_ordinal or _NOT_UNITS.fullmatch(word) or (symbol and not word.startswith("/")):
        return None
    return currency + name


def _unit_name(word: str) -> str:
    key = re.sub(r"[. ]", "", word).lower()
    singular = key.removesuffix("s") if len(key) > 2 and "/" not in key else key
    known = _NAMES.get(word) or _FOLDED.get(key) or _FOLDED.get(singular)
    return known or (singular if singular != key else word)


def conversion(unit: str, into: str) -> tuple[float, float] | None:
    """Return the factor and the offset that change one unit into another, if any do.

    >>> conversion("km", "m"), conversion("kg", "m")
    ((1000.0, 0.0), None)
    """
    if unit == into or (unit.lower() == into.lower() and unit not in _SIZES):
        return 1.0, 0.0
    if unit in LOOSE_MAGNITUDES and (not into or is_currency(into)):
        return LOOSE_MAGNITUDES[unit], 0.0
    if unit not in _SIZES or into not in _SIZES or _SIZES[unit][0] != _SIZES[into][0]:
        return None
    factor = _SIZES[unit][1] / _SIZES[into][1]
    return factor, _FREEZING.get(into, 0) - factor * _FREEZING.get(unit, 0)
