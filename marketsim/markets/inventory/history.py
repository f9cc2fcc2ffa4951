"""A sales export, read into each product's sales period by period."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import PrivateAttr

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.errors import InputError, suggestion
from marketsim.markets.inventory import doubts
from marketsim.markets.inventory.weekdays import WEEKDAYS
from marketsim.tables import Column, Table, timeline
from marketsim.tables.headers import key
from marketsim.tables.numbers import read_numbers
from marketsim.tables.rows import read_rows
from marketsim.tables.series import choose_all, choose_one, date_column
from marketsim.tables.sheet import Cells, Sheet, quoted
from marketsim.tables.times import read_times

FIELD = "market.demand"
PRODUCTS = (
    *("product", "sku", "item", "article", "product_name", "item_name", "product_id", "item_id"),
    *("product_code", "item_code", "stock_code", "artikel"),
)
UNITS = (
    *("units", "demand", "units_sold", "quantity", "qty", "quantity_sold", "qty_sold", "sold"),
    *("menge", "sales"),
)
STOCK_OUTS = ("stock_out", "sold_out", "out_of_stock", "is_stock_out")
CLOSED = ("closed", "is_closed")
MAPPED = ("date", "time", "product", "units", "stock_out", "closed")
MOST_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Sales:
    """One product's history. Each array has an entry for each period, without gaps."""

    units: Floats
    sold_out: Booleans
    """Where demand was at least the sales, and may have been more."""
    closed: Booleans
    """Where there is nothing to learn about demand."""
    dates: pd.DatetimeIndex | None
    first_weekday: int | None
    """From Monday as 0, if the periods are days."""
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.units)

    def head(self, periods: int) -> Sales:
        kept = slice(periods)
        return replace(
            self, units=self.units[kept], sold_out=self.sold_out[kept], closed=self.closed[kept]
        )

    def weekdays(self) -> Integers:
        return (np.arange(len(self)) + (self.first_weekday or 0)) % 7


class History(Table):
    """Past sales: a column for each product, or rows of date, product and units.

    Columns named `stock_out` and `closed` mark the periods that sold out and those with no trade.
    Beside a column for each product, `fish_stock_out` marks those of `fish`.
    """

    fill: Literal["zero", "skip", "previous", "interpolate"] | None = None  # type: ignore[assignment]
    """What a missing period sold. With "skip" it tells nothing, like a closed day."""

    _read: Sales | None = PrivateAttr(None)

    def narrowed(self, sales: Sales) -> History:
        """A copy that holds one product, and so need not be read again."""
        copy = self.model_copy(update={"inline": None if self.file else []})
        copy._read = sales
        return copy

    @property
    def is_narrowed(self) -> bool:
        return self._read is not None

    def products(self) -> dict[str, Sales]:
        if self._read is not None:
            return {"": self._read}
        with self._opened(FIELD, ("date", *UNITS, *PRODUCTS)) as sheet:
            return _Export(sheet).products()


