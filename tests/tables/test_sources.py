import contextlib
import pickle
import tomllib

import numpy as np
import openpyxl
import pandas as pd
import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from marketsim.errors import InputError
from marketsim.tables import Column, Table, limits

TIMES = pd.date_range("2026-05-01 23:00", periods=3, freq="h")
LOAD = pd.Series([1.125, 2.375, 3.0], TIMES, name="demand")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_parquet_and_pandas_give_the_same_series(tmp_path):
    rows = [["Load"], [], [None, "Time", "Demand"], *([None, *item] for item in LOAD.items())]
    book = workbook(tmp_path / "load.XLSX", Notes=[["Made in", 2026]], Data=rows)
    LOAD.to_frame().to_parquet(tmp_path / "load.parquet")
    for source in (book, tmp_path / "load.parquet", LOAD, LOAD.to_frame(), LOAD.reset_index()):
        series = Table.model_validate(source).series(field="demand")
        assert series.to_dict() == LOAD.to_dict()


def test_a_workbook_with_two_tables_needs_its_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Low=[["demand"], [1]], High=[["demand"], [2], ["x"]])
    with pytest.raises(InputError, match=r"'Low', 'High'.*`sheet`"):
        Table(file=path).series(field="demand")
    assert Table(file=path, sheet="low").series(field="demand").tolist() == [1]
    with pytest.raises(InputError, match=r"row 3.*'x'"):
        Table(file=path, sheet=2).series(field="demand")


def test_a_workbooks_numbers_serve_as_names_and_its_text_as_numbers(tmp_path):
    path = workbook(tmp_path / "a.xlsx", A=[["bus", "size"], [1, 1.125], [2, "2,5"]])
    rows = Table(file=path).rows([Column("bus", "text"), Column("size", "number")])
    assert rows.to_numpy().tolist() == [["1", 1.125], ["2", 2.5]]


def test_a_spreadsheets_error_is_not_taken_for_a_blank(tmp_path):
    path = workbook(tmp_path / "a.xlsx", A=[["demand"], [1], ["#DIV/0!"], [3]])
    with pytest.raises(InputError, match="row 3"):
        Table(file=path).series(field="demand")


def test_stored_fractions_under_a_percent_sign_are_not_divided_again(tmp_path):
    path = workbook(tmp_path / "a.xlsx", A=[["wind (%)"], [0.35]])
    with pytest.raises(InputError, match="`unit"):
        Table(file=path).series(field="wind")
    assert Table(file=path, unit="").series(field="wind").tolist() == [0.35]


@pytest.mark.parametrize(
    "source",
    [
        [1, 2.5],
        np.array([1.0, np.nan]),
        np.eye(2),
        [{"name": "a", "size": np.int64(1)}, {"name": None}],
        {"a": [1], "b": [2]},
        LOAD.tz_localize("Europe/Paris"),
        {"file": __file__, "column": "a", "where": {"b": 1}},
    ],
)
def test_a_table_survives_toml_and_pickling(source):
    table = Table.model_validate(source)
    assert (
        Table.model_validate(tomllib.loads(tomli_w.dumps(table.model_dump(mode="json")))) == table
    )
    assert pickle.loads(pickle.dumps(table)) == table


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (3, "give a file name"),
        ({"column": "a"}, "either `file` or `inline`"),
        ({"inline": [1], "colum": "a"}, "Did you mean 'column'"),
        ({"inline": [1], "encoding": "rot13"}, "not an encoding"),
        ({"inline": [1], "timezone": "Paris"}, "no time zone"),
        ([[1, 2]], "one value"),
    ],
)
def test_wrong_settings_are_refused(source, message):
    with pytest.raises(ValidationError, match=message):
        Table.model_validate(source)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.ods", "a.parquet"])
def test_a_damaged_file_is_refused(saved, name):
    with pytest.raises(InputError, match="cannot be read as"):
        saved(b"PK\x03\x04 cut short", name).headers()


@pytest.mark.parametrize("what", ["bytes", "rows", "columns", "cells"])
def test_every_format_is_held_to_the_limits(saved, tmp_path, monkeypatch, what):
    frame = pd.DataFrame(np.ones((9, 3)), columns=["a", "b", "c"])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(limits, f"MAX_{what.upper()}", 2)
    for name in ("a.parquet", "a.xlsx", "a.csv"):
        with pytest.raises(InputError, match=f"{what}, and the limit is 2"):
            Table(file=tmp_path / name).headers()


def test_a_stray_far_cell_or_date_is_refused_before_the_space_between_is_allocated(saved, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "demand", 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="cells, and the limit"):
        Table(file=tmp_path / "a.xlsx").headers()
    text = "time,demand\n2026-01-01 00:00,1\n2026-01-01 00:01,1\n2226-01-01 00:00,1\n"
    with pytest.raises(InputError, match=r"row 4.*steps after row 2"):
        saved(text, fill="zero").series(field="demand")


SEEDS = [
    "time,demand\n2026-10-25 01:00,1.5\n2026-10-25 02:00,2\n2026-10-25 02:00,3\n",
    'Title;;\n\nname;demand [MWh];time\n"a";1.200,5;01/02/2026 1:00 PM\nb;(3);02/02/26\nTotal;3;\n',
    "Date\tHour\tload\n20260101\t1\t5 kW\n20260101\t24\t6%\n",
    "time,demand\n46000.5,1\n46001,2\n",
]
PIECES = [*'"\n\r\t\0,;.-:/ 09e()%€٣²', "inf", "1e308", "9999", "0000", "Jan", "+01:00", "24:00"]


@settings(max_examples=250, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(SEEDS),
    st.lists(
        st.tuples(st.integers(0, 100), st.integers(0, 9), st.sampled_from(PIECES)), max_size=4
    ),
    st.binary(max_size=2),
)
def test_a_mangled_file_is_read_or_refused_and_never_crashes(saved, text, edits, tail):
    for position, cut, piece in edits:
        text = text[:position] + piece + text[position + cut :]
    table = saved(text.encode() + tail)
    with contextlib.suppress(InputError):
        assert np.isfinite(table.series(field="f", quantity="power")).all()
    with contextlib.suppress(InputError):
        assert table.wide(field="f", gaps="keep").index.is_monotonic_increasing
    with contextlib.suppress(InputError):
        columns = [Column("time", "time", default=None), Column("demand", "whole", default=0)]
        assert table.rows(columns).index.is_unique


def test_an_owner_merged_down_beside_its_units_owns_each(tmp_path):
    path = workbook(tmp_path / "a.xlsx", A=[["owner", "size"], ["North", 1], [None, 2], [None, 3]])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("A2:A3")
    book.save(path)
    owners = Table(file=path).rows([Column("owner", "text", default="")]).owner
    assert owners.tolist() == ["North", "North", ""]
