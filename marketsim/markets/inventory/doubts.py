"""What in a sales export would be read without complaint, and may not be what was meant."""

import re
from collections.abc import Sequence

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.errors import InputError
from marketsim.tables.numbers import looks_like_number
from marketsim.tables.sheet import Cells, Sheet, distinct, quoted
from marketsim.tables.timeline import MEAN_MONTH_HOURS, Timeline, duration

ROWS_PER_NAME = 5
"""A column that names products repeats its values at least this often, unlike a receipt's."""
LONGEST_BREAK = 60
"""A run of periods without rows may be this long, or as long as all the rest."""
FEWEST_SALES = 20
STRIKING, ABSURD = 10, 10_000
"""A sale this many times a product's ordinary high is noted, or else refused."""
_DATE = re.compile(r"\d{4}[-/.]\d\d|\d\d?[-/.]\d\d?[-/.]\d\d")
_TIME = re.compile(r"\d:\d\d")


def refuse_dates_as_columns(sheet: Sheet) -> None:
    if 2 * sum(bool(_DATE.match(c.header.text)) for c in sheet.columns) > len(sheet.columns):
        raise InputError(
            "it has a column for each date. Transpose it, so that each date is a row and each "
            "product a column."
        )


def refuse_unnamed_products(sheet: Sheet, line: Timeline, unused: Sequence[Cells]) -> None:
    """Where no column is known to name the product, all rows of a date would be added up."""
    dates = len(np.unique(line.steps))
    for cells in unused if dates < len(line.steps) else ():
        names, codes = distinct(cells.text)
        pairs = len(np.unique(line.steps * len(names) + codes))
        worded = not any(looks_like_number(cell) or _TIME.search(cell) for cell in cells.sample)
        repeats = ROWS_PER_NAME * len(names) <= len(codes)
        if repeats and pairs > dates and (worded or pairs == len(codes)):
            raise InputError(
                f"a date has several rows, which differ in {quoted(cells.header.text)}. If that "
                f'is the product, set `columns = {{ product = "{cells.header.text}" }}`. To add '
                "the rows up, name the column of units in `column`."
            )


def refuse_stray_date(sheet: Sheet, when: Cells, line: Timeline) -> None:
    """One mistyped year would add years of closed days, and change what day today is."""
    steps = np.flatnonzero(np.bincount(line.steps))
    breaks = np.diff(steps, prepend=0)
    if sheet.options.fill is None and breaks.max() > max(LONGEST_BREAK, len(steps)):
        after = breaks.argmax()
        stray = steps[after - (2 * after < len(steps))]
        raise sheet.fault(
            when,
            (line.steps == stray).argmax(),
            f"{{}} is {breaks.max():,} periods away from the other dates. Correct it, or set "
            '`fill = "skip"` if the break is real.',
        )


def check_outlier(
    sheet: Sheet, cells: Cells, rows: Integers, values: Floats, totals: Floats
) -> list[str]:
    """Of one product's rows and their `totals` by period. A bar code is easily scanned as units."""
    sales = np.sort(totals[totals > 0])
    if len(sales) < FEWEST_SALES or sales[-1] <= STRIKING * (high := sales[-len(sales) // 10]):
        return []
    row = rows[np.nanargmax(values[rows])]
    if sales[-1] > ABSURD * high:
        raise sheet.fault(cells, row, f"{{}} is over {ABSURD:,} times the usual sales. Correct it.")
    return [
        f"One period sold {sales[-1]:,.10g}, over {STRIKING} times the usual high, and was taken "
        f"as it is. Check row {sheet.rows[row]}."
    ]


def note_reading(line: Timeline, rows: Integers, cells: Cells, totals: Floats) -> list[str]:
    """How one product's rows became periods and units."""
    notes = []
    if line.hours and line.hours > 24:
        period = "a month" if line.hours == MEAN_MONTH_HOURS else duration(line.hours)
        notes.append(f"A period is {period}, as in the history. So is the unit of `lead_time`.")
    if np.bincount(line.steps[rows]).max() > 1:
        notes.append("Several rows of one product and date were added up.")
    if cells.header.name.casefold() == "sales" and (totals % 1 > 0).any():
        notes.append(
            f"The column {quoted(cells.header.text)} was read as units. If it is money, name the "
            "column of units in `column`."
        )
    return notes
