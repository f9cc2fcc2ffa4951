"""The metrics that any market's play has: rewards, outcomes and exploitability."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats
from marketsim.engine.findings import Findings
from marketsim.engine.limits import TooLargeError
from marketsim.engine.market import Market, Policies
from marketsim.engine.observation import observed
from marketsim.engine.play import Play, Response
from marketsim.engine.replay import roll_out

SIMULATED_PERIODS = 50_000
WARM_UP = 1_000
NOISE = 1e-9
"""A gain below this share of the value is the solver's rounding."""


class Means(NamedTuple):
    """Rewards and outcomes per period."""

    rewards: Floats
    outcomes: dict[str, float]
    play: Play | None
    """None if the model was too large, so that they are simulated."""
    notes: list[str]


def means(market: Market, policies: Policies) -> Means:
    """Exact if the model allows, and otherwise simulated with a note that says so."""
    if not market.objective.horizon:
        try:
            play = Play(market, policies)
            return Means(play.mean_rewards, play.mean_outcomes, play, [])
        except TooLargeError:
            pass
    log = roll_out(market, policies, WARM_UP + SIMULATED_PERIODS)
    outcomes = dict(zip(market.outcomes, log.outcomes[WARM_UP:].mean(axis=0).tolist(), strict=True))
    note = f"Averages per period are simulated over {SIMULATED_PERIODS:,} periods, and not exact."
    return Means(log.rewards[WARM_UP:].mean(axis=0), outcomes, None, [note])


def grade_play(market: Market, policies: Policies) -> Findings:
    """Each agent's `profit` and exploitability, and the mean of each outcome."""
    rewards, outcomes, play, notes = means(market, policies)
    found = Findings(notes=notes)
    found.add(**outcomes, profit=rewards.sum())
    found.add_each(market.names, profit=rewards)
    return found.absorb(exploitability(play)) if play else found


def exploitability(play: Play) -> Findings:
    """By exact best responses. It is only a bound if an agent does not see the whole state."""
    market = play.market
    try:
        responses = [play.best_response(agent) for agent in range(len(market.roles))]
    except TooLargeError:
        return Findings(
            notes=["Best responses are too large to compute, so exploitability is left out."]
        )
    exact = all(_sees_state(market, agent, response) for agent, response in enumerate(responses))
    values, best = np.array([(response.value, response.best_value) for response in responses]).T
    metric = "exploitability" if exact else "exploitability_bound"
    return relative_gains(metric, market.names, values, best - values)


def relative_gains(metric: str, names: Sequence[str], values: Floats, gains: Floats) -> Findings:
    """Each agent's gain over the size of its value, and the same for their sums.

    It is 0 where nothing can be gained, and infinite where only the value is 0.
    """
    sizes, gains = np.append(np.abs(values), np.abs(values).sum()), np.append(gains, gains.sum())
    real = gains > NOISE * sizes[-1]
    with np.errstate(divide="ignore"):
        shares = np.divide(gains, sizes, out=np.zeros(len(gains)), where=real)
    found = Findings()
    found.add(**{metric: shares[-1]})
    found.add_each(names, **{metric: shares[:-1]})
    return found


def _sees_state(market: Market, agent: int, response: Response) -> bool:
    seen = observed(market, response.states, agent)
    return len(np.unique(seen[seen >= 0])) == (seen >= 0).sum()
