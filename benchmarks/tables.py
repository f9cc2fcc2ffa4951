"""Reading tables, against the times that we aim for."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_time

from marketsim.tables import Table


def write_files(folder):
    rng = np.random.default_rng(1)
    hours = pd.date_range("2025-01-01", periods=8760, freq="h", tz="Europe/Berlin", name="time")
    year = pd.DataFrame(rng.uniform(0, 5000, (8760, 10)).round(2), hours).add_prefix("site ")
    year.tz_convert(None).to_csv(folder / "clean.csv")
    year.to_csv(folder / "local.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    count = 1_000_000
    seconds = np.sort(rng.integers(0, 730 * 86_400, count))
    sales = {
        "sold": np.datetime64("2024-01-01T00:00:00") + seconds,
        "product": rng.choice(["tea", "jam", "bread", "milk"], count),
        "quantity": rng.integers(1, 9, count),
        "price": rng.uniform(1, 20, count).round(2),
    }
    pd.DataFrame(sales).to_csv(folder / "sales.csv", index=False)


def measure() -> list[dict]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder)
        clean, local = Table(file=folder / "clean.csv"), Table(file=folder / "local.csv")
        sales = Table(file=folder / "sales.csv", column="quantity")
        jobs = [
            ("Read a year of hours by 10 columns", lambda: clean.wide(field="load"), 0.05),
            (
                "Read the same with decimal commas and clock changes",
                lambda: local.wide(field="load"),
                0.2,
            ),
            (
                "Add up a million sales by day",
                lambda: sales.series(field="sales", daily_totals=True),
                1.0,
            ),
        ]
        return [
            {
                "work": work,
                "peer": "target",
                "ours_seconds": best_time(job, 3),
                "peer_seconds": target,
                "target_ratio": 1,
            }
            for work, job, target in jobs
        ]


if __name__ == "__main__":
    for record in measure():
        print(record)
