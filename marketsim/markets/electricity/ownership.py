"""Who owns each unit, before and after mergers and divestitures."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd

from marketsim.engine.findings import MARKET
from marketsim.errors import InputError, suggestion


def check_known(field: str, noun: str, names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first name that is not among those known."""
    for name in names:
        if name not in known:
            raise InputError(
                f"{field}: there is no {noun} {name!r}. {suggestion(name, sorted(known))}"
            )


def _destinations(field: str, deals: Mapping[str, Sequence[str]]) -> dict[str, str]:
    goes_to: dict[str, str] = {}
    for buyer, bought in deals.items():
        for name in bought:
            if goes_to.setdefault(name, buyer) != buyer:
                raise InputError(
                    f"{field}: {name!r} goes to both {goes_to[name]!r} and {buyer!r}. Keep one."
                )
    return goes_to


def reassign(
    units: pd.DataFrame,
    mergers: Mapping[str, Sequence[str]],
    divestitures: Mapping[str, Sequence[str]],
) -> pd.DataFrame:
    """The units with their `owner` after the deals, and their `former_owner`."""
    former = units["owner"].fillna(units["name"])
    merged, sold = _destinations("mergers", mergers), _destinations("divestitures", divestitures)
    check_known("mergers", "owner", merged, set(former))
    check_known("divestitures", "unit", sold, set(units["name"]))
    for firm in mergers:
        if merged.get(firm, firm) != firm:
            raise InputError(
                f"mergers: {firm!r} is both a new firm and a part of {merged[firm]!r}. List all "
                "the owners that join under one name."
            )
    owners = [
        sold.get(name, merged.get(owner, owner))
        for name, owner in zip(units["name"], former, strict=True)
    ]
    if MARKET in owners:
        raise InputError(f"units: results keep the name {MARKET!r} for totals. Rename that owner.")
    return units.assign(owner=owners, former_owner=former)


def rank_owners(units: pd.DataFrame, price_takers: Sequence[str]) -> tuple[list[str], list[str]]:
    """The owners that learn and those that take the price, each by name.

    A price taker that has joined a firm offers as that firm does.
    """
    owners = set(units["owner"])
    check_known("price_takers", "owner", price_takers, owners | set(units["former_owner"]))
    learners = sorted(owners.difference(price_takers))
    if not learners:
        raise InputError("price_takers: it names every owner. Leave out at least one, to learn.")
    return learners, sorted(owners.intersection(price_takers))
