"""The built store: its policies as target stocks, and their record on real prices."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Integers, offsets, positions
from marketsim.engine.agent import MarketAgent
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.findings import Findings
from marketsim.engine.limits import MAX_WORK, check_size
from marketsim.engine.lotteries import ragged_lotteries
from marketsim.engine.market import Objective, Policies, Role
from marketsim.errors import InputError
from marketsim.learning.policy import Policy, is_certain, likeliest
from marketsim.markets.storage.backtest import follow, foresee
from marketsim.markets.storage.prices import FEWEST_IN_BAND, History, PriceChain
from marketsim.markets.storage.rule import DYNAMICS, OUTCOMES, Plant, Store

FITTED_SHARE = 2 / 3
"""The back-test fits the price model to this much of the series, and plays the rest."""
SHOWN_PERIODS = 168


class StorageOperator(MarketAgent):
    """Its properties describe the period in which it decides next."""

    @property
    def stock(self) -> float:
        return float(self.model.state[0] * self.model.market.data.plant.lot_size)

    @property
    def price(self) -> float:
        """Before its own trade moves it."""
        return float(self.model.market.data.prices[self.model.state[1]])

    @property
    def profit(self) -> float:
        """From the last period's trade, after costs."""
        return self.model.outcomes["trading_profit"]


class StorageMarket(DecisionMarket):
    """The action is the change of stock: from the most that can go out, upwards."""

    dynamics = DYNAMICS
    outcomes = OUTCOMES
    separable = True
    remedy = "Raise `lot_size`, or use fewer `price_bands` or a shorter `season`."
    data: Store

    def __init__(
        self, plant: Plant, chain: PriceChain, objective: Objective, notes: Sequence[str] = ()
    ) -> None:
        self.chain, self.notes, count = chain, list(notes), len(chain.states)
        states = count * plant.levels
        check_size(
            states, self.remedy, states * min(plant.charge + plant.discharge + 1, plant.levels)
        )
        levels = np.arange(plant.levels)
        self.lowest = np.maximum(levels - plant.discharge, 0)
        """For each level, where the first action leads."""
        allowed = np.minimum(levels + plant.charge, plant.levels - 1) - self.lowest + 1
        changes = (np.repeat(self.lowest - levels, allowed) + positions(allowed)) * plant.lot_size
        role = Role(
            "Operator",
            np.tile(allowed, count),
            np.tile(changes.round(9), count),
            True,
            None,
            "change",
        )
        counts = np.bincount(chain.origins)
        prices = chain.states["price"].to_numpy(np.float64, copy=True)
        store = Store(plant, prices, chain.impacts, offsets(counts), chain.moves)
        super().__init__(store, [role], [0, 0], objective, ragged_lotteries(counts, chain.weights))

    def agent_class(self, agent: int) -> type[Any]:
        return StorageOperator

    def states(self) -> Integers:
        numbers = np.arange(len(self.roles[0].allowed))
        return np.column_stack(np.divmod(numbers, self.data.plant.levels)[::-1])

    def observations(self, agent: int) -> pd.DataFrame:
        levels, now = self.states().T
        stocks = (levels * self.data.plant.lot_size).round(9)
        return self.chain.states.take(now).reset_index(drop=True).assign(stock=stocks)

    def rules_of_thumb(self, agent: int) -> Mapping[str, Callable[..., Policy]]:
        return {"buy_sell": self.buy_sell}

    def buy_sell(self, prices: Sequence[float]) -> Policy:
        """Fill at the full rate at or below the first price, and empty at or above the second."""
        if np.shape(prices) != (2,) or not prices[0] < prices[1]:
            raise InputError("`buy_sell` takes the price to buy at, and a higher one to sell at.")
        levels, now = self.states().T
        price, rest = self.data.prices[now], levels - self.lowest[levels]
        return np.select(
            [price <= prices[0], price >= prices[1]], [self.roles[0].allowed - 1, 0], rest
        )

    def _targets(self, policy: Policy) -> Integers:
        """The level that the policy goes to, by price state and level."""
        chosen = likeliest(policy, self.roles[0].first_pair)
        return chosen.reshape(-1, self.data.plant.levels) + self.lowest

    def _replays(self, policy: Policy) -> bool:
        return bool(self.chain.history and is_certain(policy) and not self.objective.horizon)

    def _on(self, policy: Policy, real: History) -> pd.DataFrame:
        """The policy on these prices, which it sees through the bands of the price model."""
        assert self.chain.history
        prices, path = np.array(real.prices, float), self.chain.history.states_of(real)
        table = follow(self.data.plant, self._targets(policy), path, prices, real.impact)
        played = pd.DataFrame(table, columns=[*OUTCOMES, "reward"])
        played.insert(0, "price", prices)
        if isinstance(real.prices.index, pd.DatetimeIndex):
            played.insert(0, "time", real.prices.index)
        played.insert(0, "period", np.arange(1, len(prices) + 1))
        return played

    def _foresight(self, real: History) -> float:
        if len(real.prices) * int(self.roles[0].first_pair[self.data.plant.levels]) > MAX_WORK:
            return np.nan
        return foresee(self.data.plant, np.array(real.prices, float), real.impact)

    @cached_property
    def _backtest(self) -> Findings:
        found, history = Findings(), self.chain.history
        if history is None or self.objective.horizon:
            return found
        found.add(foresight_value=self._foresight(history))
        cut = round(FITTED_SHARE * len(history.prices))
        early, late = history.part(slice(cut)), history.part(slice(cut, None))
        if early.cycles < 2 * FEWEST_IN_BAND:
            found.notes.append("The prices are too few to hold some back for a back-test.")
            return found
        fitted = StorageMarket(self.data.plant, early.chain(), self.objective)
        value, most = (
            fitted._on(fitted.optimal_policy(), late)["reward"].mean(),
            self._foresight(late),
        )
        found.add(backtest_value=value, backtest_capture=value / most if most > 0 else np.nan)
        return found

    def explain(self, policy: Policy) -> Findings:
        found = super().explain(policy)
        if not self.data.plant.consumption:
            del found.metrics["consumer_saving", "market"]
        if self.chain.history and self._replays(policy):
            found.add(replayed_value=self._on(policy, self.chain.history)["reward"].mean())
        return found

    def solve(self) -> Findings:
        found = super().solve().absorb(self._backtest)
        found.add(lot_size=self.data.plant.lot_size)
        found.notes += self.notes
        return found.absorb(self._sample(self.optimal_policy(), "optimal_sample"))

    def details(self, policies: Policies) -> Findings:
        return super().details(policies).absorb(self._sample(policies[0], "learned_sample"))

    def _sample(self, policy: Policy, name: str) -> Findings:
        if not self._replays(policy):
            return Findings()
        return Findings(tables={name: self.replay([policy], 0).tail(SHOWN_PERIODS)})

    def replay(self, policies: Policies, seed: int, periods: int | None = None) -> pd.DataFrame:
        """On the real prices if there are any, and otherwise on drawn ones."""
        if self.chain.history and self._replays(policies[0]):
            return self._on(policies[0], self.chain.history.part(slice(periods)))
        return super().replay(policies, seed, periods)
