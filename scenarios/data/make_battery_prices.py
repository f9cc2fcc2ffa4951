"""Write battery-prices.csv: a made-up year of hourly power prices, with two peaks a day."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

rng = np.random.default_rng(1)
times = pd.date_range("2025-01-01", periods=8760, freq="h", name="time")
hours = times.hour.to_numpy()


def bump(centre, width):
    return np.exp(-(((hours - centre) / width) ** 2) / 2)


sunshine = np.repeat(rng.beta(2, 2, 365), 24)
weather = lfilter([1], [1, -0.95], rng.normal(0, 5, len(times)))
spikes = (rng.random(len(times)) < 0.04 * bump(19, 2)) * rng.exponential(120, len(times))
prices = 70 + 30 * bump(8, 1.5) + 55 * bump(19, 2) - 80 * sunshine * bump(13, 2.2)
prices += weather + spikes - 12 * (times.day_of_week >= 5)
table = pd.DataFrame({"price": prices.round(1)}, times)
table.to_csv(Path(__file__).with_name("battery-prices.csv"), date_format="%Y-%m-%d %H:%M")
