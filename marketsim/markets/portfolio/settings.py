"""The `[market]` table of a portfolio."""

from collections.abc import Sequence
from math import comb
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from marketsim.arrays import Floats
from marketsim.engine.findings import MARKET
from marketsim.engine.limits import check_size
from marketsim.engine.lotteries import ragged_lotteries
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.portfolio.drift import drift, mixes, return_points
from marketsim.markets.portfolio.market import PortfolioMarket
from marketsim.markets.portfolio.presentation import PRESENTATION
from marketsim.markets.portfolio.rule import Book
from marketsim.markets.presentation import Presentation
from marketsim.markets.regimes import Transitions, transition_matrix
from marketsim.markets.settings import MarketSettings
from marketsim.settings import NonNegative
from marketsim.tables import Column, Table

Correlation = Annotated[float, Field(ge=-1, le=1)]
MAX_ASSETS = 6
COLUMNS = (
    Column("asset", "text", aliases=("name",)),
    Column("regime", "text", default="Always"),
    Column("mean", "number", low=-1, high=10),
    Column("volatility", "number", aliases=("std",), low=0, high=10),
)


class Portfolio(MarketSettings):
    """An investor who sees the regime splits its wealth between risky assets and cash."""

    kind: Literal["portfolio"] = "portfolio"
    returns: Table
    """Rows of `asset`, `regime`, and the `mean` and `volatility` of its return in one period, where
    0.01 is 1%. With one regime, leave that column out."""
    transitions: Transitions | None = None
    """For each regime, in the order in which they first appear, the chance of each next period."""
    correlation: Correlation | tuple[tuple[Correlation, ...], ...] = 0.0
    """Between the assets' returns within a regime: one number for every two, or a matrix."""
    interest_rate: float = Field(default=0.0, gt=-1, lt=1)
    """What cash earns in a period."""
    risk_aversion: NonNegative
    """γ: a period's reward is the expected return, less γ/2 times its variance, less costs."""
    transaction_cost: float = Field(default=0.0, ge=0, lt=1)
    """As a share of each amount of a risky asset that is bought or sold."""
    weight_step: float = Field(default=0.05, ge=1e-4, le=1)
    """Weights are multiples of this."""

    presentation: ClassVar[Presentation] = PRESENTATION

    @field_validator("weight_step")
    @classmethod
    def _divides_wealth(cls, step: float) -> float:
        if abs(round(1 / step) * step - 1) > 1e-6:
            raise ValueError("give a step that divides 1, such as 0.1, 0.05 or 0.02")
        return step

    def _moments(self) -> tuple[list[str], list[str], Floats, Floats]:
        """The regimes, the assets, and the means and volatilities by both."""
        rows = self.returns.rows(COLUMNS, field="market.returns")
        in_regime, regimes = pd.factorize(rows["regime"].to_numpy())
        of_asset, assets = pd.factorize(rows["asset"].to_numpy())
        if len(assets) > MAX_ASSETS or MARKET in assets:
            raise InputError(
                f"market.returns takes up to {MAX_ASSETS} assets, none named {MARKET!r}."
            )
        places = np.ravel_multi_index((in_regime, of_asset), shape := (len(regimes), len(assets)))
        counts = np.bincount(places, minlength=shape[0] * shape[1]).reshape(shape)
        if len(wrong := np.argwhere(counts != 1)):
            regime, asset = wrong[0]
            raise InputError(
                f"market.returns has {counts[regime, asset]} rows for {assets[asset]} in "
                f"{regimes[regime]}. Give one for each asset in each regime."
            )
        means, volatilities = (
            rows[key].to_numpy()[places.argsort()].reshape(shape) for key in ("mean", "volatility")
        )
        return list(regimes), list(assets), means, volatilities

    def _correlations(self, count: int) -> Floats:
        if isinstance(self.correlation, float):
            matrix = np.where(np.eye(count), 1, self.correlation)
        elif [len(row) for row in self.correlation] == [count] * count:
            matrix = np.array(self.correlation)
        else:
            raise InputError(f"market.correlation needs one number, or {count} rows of {count}.")
        well_formed = np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)
        if not well_formed or np.linalg.eigvalsh(matrix)[0] < -1e-9:
            raise InputError(
                "market.correlation describes no possible returns. It must be symmetric and "
                "positive semidefinite, with 1 on its diagonal."
            )
        return matrix

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        from scipy import sparse

        names, assets, means, volatilities = self._moments()
        steps = round(1 / self.weight_step)
        chances, correlations = (
            transition_matrix(self.transitions, names),
            self._correlations(len(assets)),
        )
        count = comb(steps + len(assets), steps)
        pairs = len(names) * count**2
        check_size(
            len(names) * count, PortfolioMarket.remedy, pairs, pairs * len(names) * 2 ** len(assets)
        )
        sums = mixes(len(assets), steps)
        weights, blocks, earned = np.diff(sums, prepend=0) / steps, [], []
        for name, onward, mean, volatility in zip(names, chances, means, volatilities, strict=True):
            returns = return_points(mean, volatility, correlations)
            if returns.min() <= -1:
                raise InputError(
                    f"market.returns: in {name} an asset could lose all its value in a period. "
                    "Give shares, such as 0.05 for 5%, or use shorter periods."
                )
            drifts = drift(sums, steps, returns, self.interest_rate)
            blocks.append(sparse.hstack([chance * drifts for chance in onward], format="csr"))
            earned.append(self.interest_rate + weights @ (returns - self.interest_rate).T)
        moves, outcomes = sparse.vstack(blocks, format="csr"), np.concatenate(earned)
        moves.eliminate_zeros()
        book = Book(
            weights,
            outcomes.mean(axis=1),
            outcomes.var(axis=1),
            moves.indptr.astype(np.int64),
            np.column_stack(np.divmod(moves.indices.astype(np.int64), count)),
            self.risk_aversion,
            self.transaction_cost,
        )
        return PortfolioMarket(
            names, assets, book, ragged_lotteries(np.diff(book.first_move), moves.data), objective
        )
