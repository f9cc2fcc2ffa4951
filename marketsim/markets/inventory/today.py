"""Today's stock as a state of the model."""

import numpy as np

from marketsim.errors import InputError
from marketsim.markets.inventory.demand import Demand
from marketsim.markets.inventory.layout import Layout
from marketsim.markets.inventory.problem import Problem
from marketsim.markets.inventory.terms import Terms
from marketsim.markets.inventory.weekdays import WEEKDAYS


def position_today(terms: Terms, problem: Problem) -> int:
    """In lots."""
    return round((sum(terms.stock or ()) + sum(terms.on_order)) / problem.lot_size)


def day_today(terms: Terms, demand: Demand, problem: Problem) -> int:
    """Off a weekly cycle, today is taken to be a chance to order."""
    if not problem.weekly:
        return 0
    if terms.today:
        return WEEKDAYS.index(terms.today)
    if demand.sales is None or demand.sales.first_weekday is None:
        raise InputError('market.today: the order depends on the day. Give one, as in "Monday".')
    return (demand.sales.first_weekday + len(demand.sales)) % 7


def note_today(terms: Terms, demand: Demand, problem: Problem) -> list[str]:
    """An export that is a day old would otherwise give the wrong day's order unnoticed."""
    if terms.stock is None or not problem.weekly:
        return []
    day = day_today(terms, demand, problem)
    notes = [f"{WEEKDAYS[day]} is not one of the `order_days`."] * (not problem.ordering[day])
    assumed = (
        f"Today was taken to be {WEEKDAYS[day]}, the day after the history ends. `today` sets that."
    )
    return [assumed] * (not terms.today) + notes


def state_today(terms: Terms, demand: Demand, layout: Layout) -> int | None:
    """The number of the state that is nearest to the user's stock, if that is given."""
    if terms.stock is None:
        return None
    problem, tree = layout.problem, layout.tree
    if len(terms.stock) < problem.shelf_life - 1 and any(terms.stock):
        raise InputError(
            f"market.stock: its age matters. Give it as {problem.shelf_life} numbers: the units "
            f"with 1 to {problem.shelf_life} periods of life left. In `products`, they are the "
            "columns `stock_life_1`, `stock_life_2` and so on."
        )
    day = day_today(terms, demand, problem)
    states = np.arange(*tree.days.searchsorted([day, day + 1]))
    apart = np.abs(tree.positions[states] - position_today(terms, problem))
    states = states[apart == apart.min()]
    if len(states) == 1:
        return int(states[0])
    lead, life = problem.lead_time, problem.shelf_life
    arriving, *due = [*[0.0] * max(lead, 1), *terms.on_order][-max(lead, 1) :]
    shelf = [*terms.stock, *[0.0] * life][: life or 1]
    shelf[-1] += arriving
    if life and not lead:  # nothing is fresh before the order
        shelf[-2:] = [sum(shelf[-2:])]
    # Running totals, in the order of use, put what must be moved where it matters least.
    depths = range(len(layout.levels)) if life else range(-1, len(layout.levels) - 1)
    ours = np.cumsum([layout.lots(depth)[states] for depth in depths], axis=0)
    theirs = np.cumsum([*shelf, *due])[:, None] / problem.lot_size
    return int(states[np.abs(ours - theirs).sum(axis=0).argmin()])
