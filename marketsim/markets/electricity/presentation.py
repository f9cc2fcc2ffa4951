"""The electricity market's metrics, and its finding in words."""

from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.electricity.figures import PANELS
from marketsim.markets.electricity.network import presentation as network
from marketsim.markets.presentation import Presentation

_AT_COST = "when every unit offers at its marginal cost"
METRICS = {
    **network.METRICS,
    "price": Metric(
        "Price", "What load pays per unit served in the spot market, weighted by demand.", "per MWh"
    ),
    "competitive_price": Metric("Competitive price", f"The price {_AT_COST}.", "per MWh"),
    "hedged_price": Metric(
        "Price with contracts",
        "What load pays per unit served, if it is the buyer of all `contracts`.",
        "per MWh",
    ),
    "lerner_index": Metric(
        "Lerner index",
        "(price − competitive price) / price. An owner's weighs both by its own output.",
        style="share",
    ),
    "overpayment": Metric(
        "Overpayment",
        "What load pays above the competitive price in the spot market. An owner's is the part "
        "that it receives.",
        "per period",
    ),
    "overpaid_share": Metric(
        "Periods overpaid", "The share of periods priced above the competitive price.", "", "share"
    ),
    "peak_overpayment_share": Metric(
        "Overpayment in the worst 5%",
        "The share of all overpayment that arises in the 5% of periods that have the most.",
        style="share",
    ),
    "capped_share": Metric(
        "Periods at the cap", "The share of periods priced at `price_cap`.", style="share"
    ),
    "output": Metric("Output", "What an owner's units produce.", "MWh per period"),
    "competitive_output": Metric("Competitive output", f"Output {_AT_COST}.", "MWh per period"),
    "output_gap": Metric(
        "Output gap",
        "What did not run although it was available and its cost was below the clearing price.",
        "MWh per period",
    ),
    "markup": Metric(
        "Markup", "The mean markup of the offers that ran, weighted by output.", style="share"
    ),
    "offer": Metric(
        "Offer", "With `offers`, the mean price of those that ran, weighted by output.", "per MWh"
    ),
    "profit": Metric(
        "Profit",
        "Revenue less production cost, with what contracts pay. The market's has price takers too.",
        "per period",
    ),
    "competitive_profit": Metric("Competitive profit", f"Profit {_AT_COST}.", "per period"),
    "production_cost": Metric("Production cost", "Of all that runs.", "per period"),
    "competitive_cost": Metric("Competitive cost", f"Production cost {_AT_COST}.", "per period"),
    "inefficiency_cost": Metric(
        "Cost of inefficient dispatch",
        "Production cost less the least cost of serving the same energy.",
        "per period",
    ),
    "unserved_energy": Metric(
        "Unserved energy", "Demand that offers do not meet at the cap.", "MWh per period"
    ),
    "competitive_unserved_energy": Metric(
        "Unserved without withholding", f"Unserved energy {_AT_COST}.", "MWh per period"
    ),
    "hhi": Metric(
        "HHI",
        "The Herfindahl-Hirschman index of owners' mean available capacity, from 0 to 10,000. "
        "Price takers count in the total and add nothing.",
    ),
    "hhi_change": Metric("Change in HHI", "What `mergers` and `divestitures` add to the HHI."),
    "capacity_share": Metric("Capacity share", "Of mean available capacity.", style="share"),
    "pivotal_share": Metric(
        "Pivotal",
        "The share of periods in which demand cannot be met without this owner. The market's is "
        "of those in which any owner but a price taker is pivotal.",
        style="share",
    ),
    "residual_supply_index": Metric(
        "Residual supply index",
        "The other owners' mean available capacity over mean demand. The market's is the lowest "
        "of any owner but a price taker.",
    ),
    "lowest_residual_supply_index": Metric(
        "Lowest residual supply index", "The same in the tightest period. Below 1 it is pivotal."
    ),
    "unrestricted_gain": Metric(
        "Unrestricted gain",
        "What an owner could gain, over its profit, if in each period it knew its rivals' offers "
        "and picked any markup up to the cap, or any of its own actions. The market's sums both.",
        style="share",
    ),
    "unrestricted_price": Metric(
        "Price if unrestricted",
        "The price if this owner alone took its unrestricted gain.",
        "per MWh",
    ),
    "one_period_gain": Metric(
        "One-period gain",
        "With `price_memory`: what an owner would gain, over its profit, by its best actions if "
        "rivals did not answer. Above `exploitability`, fear of their answer holds it back.",
        style="share",
    ),
}


def _percent(share: float) -> str:
    return METRICS["lerner_index"].spell(share)


def _structure(view: View) -> str:
    pivots = view.by_subject("pivotal_share")["mean"]
    pivots = pivots.drop(view.scenario["market"].get("price_takers", []), errors="ignore")
    if not pivots.any():
        return "No owner is ever pivotal."
    often = "every period" if pivots.max() > 1 - 1e-9 else f"{_percent(pivots.max())} of periods"
    return f"{pivots.idxmax()} is pivotal in {often}."


def _finding(view: View) -> str:
    competitive = spell_number(view.mean("competitive_price"))
    if not view.has("price"):
        return (
            f"With offers at cost the price is {competitive} per MWh. The HHI is "
            f"{view.mean('hhi'):,.0f}. {_structure(view)}"
        )
    words = (
        f"The price is {spell_number(view.mean('price'))} per MWh, against {competitive} at cost"
    )
    if view.has("lerner_index"):
        words += f": a Lerner index of {_percent(view.mean('lerner_index'))}"
    words += f". {_structure(view)}"
    if view.mean("peak_overpayment_share") > 0.25:
        peak = _percent(view.mean("peak_overpayment_share"))
        words += f" The worst 5% of periods bring {peak} of the overpayment."
    return words


def _whole_finding(view: View) -> str:
    return _finding(view) + network.finding(view)


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "price",
        "competitive_price",
        "hedged_price",
        "lerner_index",
        "overpayment",
        "congested_share",
        "congestion_rent",
        "inefficiency_cost",
        "unserved_energy",
        "hhi",
        "hhi_change",
        "pivotal_share",
        "exploitability",
        "one_period_gain",
        "unrestricted_gain",
    ),
    by_subject=(
        "capacity_share",
        "pivotal_share",
        "profit",
        "exploitability",
        "unrestricted_gain",
        "competitive_profit",
    ),
    panels=(*network.PANELS, *PANELS),
    finding=_whole_finding,
)
