"""Policies and rules of thumb played on given demands, and the search for the best such rule."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.jit import compiled_in_place, inline, signed, unsigned
from marketsim.markets.inventory.layout import Layout
from marketsim.markets.inventory.rule import Shop, period, size_of

SAMPLED_PERIODS = 2_100
COARSE_STEPS = 10
"""The search for a rule first tries this many levels of each of its numbers."""


class Ledger(NamedTuple):
    """Period by period, in lots."""

    states: Integers
    flows: Floats
    """Columns of cost, order, sales, held, short and waste."""


COST, ORDER, SALES, HELD, SHORT, WASTE = range(6)


@compiled_in_place
def _live(shop: Shop, policy: Integers, staged: bool, demands: Integers, ledger: Ledger) -> None:
    number = ledger.states[0]
    for now in range(len(demands)):
        action = policy[now if staged else number]
        cost, (following, sales, held, short, waste) = period(shop, number, action, demands[now])
        ledger.states[now], flows = number, ledger.flows
        flows[now, COST], flows[now, ORDER] = cost, shop.sizes[size_of(shop, number, action)]
        flows[now, SALES], flows[now, HELD] = sales, held
        flows[now, SHORT], flows[now, WASTE] = short, waste
        number = following


def live(
    layout: Layout, shop: Shop, policy: Integers, demands: Integers, *, by_period: bool = False
) -> Ledger:
    """From empty stock. With `by_period`, `policy` holds each period's action."""
    ledger = Ledger(np.empty(len(demands), np.int64), np.empty((len(demands), 6)))
    ledger.states[0] = layout.empty(layout.problem.first_day)
    _live(shop, _plain(policy), by_period, _plain(demands), ledger)
    if shop.backorders and shop.lead_time:
        _charge_as_it_happens(shop, demands, ledger.flows)
    return ledger


def _plain(numbers: Integers) -> Integers:
    return np.require(numbers, np.int64, ("C", "W"))


def _charge_as_it_happens(shop: Shop, demands: Integers, flows: Floats) -> None:
    """The rule charges an order what its arrival is expected to cost. A ledger has what it did."""
    orders = flows[:, ORDER]
    arrivals = np.concatenate((np.zeros(shop.lead_time), orders))[: len(orders)]
    net = np.cumsum(arrivals - demands)
    flows[:, SALES] = np.clip(net + demands, 0, demands)
    flows[:, HELD], flows[:, SHORT] = np.maximum(net, 0), np.maximum(-net, 0)
    flows[:, COST] = shop.prices[shop.sizes.searchsorted(orders)]
    flows[:, COST] += shop.holding_cost * flows[:, HELD] + shop.shortage_cost * flows[:, SHORT]


class Menu(NamedTuple):
    """What a rule of thumb needs to pick an action. All but the last are by state."""

    positions: Integers
    least: Integers
    allowed: Integers
    rounded_up: Integers
    """For each wanted quantity, the place of the first size that covers it."""


def menu_of(layout: Layout) -> Menu:
    tree, wanted = layout.tree, np.arange(layout.span + 2)
    return Menu(tree.positions, tree.least, tree.allowed, layout.sizes.searchsorted(wanted))


@inline
def top_up(menu: Menu, number: int, reorder_point: int, order_up_to: int) -> int:
    """The action of an (s, S) rule: whole packs that reach S, as far as is allowed."""
    state = unsigned(number)
    position = menu.positions[state]
    wanted = max(order_up_to - position, 0) if position <= reorder_point else 0
    size = menu.rounded_up[unsigned(min(wanted, len(menu.rounded_up) - 1))]
    return signed(min(max(size - menu.least[state], 0), menu.allowed[state] - 1))  # type: ignore[no-any-return]


@compiled_in_place
def _tabulate_rule(menu: Menu, reorder_point: int, order_up_to: int, policy: Integers) -> None:
    for number in range(len(policy)):
        policy[number] = top_up(menu, number, reorder_point, order_up_to)


