"""Reading TOML as an editor saved it, and saying what is wrong with a line that is not TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any

from marketsim.errors import InputError

MAX_SCENARIO_BYTES = 20_000_000
SHOWN_CHARACTERS = 100

_HINTS = (
    (r"[\u2018-\u201e]", 'Use straight quotation marks, as in "uniform".'),
    (r"\xa0", "The line has a no-break space. Type a plain one."),
    (r"=\s*[−–]\d", "Type the minus sign as a plain hyphen."),
    (r'"[^"]*\\', "Write a path with forward slashes, or in single quotes."),
    (r"=\s*(?:True|False|TRUE|FALSE)\b", "Write true and false in small letters."),
    (r"=\s*-?\d+(?:[,' ]\d+|\.\d+[.,]\d)", "Write numbers as 0.5 and 1000, or 1_000."),
    (r"=\s*-?(?:\.\d|\d+\.(?!\d))", "Put a digit on both sides of a decimal point, as in 0.5."),
    (r"=\s*[\d.]+\s*%", "Write a share as a fraction of 1, as in 0.05."),
    (r"=\s*[$€£]|=\s*[\d.]+\s*[$€£]|=\s*[\d.]+ +[A-Za-z]", "Write the number without its unit."),
    (r"=\s*(?!true|false)[A-Za-z]|=\s*[\d.]+\s*[*/]", "Put text and formulas in quotation marks."),
    (r"^\s*(?:[\w.-]+ +[\w -]+=|\[+[^\]\"]*\w \w)", "Put a name with spaces in quotation marks."),
    (r"^\s*[\w.-]+\s*:", "Write each setting as key = value."),
    (r"^\s*(?://|;)", "Begin a comment with #."),
)


def read_toml(path: Path) -> dict[str, Any]:
    """In UTF-8, UTF-16 or Windows-1252, with any line ends."""
    from marketsim.tables.delimited import decode

    try:
        if path.stat().st_size > MAX_SCENARIO_BYTES:
            raise InputError(f"it is over {MAX_SCENARIO_BYTES:,} bytes. Move its tables to files.")
        text = decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from None
    if text is None or "\0" in text:
        raise InputError("it is not text. A scenario is a TOML file, saved as UTF-8.")
    return parse_toml(re.sub(r"\r+\n|\r", "\n", text).removesuffix("\x1a"))


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("its tables and lists are nested too deeply.") from None
    except ValueError as error:
        reason = str(error)
    if not (place := re.search(r" \(at line (\d+), column \d+\)", reason)):
        hint = "Check that each bracket and quotation mark is closed."
        raise InputError(f"it is not valid TOML: {reason}. {hint}")
    line = text.split("\n")[int(place[1]) - 1]
    hint = next((hint for pattern, hint in _HINTS if re.search(pattern, line.split("#")[0])), "")
    if reason.startswith(("Cannot overwrite", "Cannot declare")):
        hint = "It is given twice. Keep one."
    raise InputError(
        f"line {place[1]}, {line.strip()[:SHOWN_CHARACTERS]!r}, is not valid TOML. "
        f"{hint or reason[: place.start()] + '.'}"
    )
