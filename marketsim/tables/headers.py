"""Headers as people write them: in any case, with any spacing, and with units."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from marketsim.tables.units import parse_unit

_BRACKETS = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_SUFFIX = re.compile(r"(?:[ _,]in)?[ _,/]+((?:[^ _,/]*(?:/|[ _]per[ _]))?[^ _,/]+)$", re.I)
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
LONGEST_HEADER = 300


def tidy(text: str) -> str:
    """The text with single plain spaces and composed accents, so that equal names are equal."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def key(name: str) -> str:
    """What is left of a name without case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


@dataclass(frozen=True)
class Header:
    """One header, as the table spells it."""

    text: str

    @cached_property
    def _parts(self) -> tuple[str, str]:
        text = self.text[:LONGEST_HEADER]
        for match in _BRACKETS.finditer(text):
            unit = (match[1] or match[2] or "").removeprefix("in ")
            is_unit = parse_unit(unit) or re.match(r"(1[.,' ]?000 ?[kMG]W|[kMG]Wh ?/)", unit)
            if match[2] is not None or (is_unit and (len(unit) > 1 or unit in "%€$£W")):
                return text[: match.start()].strip() or text, unit
        if suffix := _SUFFIX.search(text):
            unit = suffix[1].replace("_", " ")
            known = parse_unit(unit)
            # A lone letter after a name is more often a label, as in "Block W".
            if known and known.measure != "other" and (len(unit) > 1 or unit == "%"):
                return text[: suffix.start()], unit
        return self.text, text if len(text) > 1 and parse_unit(text) else ""

    @property
    def name(self) -> str:
        """The header up to its unit."""
        return self._parts[0]

    @property
    def unit(self) -> str:
        """The unit that it states, or empty text."""
        return self._parts[1]

    @cached_property
    def spellings(self) -> tuple[str, str, str, str]:
        """The forms that a name may match, from the strictest to the loosest."""
        return self.text, key(self.text), key(self.name), key(_BRACKETS.sub("", self.text))
