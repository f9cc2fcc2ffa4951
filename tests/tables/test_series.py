import numpy as np
import pandas as pd
import pytest

from marketsim.errors import InputError
from marketsim.tables import Table, align

HOURS = pd.date_range("2026-02-01 20:00", periods=8, freq="h")


def text_of(times, header="time", values=None, separator=";"):
    values = range(len(times)) if values is None else values
    rows = [f"{time}{separator}{value}\n" for time, value in zip(times, values, strict=True)]
    return f"{header}{separator}demand\n" + "".join(rows)


def read(table, **options):
    return table.series(field="demand", **options)


@pytest.mark.parametrize(
    "notation",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.000-05:00",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%Y %H:%M",
        "%a, %B %d, %Y %H:%M",
        "%Y%m%d%H%M",
        "%Y%m%d%H",
        "%d.%m.%Y %H:%M - 31.12.2026 00:00",
        "%d/%m/%Y %H:%M:%S (CET) - 31/12/2026 00:00:00 (CET)",
        "%Y-%m-%dT%H:%MZ/2026-12-31T00:00Z",
    ],
)
def test_times_read_the_same_in_any_notation(saved, notation):
    series = read(saved(text_of(HOURS.strftime(notation))))
    assert series.index.tolist() == HOURS.tolist()
    assert series.tolist() == list(range(8))
    assert series.attrs["hours"] == 1


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time", [f"{46054 + hour / 24:.5f}" for hour in range(20, 28)]),
        ("timestamp", [int(time.timestamp()) for time in HOURS]),
        ("Datum;Ende;Anfang", HOURS.strftime("%d.%m.%Y;%H:59;%H:%M")),
        ("Date;Hour", [f"{time.date()};{time.hour + 1}" for time in HOURS]),
        ("Date;Hour", [f"{time.date()};{time.hour}" for time in HOURS]),
        ("time", [f"{time:%d.%m.%Y %H:%M}-{time.hour + 1:02}:00" for time in HOURS]),
    ],
)
def test_serials_and_split_columns_give_the_same_times(saved, header, cells):
    assert read(saved(text_of(cells, header))).index.tolist() == HOURS.tolist()


def test_dates_that_read_two_ways_need_their_order(saved):
    text = text_of(["01/02/2026", "01/03/2026", "01/04/2026"])
    with pytest.raises(InputError, match=r"row 2.*two ways.*`date_order`"):
        read(saved(text))
    assert read(saved(text, date_order="month-first")).attrs["hours"] == 24
    assert read(saved(text, date_order="day-first")).index.month.tolist() == [2, 3, 4]


def test_one_day_that_reads_two_ways_gives_its_steps_and_claims_no_date(saved):
    series = read(saved(text_of(["02/03/2026 00:00", "02/03/2026 00:15"])))
    assert isinstance(series.index, pd.RangeIndex)
    assert series.attrs["hours"] == 0.25


