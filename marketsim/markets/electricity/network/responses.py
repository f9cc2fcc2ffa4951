"""Each owner's best responses on a network, by clearing again each case that it could change."""

import numpy as np

from marketsim.arrays import Floats, offsets
from marketsim.markets.electricity import assembly
from marketsim.markets.electricity.cases import Cases, at_most, subset
from marketsim.markets.electricity.industry import Industry
from marketsim.markets.electricity.menu import MARKUP_STEPS, Menu, default_markups
from marketsim.markets.electricity.network.clearings import Clearings, System
from marketsim.markets.electricity.responses import Responses
from marketsim.markets.electricity.rule import Exchange

MOST_COLUMNS = 60_000_000
"""Of the programs of all cases and actions."""
CLEAR_OF = 1e-3
"""An offer this far from its bus's price is surely on that side of it."""


def wider_menus(industry: Industry) -> list[Menu]:
    """Each learner's menu, and after it the steps up to the cap that it lacks."""
    settings, fleet = industry.settings, industry.fleet
    if settings.offers:
        steps = np.linspace(fleet.costs.min(), settings.price_cap, MARKUP_STEPS + 1)
    else:
        steps = np.array(default_markups([(settings, fleet)]))
    menus = list(industry.menus)
    for agent, (labels, levels, offered) in enumerate(menus[: fleet.learners]):
        even = (np.ptp(levels, axis=1) == 0) & (offered == 1)
        new = np.setdiff1d(steps, levels[even, 0])
        levels = np.vstack([levels, np.repeat(new[:, None], levels.shape[1], axis=1)])
        menus[agent] = Menu(labels, levels, np.append(offered, np.ones(len(new))))
    return menus


def tried_cases(industry: Industry, system: System, cases: Cases) -> Cases:
    """Those in which responses are tried: all, or on a large network a sample."""
    actions = sum(len(menu.offered) for menu in wider_menus(industry))
    return at_most(cases, MOST_COLUMNS // (actions * len(system.limits.site)))


def respond(
    industry: Industry, system: System, exchange: Exchange, cases: Cases, played: Clearings
) -> Responses:
    """`played` has the cases cleared as they are, with details."""
    fleet, menus, naming_prices = (
        industry.fleet,
        wider_menus(industry),
        exchange.supply.naming_prices,
    )
    exchange = exchange._replace(
        supply=assembly.lay_out(industry, menus, assembly.AT_COST, naming_prices)
    )
    first = offsets(np.array([len(menu.offered) for menu in industry.menus[: fleet.learners]]))
    gains = np.zeros((len(industry.observations), first[-1]))
    found = Responses(first, gains, np.zeros(fleet.learners), np.zeros(fleet.learners))
    demand = cases.weight * fleet.demand[cases.situation]
    for agent, menu in enumerate(menus[: fleet.learners]):
        own = slice(*fleet.first_unit[agent : agent + 2])
        costs = fleet.costs[:, own][fleet.cost_row[cases.situation]]
        prices, chosen = played.prices[:, system.unit_bus[own]], cases.actions[cases.row, agent]
        was = _sides(industry, costs, menu.levels[chosen], prices)
        changes = np.zeros((len(chosen), len(menu.offered)), bool)
        for action, (levels, offered) in enumerate(zip(menu.levels, menu.offered, strict=True)):
            # Nothing changes if each unit stays idle, or stays in full use with as much on offer.
            same = was * _sides(industry, costs, levels, prices) > 0
            same &= (was > 0) | (menu.offered[chosen] == offered)[:, None]
            changes[:, action] = ~same.all(axis=1) & (chosen != action)
        case, tried = np.nonzero(changes)
        actions = cases.actions[cases.row[case]]
        actions[:, agent] = tried
        again = system.clear(
            exchange, subset(cases, case)._replace(row=np.arange(len(case)), actions=actions)
        )
        gain, rise = np.zeros((2, *changes.shape))
        gain[changes] = again.profits[:, agent] - played.profits[case, agent]
        rise[changes] = again.periods["price"] - played.periods["price"][case]
        listed = gains[:, first[agent] : first[agent + 1]]
        np.add.at(listed, cases.seen, cases.weight[:, None] * gain[:, : listed.shape[1]])
        best = np.arange(len(gain)), gain.argmax(axis=1)
        found.unrestricted[agent] = cases.weight @ gain[best]
        found.price_rises[agent] = demand @ (rise[best] * (gain[best] > 0))
    return found


def _sides(industry: Industry, costs: Floats, levels: Floats, prices: Floats) -> Floats:
    """By case and unit: 1 if its offer is above its bus's price, −1 if below, and 0 if in doubt."""
    settings = industry.settings
    marked_up = costs + np.where(costs > 0, costs, industry.markup_base) * levels
    above = np.minimum(levels if settings.offers else marked_up, settings.price_cap) - prices
    return np.sign(above) * (np.abs(above) > CLEAR_OF)
