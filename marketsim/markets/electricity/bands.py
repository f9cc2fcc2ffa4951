"""The bands of net demand that owners tell apart."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.markets.electricity.fleet import RESIDUE, Fleet
from marketsim.markets.electricity.menu import Regimes

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity

EVEN_BANDS = 8
PIVOTAL_OWNERS = 8
"""The default bands are cut where each of this many of the largest owners becomes pivotal."""


class Bands(NamedTuple):
    """Ranges of net demand, none of them empty in every regime."""

    band: Integers
    """For each situation."""
    lowest: Floats
    """For each band, the lowest net demand that occurs in it, in MW."""
    highest: Floats

    @property
    def names(self) -> list[str]:
        return [f"band {number + 1}" for number in range(len(self.lowest))]

    def table(self) -> pd.DataFrame:
        """A row for each band, numbered from 1."""
        numbers = np.arange(1, len(self.lowest) + 1)
        return pd.DataFrame(
            {"band": numbers, "net_demand_from": self.lowest, "net_demand_to": self.highest}
        )


def read_bands(settings: Electricity, fleet: Fleet, regimes: Regimes) -> Bands:
    """The bands, which cover the net demand of every regime."""
    net = np.concatenate([each.net_demand for _, each in regimes])
    weight = np.concatenate([each.weight for _, each in regimes])
    given = settings.demand_bands
    if given is None:
        cuts = np.concatenate(
            [_quantiles(net, weight, EVEN_BANDS), *(_pivots(each) for _, each in regimes)]
        )
    else:
        cuts = _quantiles(net, weight, given) if isinstance(given, int) else np.array(given)
    cuts = np.sort(cuts) + RESIDUE * max(each.demand.max() for _, each in regimes)
    used, band = np.unique(np.searchsorted(cuts, net), return_inverse=True)
    ranges = pd.Series(net).groupby(band)
    own = np.searchsorted(used, np.searchsorted(cuts, fleet.net_demand))
    return Bands(own, ranges.min().to_numpy(), ranges.max().to_numpy())


def _quantiles(net: Floats, weight: Floats, count: int) -> Floats:
    order = np.argsort(net)
    reached = np.cumsum(weight[order]) / weight.sum()
    return net[order][np.searchsorted(reached, np.arange(1, count) / count - RESIDUE)]


def _pivots(fleet: Fleet) -> Floats:
    """The net demand past which it cannot be met without each large owner, or at all."""
    owned = np.bincount(fleet.owner, fleet.mean_available)[: fleet.learners]
    supply = fleet.mean_available[~fleet.free].sum() + fleet.weight @ fleet.outage
    return supply - np.append(np.sort(owned)[-PIVOTAL_OWNERS:], 0)  # type: ignore[no-any-return]
