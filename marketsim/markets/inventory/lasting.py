"""A long shelf life, which is too large to track and too long to matter."""

from collections.abc import Callable

import numpy as np

from marketsim.markets.distributions import expected_shortage, mean_of
from marketsim.markets.inventory.fitting import Fitting
from marketsim.markets.inventory.market import InventoryMarket
from marketsim.markets.inventory.model import InventoryModel

NEGLIGIBLE = 0.01
"""The most that spoiling may add to the cost of a policy that ignores it, as a share."""
NOTE = (
    "Stock sells so well within its `shelf_life` that spoiling would add under "
    f"{NEGLIGIBLE:.0%} to the optimal cost. So its age is not tracked, and today's counts as fresh."
)


def as_if_lasting(
    fitting: Fitting, solved: Callable[[Fitting], InventoryMarket]
) -> InventoryMarket | None:
    """The market without its shelf life, if that spares a large model and changes little."""
    terms = fitting.terms
    if not (terms.shelf_life and terms.holding_cost) or terms.issuing != "oldest-first":
        return None
    if fitting.objective.horizon or fitting.is_quick():
        return None
    stock = None if terms.stock is None else (sum(terms.stock),)
    lasting = terms.model_copy(update={"shelf_life": None, "stock": stock})
    market = solved(Fitting(lasting, fitting.demand, fitting.objective, notes=(NOTE,)))
    return market if spoiling_share(market, terms.shelf_life) <= NEGLIGIBLE else None


def spoiling_share(model: InventoryModel, life: int) -> float:
    """An upper bound on what a shelf life would add to the optimal policy's cost, as a share.

    Sold oldest first, a delivery loses at most what the shelf holds beyond the demand of its life.
    Each lot that spoils costs its waste, and at most one sale.
    """
    problem, policy = model.problem, model.optimal_policy()
    shares, days = model.occupancy(policy), model.layout.tree.days
    shelves = model.data.places["stock"] + model.orders(policy) * (problem.lead_time == 0)
    waste = 0.0
    for day in range(problem.cycle):
        demand, own = problem.demand_over(day, life), days == day
        left = shelves[own] - mean_of(demand) + expected_shortage(demand, shelves[own])
        waste += float(shares[own] @ np.maximum(left, 0))
    cost = -float(shares @ model.model.rewards[model.roles[0].first_pair[:-1] + policy])
    return waste * (problem.waste_cost + problem.shortage_cost) / cost if cost > 0 else 0.0
