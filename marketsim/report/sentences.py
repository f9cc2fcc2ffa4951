"""What a study found, and how far to trust it, in words."""

import math
import warnings
from typing import NamedTuple

from marketsim.experiments.results import Results
from marketsim.figures.view import View
from marketsim.report.spelling import (
    Speller,
    counted,
    in_sentence,
    spell_keys,
    spell_value,
    with_unit,
)
from marketsim.report.study import Place, Study

SETTLED = 0.95
"""Learning has settled if this share of late decisions, or of replications, were stable."""
NEAR_BEST = 0.01
FAR_FROM_BEST = 0.05
GAPS = ("optimality_gap", "exploitability")
MOST_IN_FINDING = 3
"""Up to this many cells, the finding compares each with the first."""


class Verdict(NamedTuple):
    """Whether learning had settled, and the evidence."""

    settled: bool
    text: str


def describe_run(study: Study) -> str:
    """Such as "4 replications of 1,000 periods, seed 1"."""
    scenarios = [cell["scenario"] for cell in study.results.cells]
    cells = f"{counted(len(scenarios), 'cell')}, " if len(scenarios) > 1 else ""
    if not study.learned:
        return f"{cells}solved exactly" if cells else "Solved exactly, with no learning"

    def spread(key: str, noun: str) -> str:
        values = sorted({scenario.get(key) or 0 for scenario in scenarios})
        return (f"{values[0]:,} to " if len(values) > 1 else "") + counted(values[-1], noun)

    unit = "episode" if scenarios[0].get("episodes") else "period"
    length = f" of {spread(f'{unit}s', unit)}" if scenarios[0].get(f"{unit}s") else ""
    if length and scenarios[0].get("stop_when_stable"):
        length += " at most"
    seeds = {scenario.get("seed") for scenario in scenarios}
    seed = f", seed {seeds.pop()}" if len(seeds) == 1 else ""
    return f"{cells}{cells and 'each '}{spread('replications', 'replication')}{length}{seed}"


def finding(study: Study) -> str:
    """The result in a sentence or two."""
    if len(study.places) == 1:
        return own_finding(study, study.places[0])
    if study.only_parts and (whole := _words(study, study.results.view(study.places[0].cell))):
        return whole
    if not study.compared:
        same = f"The headline results are the same in all {study.count}."
        return f"{own_finding(study, study.places[0])} {same}".strip()
    key, *others = study.levels
    if not others and key != "part" and len(study.places) <= MOST_IN_FINDING:
        return " ".join(_effect(study, place, key) for place in study.places[1:])
    return " ".join(_range(study, metric) for metric in study.compared[:2])


def own_finding(study: Study, place: Place) -> str:
    """The market's own words for one place."""
    return _words(study, study.view(place)) if place.estimates else "No replication finished."


def _words(study: Study, view: View) -> str:
    """A fault in the market's finding must not cost the results."""
    try:
        return study.presentation_of(view.scenario).finding(view)
    except Exception as error:
        warnings.warn(f"The finding could not be put into words: {error!r}", stacklevel=2)
        return ""


def _effect(study: Study, place: Place, key: str) -> str:
    name, first = study.compared[0], study.places[0]
    metric, change = study.metric(name), place.change(name)
    before, after = first.estimate(name).mean, place.estimate(name).mean
    level, spell = Speller(metric, [before, after]), Speller(metric, change, change=True)
    opening = (
        f"In case “{place.keys[key]}”"
        if key == "case"
        else f"With {spell_keys({key: place.keys[key]})} in place of {spell_value(first.keys[key])}"
    ) + f", {in_sentence(metric)}"
    if change.mean == 0 and not change.margin:
        return f"{opening} stays at {with_unit(level(after), metric)}."
    move = f"{opening} goes from {level(before)} to {with_unit(level(after), metric)}"
    if not math.isfinite(change.mean):
        return f"{move}."
    interval = f" (95% interval {spell.span(change.low, change.high)})" if change.margin else ""
    doubt = ", which could be chance" if change.low < 0 < change.high else ""
    return f"{move}: a change of {spell(change.mean)}{interval}{doubt}."


def _range(study: Study, name: str) -> str:
    metric, places = study.metric(name), study.extremes(name)
    low, high = (place.estimate(name) for place in places)
    spells = [Speller(metric, [each.mean])(each.mean) for each in (low, high)]
    where = [study.name(place) for place in places]
    if places[0] is places[1]:
        return (
            f"{metric.label} is {with_unit(spells[0], metric)} ({where[0]}), and unknown elsewhere."
        )
    doubt = ", but their 95% intervals overlap" if low.high > high.low else ""
    return (
        f"{metric.label} runs from {spells[0]} ({where[0]}) to "
        f"{with_unit(spells[1], metric)} ({where[1]}){doubt}."
    )


def settling(study: Study) -> Verdict | None:
    """None if nothing learned."""
    verdict = _stability(study)
    return verdict and verdict._replace(text=verdict.text + _shortfall(study))


def _shortfall(study: Study) -> str:
    """Choices may stand still far from the best, and a comparison's finding would not say so."""
    name = next((name for name in GAPS if name in study.known), None)
    if name is None or len(study.places) == 1:
        return ""
    far = sum(place.estimate(name).mean > FAR_FROM_BEST for place in study.places)
    if not far:
        return ""
    worst, metric = study.extremes(name)[1], study.metric(name)
    gap = worst.estimate(name).mean
    return (
        f" In {far:,} of {study.count}, the final policies are far from the best: "
        f"{in_sentence(metric)} reaches {Speller(metric, [gap])(gap)} ({study.name(worst)})."
    )


def _stability(study: Study) -> Verdict | None:
    name = next((name for name in ("converged", "settled_share") if name in study.known), None)
    if name is None:
        return None
    worst = study.extremes(name)[0]
    share = worst.estimate(name).mean
    percent = f"{math.floor(1000 * share + 1e-9) / 10:g}%"  # 99.97% must not read as all
    evidence = (
        f"{percent} of replications met `stop_when_stable`"
        if name == "converged"
        else f"{percent} of the last tenth's decisions kept their preferred action"
    )
    many = len(study.places) > 1
    if share >= SETTLED:
        return Verdict(
            True, f"Learning had settled: {'at least ' * (many and share < 1)}{evidence}."
        )
    unsettled = [place for place in study.places if place.estimate(name).mean < SETTLED]
    where = f" in {len(unsettled):,} of {study.count}" if many else ""
    evidence += f" at worst ({study.name(worst)})" if many else ""
    if all(map(_is_near_best, unsettled)):
        return Verdict(
            True,
            f"Choices were still changing{where} ({evidence}), but to little effect: those "
            f"policies end within {NEAR_BEST:.0%} of the best that they could do.",
        )
    key = "episodes" if worst.cell["scenario"].get("episodes") else "periods"
    return Verdict(
        False,
        f"Learning had not settled{where}: {evidence}. Raise `{key}` to see if the results hold.",
    )


def _is_near_best(place: Place) -> bool:
    return any(place.estimate(name).mean <= NEAR_BEST for name in (*GAPS, "exploitability_bound"))


def failures(results: Results, most: int) -> list[str]:
    """The first failed replications, each with its cell and seed."""
    lines = []
    for row in results.failures.head(most).to_dict("records"):
        cell = spell_keys({key: row[key] for key in (*results.keys, "part") if row[key] != ""})
        which = f"replication {row['replication']}, seed {row['seed']}"
        lines.append(f"{cell}{cell and ', '}{which}: {row['error']}")
    return lines
