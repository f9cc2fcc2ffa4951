"""One replication, played a stretch at a time and graded after each."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.model import MarketModel
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.plain import Flattener
from marketsim.figures.view import View

RECENT = 48
"""The periods whose actions and outcomes are kept."""
GROWTH, FEWEST_STRETCHES = 0.5, 50


class Period(NamedTuple):
    """What happened in one period, exploration included."""

    number: int
    actions: list[Any]
    outcomes: dict[str, float]


class Live:
    """It plays the same periods as the first replication of a run."""

    def __init__(self, experiment: Experiment, job: int) -> None:
        plan, settings = experiment.plan(job), experiment.jobs[job]
        with experiment.at(job):
            self.model = MarketModel(plan)
        self.presentation = settings.regimes[0].presentation
        given = {"market": settings.regimes[0], "learner": settings.learner}
        self._scenario = Flattener()(dict(settings.scenario) | given)
        self.recent: deque[Period] = deque(maxlen=RECENT)
        self.finished = False
        self._history: list[tuple[int, int, str, str, float]] = []
        self._graded: Any = None
        self._benchmarks, self._earned = Findings(), (0, 0.0)
        self._grade()

    @property
    def count(self) -> int:
        """The periods or episodes that are over."""
        return self.model.simulation.count

    def advance(self, stride: int | None = None) -> None:
        """By default a stretch is one period at first and then grows, as learning slows."""
        plan, simulation = self.model.plan, self.model.simulation
        stride = stride or max(1, min(int(GROWTH * self.count), plan.total // FEWEST_STRETCHES))
        goal = min(self.count + stride, plan.total)
        unwatched = goal - (1 if plan.episodes else RECENT)
        stable = False
        if unwatched > self.count:
            stable = simulation.finish(unwatched)
            self.recent.clear()
        while self.count < goal and not stable:
            before = simulation.period
            stable = (
                simulation.finish(self.count + 1)
                if not plan.episodes
                else not simulation.advance(1)
            )
            if simulation.period > before:
                actions = [agent.action for agent in self.model.agents]
                self.recent.append(Period(simulation.period, actions, self.model.outcomes))
        self.finished = stable or self.count >= plan.total
        simulation.learners.check_finite()
        self._grade()

    def _grade(self) -> None:
        """Against the regime that holds now, so that an event moves the benchmark too."""
        simulation, count = self.model.simulation, self.count
        market, policies = simulation.market, simulation.policies()
        if market is not self._graded:
            self._graded, self._benchmarks = market, market.benchmarks()
        self.found = Findings().absorb(self._benchmarks).absorb(market.grade(policies))
        self.found.absorb(market.details(policies))
        if count > self._earned[0]:
            total = float(simulation.memory.agents["total"].sum())
            course = market.progress(policies).metrics | self.found.metrics
            course["training_reward", MARKET] = (total - self._earned[1]) / (
                count - self._earned[0]
            )
            self._history += [(0, count, *key, value) for key, value in course.items()]
            self._earned = count, total

    def view(self) -> View:
        """The present, as the results of a run of one replication."""
        rows = [(0, *key, value) for key, value in self.found.metrics.items()]
        values = pd.DataFrame(rows, columns=["replication", "metric", "subject", "value"])
        same = dict.fromkeys(("mean", "median", "min", "max"), values["value"])
        summary = values[["metric", "subject"]].assign(**same, ci_low=np.nan, ci_high=np.nan, n=1)
        columns = ["replication", "count", "metric", "subject", "value"]
        history = pd.DataFrame(self._history, columns=columns).astype({"value": float})
        return View(
            summary, values, history, self.found.tables, self._scenario, self.model.plan.unit
        )
