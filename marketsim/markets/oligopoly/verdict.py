"""Which tests of collusion a run passed, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from marketsim.figures.view import View, spell_number
from marketsim.markets.oligopoly.metrics import METRICS

CLEAR = 2 / 3
"""A test is passed if at least this share of cases pass it, and failed if as many fail it."""
HIGH_GAIN = 0.1
"""A profit gain needs explaining if it is this far above that of every one-period equilibrium."""


def percent(share: float) -> str:
    return f"{round(100 * share)}%" if abs(share) >= 0.1 else METRICS["profit_gain"].spell(share)


class Test(NamedTuple):
    name: str
    score: float
    """The share of cases that look like collusion."""
    evidence: str

    @property
    def result(self) -> str:
        return "Passed" if self.score >= CLEAR else "Failed" if self.score <= 1 - CLEAR else "Mixed"


def _is_high(view: View) -> bool:
    floor = view.mean("grid_nash_profit_gain") if view.has("grid_nash_profit_gain") else 0
    return view.mean("profit_gain") >= max(floor, 0) + HIGH_GAIN


def tests(view: View) -> Iterator[Test]:
    """Those that the results allow."""
    by_quantity = view.scenario["market"]["competition"] == "quantity"
    cuts, rises, answer = (
        ("forced rises in output", "forced falls in output", "produce more")
        if by_quantity
        else ("forced price cuts", "forced rises", "cut")
    )
    if view.has("cut_punished"):
        share = view.mean("cut_punished")
        yield Test("punishment", share, f"rivals {answer} after {percent(share)} of {cuts}")
    if view.has("deviation_unprofitable"):
        share = view.mean("deviation_unprofitable")
        yield Test("deterrence", share, f"{percent(share)} of tempting deviations lose money")
    if view.has("rise_punished") and view.mean("cut_punished") > 1 - CLEAR:
        share = view.mean("rise_punished")
        yield Test("the placebo", 1 - share, f"rivals {answer} after {percent(share)} of {rises}")
    if view.has("one_period_nash"):
        share = view.mean("one_period_nash")
        yield Test("the one-period Nash test", share, f"met in {percent(share)} of replications")
    if view.has("best_response_nash"):
        share, gain = view.mean("best_response_nash"), view.mean("exploitability")
        forgone = f"; best responses would add {percent(gain)}" if 0 < gain < float("inf") else ""
        yield Test("the full Nash test", share, f"met in {percent(share)}{forgone}")
    if view.has("cross_play_profit_gain") and _is_high(view):
        gain = view.mean("cross_play_profit_gain")
        kept = gain / view.mean("profit_gain")
        yield Test("cross-play", kept, f"firms trained apart gain {percent(gain)}")


def _conclusion(view: View, results: dict[str, str]) -> str:
    if not view.has("profit_gain"):
        return ""
    if not _is_high(view):
        return (
            "That is little or no more than a one-period equilibrium gives: no sign of collusion."
        )
    if not view.scenario["market"]["memory"]:
        return "Firms with no memory cannot punish, so these high profits are not collusion."
    if "deterrence" not in results:
        return "The run has no deviations to test, so it cannot tell whether that is collusion."
    threat = {results.get("punishment", "Failed"), results["deterrence"]}
    if "Failed" in threat:
        return "No threat holds these profits up, so they are not shown to be collusion."
    if "Mixed" in threat:
        return "A threat holds these profits up in only some cases."
    if results.get("the placebo") == "Failed":
        return (
            "Retaliation holds these profits up, as in collusion, but it follows friendly "
            "deviations too."
        )
    return "A threat of punishment holds these profits up, as in collusion."


def _benchmarks(view: View) -> str:
    words = {"competitive": "at cost", "nash": "in the Nash outcome", "monopoly": "under monopoly"}
    parts = [
        f"{spell_number(view.mean(f'{name}_price'))} {where}"
        for name, where in words.items()
        if view.has(f"{name}_price")
    ]
    missing = "" if view.has("nash_price") else " No pure equilibrium was found."
    return f"The price is {', '.join(parts)}.{missing}"


def finding(view: View) -> str:
    if not view.has("price"):
        return _benchmarks(view)
    opening = f"Play settles at a price of {spell_number(view.mean('price'))}"
    if view.has("profit_gain"):
        nash, monopoly = (spell_number(view.mean(f"{each}_price")) for each in ("nash", "monopoly"))
        opening += (
            f", against {nash} in the Nash outcome and {monopoly} under monopoly: a profit gain of "
            f"{percent(view.mean('profit_gain'))}"
        )
    elif view.has("monopoly_price"):
        opening += f", against {spell_number(view.mean('monopoly_price'))} under monopoly"
    if len(view.by_subject("profit")) == 1:
        return f"{opening}."
    run = list(tests(view))
    sentences = [f"{opening}.", _conclusion(view, {test.name: test.result for test in run})]
    for result in ("Passed", "Mixed", "Failed"):
        if named := [f"{test.name} ({test.evidence})" for test in run if test.result == result]:
            sentences.append(f"{result}: {', '.join(named)}.")
    return " ".join(filter(None, sentences))
