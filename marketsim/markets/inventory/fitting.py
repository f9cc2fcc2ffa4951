"""From a product's terms to a solved model: its lot size, its bounds, and its price of shortage."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from marketsim.engine.findings import MARKET
from marketsim.engine.limits import TooLargeError
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.distributions import MAX_LOTS
from marketsim.markets.inventory.bounds import Bounds, first_guess, reaching, widened
from marketsim.markets.inventory.demand import Demand
from marketsim.markets.inventory.layout import Layout, Size
from marketsim.markets.inventory.model import REMEDY, InventoryModel
from marketsim.markets.inventory.problem import Problem
from marketsim.markets.inventory.terms import Terms
from marketsim.markets.inventory.today import position_today, state_today
from marketsim.markets.inventory.weekdays import WEEKDAYS

MOST_SINGLE_UNITS = 250
"""With a higher mean demand per period, the market counts in lots."""
FEWEST_SINGLE_UNITS, FEWEST_LOTS = 4, 2
"""Mean demand keeps this many lots: at the first step up from single units, and at later ones."""
SMALL = Size(states=20_000, pairs=100_000, work=20_000_000)
QUICK = Size(states=500_000, pairs=15_000_000, work=300_000_000)
LARGE = Size(states=3_000_000, pairs=40_000_000, work=1_000_000_000)
FINE, FAIR = 3, 1.5
"""Lots in a standard deviation of demand. Rounding then adds 1% and 4% to its variance."""
CAPPED_FROM = 100_000
"""With more states, each order has a bound of its own, besides that on the position."""
WIDENINGS = 16
PRICE_PRECISION = 1.01
PRICE_STEPS = 12


class Fitting:
    """One product, with an estimate or a statement of its demand."""

    def __init__(
        self, terms: Terms, demand: Demand, objective: Objective, notes: tuple[str, ...] = ()
    ) -> None:
        self.terms, self.demand, self.objective, self.notes = terms, demand, objective, notes
        self._guesses: dict[float, Layout] = {}
        self.weekly = demand.weekly or terms.order_days is not None
        sales = demand.sales
        if terms.order_days and sales and sales.dates is not None and sales.first_weekday is None:
            raise InputError(
                "market.order_days: the history's periods are not days. Use `order_every`."
            )
        if self.weekly and terms.order_every > 1:
            raise InputError(
                "market.order_every: demand differs by weekday. Give `order_days` instead, or one "
                'demand for all days, as `season = "none"` does for a history.'
            )

    def problem(self, lot_size: float) -> Problem:
        """With a `fill_rate`, its shortage cost is a first guess."""
        terms, sales = self.terms, self.demand.sales
        ordering = np.arange(terms.order_every) == 0
        if self.weekly:
            ordering = np.array([day in (terms.order_days or WEEKDAYS) for day in WEEKDAYS])
        masses, holding = self.demand.masses(lot_size), terms.holding_cost or 0.0
        pack = self._pack(lot_size)
        smallest = pack * max(math.ceil(terms.minimum_order / (pack * lot_size) - 1e-9), 1)
        capacity = math.floor(terms.capacity / lot_size + 1e-9) if terms.capacity else math.inf
        if capacity < smallest:
            raise InputError(
                f"market.capacity: {terms.capacity:g} has no room for the smallest order, of "
                f"{smallest * lot_size:g}. Raise it, or lower `case_pack` or `minimum_order`."
            )
        guess = terms.unit_cost + 10 * (holding or terms.waste_cost or 1)
        return Problem(
            np.broadcast_to(masses, (len(ordering), masses.shape[1])),
            ordering,
            self.weekly,
            (sales.first_weekday or 0) if sales and self.weekly else 0,
            lot_size,
            terms.lead_time,
            terms.unmet_demand == "backordered",
            terms.shelf_life or 0,
            terms.issuing == "newest-first",
            holding * lot_size,
            (terms.shortage_cost or guess) * lot_size,
            terms.waste_cost * lot_size,
            terms.unit_cost * lot_size,
            terms.order_cost,
            pack,
            smallest,
            capacity,
        )

    def _pack(self, lot_size: float) -> int:
        packs = (self.terms.case_pack or lot_size) / lot_size
        if not (_is_whole(packs) or _is_whole(1 / packs)):
            raise InputError(
                f"market.lot_size: {lot_size:g} neither divides the `case_pack` of "
                f"{self.terms.case_pack:g} nor is a multiple of it. Change it, or leave it out."
            )
        return max(round(packs), 1)

    def _lot_sizes(self) -> Iterator[float]:
        """Round numbers that suit the pack, from the finest that the data can tell apart."""
        pack, mean = self.terms.case_pack, self.demand.mean
        whole = self.demand.whole and _is_whole(pack or 1)
        finest = 1 if whole or not mean else max(min(mean / 20, 1), 1e-6)
        rounds = (
            float(f"{digit}e{power}")
            for power in count(-6)
            for digit in ((1, 2, 5) if power < 0 else (1, 2, 3, 5))
        )
        if pack:
            parts = (float(f"{pack / n:.12g}") for n in range(1000, 1, -1))
            yield from (p for p in parts if p >= finest / 2 and _is_whole(p if whole else p * 1e3))
            yield from (pack * multiple for multiple in rounds if multiple >= 1)
        yield from (size for size in rounds if size > finest / 2)

    def lot_size(self) -> float:
        """The user's, or else the finest with which the model stays quick to solve and learn.

        The more that the next coarser lot would blur demand, the larger a model is borne.
        """
        if self.terms.lot_size:
            return self.terms.lot_size
        mean, finest = self.demand.mean, next(self._lot_sizes())
        for lot, coarser in pairwise(self._lot_sizes()):
            fewest = FEWEST_SINGLE_UNITS if lot == finest else FEWEST_LOTS
            if coarser * fewest > mean or coarser > (self.terms.capacity or math.inf):
                break
            if lot == finest and mean > MOST_SINGLE_UNITS * lot:
                continue
            try:
                layout = self._guess(lot)
            except TooLargeError:
                continue
            spread = lot * layout.problem.deviation / coarser
            losses = (lot == finest) + (spread < FINE) + (spread < FAIR)
            if all(np.less_equal(layout.size, (SMALL, QUICK, LARGE)[min(losses, 2)])):
                break
        return lot

    def is_quick(self) -> bool:
        """Whether the model is quick to solve with the user's lot size, or else the finest."""
        try:
            size = self._guess(self.terms.lot_size or next(self._lot_sizes())).size
        except TooLargeError:
            return False
        return all(np.less_equal(size, QUICK))

    def _guess(self, lot_size: float) -> Layout:
        if lot_size not in self._guesses:
            self._guesses[lot_size] = self._layout(self.problem(lot_size))
        return self._guesses[lot_size]

    def _layout(self, problem: Problem, *, level: bool = False) -> Layout:
        """With `level`, every day has the same ceiling, as rules of thumb need."""
        _check_span(problem.mean * (problem.lead_time + 1))
        if problem.backorders:
            _check_span(problem.mean * (self.objective.horizon or problem.cycle))
        for cap_orders in (False, True):
            bounds = first_guess(problem, self.objective.horizon, cap_orders=cap_orders)
            high = int(bounds.ceilings.max()) * level
            layout = _checked(problem, self._with_room(problem, bounds, high))
            if problem.backorders or self.terms.current_rule or layout.size.states < CAPPED_FROM:
                break
        return layout

    def _with_room(self, problem: Problem, bounds: Bounds, high: int) -> Bounds:
        """Wide enough for the current rule and for today's stock."""
        low, rule = 0, self.terms.current_rule
        if rule:
            point, top = problem.in_lots(rule.reorder_point, rule.order_up_to)
            low, high = min(point, 0), max(high, top + problem.smallest)
        if self.terms.stock is not None:
            position = position_today(self.terms, problem)
            low = min(low, position)
            if problem.shelf_life:  # it may all be about to spoil
                high = max(high, position + 2 * problem.smallest)
        return reaching(problem, bounds, low, high) if low or high else bounds

    def solved[Model: InventoryModel](
        self, lot_size: float, make: Callable[[Layout], Model], *, level: bool = False
    ) -> Model:
        """The model within bounds that its optimum does not touch."""
        if self.terms.fill_rate and self.demand.mean:
            return self._meeting(self.terms.fill_rate, self.problem(lot_size), make, level)
        first = self._layout(self.problem(lot_size), level=True) if level else self._guess(lot_size)
        return self._unbound(first, make)

    def _unbound[Model: InventoryModel](
        self, layout: Layout, make: Callable[[Layout], Model]
    ) -> Model:
        for _ in range(WIDENINGS):
            model = make(layout)
            policy = model.optimal_policy()
            today = state_today(self.terms, self.demand, layout)
            touched = model.touches(policy, model.visited(policy, today))
            if not touched.any:
                return model
            layout = _checked(layout.problem, widened(layout.problem, layout.bounds, touched))
        raise InputError(_ENDLESS)

    def _meeting[Model: InventoryModel](
        self, target: float, problem: Problem, make: Callable[[Layout], Model], level: bool
    ) -> Model:
        """The optimum at the lowest price of shortage at which it reaches the fill rate."""
        low, high, price, best, reached = 0.0, math.inf, problem.shortage_cost, None, 0.0
        for step in count():
            priced = replace(problem, shortage_cost=price)
            model = self._unbound(self._layout(priced, level=level), make)
            fill_rate = model.averages(model.optimal_policy()).metrics["fill_rate", MARKET]
            if fill_rate < target - 1e-12:
                low, reached = price, max(reached, fill_rate)
            else:
                high, best = price, model
            bracketed = low > 0 and best is not None
            if high <= low * PRICE_PRECISION or (step >= PRICE_STEPS and not bracketed):
                break
            # A far lower price would need far more room for backorders.
            if problem.backorders and not low and high < problem.holding_cost / 10:
                break
            price = math.sqrt(low * high) if bracketed else price * 4 if low else price / 4
        if best is None:
            raise InputError(
                f"market.fill_rate: no policy reaches {target:g}, and the best reaches "
                f"{reached:.4f}. Lower it, or raise `capacity` or `shelf_life`, or add order days."
            )
        return best


_ENDLESS = (
    "The best policy lets stock or backorders grow without end. Check that `capacity` covers the "
    "demand of the lead time, and that `shortage_cost` repays `unit_cost` under the `discount`."
)


def _is_whole(number: float) -> bool:
    return round(number) >= 1 and abs(number - round(number)) < 1e-6


def _check_span(lots: float) -> None:
    if lots > MAX_LOTS:
        raise TooLargeError(
            f"The model is too large to solve: it has at least {lots:,.0f} states of stock alone, "
            f"and the limit is {MAX_LOTS:,}. {REMEDY}"
        )


def _checked(problem: Problem, bounds: Bounds) -> Layout:
    layout = Layout(problem, bounds)
    _check_span(layout.span)
    return layout
