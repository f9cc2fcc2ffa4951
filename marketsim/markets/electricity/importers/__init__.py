"""Other tools' input folders, read as they are: ASSUME's, and PyPSA's CSV export."""

from typing import TYPE_CHECKING, Any

from marketsim.engine.findings import Findings
from marketsim.errors import InputError
from marketsim.markets.electricity.importers.assume import read_assume
from marketsim.markets.electricity.importers.folder import Folder, Imported, Ready
from marketsim.markets.electricity.importers.pypsa import read_pypsa
from marketsim.markets.electricity.options import BusDemand
from marketsim.tables import Table

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity

READERS = {"powerplant_units.csv": read_assume, "generators.csv": read_pypsa}
"""By the file that tells the format."""
LISTED_OWNERS = 3


def imported(settings: Electricity) -> tuple[Electricity, Findings]:
    """The settings with the folder's tables where they give none, and what that leaves out."""
    if settings.folder is None:
        return settings, Findings()
    folder = Folder(settings.folder.path)
    read = next((read for file, read in READERS.items() if folder.has(file)), None)
    if read is None:
        raise InputError(
            f"folder: {folder.path} has neither ASSUME's powerplant_units.csv nor PyPSA's "
            "generators.csv. Name the folder that holds one."
        )
    tables = read(folder, network=settings.folder.network and settings.lines is None)
    found, changes = folder.findings(), _as_settings(tables, settings)
    learning = set(tables.units["owner"][~tables.units["renewable"]])
    takers = sorted(set(tables.units["owner"]) - learning)
    if takers and learning and settings.units is None and not settings.folder.renewables_learn:
        changes["price_takers"] = tuple(sorted({*takers, *settings.price_takers}))
        more = len(takers) - LISTED_OWNERS
        found.notes.append(
            f"Owners of renewable units alone take the price: {', '.join(takers[:LISTED_OWNERS])}"
            f"{f' and {more:,} more' if more > 0 else ''}. `renewables_learn` lets them learn."
        )
    return settings.model_copy(update=changes), found


def _as_settings(tables: Imported, settings: Electricity) -> dict[str, Any]:
    """The scenario's own tables come first. Its entries by name join the folder's."""
    changes: dict[str, Any] = {}
    if settings.units is None:
        changes["units"] = Table(inline=tables.units.drop(columns="renewable"))
    if settings.demand is None:
        changes["demand"] = BusDemand.model_construct(buses=Ready.of(tables.demand))
    if tables.lines is not None:
        changes["lines"] = Table(inline=tables.lines)
    for key in ("availability", "fuel_prices"):
        theirs, own = getattr(tables, key), getattr(settings, key)
        if theirs and (own in (None, 1.0) or isinstance(own, dict)):
            changes[key] = theirs | (own if isinstance(own, dict) else {})
    return changes
