"""Our figures beside those of Calvano, Calzolari, Denicolò and Pastorello (2020)."""

import numpy as np
from scipy import stats

import marketsim

PAPER, STRATEGIES = "paper", "their strategies"
COSTS = {0.875: "0.841", 0.75: "0.812", 0.625: "0.781", 0.5: "0.759", 0.25: "0.713"}
PRICE_WAR = "1.791, 1.555, 1.586, 1.635, 1.696"


def study(replications, changes=None):
    results = marketsim.run("calvano", {"replications": replications} | (changes or {}))
    return results.view(results.cells[0])


def row(figure, theirs, ours, replications, source=PAPER):
    return {
        "Figure": figure,
        "Theirs": theirs,
        "Source": source,
        "Ours": ours,
        "Replications": f"{replications:,}",
    }


def mean_row(figure, theirs, values, source=PAPER, form=".3f"):
    """With half the width of the mean's 95% interval."""
    values = values.dropna()  # firms at the top of the grid cannot be forced to rise
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return row(figure, theirs, f"{np.mean(values):{form}} ± {margin:{form}}", len(values), source)


def share_row(figure, theirs, values, source=PAPER):
    return mean_row(figure, theirs, values, source, ".1%")


def baseline():
    view = study(1_000)
    gains, cycles = view.values("profit_gain"), view.values("cycle_length")
    nash, cut = view.values("best_response_nash"), view.tables["response_to_cut"]
    followed, forgone = cut["replications"][0], view.values("exploitability")
    war = ", ".join(f"{price:.3f}" for price in cut["rivals"][1:6])
    millions = view.values("periods_to_converge") / 1e6
    return [
        mean_row("Profit gain", "0.849", gains),
        row("Its standard deviation", "0.112", f"{gains.std():.3f}", len(gains)),
        mean_row("Million periods to converge", "1.75", millions, form=".2f"),
        share_row("Cycles of one period", "64.3%", cycles == 1),
        share_row("Cycles of two periods", "23.8%", cycles == 2),
        share_row("Longer cycles", "11.9%", cycles > 2),
        share_row("No deviation for one period pays", "50.5%", view.values("one_period_nash")),
        row("Nash against any policy", "1", f"{nash.sum():.0f}", len(nash), STRATEGIES),
        share_row("Value forgone, over the firms' own", "13%", forgone, STRATEGIES),
        share_row("The same, over the best responses'", "13%", forgone / (1 + forgone), STRATEGIES),
        row("Price of a forced cut", "1.611", f"{cut['deviator'][1]:.3f}", followed, STRATEGIES),
        row("The rival's prices from then on", PRICE_WAR, war, followed, STRATEGIES),
        share_row("Rises answered by a cut", "87%", view.values("rise_punished"), STRATEGIES),
        mean_row(
            "Profit gain in cross-play",
            "0.13",
            view.tables["cross_play"]["profit_gain"],
            STRATEGIES,
        ),
    ]


def variations():
    cases = [
        ("three firms", "0.64", 50, {"market.firms": 3}),
        ("four firms", "0.56", 20, {"market.firms": 4}),
        *(
            (f"one firm's cost at {cost}", theirs, 100, {"market.marginal_cost": [1, cost]})
            for cost, theirs in COSTS.items()
        ),
    ]
    return [
        mean_row(f"Profit gain, {name}", theirs, study(count, changes).values("profit_gain"))
        for name, theirs, count, changes in cases
    ]


def table() -> list[dict]:
    return baseline() + variations()


if __name__ == "__main__":
    for record in table():
        print(record)
