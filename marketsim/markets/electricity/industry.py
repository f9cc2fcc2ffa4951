"""Who owns what, what they choose from and what they see, however the market clears."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim.arrays import Floats
from marketsim.engine.market import Role
from marketsim.markets.electricity.bands import Bands, read_bands
from marketsim.markets.electricity.fleet import Fleet, read_fleet
from marketsim.markets.electricity.menu import Menu, markup_base, read_menus

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity


@dataclass(frozen=True, eq=False)
class Industry:
    """One regime's fleet, with menus and observations that cover all regimes."""

    settings: Electricity
    fleet: Fleet
    menus: list[Menu]
    """For each owner."""
    bands: Bands
    price_cuts: Floats
    """The prices at which one remembered range ends and the next begins."""

    @cached_property
    def markup_base(self) -> float:
        return markup_base(self.fleet, self.settings.price_cap)

    @property
    def action_name(self) -> str:
        return "markup" if self.settings.offers is None else "offer"

    @cached_property
    def observations(self) -> pd.DataFrame:
        """A row for each band or, with a memory, for each band and range of the last price."""
        bands, cuts = self.bands.table(), self.price_cuts
        if not len(cuts):
            return bands
        ranges = {"last_price_above": [-np.inf, *cuts], "last_price_to": [*cuts, np.inf]}
        return bands.merge(pd.DataFrame(ranges), how="cross")

    def roles(self, exposure: Sequence[object] | None = None) -> list[Role]:
        """One for each owner that learns. Those with like units and `exposure` form a group.

        `exposure` has, for each owner, whatever else shapes its profit, such as its contracts.
        """
        fleet, roles = self.fleet, []
        traits = list(
            zip(
                fleet.capacity,
                fleet.mean_cost,
                fleet.mean_available.round(6),
                fleet.units["technology"],
                fleet.units["bus"].fillna(""),
                strict=True,
            )
        )
        groups: dict[object, str] = {}
        for number, name in enumerate(fleet.owners[: fleet.learners]):
            own = sorted(traits[fleet.first_unit[number] : fleet.first_unit[number + 1]])
            group = groups.setdefault((*own, exposure and exposure[number]), name)
            labels = self.menus[number].labels
            allowed = np.full(len(self.observations), len(labels))
            roles.append(Role(name, allowed, labels, group=group, action_name=self.action_name))
        return roles


def read_industry(settings: Electricity, regimes: Sequence[Electricity]) -> Industry:
    """Read the tables of every regime. `settings` is one of them."""
    fleet = read_fleet(settings)
    fleets = [(each, fleet if each is settings else read_fleet(each)) for each in regimes]
    memory = settings.price_memory or 1
    if isinstance(memory, int):
        cuts = np.linspace(0, max(each.price_cap for each in regimes), memory + 1)[1:-1].round(9)
    else:
        cuts = np.array(memory)
    menus, bands = read_menus(settings, fleet, fleets), read_bands(settings, fleet, fleets)
    return Industry(settings, fleet, menus, bands, cuts)
