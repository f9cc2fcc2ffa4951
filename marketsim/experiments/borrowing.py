"""Policies and histories that a learner names but does not hold: files, results and models."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field, InstanceOf

from marketsim.engine.market import Market, Objective
from marketsim.engine.policy_tables import policy_from_rows, policy_table
from marketsim.errors import InputError
from marketsim.experiments import folder
from marketsim.experiments.policies import read_policy
from marketsim.experiments.results import Results
from marketsim.markets.settings import MarketSettings
from marketsim.settings import InputPath, Settings, Whole
from marketsim.tables import Table


class SavedPolicy(Settings):
    """A final policy of an earlier `run`, or the optimal one of a `solve`."""

    results: InputPath
    """The results folder."""
    replication: Whole = 0
    """Which replication's policy, counting from 0."""
    agent: str | None = None
    """Whose policy. By default that of the agent with the same name, or of the only one."""
    cell: dict[str, Any] = Field(default={})
    """The cell of a sweep or of cases, such as `{ case = "merger" }`. By default the first."""
    part: str | None = None
    """Which of several products. By default the one with the same name, or the only one."""


class Approximation(Settings):
    """A changed market, whose optimal policy is wanted."""

    market: InstanceOf[MarketSettings]
    discount: float | None
    horizon: int | None


type Loan = Table | SavedPolicy | Approximation


def borrow(loan: Loan, market: Market, agents: list[int], part: str | None) -> list[Any]:
    """For each of these agents, the rows or the policy that `loan` stands for."""
    if isinstance(loan, Table):
        return [loan.frame(field="file").to_dict("records")] * len(agents)
    if isinstance(loan, SavedPolicy):
        return [_saved(loan, market, agent, part) for agent in agents]
    settings = loan.market.parts().get(part, loan.market) if part else loan.market
    model = settings.build(Objective(loan.discount, loan.horizon), [settings])
    rows: list[Any] = [policy_table(model, n, model.optimal_policy(n)) for n in agents]
    return [policy_from_rows(market, n, own) for n, own in zip(agents, rows, strict=True)]


def _saved(loan: SavedPolicy, market: Market, agent: int, part: str | None) -> Any:
    manifest = folder.read_manifest(loan.results) or {}
    results = _load(loan.results, manifest.get("experiment"), manifest.get("replications"))
    rows = results.policy(
        loan.agent, loan.replication, cell=loan.cell, part=loan.part or _shared(results, part)
    )
    if "agent" in rows and rows["agent"].nunique() > 1:
        name = market.names[agent]
        if name not in (known := rows["agent"].unique().tolist()):
            raise InputError(
                f"{loan.results.name} has no agent {name!r}. Say whose policy to take, as in "
                f'`agent = "{known[0]}"`.'
            )
        rows = rows[rows["agent"] == name]
    return read_policy(market, agent, rows)


def _shared(results: Results, part: str | None) -> str | None:
    if "part" not in results.policies:
        return None
    if part is None and results.policies["part"].nunique() > 1:
        first = results.policies["part"].iloc[0]
        raise InputError(f'the results have several parts. Name one, as in `part = "{first}"`.')
    return part


@lru_cache(maxsize=1)
def _load(path: Path, *version: object) -> Results:
    """Every agent, product and cell may ask for the same folder."""
    return folder.load(path)


def kind_of_loan(description: Any) -> str | None:
    """The key that makes a rule's setting a loan, if it has one."""
    if not isinstance(description, Mapping):
        return None
    return next((key for key in ("file", "results", "model") if key in description), None)
