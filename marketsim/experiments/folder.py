"""The files of a results folder, written and read."""

import glob
import json
import os
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from marketsim.errors import InputError
from marketsim.experiments.results import FRAMES, Frames, Results

FORMAT = 1
MANIFEST = "manifest.json"
SPREADSHEET_FRAMES = ("summary", "differences", "groups", "failures")
"""These are written as CSV too, unless they are empty."""
MOST_SPREADSHEET_CELLS = 100_000
"""So is each of the market's own tables, up to this size."""
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write(results: Results, folder: Path) -> None:
    """All of the data. The manifest marks a folder as finished results, so `seal` writes it."""
    (folder / "scenario.toml").write_text(tomli_w.dumps(results.scenario), encoding="utf-8")
    (folder / "cells.json").write_text(json.dumps(_shorten(results.cells)), encoding="utf-8")
    for name, frame in results.frames.items():
        frame.to_parquet(folder / f"{name}.parquet", index=False)
        if name == "summary" or (name in SPREADSHEET_FRAMES and len(frame)):
            write_csv(frame, folder / f"{name}.csv")
    (folder / "tables").mkdir(exist_ok=True)
    for name, file in _table_files(list(results.tables)).items():
        results.tables[name].to_parquet(folder / file, index=False)
        if results.tables[name].size <= MOST_SPREADSHEET_CELLS:
            write_csv(results.tables[name], (folder / file).with_suffix(".csv"))


def seal(results: Results, folder: Path) -> None:
    """Write the manifest, which lists the folder's own files."""
    results.manifest |= {
        "tables": _table_files(list(results.tables)),
        "files": sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()),
    }
    text = json.dumps(results.manifest, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def _table_files(names: list[str]) -> dict[str, str]:
    return {
        name: f"tables/{name if name.isidentifier() and name.islower() else number}.parquet"
        for number, name in enumerate(names, 1)
    }


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """For a spreadsheet: text that it would take for a formula gets a leading apostrophe."""
    texts = [name for name in table.columns if not pd.api.types.is_numeric_dtype(table[name])]
    safe = table.assign(**{name: table[name].astype(object).map(_as_text) for name in texts})
    # Without the byte-order mark, Excel misreads every letter beyond ASCII.
    safe.rename(columns=_as_text).to_csv(path, index=False, encoding="utf-8-sig")


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{cell}" if risky else cell


def _shorten(cells: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Later cells name the market's settings that they share with the first, which may be long."""
    first, shortened = cells[0]["scenario"]["market"], cells[:1]
    for cell in cells[1:]:
        market = cell["scenario"]["market"]
        shared = [key for key in market if key in first and market[key] == first[key]]
        own = market | dict.fromkeys(shared)
        shortened.append(cell | {"scenario": cell["scenario"] | {"market": own}})
    return shortened


def _lengthen(cells: list[dict[str, Any]]) -> list[dict[str, Any]]:
    first = cells[0]["scenario"]["market"]
    for market in (cell["scenario"]["market"] for cell in cells[1:]):
        market |= {key: first[key] for key, value in market.items() if value is None}
    return cells


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """None unless the folder holds results."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except OSError, ValueError:
        return None
    return manifest if isinstance(manifest, dict) and "format" in manifest else None


def load(given: str | os.PathLike[str]) -> Results:
    """Each table is read when it is first used."""
    folder = Path(given).expanduser().resolve()
    if (manifest := read_manifest(folder)) is None:
        unfinished = any(folder.parent.glob(f"{glob.escape(folder.name)}.unfinished-*"))
        hint = "Run the same command again to finish it." if unfinished else "Give a run's folder."
        raise InputError(f"{given} holds no results: it has no {MANIFEST}. {hint}")
    if manifest["format"] != FORMAT:
        raise InputError(
            f"{given} is in format {manifest['format']!r}, and this version of marketsim reads "
            f"format {FORMAT}. Upgrade marketsim."
        )
    try:
        cells = _lengthen(json.loads((folder / "cells.json").read_bytes()))
        files = _table_files(list(manifest["tables"]))
        scenario = tomllib.loads((folder / "scenario.toml").read_text("utf-8"))
    except (OSError, ValueError, LookupError) as error:
        raise InputError(f"{given} is damaged: {error}. Run the scenario again.") from None
    return Results(
        manifest,
        scenario,
        cells,
        Frames({name: partial(_read_table, folder / f"{name}.parquet") for name in FRAMES}),
        Frames({name: partial(_read_table, folder / file) for name, file in files.items()}),
        folder,
    )


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}. Run the scenario again.") from None
