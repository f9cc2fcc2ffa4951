"""Every shipped scenario, run as it is: its optimum, how close learning comes, and its CPU time.

python benchmarks/scenarios.py [NAME ...]
"""

import sys
import time
from pathlib import Path

import marketsim
from marketsim.figures.view import spell_number

SCENARIOS = Path(__file__).resolve().parents[1] / "scenarios"
OPTIMA = {"optimal_value": "value", "optimal_cost": "cost"}
GRADES = {
    "optimality_gap": "gap",
    "exploitability": "exploitability",
    "exploitability_bound": "exploitability at most",
    "value_error": "value error",
}


def percent(share):
    return f"{spell_number(100 * share, 2)}%" if abs(share) >= 1e-5 else "0%"


def span(means, spell):
    """Over the cells of a sweep, cases or products."""
    return " to ".join(dict.fromkeys([spell(means.min()), spell(means.max())]))


def first_of(summary, labels):
    """The first of these metrics that the scenario has."""
    for metric, label in labels.items():
        rows = summary[summary["metric"] == metric].dropna(subset="mean")
        whole = rows["subject"] == "market"
        if len(means := rows.loc[whole | ~whole.any(), "mean"]):
            spell = spell_number if metric in (*OPTIMA, "value_error") else percent
            return f"{label} {span(means, spell)}"
    return ""


def row(name):
    marketsim.run(name, {"replications": 1}, workers=1)  # compiles
    start = time.process_time()
    results = marketsim.run(name, workers=1)
    seconds, summary = time.process_time() - start, results.summary
    predicts = (summary["metric"] == "value_error").any()
    grades = {"value_error": GRADES["value_error"]} if predicts else GRADES
    return {
        "Scenario": f"`{name}`",
        "Cells": len(results.cells),
        "Replications": summary["n"].max(),
        "Optimum": first_of(summary, OPTIMA),
        "Learned, mean of replications": first_of(summary, grades),
        "CPU time": f"{seconds:.1f} s",
    }


def table():
    return [row(file.stem) for file in sorted(SCENARIOS.glob("*.toml"))]


if __name__ == "__main__":
    for record in map(row, sys.argv[1:]) if sys.argv[1:] else table():
        print(*record.values(), sep=" | ", flush=True)