@pytest.mark.parametrize("zone", ["Europe/Paris", "Europe/Lisbon", "America/Chicago"])
@pytest.mark.parametrize("notation", ["%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M%z"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_year_of_local_time_has_8760_hours_in_their_order(saved, zone, notation, order):
    times = pd.date_range("2025-01-01", periods=8760, freq="h", tz=zone).strftime(notation)
    series = read(saved(text_of(times[::order], values=range(8760)[::order])))
    assert series.tolist() == list(range(8760))
    assert series.index.equals(pd.date_range("2025-01-01", periods=8760, freq="h"))


def test_a_blank_row_for_the_hour_that_spring_skips_is_no_gap(saved):
    times = [f"29.03.2026 0{hour}:00" for hour in range(1, 5)]
    assert read(saved(text_of(times, values=[1, "", 2, 3]))).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("hours", "message"),
    [
        (["1:00", "2:00", "2:00", "3:00"], "row 4.*also the time of row 3"),
        (
            ["0:00", "1:00", "3:00", "4:00"],
            "after row 3 there is a gap at 2026-10-18 02:00.*`fill`",
        ),
        (["0:00", "1:00", "2:00", "2:25", "3:25"], "row 5.*between the steps of 1 hour"),
        (["0:00", "1:00", "25:00"], "row 4.*not a date"),
    ],
)
def test_uneven_times_on_an_ordinary_day_are_refused(saved, hours, message):
    with pytest.raises(InputError, match=message):
        read(saved(text_of([f"18.10.2026 {hour}" for hour in hours])))


@pytest.mark.parametrize(
    ("fill", "expected"),
    [("interpolate", [2, 4, 6, 8]), ("previous", [2, 2, 2, 8]), ("zero", [2, 0, 0, 8])],
)
def test_gaps_are_filled_only_as_asked(saved, fill, expected):
    text = text_of(HOURS[[0, 1, 3]], values=[2, "n/a", 8])
    assert read(saved(text, fill=fill)).tolist() == expected
    assert read(saved(text), gaps="keep").isna().tolist() == [False, True, True, False]


def test_energy_per_quarter_hour_becomes_power(saved):
    text = text_of(pd.date_range("2026-05-01", periods=2, freq="15min"), values=[500, 250])
    table = saved(text.replace("demand", "Netzlast [kWh] Original"))
    assert read(table, quantity="power").tolist() == [2, 1]
    assert read(saved(text, unit="MWh"), quantity="power").tolist() == [2000, 1000]
    undated = Table(inline=[5], unit="MWh", step_minutes=30)
    assert read(undated, quantity="power").tolist() == [10]


def test_the_column_is_found_only_when_one_fits(saved):
    assert read(saved("hour,note,MW\n1,a,5\n2,b,6\n")).tolist() == [5, 6]
    assert read(saved("price,Load (MW)\n1,5\n")).tolist() == [5]
    assert read(saved("5\n6\n7\n")).tolist() == [5, 6, 7]
    for header in ("Forecast,Actual Load", "demand,load", "Load (MW),Load (GW)"):
        with pytest.raises(InputError, match="Choose one with `column`"):
            read(saved(f"{header}\n1,2\n"))
    with pytest.raises(InputError, match="Did you mean 'steak'"):
        read(saved("fish,steak\n1,2\n", column="stake"))


def test_a_list_of_sales_adds_up_by_day(saved):
    text = "sold,item,quantity\n2026-05-01 09:13,Tea,2\n2026-05-01 17:40,tea,3\n"
    text += "2026-05-02 10:00,Jam,9\n2026-05-03 08:01,Tea,1\n2026-05-04 08:00,Tea,4\n"
    series = read(saved(text, where={"item": "TEA"}), daily_totals=True, gaps="keep")
    np.testing.assert_array_equal(series, [5, np.nan, 1, 4])
    assert series.attrs["hours"] == 24


def test_a_wide_table_takes_the_callers_names_and_bounds(saved):
    text = "time;wind onshore (%);Block (A);remark\n2026-05-01 00:00;35;0,5;ok\n"
    options = {"field": "f", "names": ["Wind Onshore"], "quantity": "share", "low": 0, "high": 1}
    assert saved(text).wide(**options).iloc[0].to_dict() == {"Wind Onshore": 0.35, "Block (A)": 0.5}
    with pytest.raises(InputError, match=r"row 2.*'35' must be between 0 and 1.*%"):
        saved(text.replace(" (%)", "")).wide(**options)


def test_headers_may_be_numbers(saved):
    frame = saved("time,1,2\n2026-05-01 00:00,5,6\n2026-05-01 01:00,7,8\n").wide(field="f")
    assert frame.to_dict("list") == {"1": [5, 7], "2": [6, 8]}
    assert saved("1,2\n5,6\n", header_row=1).wide(field="f").to_dict("list") == {"1": [5], "2": [6]}


def counting(start, count, step, zone=None):
    index = pd.date_range(start, periods=count, freq=step, tz=zone)
    return read(Table.model_validate(pd.Series(np.arange(count), index)))


def test_short_steps_are_averaged_and_long_ones_held():
    aligned = align(
        {
            "quarters": counting("2026-05-01 23:00", 8, "15min"),
            "hours": counting("2026-05-01", 48, "h"),
            "days": counting("2026-05-01", 2, "D"),
            "months": counting("2026-01-01", 12, "MS"),
            "undated": read(Table(inline=[7, 8])),
        }
    )
    values = [each.tolist() for each in aligned.values()]
    assert values == [[1.5, 5.5], [23, 24], [0, 1], [4, 4], [7, 8]]
    assert all(each.attrs["hours"] == 1 for each in aligned.values())


def test_series_in_different_zones_meet_at_the_same_instant():
    local = counting("2026-07-01 02:00", 2, "h", "Europe/Paris")
    assert align({"a": local, "b": counting("2026-07-01", 9, "h", "UTC")})["b"].tolist() == [0, 1]


def test_a_summer_week_finds_its_hours_in_a_year_of_local_time(saved):
    times = pd.date_range("2026-01-01", periods=8760, freq="h", tz="Europe/Paris")
    year = read(saved(text_of(times.strftime("%Y-%m-%d %H:%M"), values=times.hour)))
    assert align({"a": counting("2026-07-01 05:00", 2, "h"), "b": year})["b"].tolist() == [5, 6]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (("2026-05-01 01:00", 9, "h"), "wind.* does not cover demand"),
        (("2026-05-01", 3, "h"), "wind.* does not cover demand"),
        (("2026-04-30 23:30", 9, "h"), "steps of wind.* do not fit"),
        (("2026-05-01", 20, "25min"), "steps of wind.* do not fit"),
    ],
)
def test_series_that_do_not_line_up_are_refused_by_name(other, message):
    with pytest.raises(InputError, match=message):
        align({"demand": counting("2026-05-01", 4, "h"), "wind": counting(*other)})


