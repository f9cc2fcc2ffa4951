"""What owners choose from: markups or prices, and shares to withhold."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats
from marketsim.engine.limits import TooLargeError
from marketsim.errors import InputError
from marketsim.markets.electricity.fleet import Fleet
from marketsim.markets.electricity.ownership import check_known

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity

Regimes = Sequence[tuple["Electricity", Fleet]]

FIRST_MARKUP, MARKUP_STEPS = 0.05, 11
MAX_ACTIONS = 10_000
MAX_OFFERS = 5_000_000


class Menu(NamedTuple):
    """One owner's actions. A price taker has one, with no markup."""

    labels: Array
    """Each action as users name it: its markup or price, or words if it has several parts."""
    levels: Floats
    """By action and the owner's unit: the markup or, with `offers`, the price."""
    offered: Floats
    """For each action, the share of available capacity that is not withheld."""


def markup_base(fleet: Fleet, price_cap: float) -> float:
    """What a markup is a share of, where the competitive offer is not positive."""
    positive = fleet.mean_cost[fleet.mean_cost > 0]
    return float(positive.mean()) if len(positive) else price_cap / 100


def default_markups(regimes: Regimes) -> tuple[float, ...]:
    """None, and then geometric steps up to the markup that takes every unit to the cap."""
    top = 1.0
    for settings, fleet in regimes:
        costs = fleet.costs[:, fleet.owner < fleet.learners]
        scale = np.where(costs > 0, costs, markup_base(fleet, settings.price_cap))
        top = max(top, ((settings.price_cap - costs) / scale).max())
    steps = [float(f"{step:.2g}") for step in np.geomspace(FIRST_MARKUP, top, MARKUP_STEPS)]
    return (0.0, *steps[:-1], float(math.ceil(top)))


def read_menus(settings: Electricity, fleet: Fleet, regimes: Regimes) -> list[Menu]:
    """A menu for each owner. `regimes` has the settings and fleet of every regime."""
    grids = settings.offers or settings.markups or default_markups(regimes)
    highest = max(each.price_cap for each, _ in regimes)
    if settings.offers and settings.offers[0] > highest:
        raise InputError(
            f"offers: all are above `price_cap`, {highest:g}. Lower them, or raise it."
        )
    technologies = fleet.units["technology"].to_numpy()
    if isinstance(grids, dict):
        check_known("markups", "technology", grids, set(technologies) - {""})
    menus, offers = [], 0
    for number, name in enumerate(fleet.owners):
        own = technologies[fleet.first_unit[number] : fleet.first_unit[number + 1]]
        if number >= fleet.learners:
            menus.append(Menu(np.zeros(1), np.zeros((1, len(own))), np.ones(1)))
            continue
        parts = (
            {each: grids[each] for each in sorted(set(own) & set(grids))}
            if isinstance(grids, dict)
            else {"": grids}
        )
        actions = math.prod(map(len, parts.values())) * len(settings.withholding)
        offers += actions * len(own)
        if actions > MAX_ACTIONS or offers > MAX_OFFERS:
            raise TooLargeError(
                f"{name} has {actions:,} combinations of markups and withholding. The limits are "
                f"{MAX_ACTIONS:,} for an owner, and {MAX_OFFERS:,} offers over all units. Use "
                "shorter grids for `markups` and `withholding`."
            )
        menus.append(_menu(parts, own, settings.withholding))
    return menus


def _menu(parts: dict[str, tuple[float, ...]], own: Array, withholding: Sequence[float]) -> Menu:
    choices = np.array(list(itertools.product(withholding, *parts.values())))
    applies = np.array([(own == part) | (part == "") for part in parts]).reshape(-1, len(own))
    levels = choices[:, 1:] @ applies
    if list(parts) == [""] and not any(withholding):
        return Menu(choices[:, 1], levels, 1 - choices[:, 0])
    labels = []
    for withheld, *chosen in choices:
        named = [f"{part} {at:g}".strip() for part, at in zip(parts, chosen, strict=True) if at]
        labels.append(
            (", ".join(named) or "0") + (f" withholding {withheld:g}" if withheld else "")
        )
    return Menu(np.array(labels), levels, 1 - choices[:, 0])
