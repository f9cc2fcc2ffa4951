"""Exploitability: in each band, what an agent's best action would add against the others' play."""

from collections.abc import Sequence

import numpy as np

from marketsim.arrays import Integers
from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.grading import relative_gains
from marketsim.engine.market import Policies, Role
from marketsim.learning.policy import probabilities
from marketsim.markets.bilateral.accounts import Terms
from marketsim.markets.bilateral.clearings import action_profits
from marketsim.markets.bilateral.indices import Books
from marketsim.markets.electricity.cases import Cases, at_most

MOST_OFFERS = 1_000_000_000
"""Past this many, over all cases and actions, responses are tried in a sample of the cases."""


def tried_cases(terms: Terms, cases: Cases, allowed: Integers) -> Cases:
    """Those in which every action of every agent is tried."""
    return at_most(cases, MOST_OFFERS // int(allowed.sum() * len(terms.supply.units)))


def grade_responses(books: Books, roles: Sequence[Role], policies: Policies) -> Findings:
    """An owner's gain is taken over its profit, and a supplier's over its bill."""
    found, names = Findings(), [role.name for role in roles]
    allowed, bands = np.array([role.allowed[0] for role in roles]), len(roles[0].allowed)
    cases = tried_cases(books.terms, books.cases, allowed)
    if cases is not books.cases:
        found.notes.append(
            f"Best responses are tried in a sample of {len(cases.row):,} periods, so "
            "exploitability is an estimate, which errs upwards on average. Shorter grids for "
            "`markups` and `balancing_markups` enlarge the sample."
        )
    profits, gains = action_profits(books.terms, cases, allowed, bands), np.zeros(len(roles))
    for agent, (role, policy) in enumerate(zip(roles, policies, strict=True)):
        own = profits[:, agent, : allowed[agent]]
        forgone = own.max(axis=1, keepdims=True) - own
        gains[agent] = probabilities(policy, role.first_pair) @ forgone.ravel()
    learners = books.terms.learners
    sizes = np.append(
        books.mean(books.cleared.owners["profit"])[:learners], books.bills(books.cleared.suppliers)
    )
    found.add_each(names, forgone_profit=gains)
    for side, part in (("generator", slice(learners)), ("supplier", slice(learners, None))):
        shares = relative_gains("share", names[part], sizes[part], gains[part]).metrics
        found.add(**{f"{side}_exploitability": shares["share", MARKET]})
    return found.absorb(relative_gains("exploitability", names, sizes, gains))