def test_undated_series_must_be_equally_long():
    with pytest.raises(InputError, match=r"b .*has 3 rows, but a .*has 2"):
        align({"a": read(Table(inline=[1, 2])), "b": read(Table(inline=[1, 2, 3]))})


def test_times_of_day_alone_give_the_step(saved):
    text = text_of(["23:30", "23:45", "00:00"], values=[1, 2, 3]).replace("demand", "load (MWh)")
    series = read(saved(text), quantity="power")
    assert series.to_dict() == {0: 4, 1: 8, 2: 12}


def test_dates_and_units_that_cannot_be_read_are_not_passed_over(saved):
    with pytest.raises(InputError, match="not a date"):
        read(saved(text_of(["1 février 2026", "3 février 2026"])))
    with pytest.raises(InputError, match="does not convert"):
        read(saved("load (1000 MW)\n5\n"), quantity="power")


def test_a_unit_within_a_known_name_is_not_converted(saved):
    frame = saved("Solar 50 MW\n0.5\n").wide(field="f", names=["Solar 50 MW"], quantity="share")
    assert frame.to_dict("list") == {"Solar 50 MW": [0.5]}


def test_a_clock_change_shows_which_day_is_meant(saved):
    series = read(saved(text_of([f"11/1/2026 {hour}:00" for hour in (0, 1, 1, 2)])))
    assert series.index.equals(pd.date_range("2026-11-01", periods=4, freq="h"))


def test_a_bar_within_a_cell_is_not_taken_for_the_separator(saved):
    times = [f"25/10/2026 0{hour}:00 - 25/10/2026 0{hour + 1}:00,BZN|DE" for hour in (5, 6)]
    assert read(saved(text_of(times, "MTU (CET/CEST),Area", separator=","))).tolist() == [0, 1]
