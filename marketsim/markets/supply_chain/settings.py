"""The `[market]` table of a supply chain."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Discriminator, Tag

from marketsim.arrays import Floats
from marketsim.engine.findings import MARKET
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.distributions import Distribution, check_lots
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.markets.supply_chain.design import Design
from marketsim.markets.supply_chain.market import SupplyChainMarket
from marketsim.markets.supply_chain.presentation import PRESENTATION
from marketsim.markets.supply_chain.rule import ECHELON, LOCAL, STOCK
from marketsim.settings import Positive
from marketsim.tables import Column, Table

MAX_STAGES = 50
MAX_WAIT = 200
MAX_PIPELINE = 100_000
"""The largest demand in lots, times the periods that the whole chain takes."""
INFORMATION = {"echelon": ECHELON, "local": LOCAL, "stock": STOCK}
STAGE_COLUMNS = (
    Column("name", "text", aliases=("stage",), unique=True),
    Column("holding_cost", "number", low=1e-12, high=1e12),
    Column("lead_time", "whole", low=0, high=MAX_WAIT),
    Column("order_delay", "whole", default=0, low=0, high=MAX_WAIT),
    Column("shortage_cost", "number", default=None, low=0, high=1e12),
)


def _form(given: Any) -> str:
    named = isinstance(given, dict) and given.keys() & {"distribution", "mean"}
    return "distribution" if named or isinstance(given, Distribution | int | float) else "history"


class SupplyChain(MarketSettings):
    """Stages in series. Each orders from the next, and the last from a source that never fails."""

    kind: Literal["supply-chain"] = "supply-chain"
    demand: Annotated[
        Annotated[Distribution, Tag("distribution")] | Annotated[Table, Tag("history")],
        Discriminator(_form),
    ]
    """Customers' demand per period: a distribution, or a history whose values are drawn from."""
    shortage_cost: Positive
    """Per unit and period that a customer waits."""
    stages: Table
    """Rows of `name`, `holding_cost` per unit and period, and `lead_time` in periods, from the
    stage that meets customers. `order_delay` is the periods that its orders take to reach its
    supplier. `shortage_cost` is what a later stage pays for its backlog, by default the first's."""
    costs: Literal["chain", "own"] = "chain"
    """Whether stages learn on the chain's cost, or each on its own stock and backlog."""
    information: Literal["echelon", "local", "stock"] = "echelon"
    """What a stage sees: its echelon's inventory position, which needs customers' demand to be
    shared; its own inventory position; or only its net stock, forgetting what it has on order."""
    lot_size: Positive = 1.0
    """The units in a lot. Demand is rounded to whole lots, and orders are whole lots."""

    presentation: ClassVar[Presentation] = PRESENTATION
    # A stage's experiments are its supplier's demand, so they must die away.
    learner_defaults: ClassVar[Mapping[str, Any]] = {"epsilon": "0.01 ** (t / T)"}

    def _masses(self) -> Floats:
        if isinstance(self.demand, Distribution):
            masses = self.demand.masses(self.lot_size)
        else:
            history = self.demand.series(field="market.demand", aliases=("demand", "sales"), low=0)
            check_lots(history.max() / self.lot_size)
            masses = np.bincount(np.rint(history / self.lot_size).astype(int)) / len(history)
        if not masses[1:].any():
            raise InputError("market.demand is always 0 lots. Raise it, or lower market.lot_size.")
        return masses

    def _stages(self) -> pd.DataFrame:
        stages = self.stages.rows(STAGE_COLUMNS, field="market.stages")
        if len(stages) > MAX_STAGES:
            raise InputError(f"market.stages has {len(stages):,} rows. The limit is {MAX_STAGES}.")
        if MARKET in set(stages["name"]):
            raise InputError(f"market.stages: the name {MARKET!r} is taken. Rename the stage.")
        stages["shortage_cost"] = stages["shortage_cost"].fillna(self.shortage_cost)
        if stages["shortage_cost"].iloc[0] != self.shortage_cost:
            raise InputError(
                f"market.stages: {stages['name'].iloc[0]} meets customers, so market.shortage_cost "
                "is its `shortage_cost`. Leave it blank in the table."
            )
        return stages

    def design(self) -> Design:
        """The chain in lots."""
        stages = self._stages()
        design = Design(
            list(stages["name"]),
            stages["holding_cost"].to_numpy() * self.lot_size,
            stages["shortage_cost"].to_numpy() * self.lot_size,
            stages["lead_time"].to_numpy(np.int64),
            stages["order_delay"].to_numpy(np.int64),
            self._masses(),
            self.lot_size,
            INFORMATION[self.information],
            self.costs == "chain",
        )
        _check_timing(design)
        return design

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        if objective.horizon:
            raise InputError("A supply chain is graded in the long run. Leave out `horizon`.")
        design = self.design()
        designs = [design if regime is self else regime.design() for regime in regimes]
        for other in designs:
            kept = "information", "lot_size", "lead_times", "order_delays"
            if not all(np.array_equal(getattr(design, key), getattr(other, key)) for key in kept):
                raise InputError(
                    "An event cannot change a supply chain's `information`, `lot_size`, stages or "
                    "delays, because goods are on their way. Compare them with `[cases]`."
                )
        max_order = max(each.largest_order for each in designs)
        ceiling = max(each.most_needed for each in designs)
        return SupplyChainMarket(design, max_order, ceiling, objective)


def _check_timing(design: Design) -> None:
    for stage, span in enumerate(np.diff(design.reaches, prepend=0)):
        name = design.names[stage]
        if span < 0:
            raise InputError(
                f"market.stages: orders take longer to reach {name} than it needs to restock, so "
                "with customers' demand shared no base stock is optimal. Set `information` to "
                f'"local", or shorten the `order_delay` of {design.names[stage - 1]}.'
            )
        if span == 0 and not (stage and design.information == ECHELON):
            raise InputError(
                f"market.stages: {name} orders after it meets demand, so its order counts from the "
                "next period at the soonest. Give it a `lead_time` of 1 or more."
            )
    if (pipeline := len(design.demand) * design.reaches[-1]) > MAX_PIPELINE:
        raise InputError(
            f"The chain could have {pipeline:,} lots on their way, and the limit is "
            f"{MAX_PIPELINE:,}. Raise market.lot_size, or use longer periods."
        )
