"""Policy iteration for discounted and average reward."""

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp import equations
from marketsim.dp.chains import Chain, follow
from marketsim.dp.evaluation import gains_and_biases
from marketsim.dp.model import Model
from marketsim.dp.policies import certain, for_pairs
from marketsim.dp.solution import ROUNDING, Search, Solution
from marketsim.dp.sweeps import greedy


def whole_chain(model: Model, pairs: Integers) -> Chain:
    """The chain of the policy that plays `pairs`, over every state."""
    return follow(model, certain(pairs), np.arange(model.states))


def margin(played: Floats, values: Floats) -> float:
    """How much better an action must look for rounding not to explain it.

    `played` holds the action values of the policy's own pairs, which would equal `values`.
    """
    return float(2 * np.abs(played - values).max() + ROUNDING * np.abs(values).max())


def improve_discounted(search: Search, pairs: Integers) -> Solution:
    """Howard's policy iteration, from the policy that plays `pairs`."""
    model, discount, tried = search.model, search.discount, set[int]()
    while True:
        chain = whole_chain(model, pairs)
        values = chain.in_model(model, equations.sums(chain, chain.rewards, discount))
        search.record(pairs, values)
        action_values = search.lookahead(values, discount)
        tie = margin(action_values[pairs], values)
        best, better = greedy(model, action_values, tie)
        improved = np.where(best > action_values[pairs] + 2 * tie, better, pairs)
        if repeats(tried, pairs, improved):
            return search.finish(better, values, margin(best, values) / (1 - discount))
        pairs = improved


def improve_average(search: Search, pairs: Integers) -> Solution:
    """Policy iteration for several closed classes: raise the gain first, and then the bias."""
    model, tried = search.model, set[int]()
    while True:
        gains, biases = gains_and_biases(model, whole_chain(model, pairs))
        search.record(pairs, gains)
        action_values = search.lookahead(biases).copy()
        tie = margin(action_values[pairs], gains + biases) + ROUNDING * np.abs(gains).max()
        if np.ptp(gains) > 0 or model.ending.any():
            prospects = search.lookahead(gains, rewarded=False)
            gain_tie = (
                margin(prospects[pairs], gains) + search.tolerance * np.abs(gains).max() / 100
            )
            highest = greedy(model, prospects)[0]
            action_values[prospects < for_pairs(model, highest) - gain_tie] = -np.inf
        else:
            gain_tie = 0.0
        best, better = greedy(model, action_values, tie)
        lagging = np.isneginf(action_values[pairs])
        switching = lagging if lagging.any() else best > action_values[pairs] + 2 * tie
        improved = np.where(switching, better, pairs)
        if repeats(tried, pairs, improved):
            return search.finish(better, gains, margin(best, gains + biases) + gain_tie, biases)
        pairs = improved


def repeats(tried: set[int], pairs: Integers, improved: Integers) -> bool:
    """Whether `improved` has been evaluated. Rounding can make tied policies take turns."""
    tried.add(hash(pairs.tobytes()))
    return hash(improved.tobytes()) in tried