def rule_policy(layout: Layout, reorder_point: int, order_up_to: int) -> Integers:
    policy = np.empty(len(layout.tree.days), np.int64)
    _tabulate_rule(menu_of(layout), int(reorder_point), int(order_up_to), policy)
    return policy


@compiled_in_place
def _score(
    shop: Shop, menu: Menu, rules: Integers, start: int, demands: Integers, totals: Floats
) -> None:
    """Each rule's sum of each flow. The last column of `rules` is scratch space for its state."""
    rules[:, 2] = start
    for demand in demands:
        # The rules advance together, so that the processor need not wait for any one's next state.
        for rule in range(len(rules)):
            number = rules[rule, 2]
            action = top_up(menu, number, rules[rule, 0], rules[rule, 1])
            cost, flow = period(shop, number, action, demand)
            rules[rule, 2] = flow[0]
            totals[rule, 0] += cost
            totals[rule, 1] += flow[1]


def typical_demands(layout: Layout, periods: int = SAMPLED_PERIODS) -> Integers:
    """Evenly spread quantiles of each day's demand, shuffled: a sample with little noise."""
    problem = layout.problem
    cycles = -(-periods // problem.cycle)
    shares = (np.arange(cycles) + 0.5) / cycles
    days = np.roll(problem.masses, -problem.first_day, axis=0)
    drawn = np.array([np.cumsum(masses)[:-1].searchsorted(shares) for masses in days])
    return np.random.default_rng(0).permuted(drawn, axis=1).T.ravel()


class RuleSearch:
    """The best rules of thumb, by their cost on a typical sample of the model's demand.

    With a `fill_rate`, they are the cheapest that meet it, not counting shortage.
    """

    def __init__(self, layout: Layout, shop: Shop, fill_rate: float | None = None) -> None:
        self._menu, self._demands = menu_of(layout), typical_demands(layout)
        self._shop = shop._replace(shortage_cost=0.0) if fill_rate else shop
        self._wanted = (fill_rate or 0.0) * self._demands.sum()
        self._start = layout.empty(layout.problem.first_day)
        self._low, self._high = layout.bounds.lowest - 1, int(layout.bounds.ceilings.max())
        self._known: dict[tuple[int, int], tuple[float, float]] = {}

    def _best(self, rules: set[tuple[int, int]]) -> tuple[int, int]:
        rules = {(s, top) for s, top in rules if self._low <= s < top <= self._high}
        if new := sorted(rules - self._known.keys()):
            table, totals = np.array([(*rule, 0) for rule in new]), np.zeros((len(new), 2))
            _score(self._shop, self._menu, table, self._start, self._demands, totals)
            for rule, (cost, sales) in zip(new, totals.tolist(), strict=True):
                self._known[rule] = max(self._wanted - sales, 0), cost
        return min(sorted(rules), key=self._known.__getitem__)

    @property
    def _step(self) -> int:
        return -(-(self._high - self._low) // COARSE_STEPS)

    def base_stock(self) -> int:
        levels, step = range(self._high, self._low, -self._step), self._step
        best = self._best({(level - 1, level) for level in levels})[1]
        while step > 1:
            step = -(-step // 3)
            best = self._best({(best + n * step - 1, best + n * step) for n in range(-2, 3)})[1]
        return best

    def reorder_rule(self) -> tuple[int, int]:
        levels, step, base = (
            range(self._high, self._low, -self._step),
            self._step,
            self.base_stock(),
        )
        best = self._best({(base - 1, base), *((s - 1, top) for s in levels for top in levels)})
        while True:
            moves = (-(stride := max(step // 2, 1)), 0, stride)
            found = self._best({(best[0] + a, best[1] + b) for a in moves for b in moves})
            if found == best and stride == 1:
                return best
            best, step = found, stride if found == best else step
