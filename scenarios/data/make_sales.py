"""Make a delicatessen's sales export and its table of products. Run it to write both files.

Demand is drawn with a weekly pattern and served under a lean rule of thumb, so that the export
holds sales, which stop when the shelf is empty. On Sundays the shop is shut, and orders nothing.
"""

from pathlib import Path

import numpy as np
import pandas as pd

DATES = pd.date_range("2024-01-01", "2025-06-03")
WEEK = np.array([0.75, 0.8, 0.85, 1.0, 1.3, 1.9, 0.0])
"""Demand by day from Monday, over that of a Thursday."""
SPREAD = 25
"""The negative binomial's size: the higher, the nearer to Poisson."""
PRODUCTS = pd.DataFrame(
    [
        ("Olive oil", 3, 0.06, 5.0, 3, 2, 6, 9, 18),
        ("Coffee", 8, 0.08, 4.0, 3, 1, 4, 18, 34),
        ("Pasta", 14, 0.03, 1.0, 2, 1, 12, 30, 60),
        ("Honey", 1, 0.05, 4.5, 2, 3, 1, 3, 8),
        ("Wine", 6, 0.15, 6.0, 4, 1, 6, 13, 24),
    ],
    columns=[
        *("product", "demand", "holding_cost", "shortage_cost", "order_cost", "lead_time"),
        *("case_pack", "reorder_point", "order_up_to"),
    ],
)


def trade(product, rng):
    """The product's rows of the export, and its stock and orders on the morning after."""
    stock, due, rows = product.order_up_to, [0] * product.lead_time, []
    for date in DATES:
        position, order = stock + sum(due), 0
        if position <= product.reorder_point and WEEK[date.weekday()]:
            order = -((position - product.order_up_to) // product.case_pack) * product.case_pack
        stock, due = stock + due[0], [*due[1:], order]
        if mean := product.demand * WEEK[date.weekday()]:
            sold = min(stock, rng.negative_binomial(SPREAD, SPREAD / (SPREAD + mean)))
            stock -= sold
            rows.append((date, product.product, sold, int(stock == 0)))
    return rows, {"stock": stock + due[0], **{f"due_in_{n}": due[n] for n in range(1, len(due))}}


if __name__ == "__main__":
    rng, folder = np.random.default_rng(1), Path(__file__).parent
    sales, today = zip(*(trade(product, rng) for product in PRODUCTS.itertuples()), strict=True)
    rows = sorted(row for own in sales for row in own)
    export = pd.DataFrame(rows, columns=["date", "product", "units", "stock_out"])
    export.to_csv(folder / "sales.csv", index=False)
    products = PRODUCTS.drop(columns="demand").join(pd.DataFrame(today).astype("Int64"))
    products.to_csv(folder / "products.csv", index=False)
