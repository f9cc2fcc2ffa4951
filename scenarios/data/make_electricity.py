"""Write fleet.csv, load.csv and weather.csv: a made-up power system and a year of its hours."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

# Each firm's units: technology, MW and marginal cost per MWh.
FIRMS = {
    "Alder Power": [
        ("nuclear", 900, 11),
        ("coal", 600, 38),
        ("coal", 500, 43),
        ("gas", 450, 55),
        ("gas", 350, 66),
        ("peaker", 150, 112),
    ],
    "Birch Energy": [
        ("coal", 650, 36),
        ("coal", 450, 46),
        ("gas", 480, 53),
        ("gas", 400, 61),
        ("peaker", 170, 104),
    ],
    "Cedar Generation": [
        ("nuclear", 700, 12),
        ("coal", 400, 44),
        ("gas", 420, 58),
        ("peaker", 130, 121),
    ],
    "Dogwood Gas": [("gas", 500, 51), ("gas", 430, 57), ("gas", 320, 69), ("peaker", 150, 98)],
    "Elm Utilities": [("hydro", 350, 6), ("coal", 420, 41), ("gas", 330, 64)],
    "Fir Municipal": [("coal", 280, 48), ("gas", 300, 60), ("gas", 200, 74), ("peaker", 90, 135)],
    "Gorse Peaking": [("gas", 240, 78), ("peaker", 200, 92), ("peaker", 160, 108)],
}
RENEWABLES = [("Wind", "wind", 3200), ("Solar", "solar", 2000)]


def fleet() -> pd.DataFrame:
    rows = [
        (f"{firm.split()[0]} {number}", firm, *unit)
        for firm, units in FIRMS.items()
        for number, unit in enumerate(units, 1)
    ]
    rows += [(name, "Renewables", technology, size, 0) for name, technology, size in RENEWABLES]
    return pd.DataFrame(rows, columns=["name", "owner", "technology", "capacity", "marginal_cost"])


def wander(rng: np.random.Generator, hours: int, memory: float) -> np.ndarray:
    """Noise with a standard deviation of 1, which forgets over about `memory` hours."""
    kept = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(hours))


def year() -> pd.DataFrame:
    rng, time = np.random.default_rng(1), pd.date_range("2025-01-01", periods=8760, freq="h")
    hour, count = time.hour.to_numpy(), len(time)
    winter = np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 15) / 365)
    daytime = expit(1.3 * (hour - 6.5)) * expit(0.9 * (22 - hour))
    evening = np.exp(-(((hour - 18.5) / 2) ** 2))
    shape = 5200 + daytime * np.where(time.day_of_week < 5, 2100, 1200) + 650 * evening
    demand = shape * (1 + 0.11 * winter + 0.035 * wander(rng, count, 72))
    wind = expit(-1.05 + 0.4 * winter + 1.25 * wander(rng, count, 30))
    sun = (np.cos(2 * np.pi * (hour - 12.5) / 24) - 0.3 * winter).clip(min=0) / 1.3
    solar = sun * expit(0.6 + wander(rng, count, 20))
    columns = {"demand": demand.round().astype(int), "wind": wind.round(2), "solar": solar.round(2)}
    return pd.DataFrame(columns, time.strftime("%Y-%m-%d %H:%M").rename("time"))


if __name__ == "__main__":
    folder, hours = Path(__file__).parent, year()
    fleet().to_csv(folder / "fleet.csv", index=False)
    hours[["demand"]].to_csv(folder / "load.csv")
    hours[["wind", "solar"]].to_csv(folder / "weather.csv", float_format="%g")
