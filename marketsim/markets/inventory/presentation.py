"""The inventory's metrics, and its finding in words."""

from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.inventory.back_test import METRIC_OF
from marketsim.markets.inventory.figures import PANELS
from marketsim.markets.presentation import Presentation, gap_finding

_HELD_OUT = "The mean over the history's held-out end. With a `fill_rate`, it leaves out shortage."
METRICS = {
    "order_today": Metric("Order today", "What the optimum orders with today's `stock`.", "units"),
    "policy_order_today": Metric(
        "Final policy's order today", "What the final policy would order instead.", "units"
    ),
    "back_test_cost": Metric(
        "Back-test: fitted optimum", f"The optimum of the history's first part. {_HELD_OUT}"
    ),
    "back_test_current_cost": Metric("Back-test: current rule", _HELD_OUT),
    "back_test_base_stock_cost": Metric(
        "Back-test: best base stock", f"The best level for the first part. {_HELD_OUT}"
    ),
    "back_test_min_max_cost": Metric(
        "Back-test: best (s, S)", f"The best pair of levels for the first part. {_HELD_OUT}"
    ),
    "back_test_fill_rate": Metric(
        "Back-test: fill rate", "That of the fitted optimum, in the held-out end.", style="share"
    ),
    "back_test_periods": Metric("Periods held out", "The back-test's length.", style="count"),
    "current_cost": Metric("Current rule's cost", "Exact, and measured as the optimal cost is."),
    "replayed_cost": Metric(
        "Replayed cost",
        "The mean when the whole history is replayed in order from empty stock. The policy was "
        "fitted to the same periods, so the back-test is the fairer guide to the future.",
    ),
    "cost_without_shortage": Metric(
        "Cost without shortage", "Ordering, holding and waste, in the long run.", "per period"
    ),
    "implied_shortage_cost": Metric(
        "Implied shortage cost", "The lowest at which the optimum reaches `fill_rate`.", "per unit"
    ),
    "fill_rate": Metric(
        "Fill rate", "The share of demand that is met at once from stock.", style="share"
    ),
    "mean_stock": Metric("Mean stock", "What is carried over at the end of a period.", "units"),
    "waste": Metric("Waste", "What passes its shelf life.", "units per period"),
    "order_frequency": Metric("Periods with an order", "In the long run.", style="share"),
    "reorder_point": Metric(
        "Reorder point",
        "The highest position at which the policy orders. It is given only if, in every state "
        "that it reaches, the policy orders up to one level at or below this point.",
        "units",
    ),
    "order_up_to": Metric("Order up to", "The position that such a policy restores.", "units"),
    "mean_demand": Metric("Mean demand", "As the model has it.", "units per period"),
    "lot_size": Metric("Lot size", "What the model counts as one.", "units"),
}
RIVALS = {
    "back_test_current_cost": "the current rule",
    "back_test_base_stock_cost": "the best base stock",
    "back_test_min_max_cost": "the best (s, S) rule",
}


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(phrases[:-1]), *phrases[-1:])))


def _back_test(view: View) -> str:
    if not view.has("back_test_cost"):
        return ""
    rows = view.tables["back_test"].set_index("policy").rename(index=METRIC_OF).to_dict("index")
    targeted = view.has("implied_shortage_cost")

    def score(metric: str) -> str:
        filled = f" at a fill rate of {rows[metric]['fill_rate']:.1%}" if targeted else ""
        return spell_number(rows[metric]["cost"]) + filled

    rivals = {metric: name for metric, name in RIVALS.items() if metric in rows}
    unclear = [name for m, name in rivals.items() if rows[m]["ci_low"] < 0 < rows[m]["ci_high"]]
    return (
        f"In a back-test on the last {view.mean('back_test_periods'):,.0f} periods, the policy "
        f"fitted to the earlier ones had a mean cost of {score('back_test_cost')}, against "
        f"{_listed([f'{score(metric)} for {name}' for metric, name in rivals.items()])}."
    ) + f" The difference from {_listed(unclear)} could be chance." * bool(unclear)


