"""Cells' tables stacked into one with their keys in front, and taken apart again."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd


def labels(values: Sequence[Any], codes: Any, *, compact: bool = False) -> Any:
    """The column `values[codes]`. If `compact`, text is held as categories."""
    if not (compact and len(values) and isinstance(values[0], str)):
        return pd.Series(values, dtype=None if len(values) else str).array.take(codes)
    numbers, distinct = pd.factorize(np.array(values, object))
    return pd.Categorical.from_codes(numbers.astype(np.int32)[codes], distinct)  # type: ignore[call-overload]


def with_keys(
    table: pd.DataFrame,
    keys: Sequence[Mapping[str, Any]],
    lengths: Sequence[int],
    *,
    compact: bool = False,
) -> pd.DataFrame:
    """The table, whose rows are those of each cell in turn, behind the cells' keys."""
    if not keys[0]:
        return table
    codes = np.repeat(np.arange(len(keys), dtype=np.int32), lengths)
    front = {key: labels([cell[key] for cell in keys], codes, compact=compact) for key in keys[0]}
    table = table.rename(columns={key: f"{key}_" for key in keys[0]})
    return pd.concat([pd.DataFrame(front), table], axis=1)


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """With text for headers, and a named index as columns."""
    names = [name for name in table.index.names if name is not None]
    if names and not set(names) & set(table.columns):
        table = table.reset_index()
    return table if all(isinstance(name, str) for name in table) else table.rename(columns=str)


def stack(tables: Sequence[pd.DataFrame], columns: Sequence[str] = ()) -> pd.DataFrame:
    """One table that Parquet can hold: a column that mixes numbers and words becomes text."""
    filled = [table for table in tables if len(table)] or tables[:1]
    if not filled:
        return pd.DataFrame(columns=list(columns))
    table = pd.concat(filled, ignore_index=True)
    for name in table.columns[table.dtypes == np.dtype(object)]:
        if pd.api.types.infer_dtype(table[name]) in ("mixed", "mixed-integer"):
            table[name] = table[name].map(str, na_action="ignore")
    return table


def restore(table: pd.DataFrame, columns: Mapping[str, str], keys: Sequence[str]) -> pd.DataFrame:
    """One cell's rows with its own columns and types, which stacking with others may widen."""
    table = table.rename(columns={f"{key}_": key for key in keys if key in columns})
    table = table[list(columns)]
    narrower = {
        name: kind
        for name, kind in columns.items()
        if kind.startswith(("int", "uint", "float", "bool")) and str(table[name].dtype) != kind
    }
    return table.astype(narrower) if narrower else table
