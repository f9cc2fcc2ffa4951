"""Numbers in any common notation.

The decimal mark is settled for a whole column, never cell by cell. In order, it comes from the
user's setting, the column's own cells, the other columns, and a comma between cells.
"""

import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from marketsim.errors import InputError
from marketsim.tables.headers import key, tidy
from marketsim.tables.sheet import Cells, Sheet, distinct, groups, is_missing, mask, matches, quoted
from marketsim.tables.units import CURRENCY, factor, parse_unit

_EXPONENT = r"(?:e[+-]?[0-9]+)?"
_PARTS = (
    rf"(?i)^(?P<open>\()?(?P<sign>[+-])? ?(?P<currency>{CURRENCY})? ?(?P<inner>-)?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?{_EXPONENT}) ?"
    r"(?P<unit>[^0-9 ().,:+-][^0-9()]*)?(?P<close>\))?(?P<after>-)?$"
)
_NUMBER = re.compile(_PARTS)
_LOOKALIKES = str.maketrans("−–’", "--'", "\0\u200b")


def _notation(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+"
    if thousands == ",":
        grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    return rf"(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}"


NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
_EITHER = re.compile("|".join(NOTATIONS.values()), re.I)
_UNCLEAR = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_OTHER_MARK = {".": ",", ",": "."}


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES).strip()


def looks_like_number(cell: str) -> bool:
    """Whether a cell is a number in some notation, with or without a unit."""
    if _EITHER.fullmatch(cell):
        return True
    parts = _NUMBER.match(cell if cell.isascii() else _plain(cell))
    if not parts or not _EITHER.fullmatch(parts["digits"]):
        return False
    return not parts["unit"] or parse_unit(parts["unit"]) is not None


def read_numbers(
    sheet: Sheet, cells: Cells, unit: str | None = None, hours: float | None = None, name: str = ""
) -> NDArray[np.float64]:
    """A column as floats in `unit`, with NaN for blanks. `name` is ours for the column."""
    values = _plain_numbers(sheet, cells)
    units, places = [""], np.zeros(len(cells.text), dtype=np.intp)
    if values is None:
        values, units, places = _written_numbers(sheet, cells)
    stated = _stated_unit(sheet, cells, name)
    if stated is None and name != cells.header.name and tidy(name) == cells.header.text:
        stated = ""  # What looks like a unit is part of the name, as in "Solar 50 MW".
    common = cells.header.unit if stated is None else stated
    factors = []
    for given in [each or common for each in units]:
        if (scale := factor(given, unit, hours)) is None:
            raise InputError(
                f"column {quoted(cells.header.text)} is in {given}, which does not convert to "
                f"{unit}. Choose another column, or correct the unit with `unit`."
            )
        factors.append(scale)
    stored = cells.stored is not None and cells.stored.any()
    if stated is None and common == "%" and stored and 0 < np.nanmax(values, initial=0) <= 1:
        # A spreadsheet shows 35% and stores 0.35.
        raise InputError(
            f"column {quoted(cells.header.text)} says % but no value is above 1. Set "
            '`unit = "%"` if they are percentages, or `unit = ""` if they are fractions.'
        )
    scales = np.array(factors)[places]
    with np.errstate(over="ignore"):
        # Dividing by 100 gives 0.35 from 35, where multiplying by 0.01 does not.
        values = np.where(scales < 1, values / (1 / scales), values * scales)
    if np.isinf(values).any():
        raise sheet.fault(cells, np.isinf(values).argmax(), "{} is not a finite number.")
    return np.asarray(values, dtype=float)


def _stated_unit(sheet: Sheet, cells: Cells, name: str) -> str | None:
    stated = sheet.options.unit
    if not isinstance(stated, dict):
        return stated
    spellings = (key(name), *cells.header.spellings)
    return next((unit for column, unit in stated.items() if key(column) in spellings), None)


def _stated_mark(sheet: Sheet) -> str | None:
    return sheet.options.decimal or _OTHER_MARK.get(sheet.options.thousands or "")


def _written(cells: Cells) -> Any:
    """The cells that were typed as text, with blanks in place of stored numbers."""
    return cells.text if cells.stored is None else pc.if_else(cells.stored, "", cells.text)


def _plain_numbers(sheet: Sheet, cells: Cells) -> NDArray[np.float64] | None:
    """The column at the speed of one cast, if it has one mark, and that is clearly the decimal."""
    written, text = _written(cells), cells.text
    marked = {mark: written.filter(pc.match_substring(written, mark)) for mark in NOTATIONS}
    mark = "," if len(marked[","]) else "."
    if len(marked[_OTHER_MARK[mark]]):
        return None
    if len(marked[mark]) and (stated := _stated_mark(sheet)) != mark:
        # As in `_decimal_mark`, a point outside a file of commas must agree with other columns.
        needs_all = mark == "." and sheet.separator != ","
        unclear = matches(marked[mark] if needs_all else marked[mark][:1000], _UNCLEAR)
        if stated or (unclear.any() if needs_all else unclear.all()):
            return None
    if mark == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        values = pc.if_else(cells.filled, text, None).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.array(values.to_numpy(zero_copy_only=False), dtype=float)


