"""One period on a network: the pool's auction, and an optimal power flow if that fills a line."""

from typing import NamedTuple

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics, first_part
from marketsim.jit import inline, unsigned
from marketsim.linking import call_linked
from marketsim.markets.electricity import rule as pool
from marketsim.markets.electricity.auction import Load, Strike, output_of
from marketsim.markets.electricity.contracts import Contracts
from marketsim.markets.electricity.course import move_on, situation_in
from marketsim.markets.electricity.network.operator import Operator
from marketsim.markets.electricity.network.program import offer_at, update_flows
from marketsim.markets.electricity.offers import offer_price
from marketsim.markets.electricity.supply import Supply, cost_of, offer_line

OUTCOMES = (*pool.OUTCOMES, "congestion_rent")
NEARLY_FULL = 1e-7
"""A line within this share of peak demand of its limit may set prices."""


class Nodal(NamedTuple):
    """All that the rule reads. The program's columns are the units, and then the loads."""

    exchange: pool.Exchange
    loads: Floats
    """By situation and bus, in MW."""
    last_resort: float
    """A cost above every unit's, so that load is shed only after offers at the cap."""
    operator: Operator

    @property
    def supply(self) -> Supply:
        return self.exchange.supply

    @property
    def contracts(self) -> Contracts:
        return self.exchange.contracts

    @property
    def response(self) -> Load:
        return self.exchange.response

    @property
    def pays_as_bid(self) -> bool:
        return False


class Cleared(NamedTuple):
    """An hour of one period."""

    price: float
    """The buses' prices, weighted by demand."""
    served: float
    unserved: float
    cost: float
    rent: float
    nodal: bool
    """Whether the operator's program holds the outputs, and not the pool's book."""


@inline
def _lines_carry(market: Nodal, situation: int, struck: Strike) -> bool:
    """Whether the pool's outcome leaves room on every line."""
    limits, program, book = (
        market.operator.limits,
        market.operator.program,
        market.exchange.desk.book,
    )
    served = struck.served / (struck.served + struck.unserved) if struck.unserved else 1.0
    for bus in range(unsigned(market.loads.shape[1])):
        program.pending[bus] = -served * market.loads[situation, bus]
    for row in range(unsigned(len(program.flow))):
        program.flow[row] = 0.0
    for place in range(1, struck.last):
        program.pending[limits.site[book[unsigned(place)].unit]] += output_of(book, place, struck)
    update_flows(limits, program)
    full, margin = False, NEARLY_FULL * limits.peak
    for row in range(unsigned(1), unsigned(len(program.flow))):
        flow = program.flow[row]
        full |= (flow > limits.upper[row] - margin) | (flow < limits.lower[row] + margin)
    return not full


@inline
def _write_program(market: Nodal, situation: int) -> None:
    supply, limits, program = (
        market.exchange.supply,
        market.operator.limits,
        market.operator.program,
    )
    for number in range(len(supply.units)):
        unit, cost = supply.units[number], cost_of(supply, situation, number)
        choice = unsigned(unit.choices) + unsigned(market.exchange.desk.chosen[unit.agent])
        floor, slope = offer_line(supply, situation, unit.owner, cost)
        offer = offer_price(floor, slope, supply.levels[choice], supply.cap)
        share = supply.offered[choice] * supply.availability[situation, unit.profile]
        offer_at(program, number, offer, cost, share * unit.capacity)
    for column in range(len(supply.units), limits.first_link):
        bus = limits.site[column]
        program.load[bus] = market.loads[situation, bus]
        offer_at(program, column, supply.cap, market.last_resort, program.load[bus])


@inline
def _pay(market: Nodal, situation: int) -> Cleared:
    """Settle at each bus's own price, which never passes the cap."""
    exchange, limits, program = market.exchange, market.operator.limits, market.operator.program
    supply, profits = exchange.supply, exchange.profits
    for bus in range(market.loads.shape[1]):
        program.price[bus] = min(program.price[bus], supply.cap)
    for owner in range(len(profits)):
        profits[owner] = 0.0
    bill = unserved = cost = rent = 0.0
    for column in range(limits.first_link):
        output, price = program.output[column], program.price[limits.site[column]]
        rent -= output * price
        if column < len(supply.units):
            own_cost = cost_of(supply, situation, column)
            profits[supply.units[column].owner] += output * (price - own_cost)
            cost += output * own_cost
        else:
            bill += program.capacity[column] * price
            unserved += output
    demand = exchange.demand[situation]
    price = bill / demand if demand > 0 else program.price[0]
    for owner in range(len(profits) if len(exchange.contracts.quantity) else 0):
        profits[owner] += pool.hedge(exchange.contracts, situation, owner, price)
    return Cleared(price, demand - unserved, unserved, cost, rent + bill, True)


@inline
def clear_period(market: Nodal, situation: int) -> tuple[Cleared, Strike]:
    """Clear the desk's chosen actions, and write each owner's profit in an hour.

    It also returns how the pool cleared, without the lines.
    """
    struck, price, cost = pool.clear(market.exchange, situation)
    if _lines_carry(market, situation, struck) or not market.exchange.demand[situation]:
        return Cleared(price, struck.served, struck.unserved, cost, 0.0, False), struck
    _write_program(market, situation)
    call_linked(market.operator.solver[0], market.operator)
    return _pay(market, situation), struck


@inline
def settle(
    market: Nodal,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    exchange = market.exchange
    situation, hours = situation_in(exchange.course, state), exchange.hours
    for agent in range(len(actions)):
        exchange.desk.chosen[agent] = actions[agent]
    cleared, _ = clear_period(market, situation)
    for agent in range(len(actions)):
        rewards[agent] = exchange.profits[agent] * hours
    outcomes[0], outcomes[1] = cleared.price, cleared.served * hours
    outcomes[2], outcomes[3] = cleared.unserved * hours, cleared.cost * hours
    outcomes[4] = cleared.rent * hours
    move_on(exchange.course, situation, shock, cleared.price, following)
    return GO_ON


DYNAMICS = Dynamics(first_part, settle)
