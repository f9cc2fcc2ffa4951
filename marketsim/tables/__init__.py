"""The one reader of users' tables: CSV, TSV, Excel, Parquet, inline rows and DataFrames."""

from marketsim.tables.alignment import align
from marketsim.tables.columns import Column
from marketsim.tables.table import Table

__all__ = ["Column", "Table", "align"]
