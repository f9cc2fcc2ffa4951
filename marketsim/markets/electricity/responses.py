"""Each owner's exact best responses to its rivals' policies, one period at a time."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers, offsets
from marketsim.jit import compiled_in_place, inline, signed, unsigned
from marketsim.markets.electricity.assembly import with_own_desk
from marketsim.markets.electricity.auction import Load, strike
from marketsim.markets.electricity.cases import Cases
from marketsim.markets.electricity.industry import Industry
from marketsim.markets.electricity.offers import offer_price
from marketsim.markets.electricity.residual import (
    Bench,
    Residual,
    clean_bench,
    face,
    index_book,
    try_offers,
)
from marketsim.markets.electricity.rule import Exchange, load_in
from marketsim.markets.electricity.supply import fill_book
from marketsim.markets.electricity.tally import choose
from marketsim.markets.electricity.unrestricted import best_level

OFFERS_PER_CALL = 2_000_000
"""Python gets control this often, so that Ctrl-C is heard."""


class Responses(NamedTuple):
    """Sums over cases, times their probabilities. Money is for an hour."""

    first_action: Integers
    gains: Floats
    """By observation and each agent's action: what it would add to the agent's profit there."""
    unrestricted: Floats
    """For each agent, what it would add by picking the best of all levels in each case."""
    price_rises: Floats
    """For each agent, what that would add to the price, times demand."""

    def best_gains(self) -> Floats:
        """For each agent, the gain from the best action at each observation."""
        best = np.maximum.reduceat(self.gains, self.first_action[:-1], axis=1)
        return best.sum(axis=0).clip(min=0)


def respond(industry: Industry, exchange: Exchange, cases: Cases) -> Responses:
    supply, agents = exchange.supply, industry.fleet.learners
    first = offsets(np.array([len(menu.offered) for menu in industry.menus[:agents]]))
    gains = np.zeros((len(industry.observations), first[-1]))
    found = Responses(first, gains, np.zeros(agents), np.zeros(agents))
    costs = float(supply.costs.min()) if supply.naming_prices else 0.0
    lowest = min(float(supply.levels.min()), costs, 0.0)
    exchange, bench = with_own_desk(exchange), clean_bench(supply)
    count, step = len(cases.row), OFFERS_PER_CALL // len(supply.levels) + 1
    for start in range(0, count, step):
        _respond(exchange, bench, cases, lowest, found, start, min(start + step, count))
    return found


@inline
def _out_of_reach(bench: Bench, residual: Residual, lowest: float, cap: float) -> bool:
    """Whether none of the owner's units would run, even at its lowest level."""
    for number in range(residual.units):
        own = bench.own[number]
        if offer_price(own.floor, own.slope, lowest, cap) <= residual.top:
            return False
    return True


@compiled_in_place
def _respond(
    exchange: Exchange,
    bench: Bench,
    cases: Cases,
    lowest: float,
    found: Responses,
    start: int,
    stop: int,
) -> None:
    supply, desk = exchange.supply, exchange.desk
    for case in range(start, stop):
        situation, weight = choose(exchange, cases, case), cases.weight[case]
        load, seen = load_in(exchange, situation), unsigned(cases.seen[case])
        count = fill_book(supply, desk, situation, Load(1e300, 0.0, 0.0, 0.0))
        margin = strike(desk.book, count, load, supply.cap).first
        index_book(desk.book, bench)
        for agent in range(len(found.unrestricted)):
            residual = face(exchange, bench, situation, load, margin, agent)
            if _out_of_reach(bench, residual, lowest, supply.cap):
                continue
            first = found.first_action[agent]
            actions, chosen = found.first_action[agent + 1] - first, signed(desk.chosen[agent])
            profit = price = best = best_price = 0.0
            for turn in range(actions):  # the chosen action comes first
                action = chosen + turn - (actions if chosen + turn >= actions else 0)
                for number in range(residual.units):
                    own = bench.own[number]
                    choice = own.choices + unsigned(action)
                    own.price = offer_price(own.floor, own.slope, supply.levels[choice], supply.cap)
                    own.quantity = own.available * supply.offered[choice]
                tried = try_offers(exchange, bench, residual)
                if turn == 0:
                    profit, price = tried.profit, tried.price
                if turn == 0 or tried.profit > best:
                    best, best_price = tried.profit, tried.price
                found.gains[seen, unsigned(first + action)] += weight * (tried.profit - profit)
            best, best_price = best_level(exchange, bench, residual, lowest, best, best_price)
            found.unrestricted[agent] += weight * (best - profit)
            found.price_rises[agent] += weight * load.level * (best_price - price)
