"""What owners expect before they have learned anything: `initial_value = "competitive"`."""

from typing import TYPE_CHECKING

import numpy as np

from marketsim.arrays import Floats
from marketsim.markets.electricity.cases import every_situation

if TYPE_CHECKING:
    from marketsim.markets.electricity.market import Pool

PREFERENCE = 1e-9
"""Among actions of equal profit, the one nearest the competitive offer leads by this share."""


def opening_values(pool: Pool) -> list[Floats]:
    """For each owner and pair, its profit in a period against rivals that offer competitively."""
    industry, fleet = pool.industry, pool.fleet
    nearest = [most_competitive(pool, owner) for owner in range(fleet.learners)]
    cases = every_situation(pool, np.tile(nearest, (len(industry.observations), 1)))
    responses, profits = pool.respond(cases), pool.tally(cases).accounts["profit"]
    ranges = len(industry.price_cuts) + 1
    shares = np.bincount(industry.bands.band, fleet.weight, len(industry.bands.lowest))
    met = np.flatnonzero(shares)  # the other bands occur only after an event
    gains = np.split(responses.gains[met * ranges], responses.first_action[1:-1], axis=1)
    found = []
    for owner, gain in enumerate(gains):
        values = np.zeros((len(shares), gain.shape[1]))
        values[met] = fleet.hours * (profits[met, owner, None] + gain) / shares[met, None]
        values[:, nearest[owner]] += PREFERENCE * (np.abs(values).max() or 1.0)
        found.append(np.repeat(values, ranges, axis=0).ravel())
    return found


def most_competitive(pool: Pool, owner: int) -> int:
    """Of the actions that withhold least, the one whose offers are nearest the competitive ones."""
    fleet, menu = pool.fleet, pool.industry.menus[owner]
    own = slice(*fleet.first_unit[owner : owner + 2])
    at_cost = fleet.mean_cost[own] if pool.industry.settings.offers else 0.0
    distance = np.abs(menu.levels - at_cost) @ fleet.capacity[own]
    return int(np.lexsort([distance, -menu.offered])[0])
