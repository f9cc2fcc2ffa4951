"""Units in headers and cells, and the factors between them."""

import re
from typing import NamedTuple

PREFIXES = {"": 1e-6, "k": 1e-3, "m": 1.0, "g": 1e3, "t": 1e6}
CURRENCY = r"us\$|[$€£¥₹]|eur(?:os?)?|usd|gbp|chf|[dns]ek|dkk|nok|pln|czk|[ac][ua]d|jpy|inr"
COINS = r"ct|cents?|c|p|¢"
WATTS = re.compile(r"\b[kMGT]Wh?\b")
_POWER_OR_ENERGY = re.compile(r"([kmgt]?)w(h?)(?:_?(?:e|el|th))?")
_PRICE = re.compile(rf"(?:({COINS})|([km]?)(?:{CURRENCY})|currency|money)?(?:/|per)([kmg])wh")
_OTHER = re.compile(rf"(?:{CURRENCY})(?:/\w+)?|kg|t|h|hours|days|pcs|pieces|units|stück|p\.?u\.?")


class Unit(NamedTuple):
    """What a unit measures, and its size in MW, MWh, currency per MWh or fractions of 1."""

    measure: str
    size: float


def parse_unit(text: str) -> Unit | None:
    """The unit that `text` spells, if it is one that we know."""
    text = "".join(text.casefold().split())
    text = text.replace("wh/h", "w")
    if text in ("%", "percent", "pct"):
        return Unit("share", 0.01)
    if match := _POWER_OR_ENERGY.fullmatch(text):
        return Unit("energy" if match[2] else "power", PREFIXES[match[1]])
    if match := _PRICE.fullmatch(text):
        money = 0.01 if match[1] else {"k": 1e3, "m": 1e6}.get(match[2], 1.0)
        return Unit("price", money / PREFIXES[match[3]])
    return Unit("other", 1.0) if _OTHER.fullmatch(text) else None


def factor(given: str, wanted: str | None, hours: float | None = None) -> float | None:
    """What turns `given` into `wanted`, or None if they measure different things.

    Percentages become fractions. With the `hours` of a step, energy becomes power.
    """
    source, target = parse_unit(given), parse_unit(wanted or "")
    if wanted == "share":
        target = Unit("share", 1.0)
    if source is None and target and WATTS.search(given):
        return None  # such as "1000 MW": to pass over it would give the wrong scale
    if source is None or source.measure == "other":
        return 1.0
    if target is None or target.measure == "other":
        return source.size if source.measure == "share" else 1.0
    if hours and (source.measure, target.measure) == ("energy", "power"):
        return source.size / target.size / hours
    return source.size / target.size if source.measure == target.measure else None
