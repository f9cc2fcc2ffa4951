"""Bringing several series to one time axis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from marketsim.errors import InputError
from marketsim.tables.timeline import MEAN_MONTH_HOURS, duration

HOUR = pd.Timedelta(hours=1)


def align(series: Mapping[str, Any]) -> dict[str, Any]:
    """The results of `Table.series` and `Table.wide`, by field, on one time axis.

    The first dated entry sets the span, and the others must cover it. Steps of up to an hour are
    averaged to the longest among them. A longer step, such as a day's fuel price, holds its value
    throughout. Undated values go with the rest if they are equally many.
    """
    if not series:
        return {}
    dated = {
        name: each for name, each in series.items() if isinstance(each.index, pd.DatetimeIndex)
    }
    lead = next(iter(dated or series))
    index, attrs = series[lead].index, dict(series[lead].attrs)
    if len(dated) > 1 and attrs.get("hours"):
        steps = [each.attrs.get("hours") or 0 for each in dated.values()]
        attrs["hours"] = max(step for step in steps if step <= max(1, attrs["hours"]))
        factor = attrs["hours"] / series[lead].attrs["hours"]
        if abs(len(index) / factor - round(len(index) / factor)) > 1e-6:
            raise InputError(
                f"{_label(lead, series[lead])} ends part of the way through a step of "
                f"{duration(attrs['hours'])}, which another series has. Trim it to whole steps."
            )
        index = index[:: round(factor)]
    aligned: dict[str, Any] = {}
    for name, each in series.items():
        if name in dated:
            values = _on_axis(name, each, index, attrs, _label(lead, series[lead]))
        elif len(each) in (len(index), len(series[lead])):
            values = each.to_numpy().reshape(len(index), -1, *each.shape[1:]).mean(axis=1)
        else:
            raise InputError(
                f"{_label(name, each)} has {len(each):,} rows, but {_label(lead, series[lead])} "
                f"has {len(index):,}. Give them equally many, or give both full dates."
            )
        if each.ndim == 1:
            aligned[name] = pd.Series(values, index, name=each.name)
        else:
            aligned[name] = pd.DataFrame(values, index, each.columns)
        shared = {key: attrs.get(key) for key in ("hours", "timezone", "timezone_guessed")}
        aligned[name].attrs = {**each.attrs, **shared}
    return aligned


def _label(name: str, series: Any) -> str:
    return f"{name} ({series.attrs['source']})" if "source" in series.attrs else name


def _on_axis(name: str, series: Any, index: Any, attrs: dict[str, Any], lead: str) -> Any:
    label = _label(name, series)
    hours = attrs.get("hours") or 1.0
    own = series.attrs.get("hours") or hours
    times = series.index + _clock_shift(label, series, index[0], attrs, lead)
    if times.equals(index):
        return series.to_numpy()
    monthly = own == MEAN_MONTH_HOURS
    end = times[-1] + (pd.offsets.MonthBegin() if monthly else own * HOUR)
    if index[0] < times[0] or index[-1] + min(hours, 28 * 24) * HOUR > end:
        raise InputError(
            f"{label} runs from {times[0]} to {times[-1]}, which does not cover {lead}, from "
            f"{index[0]} to {index[-1]}. Extend or trim one, or check `date_order` and `timezone`."
        )
    first = times.searchsorted(index, side="right") - 1
    ratio = max(hours / own, own / hours)
    lag = ((index - times[first]) / HOUR).to_numpy() / hours
    in_step = np.allclose(lag, lag.round() if own > hours else 0)
    if not in_step or not (monthly or np.isclose(ratio, round(ratio))):
        raise InputError(
            f"The steps of {label}, of {duration(own)} from {times[0]}, do not fit those of "
            f"{lead}, of {duration(hours)} from {index[0]}. Give them the same times."
        )
    parts = round(ratio) if own < hours else 1
    return series.to_numpy()[first[:, None] + np.arange(parts)].mean(axis=1)


def _clock_shift(label: str, series: Any, start: Any, attrs: dict[str, Any], lead: str) -> Any:
    """What to add to a series' times to read them on the axis' clock.

    A series that states no zone is taken to share the other's.
    """
    own, theirs = series.attrs.get("timezone"), attrs.get("timezone")
    if not (own or theirs) or (series.attrs.get("hours") or 0) >= 24:
        return pd.Timedelta(0)
    guessed = series.attrs.get("timezone_guessed") or attrs.get("timezone_guessed")
    if guessed and _offset(start, own or theirs) != _offset(start, theirs or own):
        raise InputError(
            f"{label} and {lead} keep different clocks, and one does not say which. Set `timezone`."
        )
    return _offset(start, theirs or own) - _offset(series.index[0], own or theirs)


def _offset(time: Any, zone: Any) -> Any:
    return time.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").utcoffset()
