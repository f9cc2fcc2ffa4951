"""Lines, transformers and links in PyPSA's columns, which ASSUME uses too."""

import pandas as pd

from marketsim.errors import InputError
from marketsim.markets.electricity.importers.folder import Folder
from marketsim.tables import Column

NAME = Column("name", "text", unique=True)
ACTIVE = Column("active", "flag", True)
ELECTRIC = ("ac", "dc", "electricity", "low voltage")
OHMS_PER_KM = {
    "Al/St 240/40 2-bundle 220.0": 0.301,
    "Al/St 240/40 3-bundle 300.0": 0.265,
    "Al/St 240/40 4-bundle 380.0": 0.246,
    "Al/St 490/64 4-bundle 380.0": 0.16,
    "Al/St 560/50 4-bundle 750.0": 0.276,
}
"""The reactances of PyPSA's standard transmission lines, which an export leaves out."""
_ENDS = (NAME, Column("bus0", "text"), Column("bus1", "text"), ACTIVE)


def numbers(**defaults: float | None) -> list[Column]:
    return [Column(name, "number", default) for name, default in defaults.items()]


def rating_columns(name: str) -> list[Column]:
    ratings = [Column(name, "number", 0.0, low=0), Column(f"{name}_opt", "number", None)]
    return [*ratings, Column(f"{name}_extendable", "flag", False)]


def rating(folder: Folder, file: str, rows: pd.DataFrame, name: str) -> pd.Series[float]:
    """What was built, if the network was solved with investment, and otherwise what stands."""
    extendable, built = rows[f"{name}_extendable"], rows[f"{name}_opt"]
    if (extendable & built.isna()).any():
        folder.ignore(file, f"{name}_extendable")
    return built.clip(lower=0).where(extendable & built.notna(), rows[name])


def electric_buses(folder: Folder) -> pd.DataFrame:
    """v_nom and carrier, by the name of each bus that carries electricity."""
    columns = [NAME, Column("carrier", "text", "AC"), *numbers(v_nom=1.0)]
    buses = folder.rows("buses.csv", columns).set_index("name")
    electric = buses["carrier"].str.lower().isin(ELECTRIC)
    return buses.assign(electric=electric if electric.any() else True)


def in_service(folder: Folder, file: str, rows: pd.DataFrame, buses: pd.DataFrame) -> pd.DataFrame:
    """The rows that are active, and that touch only buses of electricity."""
    ends = rows[rows.columns.intersection(["bus", "bus0", "bus1"])]
    for row, bus in ends.stack().items():
        if bus not in buses.index:
            name = rows["name"][row[0]]  # type: ignore[index]
            raise InputError(
                f"folder: {file} puts {name!r} at the bus {bus!r}. Add it to buses.csv."
            )
    electric = ends.isin(set(buses.index[buses["electric"]])).all(axis=1)
    for name in rows["name"][~electric]:
        folder.ignore(file, name, "all that touches another carrier than electricity")
    return rows[electric & rows["active"]]


def read_branches(folder: Folder, buses: pd.DataFrame) -> pd.DataFrame | None:
    """The pool's `lines`, with reactances per unit of 1 MVA."""
    parts = [read(folder, buses) for read in (_lines, _transformers, _links)]
    found = [part for part in parts if part is not None and len(part)]
    return pd.concat(found, ignore_index=True) if found else None


def _as_lines(rows: pd.DataFrame, **columns: pd.Series[float]) -> pd.DataFrame:
    return pd.DataFrame({"name": rows["name"], "from": rows["bus0"], "to": rows["bus1"], **columns})


def _passive(folder: Folder, file: str, buses: pd.DataFrame, **more: float) -> pd.DataFrame | None:
    columns = [*_ENDS, Column("type", "text", ""), *rating_columns("s_nom")]
    rows = folder.optional_rows(file, [*columns, *numbers(x=0.0, s_max_pu=1.0, **more)])
    if rows is None:
        return None
    rows = in_service(folder, file, rows, buses)
    return rows.assign(limit=rating(folder, file, rows, "s_nom") * rows["s_max_pu"])


def _need(file: str, rows: pd.DataFrame, lacking: pd.Series[bool], what: str) -> None:
    if lacking.any():
        name, kind = rows[lacking].iloc[0][["name", "type"]]
        typed = f" Its type is {kind!r}: call `calculate_dependent_values()` before the export."
        raise InputError(f"folder: {file} gives {name!r} no {what}.{typed if kind else ' Add it.'}")


def _lines(folder: Folder, buses: pd.DataFrame) -> pd.DataFrame | None:
    rows = _passive(folder, "lines.csv", buses, r=0.0, length=0.0, num_parallel=1.0)
    if rows is None:
        return None
    own = folder.optional_rows("line_types.csv", [NAME, *numbers(x_per_length=0.0)])
    types = OHMS_PER_KM | ({} if own is None else dict(own.to_numpy()))
    rows = rows[(rows["num_parallel"] > 0) | (rows["type"] == "")]
    typed = rows["type"].map(types).astype(float) * rows["length"] / rows["num_parallel"]
    ohms = typed.fillna(rows["x"]).mask(rows["bus0"].map(buses["carrier"]) == "DC", rows["r"])
    _need("lines.csv", rows, (ohms == 0) & (rows["type"] != ""), "reactance `x`")
    reactance = ohms / rows["bus0"].map(buses["v_nom"]).astype(float) ** 2
    return _as_lines(rows, reactance=reactance, limit=rows["limit"])


def _transformers(folder: Folder, buses: pd.DataFrame) -> pd.DataFrame | None:
    rows = _passive(folder, "transformers.csv", buses, tap_ratio=1.0)
    if rows is None:
        return None
    _need("transformers.csv", rows, rows["x"] * rows["s_nom"] == 0, "`x` or no `s_nom`")
    reactance = rows["x"] / rows["s_nom"] * rows["tap_ratio"]
    return _as_lines(rows, reactance=reactance, limit=rows["limit"])


def _links(folder: Folder, buses: pd.DataFrame) -> pd.DataFrame | None:
    columns = [*_ENDS, *rating_columns("p_nom"), *numbers(p_min_pu=0.0, p_max_pu=1.0)]
    rows = folder.optional_rows("links.csv", columns)
    if rows is None:
        return None
    rows = in_service(folder, "links.csv", rows, buses)
    for name in rows["name"][(rows["p_min_pu"] > 0) | (rows["p_max_pu"] < 0)]:
        folder.ignore("links.csv", name, "forced flows on links")
    size = rating(folder, "links.csv", rows, "p_nom")
    forward, back = rows["p_max_pu"].clip(lower=0), rows["p_min_pu"].clip(upper=0).abs()
    return _as_lines(rows, limit=size * forward, reverse_limit=size * back)
