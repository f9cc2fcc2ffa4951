"""One period: trade ahead, the balancing mechanism, and the settlement of imbalances.

The agents are the owners that learn, and then the suppliers. An action has two parts, of which
the second changes faster: the offer ahead and the balancing markup, or the cover and the premium.
"""

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics, first_part
from marketsim.jit import inline, unsigned
from marketsim.markets.bilateral.accounts import Ledger, Terms, Venue
from marketsim.markets.bilateral.ahead import trade
from marketsim.markets.bilateral.balancing import balance, cash_out
from marketsim.markets.electricity.course import move_on, situation_in
from marketsim.markets.electricity.offers import markup_slope, offer_price

OUTCOMES = (
    "price",
    "ahead_price",
    "system_buy_price",
    "system_sell_price",
    "served_energy",
    "unserved_energy",
    "net_imbalance",
    "production_cost",
    "operator_surplus",
)


@inline
def choose(terms: Terms, ledger: Ledger, situation: int, agent: int, action: int) -> None:
    """Write one agent's action into the ledger."""
    if agent < terms.learners:
        offer, markup = divmod(action, len(terms.balancing_markups))
        ledger.desk.chosen[agent] = offer
        ledger.markups[agent] = terms.balancing_markups[unsigned(markup)]
    else:
        supplier, expected = unsigned(agent - terms.learners), terms.expected[situation]
        cover, premium = divmod(action, len(terms.premiums))
        slope, cap = markup_slope(expected, terms.supply.base), terms.supply.cap
        ledger.wanted[supplier] = terms.covers[cover] * terms.forecast[situation, supplier]
        ledger.bids[supplier] = offer_price(expected, slope, terms.premiums[premium], cap)


@inline
def profit_of(terms: Terms, ledger: Ledger, agent: int) -> float:
    """In an hour of the period that was cleared last."""
    if agent < terms.learners:
        return ledger.owners[agent].profit  # type: ignore[no-any-return]
    return ledger.suppliers[agent - terms.learners].profit  # type: ignore[no-any-return]


@inline
def clear(terms: Terms, ledger: Ledger, situation: int, outcomes: Floats) -> None:
    """Play the ledger's choices, and write its accounts and the `OUTCOMES`."""
    trade(terms, ledger, situation)
    balanced = balance(terms, ledger, situation)
    ahead, buy, sell = cash_out(terms, ledger, situation, balanced)
    bill = paid = cost = 0.0
    for supplier in range(len(ledger.suppliers)):
        bill += ledger.suppliers[supplier].ahead_money + ledger.suppliers[supplier].late_money
    for owner in range(len(ledger.owners)):
        account = ledger.owners[owner]
        paid += account.ahead_money + account.late_money
        cost += account.ahead_money + account.late_money - account.profit
    served, hours = balanced.demand - balanced.unserved, terms.hours
    outcomes[0], outcomes[1] = bill / served if served > 0 else buy, ahead
    outcomes[2], outcomes[3] = buy, sell
    outcomes[4], outcomes[5] = served * hours, balanced.unserved * hours
    outcomes[6], outcomes[7] = balanced.moved * hours, cost * hours
    outcomes[8] = (bill - paid) * hours


@inline
def settle(
    venue: Venue,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    terms, ledger = venue
    situation = situation_in(terms.course, state)
    for agent in range(len(actions)):
        choose(terms, ledger, situation, agent, actions[agent])
    clear(terms, ledger, situation, outcomes)
    for agent in range(len(actions)):
        rewards[agent] = profit_of(terms, ledger, agent) * terms.hours
    move_on(terms.course, situation, shock, outcomes[0], following)
    return GO_ON


DYNAMICS = Dynamics(first_part, settle)
