"""One period: order, receive, sell, and pay for what is left, wasted or short.

The state is just its number in the layout, so one compiled loop serves every lead time and shelf
life. The shock is demand, in lots.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers, Record
from marketsim.engine.dynamics import GO_ON, Dynamics, first_part
from marketsim.jit import inline, signed, unsigned
from marketsim.markets.distributions import expected_shortage, mean_of
from marketsim.markets.inventory.layout import Layout

OUTCOMES = ("demand", "sales", "held", "short", "waste", "orders")
PLACE = np.dtype([(name, "i4") for name in ("day", "stock", "stem", "offset")])
"""What the rule needs of a state. `stock` is on the shelf, or with backorders the position.

`stem` is as far towards the next state's number as is known before the order. `offset` is the
delivery that comes next; or, with backorders, the place of the smallest allowed order.
"""

type Flow = tuple[int, float, float, float, float]
"""The next state's number; and the lots sold, held, short and wasted."""


class Shop(NamedTuple):
    """Quantities are in lots, and costs per lot."""

    places: Array
    children: Integers
    sizes: Integers
    prices: Floats
    """For each size of order, its fixed and unit costs."""
    parts: Integers
    """By state, if stock perishes."""
    arrivals: Floats
    """With backorders, by day and the position after demand: what is expected to be held, short
    and newly short once the order has arrived."""
    floor: int
    lead_time: int
    shelf_life: int
    newest_first: bool
    backorders: bool
    holding_cost: float
    shortage_cost: float
    waste_cost: float
    lot_size: float


def shop_of(layout: Layout) -> Shop:
    problem, tree, sizes = layout.problem, layout.tree, layout.sizes
    lead, life = problem.lead_time, problem.shelf_life
    places = np.zeros(len(tree.days), PLACE)
    places["day"] = tree.days
    stem: Integers = np.roll(np.arange(problem.cycle), -1)[tree.days]
    if life:
        places["stock"] = sum(layout.lots(depth) for depth in range(life - (lead == 0)))
    else:
        places["stock"], stem = layout.lots(-1), tree.children[stem]
        places["offset"] = layout.lots(0) if len(layout.levels) > 1 else tree.least
        for depth in range(1, len(layout.levels) - 1):
            stem = tree.children[stem + tree.parts[:, depth]]
    places["stem"] = stem
    return Shop(
        places,
        tree.children,
        sizes,
        problem.order_cost * (sizes > 0) + problem.unit_cost * sizes.astype(float),
        tree.parts if life else np.zeros((0, 0), np.int32),
        _arrivals(layout) if problem.backorders else np.zeros((0, 0, 3)),
        layout.bounds.floor,
        lead,
        life,
        problem.newest_first,
        problem.backorders,
        float(problem.holding_cost),
        float(problem.shortage_cost),
        float(problem.waste_cost),
        float(problem.lot_size),
    )


def _arrivals(layout: Layout) -> Floats:
    problem, levels = layout.problem, np.arange(layout.span + 1) + layout.bounds.floor
    table = np.empty((problem.cycle, len(levels), 3))
    for day in range(problem.cycle):
        demand = problem.demand_over(day + 1, problem.lead_time)
        short = expected_shortage(demand, levels)
        before = expected_shortage(problem.demand_over(day + 1, problem.lead_time - 1), levels)
        held = np.maximum(levels - mean_of(demand) + short, 0)
        table[day] = np.column_stack((held, short, short - before))
    return table


@inline
def shelf_of(shop: Shop, number: int, action: int) -> int:
    """What can be sold in this period, when unmet demand is lost."""
    arriving = shop.sizes[unsigned(action)] if shop.lead_time == 0 else 0
    return signed(shop.places[unsigned(number)].stock) + arriving  # type: ignore[no-any-return]


@inline
def keep(shop: Shop, number: int, action: int, demand: int) -> Flow:
    place, shelf = shop.places[unsigned(number)], shelf_of(shop, number, action)
    sales, following = min(shelf, demand), signed(place.stem)
    if shop.lead_time > 1:
        following = signed(shop.children[unsigned(following + action)]) + signed(place.offset)
    elif shop.lead_time == 1:
        following += shop.sizes[unsigned(action)]
    left = shelf - sales
    return following + left, float(sales), float(left), float(demand - sales), 0.0


