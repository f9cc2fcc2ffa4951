"""Forward sales, which pay their seller the contract price less the spot price."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from marketsim.arrays import Floats
from marketsim.errors import InputError
from marketsim.markets.electricity.fleet import Fleet
from marketsim.markets.electricity.outages import check_cells
from marketsim.markets.electricity.ownership import check_known
from marketsim.tables import Column

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity

_COLUMNS = (
    Column("owner", "text", None, ("company", "seller", "firm")),
    Column("quantity", "number", None, ("volume",), "MW", low=0),
    Column("share", "number", None, unit="share", low=0, high=2),
    Column("price", "number", None, ("strike", "strike_price"), "per MWh"),
)


class Contracts(NamedTuple):
    """By situation and owner. In an hour, they pay `value - quantity × spot price`."""

    quantity: Floats
    """In MW. Without contracts it has no rows."""
    value: Floats

    def exposure(self, weight: Floats) -> list[object] | None:
        """For each owner, what tells its contracts from another's."""
        if not len(self.quantity):
            return None
        means = (weight @ self.quantity).round(6), (weight @ self.value).round(6)
        return list(zip(*means, strict=True))


NO_CONTRACTS = Contracts(np.zeros((0, 0)), np.zeros((0, 0)))


def read_contracts(
    settings: Electricity, fleet: Fleet, output: Callable[[], Floats], prices: Floats
) -> Contracts:
    """From the competitive `prices` by situation, and `output` in MW by situation and unit.

    The contracts of an owner that has merged pass to the new firm.
    """
    if settings.contracts is None:
        return NO_CONTRACTS
    rows = settings.contracts.rows(_COLUMNS, field="contracts")
    for row in rows.index[rows["quantity"].isna() == rows["share"].isna()]:
        raise InputError(
            f"contracts: {settings.contracts.name}, row {row} needs either a `quantity` in MW or a "
            "`share` of competitive output."
        )
    units = fleet.units
    heirs = {part: firm for firm, parts in settings.mergers.items() for part in parts}
    numbers = {name: number for number, name in enumerate(fleet.owners)}
    known = {*numbers, *(part for part, firm in heirs.items() if firm in numbers)}
    check_known("contracts", "owner", rows["owner"].dropna(), known)
    check_cells(len(prices), len(units), "Use a shorter series, or leave out `contracts`.")
    produced = output() if rows["share"].notna().any() else np.zeros((0, 0))
    quantity, value = np.zeros((2, len(prices), len(numbers)))
    for owner, amount, share, price in rows[[each.name for each in _COLUMNS]].to_numpy():
        for seller in [owner] if isinstance(owner, str) else fleet.owners[: fleet.learners]:
            column = "owner" if seller in numbers else "former_owner"
            if np.isnan(share):
                sold = np.full(len(prices), amount)
            else:
                sold = share * produced[:, (units[column] == seller).to_numpy()].sum(axis=1)
            if energy := fleet.weight @ sold:
                fair = fleet.weight @ (sold * prices) / energy
                number = numbers[heirs.get(seller, seller)]
                quantity[:, number] += sold
                value[:, number] += sold * (fair if np.isnan(price) else price)
    return Contracts(quantity, value)
