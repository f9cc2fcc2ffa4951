"""What an oligopoly reports."""

from marketsim.figures.view import Metric
from marketsim.markets.game.presentation import TEST_METRICS

_OUTCOME = {
    "price": Metric("Price", "A firm's mean price. The market's is weighted by sales.", "per unit"),
    "quantity": Metric("Quantity", "What a firm sells.", "per period"),
    "total_quantity": Metric("Total quantity", "What all firms sell.", "per period"),
    "profit": Metric("Profit", "Revenue less cost.", "per period"),
    "consumer_surplus": Metric(
        "Consumer surplus", "What buyers gain over having none of the goods.", "per period"
    ),
    "total_surplus": Metric("Total surplus", "Consumer surplus and profit.", "per period"),
}
_BENCHMARKS = {
    "competitive": ("Competitive", "with prices at marginal cost"),
    "nash": ("Nash", "in the equilibrium of one period, with no grid"),
    "monopoly": ("Monopoly", "where the firms' total profit is highest, with no grid"),
}

METRICS = {
    **_OUTCOME,
    **{
        f"{prefix}_{name}": Metric(
            f"{word} {metric.label.lower()}", f"{metric.label} {where}.", metric.unit
        )
        for prefix, (word, where) in _BENCHMARKS.items()
        for name, metric in _OUTCOME.items()
    },
    "grid_equilibria": Metric(
        "Equilibria on the grid",
        "The pure equilibria of one period in which firms keep to their `actions`.",
        style="count",
    ),
    "grid_nash_profit_gain": Metric(
        "Profit gain from the grid alone",
        "The profit gain in the most profitable of the equilibria on the grid.",
        style="share",
    ),
    "profit_gain": Metric(
        "Profit gain",
        "(profit − Nash profit) / (monopoly profit − Nash profit), over the limit cycle.",
        style="share",
    ),
    "markup": Metric(
        "Markup", "(price − marginal cost) / marginal cost, where the cost is not 0.", style="share"
    ),
    "lerner_index": Metric(
        "Lerner index",
        "(price − competitive price) / price. A firm's competitive price is its marginal cost.",
    ),
    "market_share": Metric("Market share", "Of the units that the firms sell.", style="share"),
    "hhi": Metric("HHI", "The sum of the squared market shares, from 0 to 10,000."),
    "surplus_lost": Metric(
        "Surplus lost", "Competitive total surplus less the actual.", "per period"
    ),
    "consumer_loss": Metric(
        "Consumers' loss against Nash", "Nash consumer surplus less the actual.", "per period"
    ),
    **TEST_METRICS,
    "cut_punished": Metric(
        "Cuts answered by a cut",
        "The share of forced cuts to the period's best response after which the rivals' next mean "
        "price is lower than it would have been. With quantities, a cut is more output.",
        style="share",
    ),
    "cut_response": Metric(
        "Rivals' answer to a cut",
        "The change in the rivals' next mean price or quantity, over what it would have been.",
        style="share",
    ),
    "rise_punished": Metric(
        "Rises answered by a cut",
        "The placebo: the share of forced rises by one step of the grid after which the rivals' "
        "next mean price is lower than it would have been. With quantities, a rise is less output.",
        style="share",
    ),
    "rise_response": Metric(
        "Rivals' answer to a rise",
        "The change in the rivals' next mean price or quantity, over what it would have been.",
        style="share",
    ),
    "rise_punishment_length": Metric(
        "Length of the answer to a rise",
        "The periods after a forced rise until play is back on the cycle, where it comes back.",
        "periods",
    ),
}