@inline
def perish(shop: Shop, number: int, action: int, demand: int) -> Flow:
    shelf, row, last = shelf_of(shop, number, action), unsigned(number), shop.shelf_life - 1
    sales, node, older, waste = min(shelf, demand), signed(shop.places[row].stem), 0, 0
    for age in range(shop.shelf_life):
        batch = signed(shop.parts[row, unsigned(age)]) if age < last else shelf - older
        served_no_later = shelf - older if shop.newest_first else older + batch
        left = min(max(served_no_later - demand, 0), batch)
        older += batch
        if age == 0:
            waste = left
        else:
            node = signed(shop.children[unsigned(node)]) + left
    for depth in range(shop.shelf_life, shop.parts.shape[1]):
        node = signed(shop.children[unsigned(node)]) + signed(shop.parts[row, unsigned(depth)])
    if shop.lead_time:
        node = signed(shop.children[unsigned(node)]) + action
    return node, float(sales), float(shelf - sales - waste), float(demand - sales), float(waste)


@inline
def backorder(shop: Shop, number: int, size: int, demand: int) -> Flow:
    place = shop.places[unsigned(number)]
    position = signed(place.stock) + shop.sizes[unsigned(size)]
    above_floor = position - demand - shop.floor
    day, level = unsigned(place.day), unsigned(max(above_floor, 0))
    sales = float(min(demand, max(position, 0)))
    if shop.lead_time:
        sales = demand - shop.arrivals[day, level, 2]
    short = shop.arrivals[day, level, 1] - min(above_floor, 0)
    return signed(place.stem) + signed(level), sales, shop.arrivals[day, level, 0], short, 0.0


@inline
def size_of(shop: Shop, number: int, action: int) -> int:
    """The action's place among the sizes of order."""
    return action + (signed(shop.places[unsigned(number)].offset) if shop.backorders else 0)


@inline
def period(shop: Shop, number: int, action: int, demand: int) -> tuple[float, Flow]:
    """The period's cost, and what moves in it."""
    size = size_of(shop, number, action)
    if shop.backorders:
        flow = backorder(shop, number, size, demand)
    elif shop.shelf_life:
        flow = perish(shop, number, size, demand)
    else:
        flow = keep(shop, number, size, demand)
    _, _, held, short, waste = flow
    left_over = shop.holding_cost * held + shop.waste_cost * waste
    return shop.prices[unsigned(size)] + left_over + shop.shortage_cost * short, flow


@inline
def settle(
    shop: Shop,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    number, action, lot = state[0], actions[0], shop.lot_size
    cost, (onward, sales, held, short, waste) = period(shop, number, action, shock)
    placed = size_of(shop, number, action) > 0
    following[0], rewards[0] = onward, -cost
    outcomes[0], outcomes[1], outcomes[2] = lot * shock, lot * sales, lot * held
    outcomes[3], outcomes[4], outcomes[5] = lot * short, lot * waste, placed
    return GO_ON


@inline
def day_of(shop: Shop, state: Integers, actions: Integers) -> int:
    return signed(shop.places[unsigned(state[0])].day)  # type: ignore[no-any-return]


@inline
def shelf(shop: Shop, state: Integers, actions: Integers) -> int:
    return shelf_of(shop, state[0], actions[0])


@inline
def reward_sales(
    shop: Shop, state: Integers, actions: Integers, shock: int, rewards: Floats, chance: Record
) -> None:
    """Worked out afresh from sales, so that not even its rounding tells of lost demand."""
    sales = min(shock, shelf(shop, state, actions))
    rewards[0] = shop.shortage_cost * sales - period(shop, state[0], actions[0], sales)[0]


DYNAMICS = Dynamics(first_part, settle, day_of)
CENSORED = Dynamics(first_part, settle, day_of, reward_sales, shelf)
"""For a manager who sees sales, and not the demand that was lost."""