def _split_numbers(text: Any) -> dict[str, Any]:
    """The sign, digits and unit of each cell. The digits are empty where there is no number."""
    if not mask(pc.string_is_ascii(text)).all():
        text = pa.array([_plain(cell) for cell in text.to_pylist()], pa.string())
    return groups(text, _PARTS)


def _written_numbers(
    sheet: Sheet, cells: Cells
) -> tuple[NDArray[np.float64], list[str], NDArray[np.intp]]:
    """The numbers, the different units beside them, and which of those each cell has."""
    text, places = distinct(_written(cells))
    parts = _split_numbers(text)
    blank = Cells(cells.header, text).missing
    fits = {mark: matches(parts["digits"], notation) for mark, notation in NOTATIONS.items()}
    found, unit_places = distinct(pc.binary_join_element_wise(parts["currency"], parts["unit"], ""))
    units = [unit.strip() for unit in found.to_pylist()]
    known = np.array([not unit or parse_unit(unit) is not None for unit in units])[unit_places]
    opened, closed = matches(parts["open"], ".+"), matches(parts["close"], ".+")
    wrong = ~blank & ~((fits["."] | fits[","]) & known & (opened == closed))
    if wrong.any():
        problem = "{} is not a number. Correct the cell."
        raise sheet.fault(cells, wrong[places].argmax(), problem)
    _refuse_mixed_units(sheet, cells, units, unit_places[places])

    mark = _stated_mark(sheet) or _decimal_mark(sheet, cells, parts["digits"], fits, places)
    if (wrong := ~blank & ~fits[mark]).any():
        problem = f"{{}} does not have the decimal mark {mark!r}. Correct the cell, or `decimal`."
        raise sheet.fault(cells, wrong[places].argmax(), problem)
    digits = pc.replace_substring_regex(parts["digits"], f"[{_OTHER_MARK[mark]} ']", "")
    digits = pc.if_else(blank, "nan", pc.replace_substring(digits, mark, "."))
    negative = opened | np.any([matches(parts[n], "-") for n in ("sign", "inner", "after")], 0)
    values = (np.where(negative, -1.0, 1.0) * digits.cast(pa.float64()).to_numpy())[places]
    if cells.stored is not None:
        values[cells.stored] = cells.text.filter(cells.stored).cast(pa.float64()).to_numpy()
    return values, units, unit_places[places]


def _refuse_mixed_units(
    sheet: Sheet, cells: Cells, units: list[str], places: NDArray[np.intp]
) -> None:
    """Multiples of one unit convert, and currencies do not."""
    first = None
    for place, text in enumerate(units):
        if unit := parse_unit(text):
            measure = text.casefold() if unit.measure == "other" else unit.measure
            first = first or (measure, text)
            if measure != first[0]:
                problem = f"{{}} is not in {first[1]}, as the cells above are. Use one unit."
                raise sheet.fault(cells, (places == place).argmax(), problem)


def _decimal_mark(
    sheet: Sheet,
    cells: Cells,
    digits: Any,
    fits: dict[str, NDArray[np.bool_]],
    places: NDArray[np.intp],
) -> str:
    marked = matches(digits, ".*[.,].*")
    unclear = marked & fits["."] & fits[","]
    own = [mark for mark in fits if (fits[mark] & ~fits[_OTHER_MARK[mark]]).any()]
    if len(own) == 2:
        first, second = sorted((fits[m] & ~fits[_OTHER_MARK[m]])[places].argmax() for m in own)
        other = f"{quoted(cells.text[first].as_py())} in row {sheet.rows[first]}"
        raise sheet.fault(cells, second, f"{{}} and {other} differ in their decimal mark. Use one.")
    if not unclear.any():
        return own[0] if own else "."
    marks = set(own)
    # One number such as 35.5, typed among 1.200 and its like, must not decide against the file.
    if not own or (own == ["."] and sheet.separator != ","):
        marks |= _marks_elsewhere(sheet, cells)
    if len(marks) == 1:
        return marks.pop()
    # No program that writes 850 writes 1.2 as 1.200.
    padded = matches(digits, r".*\...0").any() and matches(digits, "[0-9]+").any()
    if not marks and sheet.separator == "," and not padded:
        return "."
    position = unclear[places].argmax()
    example = digits[places[position]].as_py()
    readings = [
        f'`decimal = "{mark}"` for '
        f"{float(re.sub(f'[{_OTHER_MARK[mark]} ]', '', example).replace(mark, '.')):g}"
        for mark in NOTATIONS
    ]
    raise sheet.fault(cells, position, f"{{}} can be read two ways. Set {', or '.join(readings)}.")


def _marks_elsewhere(sheet: Sheet, unclear: Cells) -> set[str]:
    """The decimal marks that the other columns of numbers show."""
    marks = set()
    for cells in sheet.columns[:100]:
        sample = [cell for cell in cells.sample if not is_missing(cell)]
        if cells is not unclear and all(map(looks_like_number, sample)):
            digits = _split_numbers(pc.unique(_written(cells).slice(0, 10_000)))["digits"]
            point, comma = (matches(digits, notation) for notation in NOTATIONS.values())
            marks |= {"."} if (point & ~comma).any() else set()
            marks |= {","} if (comma & ~point).any() else set()
    return marks
