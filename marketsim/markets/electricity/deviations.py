"""What owners leave on the table: `exploitability` and `unrestricted_gain`."""

from typing import TYPE_CHECKING

import numpy as np

from marketsim.engine.findings import Findings
from marketsim.engine.grading import exploitability, relative_gains
from marketsim.markets.electricity.cases import MOST_OFFERS, Prospect, chain_work
from marketsim.markets.electricity.indices import mean_price
from marketsim.markets.electricity.tally import Tally

if TYPE_CHECKING:
    from marketsim.markets.electricity.market import Pool

HELD_GAIN, HELD_RISE = 0.1, 0.02
"""The scenario's limits hold the price down if, without them, an owner would add this share to its
profit, and in doing so this share to the price."""


def grade_deviations(pool: Pool, prospect: Prospect, sums: Tally) -> Findings:
    cases, names = prospect.cases, pool.names
    responses = pool.respond(cases)
    profits, gains = sums.accounts["profit"].sum(axis=0)[: len(names)], responses.best_gains()
    price = mean_price(sums.periods, cases.weight)
    rises = responses.price_rises / (cases.weight @ pool.fleet.demand[cases.situation])
    found = relative_gains("unrestricted_gain", names, profits, responses.unrestricted)
    found.add_each(names, unrestricted_price=price + rises)
    if len(pool.course.price_cuts):
        found.absorb(relative_gains("one_period_gain", names, profits, gains))
        return found.absorb(_with_reactions(pool, prospect))
    found.absorb(relative_gains("exploitability", names, profits, gains))
    beyond = responses.unrestricted - gains > HELD_GAIN * np.abs(profits)
    if prospect.mixed:
        found.notes.append(
            "Some owners pick at random. `unrestricted_gain` lets the response see their picks, so "
            "it is an upper bound."
        )
    elif (beyond & (rises > HELD_RISE * abs(price))).any():
        found.notes.append(
            "The scenario's limits, and not competition, held the price down: an owner that could "
            f"pick any {pool.industry.action_name} in each period would gain over {HELD_GAIN:.0%} "
            "more and raise the price. See `unrestricted_gain` and `unrestricted_price`, and try "
            f"wider or finer `{pool.industry.action_name}s` and more `demand_bands`."
        )
    return found


def _with_reactions(pool: Pool, prospect: Prospect) -> Findings:
    """Rivals that remember the price answer a deviation, so the best response takes DP."""
    work = chain_work(pool) * sum(int(role.allowed[0]) for role in pool.roles)
    if prospect.play and work <= 4 * MOST_OFFERS:
        found = exploitability(prospect.play)
    else:
        found = Findings()
        found.notes.append(
            "Best responses are too large to compute, so exploitability is left out."
        )
    found.notes.append(
        "`one_period_gain` and `unrestricted_gain` leave out how rivals answer the price."
    )
    return found
