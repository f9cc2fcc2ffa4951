"""Trade ahead. Offers are taken from the lowest, and each is paid its own price.

An offer is shared among the suppliers who bid that much or more, in proportion to what they bid
for. So all who are still in have filled the same share of their bids, at the same mean price.
"""

import numpy as np

from marketsim.jit import inline, unsigned
from marketsim.markets.bilateral.accounts import Ledger, Terms
from marketsim.markets.electricity.auction import Load, tied
from marketsim.markets.electricity.fleet import RESIDUE
from marketsim.markets.electricity.supply import fill_book


@inline
def _close_bids(ledger: Ledger, lowest: float, filled: float, spent: float) -> None:
    """Write the purchases so far of the suppliers who bid at least `lowest`."""
    for supplier in range(len(ledger.bids)):
        if ledger.bids[supplier] >= lowest:
            account, wanted = ledger.suppliers[supplier], ledger.wanted[supplier]
            account.ahead, account.ahead_money = wanted * filled, wanted * spent


@inline
def _still_in(ledger: Ledger, price: float) -> tuple[float, float]:
    """The MW bid for at this price or more, and the lowest of those bids."""
    wanted, lowest = 0.0, np.inf
    for supplier in range(len(ledger.bids)):
        if ledger.bids[supplier] >= price:
            wanted, lowest = wanted + ledger.wanted[supplier], min(lowest, ledger.bids[supplier])
    return wanted, lowest


@inline
def trade(terms: Terms, ledger: Ledger, situation: int) -> None:
    """Match the ledger's bids with its chosen offers, and write `sold` and the accounts."""
    book = ledger.desk.book
    for unit in range(len(ledger.sold)):
        ledger.sold[unit] = 0.0
    for owner in range(len(ledger.owners)):
        account = ledger.owners[owner]
        account.ahead, account.ahead_money, account.ahead_profit = 0.0, 0.0, 0.0
    wanted, lowest = _still_in(ledger, -np.inf)
    count = fill_book(terms.supply, ledger.desk, situation, Load(wanted, 0.0, 0.0, 0.0))
    first, filled, spent = 1, 0.0, 0.0
    while first <= count and filled < 1 - RESIDUE:
        leader, last = book[unsigned(first)], first + 1
        if leader.price > lowest:
            _close_bids(ledger, lowest, filled, spent)
            wanted, lowest = _still_in(ledger, leader.price)
        if wanted <= 0:
            break
        offered = leader.quantity
        while last <= count and tied(book[unsigned(last)], leader):
            offered, last = offered + book[unsigned(last)].quantity, last + 1
        taken = min(offered, wanted * (1 - filled))
        for place in range(first, last if taken > 0 else first):
            offer = book[unsigned(place)]
            account, sold = ledger.owners[offer.owner], offer.quantity * (taken / offered)
            ledger.sold[offer.unit] = sold
            account.ahead += sold
            account.ahead_money += sold * offer.price
            account.ahead_profit += sold * (offer.price - offer.cost)
        first, filled, spent = last, filled + taken / wanted, spent + leader.price * taken / wanted
    _close_bids(ledger, lowest, filled, spent)
