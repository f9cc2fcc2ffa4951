"""Exploitability: in each band, what an agent's best action would add against the others' play."""

from collections.abc import Sequence

import numpy as np

from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.grading import relative_gains
from marketsim.engine.market import Policies, Role
from marketsim.learning.policy import probabilities
from marketsim.markets.bilateral.clearings import action_profits
from marketsim.markets.bilateral.indices import Books
from marketsim.markets.electricity.cases import Cases

MOST_OFFERS = 1_000_000_000
"""Past this many, over all cases and actions, responses are tried in a sample of the cases."""
FEWEST_PER_BAND = 25


def _sample(cases: Cases, most: int) -> Cases:
    """As many from each band, since the rare ones hold the high prices. Each keeps its chance."""
    rng, bands = np.random.default_rng(0), np.unique(cases.seen)
    count, kept, weights = max(most // len(bands), FEWEST_PER_BAND), [], []
    for band in bands:
        within = np.flatnonzero(cases.seen == band)
        weight = cases.weight[within]
        if len(within) > count:
            within = rng.choice(within, count, p=weight / weight.sum())
            weight = np.full(count, weight.sum() / count)
        kept.append(within)
        weights.append(weight)
    few = Cases(*(part[np.concatenate(kept)] for part in cases[:4]), cases.actions)
    return few._replace(weight=np.concatenate(weights))


def grade_responses(books: Books, roles: Sequence[Role], policies: Policies) -> Findings:
    """An owner's gain is taken over its profit, and a supplier's over its bill."""
    found, cases, names = Findings(), books.cases, [role.name for role in roles]
    allowed, bands = np.array([role.allowed[0] for role in roles]), len(roles[0].allowed)
    most = MOST_OFFERS // int(allowed.sum() * len(books.terms.supply.units))
    if len(cases.row) > most and len((few := _sample(cases, most)).row) < len(cases.row):
        cases = few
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
