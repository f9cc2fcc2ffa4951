"""The metrics that the engine reports for any market."""

from marketsim.figures.view import Metric

_FROM_START = "from the start: per period in the long run, discounted, or an episode's total."

SHARED_METRICS = {
    "optimal_value": Metric("Optimal value", f"The best policy's value {_FROM_START}"),
    "optimal_cost": Metric("Optimal cost", f"The best policy's cost {_FROM_START}"),
    "policy_value": Metric("Final policy's value", "The exact value with exploration off."),
    "policy_cost": Metric("Final policy's cost", "The exact cost with exploration off."),
    "exploring_value": Metric(
        "Value while exploring", "The exact value with the last exploration."
    ),
    "exploring_cost": Metric("Cost while exploring", "The exact cost with the last exploration."),
    "optimality_gap": Metric(
        "Gap to the optimum",
        "The final policy's shortfall over the size of the optimum.",
        "",
        "share",
    ),
    "finish_probability": Metric(
        "Chance of finishing", "That the final policy ever ends an episode.", "", "share"
    ),
    "value_error": Metric(
        "Error of predicted values",
        "The root mean square error over the states that the policy reaches.",
    ),
    "states": Metric("States", "The size of the solved model.", "", "count"),
    "error_bound": Metric("Solver's error bound", "No solved value is further from the optimum."),
    "training_reward": Metric(
        "Reward while learning", "The mean per period, or per episode. The market's is all agents'."
    ),
    "regret": Metric(
        "Regret",
        "What learning cost in total: the sum, over all decisions, of the optimal value less that "
        "of the action played.",
    ),
    "worst_stretch": Metric(
        "Worst stretch", "The highest regret in any of the run's successive blocks of 32 periods."
    ),
    "settled_share": Metric(
        "Decisions that had settled",
        "The share of decisions in the last tenth of the run that were made in states whose "
        "preferred action was the same at both ends of it.",
        style="share",
    ),
    "unseen_share": Metric(
        "States never seen", "The share of states in which no decision was made.", "", "share"
    ),
    "converged": Metric(
        "Converged", "The share of replications that met `stop_when_stable`.", "", "share"
    ),
    "periods_to_converge": Metric(
        "Time to converge",
        "The period of the last change of a greedy action, in replications that converged.",
        "periods",
        "count",
    ),
    "profit": Metric("Profit", "The final policies' mean reward.", "per period"),
    "exploitability": Metric(
        "Exploitability",
        "What an agent could gain by an exact best response with its own actions and information, "
        "over its value, from the states that play settles in. The market's sums both over agents.",
        style="share",
    ),
    "exploitability_bound": Metric(
        "Exploitability, at most",
        "The same, for a response that sees the whole state.",
        "",
        "share",
    ),
}
