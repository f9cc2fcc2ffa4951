"""The back-test: fit on the first part of a history, and score on the rest."""

from functools import cache, partial

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.findings import Findings
from marketsim.markets.inventory import playing
from marketsim.markets.inventory.demand import Observed
from marketsim.markets.inventory.fitting import Fitting
from marketsim.markets.inventory.model import InventoryModel
from marketsim.markets.inventory.playing import COST, HELD, ORDER, SALES, SHORT, WASTE

FEWEST_PERIODS = 14
"""In either part."""
BLOCKS = 10
"""Costs of neighbouring periods are linked through stock, so intervals rest on this many means."""
STUDENT = 2.262
"""The 97.5% point of Student's t, for `BLOCKS` - 1 degrees of freedom."""
SHIFT = 0.2
"""A note says so when mean demand moves by this share between the parts, and not by chance."""
FITTED, CURRENT, BASE_STOCK, MIN_MAX = (
    "fitted optimum",
    "current rule",
    "best base stock",
    "best (s, S)",
)
METRIC_OF = {
    FITTED: "back_test_cost",
    CURRENT: "back_test_current_cost",
    BASE_STOCK: "back_test_base_stock_cost",
    MIN_MAX: "back_test_min_max_cost",
}
SCORES = pd.Index(
    (
        *("reorder_point", "order_up_to", "cost", "extra_cost", "ci_low", "ci_high"),
        *("fill_rate", "mean_stock", "waste", "order_frequency"),
    )
)


def back_test(whole: Fitting, lot_size: float, *, by_period: bool) -> Findings:
    """Nothing from the held-out periods reaches a policy, not even the choice of a season."""
    terms, demand = whole.terms, whole.demand
    assert isinstance(demand, Observed)
    sales = demand.sales
    split = len(sales) - round(terms.back_test * len(sales))
    if min((~part).sum() for part in np.split(sales.closed, [split])) < FEWEST_PERIODS:
        note = (
            f"There is no back-test: it needs {FEWEST_PERIODS} open periods in each part. A "
            "policy from a short history is rough."
        )
        return Findings(notes=[note])
    past = terms.model_copy(update={"stock": None})
    season = terms.season or ("none" if terms.order_every > 1 else None)
    fitting = Fitting(past, Observed(sales.head(split), season), whole.objective)
    model = fitting.solved(lot_size, partial(InventoryModel, objective=whole.objective), level=True)
    search = playing.RuleSearch(model.layout, model.data, terms.fill_rate)
    level = search.base_stock()
    rules = {BASE_STOCK: (level - 1, level), MIN_MAX: search.reorder_rule()}
    if current := terms.current_rule:
        rules = {CURRENT: model.problem.in_lots(current.reorder_point, current.order_up_to)} | rules
    policies = {FITTED: model.optimal_policy()}
    policies |= {name: playing.rule_policy(model.layout, *rule) for name, rule in rules.items()}
    paths = demand.paths(lot_size)
    flows = np.array([_mean_flows(model, policy, paths)[split:] for policy in policies.values()])
    if terms.fill_rate:
        flows[..., COST] -= model.problem.shortage_cost * flows[..., SHORT]
    levels = np.array([(np.nan, np.nan), *rules.values()]) * lot_size
    found = _scores(list(policies), levels, flows, paths[:, split:].mean(), lot_size)
    opened = ~sales.closed
    found.notes += _shift(*np.split(paths[0, opened], [opened[:split].sum()]))
    if by_period:
        when = np.arange(split, len(sales)) + 1 if sales.dates is None else sales.dates[split:]
        costs = dict(zip(policies, flows[..., COST], strict=True))
        found.tables["back_test_costs"] = pd.DataFrame({"period": when, **costs})
    if (model.layout.bounds.largest < model.layout.bounds.ceilings).any():
        found.notes.append(
            "The model is large, so the back-test's rules of thumb had their orders capped at "
            "about one period's demand. That tends to flatter them."
        )
    return found


def _shift(earlier: Integers, later: Integers) -> list[str]:
    change = later.mean() - earlier.mean()
    error = np.sqrt(earlier.var() / len(earlier) + later.var() / len(later))
    if abs(change) <= max(SHIFT * earlier.mean(), 4 * error):
        return []
    return [
        f"Demand in the held-out periods was over {SHIFT:.0%} {'above' if change > 0 else 'below'} "
        "that before, and the model knows no trend. If the change will last, give only the recent "
        "history."
    ]


def _mean_flows(model: InventoryModel, policy: Integers, paths: Integers) -> Floats:
    """By period, with a last column that tells whether an order was placed."""
    total = np.zeros((paths.shape[1], WASTE + 2))
    for path in paths:
        flows = playing.live(model.layout, model.data, policy, path).flows
        total[:, :-1] += flows
        total[:, -1] += flows[:, ORDER] > 0
    return total / len(paths)


def _scores(
    names: list[str], levels: Floats, flows: Floats, demand: float, lot_size: float
) -> Findings:
    means, extra = flows.mean(axis=1), flows[..., COST] - flows[0, :, COST]
    edges = np.linspace(0, extra.shape[1], BLOCKS + 1).astype(int)
    blocks = np.add.reduceat(extra, edges[:-1], axis=1) / np.diff(edges)
    error = STUDENT * blocks.std(axis=1, ddof=1) / BLOCKS**0.5
    fill_rates, extra_cost = means[:, SALES] / (demand or np.nan), extra.mean(axis=1)
    found = Findings()
    found.add(
        **{METRIC_OF[name]: cost for name, cost in zip(names, means[:, COST], strict=True)},
        back_test_fill_rate=fill_rates[0],
        back_test_periods=extra.shape[1],
    )
    flowing = means[:, [HELD, WASTE]] * lot_size
    interval = extra_cost, extra_cost - error, extra_cost + error
    columns = levels, means[:, COST], *interval, fill_rates, flowing, means[:, -1]
    found.tables["back_test"] = pd.DataFrame(np.column_stack(columns), _index(*names), SCORES)
    return found


@cache
def _index(*names: str) -> pd.Index[str]:
    return pd.Index(names, name="policy")
