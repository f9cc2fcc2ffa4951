"""The `[market]` table of an oligopoly."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Discriminator, Field, Tag

from marketsim.arrays import Floats
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.game.history import MAX_MEMORY, History
from marketsim.markets.game.seats import (
    LARGEST,
    LEARNER_DEFAULTS,
    ByAgent,
    Names,
    Number,
    check_regimes,
    for_each,
    named,
)
from marketsim.markets.oligopoly.demand import Demand, DemandShocks, Logit
from marketsim.markets.oligopoly.equilibria import Industry
from marketsim.markets.oligopoly.grids import Between
from marketsim.markets.oligopoly.market import OligopolyMarket
from marketsim.markets.oligopoly.presentation import PRESENTATION
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Grid, Span
from marketsim.tables import Column, Table

NO_SHOCKS = DemandShocks(values=(0.0,))
LOG_FEWEST_BUYERS = -20
"""The log of the smallest share of buyers that makes a logit market."""


def _form_of_firms(given: Any) -> str:
    if isinstance(given, int | float | np.number):
        return "a number"
    listed = isinstance(given, list | tuple) and all(isinstance(name, str) for name in given)
    return "names" if listed else "a table"


def _form_of_actions(given: Any) -> str:
    spanned = isinstance(given, dict) and {"from", "to"} & given.keys()
    derived = isinstance(given, Between | dict) and not spanned and not isinstance(given, Span)
    return "a range" if derived else "a grid"


class Firms(NamedTuple):
    names: list[str]
    industry: Industry


class Oligopoly(MarketSettings):
    """Firms set prices or quantities, period after period."""

    kind: Literal["oligopoly"] = "oligopoly"
    competition: Literal["price", "quantity"] = "price"
    """What the firms choose."""
    firms: Annotated[
        Annotated[Number, Tag("a number")]
        | Annotated[Names, Tag("names")]
        | Annotated[Table, Tag("a table")],
        Discriminator(_form_of_firms),
    ] = 2
    """Their number, their names, or a table with a `name` for each and, optionally, its
    `marginal_cost` and its `quality` (or `intercept`, or `reservation_price`)."""
    marginal_cost: ByAgent | None = None
    """Per unit: one number, or one for each firm. It is needed unless the table of firms has it."""
    demand: Demand = Logit()
    """Its `kind` is "logit" (the default), "linear" or "unit"."""
    demand_shocks: DemandShocks | None = None
    """Random changes in what buyers would pay."""
    actions: Annotated[
        Annotated[Between, Tag("a range")] | Annotated[Grid, Tag("a grid")],
        Discriminator(_form_of_actions),
    ] = Between()
    """The prices or quantities to choose among: a grid, or `{ count, beyond }` for a range from the
    Nash outcome to the joint monopoly's."""
    memory: int = Field(default=1, ge=0, le=MAX_MEMORY)
    """For how many past periods a firm sees everyone's choices. With turns, 1 shows the rivals'
    standing choices, and each more shows one earlier move."""
    timing: Literal["simultaneous", "alternating"] = "simultaneous"
    """All firms choose in every period, or they take turns while the others' choices stand."""

    presentation: ClassVar[Presentation] = PRESENTATION
    learner_defaults: ClassVar[Mapping[str, Any]] = LEARNER_DEFAULTS

    def _firms(self, *, first: bool) -> Firms:
        """Only after the `first` regime may a setting replace a whole column of the table."""
        key = self.demand.quality_key
        listed: dict[str, Any] = {}
        if isinstance(self.firms, Table):
            columns = [
                Column("name", "text", aliases=("firm",), unique=True),
                Column("marginal_cost", "number", None, ("cost",), low=0, high=LARGEST),
                Column(key, "number", None, ("quality",), low=-LARGEST, high=LARGEST),
            ]
            rows = self.firms.rows(columns, field="market.firms")
            names = named(list(rows["name"]), "firm", "market.firms")
            listed = {name: rows[name].to_numpy(float) for name in ("marginal_cost", key)}
        else:
            names = named(self.firms, "firm", "market.firms")
        costs = _by_firm(names, "marginal_cost", self.marginal_cost, listed.get("marginal_cost"))
        given = getattr(self.demand, key)
        if key not in self.demand.model_fields_set and np.isfinite(listed.get(key, np.nan)).any():
            given = None  # a default beside the user's own numbers would be on another scale
        qualities = _by_firm(names, f"demand.{key}", given, listed.get(key))
        for column, setting in (("marginal_cost", self.marginal_cost), (key, given)):
            if first and setting and np.isfinite(listed.get(column, np.nan)).all():
                raise InputError(
                    f"market.firms has a `{column}` for every firm, and the scenario gives one "
                    "too. Remove one of the two."
                )
        if min(costs) < 0:
            raise InputError("market.marginal_cost: a cost is below 0. Give 0 or more.")
        by_quantity = self.competition == "quantity"
        if by_quantity and self.demand.kind == "unit":
            raise InputError(
                "market.demand: with unit demand, any split of the market is an equilibrium in "
                'quantities. Use `competition = "price"`, or linear or logit demand.'
            )
        shocks = self.demand_shocks or NO_SHOCKS
        highest = max(np.subtract(qualities, costs)) + max(shocks.values)
        if isinstance(self.demand, Logit):  # someone always buys, but it may be next to nobody
            highest -= self.demand.outside_quality + self.demand.differentiation * LOG_FEWEST_BUYERS
        if highest <= 0:
            raise InputError(
                f"No firm can sell at a profit: the lowest `marginal_cost` is {min(costs):g}, and "
                f"the highest `{key}` in market.demand is {max(qualities):g}. Check both."
            )
        return Firms(names, Industry(self.demand.curve, by_quantity, qualities, costs, shocks))

    def _grids(self, regimes: Sequence[Industry]) -> Floats:
        if isinstance(self.actions, Between):
            return self.actions.grids(regimes)
        lowest = self.actions[0]
        if lowest < 0 or self.actions[-1] > LARGEST:
            raise InputError(f"market.actions: give each {self.competition} from 0 to {LARGEST:g}.")
        if lowest == 0 and self.competition == "quantity" and self.demand.kind == "logit":
            raise InputError(
                "market.actions: under logit demand a quantity of 0 has no price. Start above 0."
            )
        return np.tile(self.actions, (len(regimes[0].costs), 1))

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        names, industry = self._firms(first=self is regimes[0])
        check_regimes(regimes, "competition", "memory", "timing")
        every = [regime._firms(first=False) for regime in regimes]
        industries = [firms.industry for firms in every if firms.names == names]
        traits = np.array([[*each.costs, *each.qualities] for each in industries])
        described = [tuple(row) for row in traits.reshape(-1, len(names)).T]
        count = self.actions.count if isinstance(self.actions, Between) else len(self.actions)
        history = History(
            (count,) * len(names),
            self.memory,
            self.timing == "alternating" and len(names) > 1,
            len(industry.shocks.values) if industry.shocks.observed else 1,
            tuple(described.index(own) for own in described),
        )
        history.check_size(f"{OligopolyMarket.remedy} `solve` gives the same with `memory = 0`.")
        levels = max(len(each.shocks.values) for each in industries)
        return OligopolyMarket(names, industry, self._grids(industries), history, levels, objective)


def _by_firm(
    names: Sequence[str], key: str, given: tuple[float, ...] | None, listed: Floats | None
) -> tuple[float, ...]:
    """From the table of firms or the setting, which fills blanks and replaces a full column."""
    known = np.zeros(len(names), bool) if listed is None else np.isfinite(listed)
    if given is not None:
        values = np.array(for_each(given, names, "firm", f"market.{key}"))
        mixed = listed is not None and not known.all()
        return tuple((np.where(known, listed, values) if mixed else values).tolist())  # type: ignore[arg-type]
    if listed is None or not known.all():
        missing = names[int(known.argmin())]
        raise InputError(f"market.{key}: {missing} has none. Give it here or in a table of firms.")
    return tuple(listed.tolist())
