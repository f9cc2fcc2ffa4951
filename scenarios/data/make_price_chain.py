"""Write price-chain.csv: a made-up daily price that keeps 80% of its distance from 50."""

from pathlib import Path

import numpy as np
import pandas as pd

prices = np.arange(30, 75, 5)
expected = 50 + 0.8 * (prices - 50)
weights = np.exp(-(((prices - expected[:, None]) / 12) ** 2) / 2)
chances = (weights / weights.sum(axis=1, keepdims=True)).round(4)
chances += np.diag(1 - chances.sum(axis=1))
today, tomorrow = np.meshgrid(prices, prices, indexing="ij")
columns = {"state": today, "next_state": tomorrow, "probability": chances, "reward": tomorrow}
table = pd.DataFrame({name: column.ravel() for name, column in columns.items()})
table.to_csv(Path(__file__).with_name("price-chain.csv"), index=False, float_format="%.4f")