def _optimum(view: View) -> str:
    prefix = "optimal_" * view.has("policy_cost")
    sentences = [gap_finding(view)]
    if view.has("implied_shortage_cost"):
        sentences.append(
            f"The optimum fills {view.mean(f'{prefix}fill_rate'):.2%} of demand, and without "
            f"shortage it costs {spell_number(view.mean(f'{prefix}cost_without_shortage'))}."
        )
    if view.has("current_cost") and not view.has("back_test_cost"):
        sentences.append(f"The current rule costs {spell_number(view.mean('current_cost'))}.")
    when = "whenever stock on hand and on order is {:,.10g} or less"
    if view.has(f"{prefix}order_up_to"):
        sentences.append(
            f"The optimum orders up to {view.mean(f'{prefix}order_up_to'):,.10g} "
            f"{when.format(view.mean(f'{prefix}reorder_point'))}."
        )
    elif threshold := _threshold(view):
        point, *sizes = threshold
        amounts = " to ".join(f"{size:,.10g}" for size in dict.fromkeys(sizes))
        sentences.append(f"The optimum orders {amounts} units {when.format(point)}.")
    if view.has("order_today"):
        units = view.mean("order_today")
        sentences.append(f"Today, order {f'{units:,.10g}' if units else 'nothing'}.")
    return " ".join(sentences)


def _threshold(view: View) -> tuple[float, float, float] | None:
    """The reorder point and the range of orders, if the optimum sometimes waits and has one."""
    table = view.tables["optimal_policy"].dropna(axis=1, how="all")
    if {"weekday", "periods_since_review", "stage"} & set(table):
        return None
    usual = table[table["occupancy"] > 0]
    levels, orders = usual["position" if "position" in usual else "stock"], usual["order"]
    if not levels[orders > 0].max() < levels[orders == 0].min():
        return None
    return levels[orders > 0].max(), orders[orders > 0].min(), orders.max()


def _products(count: int) -> str:
    return f"{count:,} product{'s' * (count != 1)}"


def _totals(view: View) -> str:
    """For several products, each of which is a subject."""
    means = view.summary.pivot(index="subject", columns="metric", values="mean")
    sentences = []
    if "back_test_cost" in means:
        # Every total covers the same products.
        tested = means.dropna(subset="back_test_cost")
        rivals = [m for m in RIVALS if m in tested and tested[m].notna().all()]
        rows = view.tables["back_test"]
        weights = rows["part"].astype(str).map(means["mean_demand"])
        filled = (rows["fill_rate"] * weights).groupby(rows["policy"].map(METRIC_OF)).sum()

        def score(metric: str) -> str:
            """Costs without shortage cannot be compared unless their fill rates are."""
            rate = filled[metric] / (tested["mean_demand"].sum() or 1)
            targeted = "implied_shortage_cost" in means
            return spell_number(tested[metric].sum()) + f" at a fill rate of {rate:.1%}" * targeted

        sentences.append(
            f"In a back-test of {_products(len(tested))}, the policies fitted to earlier periods "
            f"had a total cost per period of {score('back_test_cost')}, against "
            f"{_listed([f'{score(metric)} for {RIVALS[metric]}' for metric in rivals])}."
        )
    learned = (
        f", and the final ones {spell_number(means['policy_cost'].sum())}"
        if "policy_cost" in means
        else ""
    )
    sentences.append(
        f"On the whole history, the optimal policies of {_products(len(means))} cost "
        f"{spell_number(means['optimal_cost'].sum())}{learned}."
    )
    if "order_today" in means:
        due = int((means["order_today"] > 0).sum())
        sentences.append(
            f"Today, {_products(due)} {'needs' if due == 1 else 'need'} an order: the table "
            "`orders` has the quantities."
        )
    return " ".join(sentences)


def _finding(view: View) -> str:
    if not view.has("optimal_cost"):
        return _totals(view) if len(view.by_subject("optimal_cost")) else ""
    return f"{_back_test(view)} {_optimum(view)}".strip()


PRESENTATION = Presentation(
    METRICS,
    headline=(
        *METRIC_OF.values(),
        "order_today",
        "optimal_cost",
        "policy_cost",
        "optimality_gap",
        "current_cost",
        "optimal_fill_rate",
        "fill_rate",
        "optimal_waste",
        "waste",
        "implied_shortage_cost",
        "regret",
        "optimal_replayed_cost",
        "replayed_cost",
    ),
    panels=PANELS,
    finding=_finding,
)