class _Export:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.mapped = sheet, sheet.options.columns or {}
        for name in self.mapped.keys() - set(MAPPED):
            raise InputError(f"`columns` has the unknown key {name!r}. {suggestion(name, MAPPED)}")
        doubts.refuse_dates_as_columns(sheet)
        self.when = date_column(sheet)
        self.product = self._find(PRODUCTS)
        self.stock_out, self.closed = self._find((*STOCK_OUTS, "oos")), self._find(CLOSED)
        self.line = timeline.undated(sheet)
        if self.when:
            if not self.when.filled.all():
                problem = "the date is blank. Give it, or delete the row."
                raise sheet.fault(self.when, self.when.filled.argmin(), problem)
            times, blank = read_times(sheet, self.when), np.zeros(len(sheet.rows), bool)
            self.line = timeline.dated(sheet, self.when, times, blank, daily=True)
            doubts.refuse_stray_date(sheet, self.when, self.line)

    def _find(self, names: tuple[str, ...]) -> Cells | None:
        if names[0] in self.mapped:
            return self.sheet.chosen(self.mapped[names[0]], f"columns.{names[0]}")
        return next((cells for name in names for cells in self.sheet.named(name)), None)

    def _column(self, cells: Cells, kind: Any, default: Any = ...) -> Any:
        options = self.sheet.options.model_copy(update={"columns": None})
        alone = replace(self.sheet, columns=[cells], options=options)
        return read_rows(alone, [Column(cells.header.text, kind, default)]).iloc[:, 0].to_numpy()

    def _flags(self, cells: Cells | None) -> Booleans:
        if cells is None:
            return np.zeros(len(self.sheet.rows), bool)
        return self._column(cells, "flag", False)  # type: ignore[no-any-return]

    def _chosen(self) -> tuple[dict[str, Cells], dict[str, Cells]]:
        """The columns of units by name, and those that mark one product's stock-outs."""
        marks, endings = {}, tuple(map(key, STOCK_OUTS))
        for cells in self.sheet.columns:
            if (name := key(cells.header.text)).endswith(endings):
                marks[name.removesuffix(next(filter(name.endswith, endings)))] = cells
        others = {self.product, self.stock_out, self.closed, *marks.values()}
        rest = replace(self.sheet, columns=[c for c in self.sheet.columns if c not in others])
        if rest.options.column or "units" in self.mapped:
            return choose_one(rest, UNITS), marks
        if named := next((rest.named(name) for name in UNITS if rest.named(name)), None):
            return {named[0].header.name: named[0]}, marks
        if self.product:
            return choose_one(rest, UNITS), marks
        dates = {name: theirs for name, theirs in self.mapped.items() if name in MAPPED[:2]}
        options = rest.options.model_copy(update={"columns": dates})
        return choose_all(replace(rest, options=options), ()), marks

    def products(self) -> dict[str, Sales]:
        columns, marks = self._chosen()
        closed, everywhere = self._flags(self.closed), self._flags(self.stock_out)
        if self.product:
            (sold,) = columns.values()
            return self._listed(sold, everywhere, closed)
        if not self.sheet.options.column:
            used = {self.when, self.stock_out, self.closed, *marks.values(), *columns.values()}
            unused = [cells for cells in self.sheet.columns if cells not in used]
            doubts.refuse_unnamed_products(self.sheet, self.line, unused)
        found, rows = {}, np.arange(len(self.sheet.rows))
        for name, cells in columns.items():
            own = marks.get(key(name))
            units = read_numbers(self.sheet, cells, None, name=name)
            sold_out = everywhere | self._flags(own) if own else everywhere
            marked = bool(own or self.stock_out)
            found[name] = self._sales(cells, rows, units, sold_out, closed, marked)
        return found

    def _listed(self, cells: Cells, sold_out: Booleans, closed: Booleans) -> dict[str, Sales]:
        """From rows of date, product and units."""
        assert self.product
        if not self.when:
            raise InputError(
                f"it has a column {quoted(self.product.header.text)} but no dates. Name them with "
                '`columns = { date = "..." }`, or give each product a column of its own.'
            )
        codes, names = pd.factorize(self._column(self.product, "text"))
        if len(names) * len(self.line.labels) > MOST_CELLS:
            raise InputError(
                f"it has {len(names):,} products over {len(self.line.labels):,} periods, and the "
                f"limit is {MOST_CELLS:,} in all. Choose some with `where`, or check the dates."
            )
        units = read_numbers(self.sheet, cells, None, name="units")
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        trading = self._any(~closed, slice(None)) if len(names) > 1 else None
        return {
            name: self._sales(cells, rows, units, sold_out, closed, bool(self.stock_out), trading)
            for name, rows in zip(names, groups, strict=True)
        }

    def _any(self, flags: Booleans, rows: Any) -> Booleans:
        """For each period, whether any of these rows is flagged."""
        return np.bincount(self.line.steps[rows], flags[rows], len(self.line.labels)) > 0

    def _sales(
        self,
        cells: Cells,
        rows: Integers,
        values: Floats,
        sold_out: Booleans,
        shut: Booleans,
        marked: bool,
        trading: Booleans | None = None,
    ) -> Sales:
        """`trading` marks the periods with any row, if the rows are those of several products."""
        steps, labels = self.line.steps[rows], self.line.labels
        units = np.bincount(steps, values[rows], len(labels)).astype(np.float64)
        absent, closed = np.bincount(steps, minlength=len(labels)) == 0, self._any(shut, rows)
        known, notes = np.flatnonzero(~absent & ~np.isnan(units)), []
        if not len(known):
            raise self.sheet.fault(cells, rows[0], "the product has no sales in any row.")
        first, daily = int(known[0]), self.line.hours == 24 and self.when is not None
        if trading is not None:
            closed |= ~trading
            if (absent & trading)[first:].any():
                notes.append("From its first sale on, a product with no row for a date sold none.")
            if not trading.all():
                notes.append("Dates on which no product has a row were taken as closed.")
        else:
            units[absent] = np.nan
            if daily and absent.any() and len(known) >= 28:
                weekdays = (np.arange(len(units)) + labels[0].weekday()) % 7
                never = np.bincount(weekdays[known], minlength=7) == 0
                closed |= never[weekdays]
                notes += [
                    f"No {WEEKDAYS[day]} has a row, so it was taken as closed."
                    for day in np.flatnonzero(never)
                ]
        if (gaps := np.isnan(units) & ~closed)[first:].any():
            gaps[:first] = False
            notes.append(self._fill(cells, rows, units, gaps, known))
            closed |= np.isnan(units)
        if first and trading is None:
            notes.append("A product's history starts at its first value.")
        notes += doubts.note_reading(self.line, rows, cells, units)
        notes += doubts.check_outlier(self.sheet, cells, rows, values, units)
        if (units < 0).any():
            notes.append("Periods with more returns than sales were counted as selling nothing.")
        if not marked:
            notes.append(
                "Sales were taken as demand. If stock ever ran out, demand was higher and these "
                "costs are too low: mark such periods in a column `stock_out`."
            )
        if closed[first:].all():
            raise self.sheet.fault(cells, rows[0], "every period is closed. Check that column.")
        return Sales(
            np.where(closed, 0, np.maximum(units, 0))[first:],
            (self._any(sold_out, rows) & ~closed)[first:],
            closed[first:],
            labels[first:] if isinstance(labels, pd.DatetimeIndex) else None,
            (labels[0].weekday() + first) % 7 if daily else None,
            tuple(notes),
        )

    def _fill(
        self, cells: Cells, rows: Integers, units: Floats, gaps: Booleans, known: Integers
    ) -> str:
        """Fill the gaps in place, and say how."""
        fill: str | None = self.sheet.options.fill
        missing = np.flatnonzero(gaps)
        if fill is None:
            steps, step = self.line.steps[rows], missing[0]
            blank = rows[(steps == step) & cells.missing[rows]]
            date = f" for {self.line.labels[step]:%Y-%m-%d}" if self.when else ""
            raise self.sheet.fault(
                cells,
                blank[0] if len(blank) else rows[steps == steps[steps < step].max()][0],
                f"{'there are no sales' if len(blank) else 'after it there is no row'}{date}, a "
                f'gap of {len(missing):,} in all. If nothing was sold, set `fill = "zero"`. If '
                'the shop was closed or the sales are unknown, set `fill = "skip"`.',
            )
        if fill == "zero":
            units[missing] = 0
        elif fill == "previous":
            units[missing] = units[known[known.searchsorted(missing) - 1]]
        elif fill == "interpolate":
            units[missing] = np.interp(missing, known, units[known]).round()
        return f'Missing sales were treated by `fill = "{fill}"`.'
