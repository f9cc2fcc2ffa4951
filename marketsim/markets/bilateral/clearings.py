"""The rule played in each of a list of cases: as agents chose, and with each action instead."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers
from marketsim.jit import compiled_in_place, inline, signed, unsigned
from marketsim.markets.bilateral.accounts import ACCOUNT, Terms, Venue, open_venue
from marketsim.markets.bilateral.ahead import trade
from marketsim.markets.bilateral.balancing import balance, cash_out
from marketsim.markets.bilateral.rule import OUTCOMES, choose, clear, profit_of
from marketsim.markets.electricity.cases import Cases
from marketsim.markets.electricity.supply import Supply

OFFERS_PER_CALL = 5_000_000
"""Python gets control this often, so that Ctrl-C is heard."""


class Clearings(NamedTuple):
    """A row for each case."""

    outcomes: Floats
    owners: Array
    """By owner, its `ACCOUNT`."""
    suppliers: Array


def _plain(cases: Cases) -> Cases:
    """Of one type, since Numba would compile others anew."""
    situation, seen, row, actions = (
        np.array(part, np.int64, order="C")
        for part in (cases.situation, cases.seen, cases.row, cases.actions)
    )
    return Cases(situation, seen, np.array(cases.weight), row, actions)


def clear_cases(terms: Terms, cases: Cases) -> Clearings:
    venue, count = open_venue(terms), len(cases.row)
    found = Clearings(
        np.zeros((count, len(OUTCOMES))),
        np.zeros((count, len(venue.ledger.owners)), ACCOUNT),
        np.zeros((count, len(venue.ledger.suppliers)), ACCOUNT),
    )
    _clear_each(venue, _plain(cases), found, np.zeros(len(OUTCOMES)))
    return found


def action_profits(terms: Terms, cases: Cases, allowed: Integers, bands: int) -> Floats:
    """By band, agent and action: its profit, times the band's chance, if the others play on.

    `allowed` has each agent's number of actions. Entries past that are -inf.
    """
    venue, cases = open_venue(terms), _plain(cases)
    profits = np.where(
        np.arange(allowed.max()) < allowed[:, None], np.zeros((bands, 1, 1)), -np.inf
    )
    step = OFFERS_PER_CALL // int(allowed.sum() * len(terms.supply.units)) + 1
    for start in range(0, len(cases.row), step):
        span = np.array([start, min(start + step, len(cases.row))])
        _try_each(venue, cases, allowed, profits, np.zeros(allowed.max()), span)
    return profits * terms.hours


@compiled_in_place
def _clear_each(venue: Venue, cases: Cases, found: Clearings, outcomes: Floats) -> None:
    terms, ledger = venue
    for case in range(len(cases.row)):
        situation = unsigned(cases.situation[case])
        for agent in range(cases.actions.shape[1]):
            choose(terms, ledger, situation, agent, cases.actions[cases.row[case], agent])
        clear(terms, ledger, situation, outcomes)
        for outcome in range(len(outcomes)):
            found.outcomes[case, outcome] = outcomes[outcome]
        for owner in range(len(ledger.owners)):
            found.owners[case, owner] = ledger.owners[owner]
        for supplier in range(len(ledger.suppliers)):
            found.suppliers[case, supplier] = ledger.suppliers[supplier]


@inline
def _no_keener(supply: Supply, owner: int, offer: int) -> bool:
    """Whether no unit of the owner offers more, or for less, than with the action before."""
    for number in range(len(supply.units)):
        unit = supply.units[number]
        if unit.owner == owner:
            now = signed(unit.choices) + offer
            if (
                supply.levels[now] < supply.levels[now - 1]
                or supply.offered[now] > supply.offered[now - 1]
            ):
                return False
    return True


@inline
def _try_owner(venue: Venue, situation: int, owner: int, actions: int, tried: Floats) -> None:
    """Write what each action earns. An offer that is turned down stays so when it is raised."""
    terms, ledger = venue
    markups, account = len(terms.balancing_markups), ledger.owners[owner]
    for offer in range(actions // markups):
        first = offer * markups
        if offer and account.ahead == 0 and _no_keener(terms.supply, owner, offer):
            for action in range(first, first + markups):
                tried[action] = tried[action - markups]
            continue
        ledger.desk.chosen[owner] = offer
        trade(terms, ledger, situation)
        for markup in range(markups):
            if markup == 0 or account.late != 0:
                ledger.markups[owner] = terms.balancing_markups[markup]
                balance(terms, ledger, situation)
            tried[first + markup] = account.profit


@compiled_in_place
def _try_each(
    venue: Venue, cases: Cases, allowed: Integers, profits: Floats, tried: Floats, span: Integers
) -> None:
    terms, ledger = venue
    for case in range(span[0], span[1]):
        situation, row, seen = unsigned(cases.situation[case]), cases.row[case], cases.seen[case]
        for agent in range(len(allowed)):
            choose(terms, ledger, situation, agent, cases.actions[row, agent])
        for agent in range(len(allowed)):
            if agent < terms.learners:
                _try_owner(venue, situation, agent, allowed[agent], tried)
            else:
                for action in range(allowed[agent]):
                    choose(terms, ledger, situation, agent, action)
                    trade(terms, ledger, situation)
                    cash_out(terms, ledger, situation, balance(terms, ledger, situation))
                    tried[action] = profit_of(terms, ledger, agent)
            for action in range(allowed[agent]):
                profits[seen, agent, action] += cases.weight[case] * tried[action]
            choose(terms, ledger, situation, agent, cases.actions[row, agent])
