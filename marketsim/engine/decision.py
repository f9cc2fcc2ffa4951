"""A market with one agent who sees the whole state, so that DP gives its optimum."""

from functools import cached_property

import numpy as np
import pandas as pd

from marketsim import dp
from marketsim.arrays import Booleans, Floats, Integers
from marketsim.engine.findings import Findings
from marketsim.engine.grading import NOISE, means
from marketsim.engine.limits import check_size
from marketsim.engine.market import Market, Policies
from marketsim.engine.observation import observed
from marketsim.engine.policy_tables import policy_table
from marketsim.engine.tabulation import tabulate
from marketsim.errors import InputError
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy
from marketsim.learning.rule import Rule


class DecisionMarket(Market):
    """Its observations number its states. It is solved and graded with no more code.

    A subclass overrides `states` if a state is more than its own number, and `explain` to describe
    a policy in the user's terms.
    """

    listed = True
    costs = False
    """Whether results speak of costs, which are rewards with the sign turned."""

    def states(self) -> Integers:
        """The state behind each observation, one in each row."""
        return np.arange(len(self.roles[0].allowed))[:, None]

    def explain(self, policy: Policy) -> Findings:
        """Metrics of a learned or the optimal policy, which get the prefix `optimal_` in a run."""
        if not self.outcomes:
            return Findings()
        _, outcomes, _, notes = means(self, [policy])
        found = Findings(notes=notes)
        found.add(**outcomes)
        return found

    @cached_property
    def model(self) -> dp.Model:
        role = self.roles[0]
        states, pairs = len(role.allowed), int(role.first_pair[-1])
        shocks = np.diff(self.lotteries.first).mean()
        check_size(states, self.remedy, pairs, (states if self.separable else pairs) * shocks)
        return tabulate(self, self.states(), free=0).model

    @cached_property
    def start_numbers(self) -> Integers:
        """The number of each state in which play may begin."""
        return observed(self, self.starts, 0)

    @cached_property
    def solution(self) -> dp.Solution:
        """The optimum without a `horizon`."""
        return dp.solve(self.model, self.objective.discount, method=self.objective.solver)

    @cached_property
    def _optimum(self) -> tuple[Integers, Floats]:
        if horizon := self.objective.horizon:
            policy, values = dp.solve_stages(self.model, horizon, self.objective.discount)
            return policy.ravel(), values.ravel()
        return self.solution.policy, self.solution.values

    @cached_property
    def optimal_value(self) -> float:
        """From the start, as a reward."""
        return self.value(self._optimum[0])

    @cached_property
    def reachable(self) -> Booleans:
        """The states that some policy can reach."""
        return dp.reachable(self.model, None, self.start_numbers)

    def optimal_policy(self, agent: int = 0) -> Policy:
        return self._optimum[0]

    def shortfalls(self) -> Floats | None:
        if horizon := self.objective.horizon:
            values = self._optimum[1].reshape(horizon, -1)
            return dp.stage_shortfalls(self.model, values, self.objective.discount).ravel()
        return self.solution.shortfalls

    def state_values(self, policy: Policy) -> Floats:
        """The policy's exact value at each observation, with NaN where it never leads."""
        if horizon := self.objective.horizon:
            stages = policy.reshape(horizon, -1)
            return dp.evaluate_stages(self.model, stages, self.objective.discount).ravel()
        return dp.evaluate(self.model, policy, self.objective.discount, starts=self.start_numbers)

    def value(self, policy: Policy) -> float:
        """The policy's exact value from the start, as a reward."""
        return self._from_start(self.state_values(policy))

    def _from_start(self, values: Floats) -> float:
        weights = self.start_lottery.probabilities
        with np.errstate(invalid="ignore"):
            return float(values[self.start_numbers][weights > 0] @ weights[weights > 0])

    def gap(self, value: float) -> float:
        """A value's shortfall over the size of the optimum."""
        shortfall, size = self.optimal_value - value, abs(self.optimal_value)
        if abs(shortfall) <= NOISE * 1e-3 * size:
            return 0.0
        return shortfall / size if size and np.isfinite(shortfall) else np.nan

    def valued(self, prefix: str, value: float) -> dict[str, float]:
        """A value as the metric `prefix_value` or `prefix_cost`. An endless loss has none."""
        value = value if np.isfinite(value) else np.nan
        return {f"{prefix}_cost": 0.0 - value} if self.costs else {f"{prefix}_value": value}

    def solve(self) -> Findings:
        found, (policy, values) = Findings(), self._optimum
        found.add(**self.valued("optimal", self.optimal_value), states=self.model.states)
        if not self.objective.horizon:
            found.add(error_bound=self.solution.error_bound)
        table = policy_table(self, 0, policy).drop(columns="probability")
        found.tables["optimal_policy"] = table.assign(
            **{"cost" if self.costs else "value": 0.0 - values if self.costs else values},
            occupancy=self.occupancy(policy),
        )
        return found.absorb(self.explain(policy))

    def benchmarks(self) -> Findings:
        found = self.solve()
        explained = self.explain(self.optimal_policy()).metrics
        found.metrics = {
            (f"optimal_{metric}" if (metric, subject) in explained else metric, subject): value
            for (metric, subject), value in found.metrics.items()
        }
        return found

    def occupancy(self, policy: Policy) -> Floats:
        """The share of periods at each observation."""
        weights = self.start_lottery.probabilities
        start = np.bincount(self.start_numbers, weights, self.model.states).astype(np.float64)
        if horizon := self.objective.horizon:
            chances = dp.stage_occupancy(self.model, policy.reshape(horizon, -1), start).ravel()
            return chances / float(chances.sum())
        return dp.occupancy(self.model, policy, start)

    def progress(self, policies: Policies) -> Findings:
        found, value = Findings(), self.value(policies[0])
        found.add(**self.valued("policy", value), optimality_gap=self.gap(value))
        return found

    def grade(self, policies: Policies) -> Findings:
        found = self.progress(policies)
        if self.episodic and not self.objective.horizon:
            finishing = dp.finish_probability(self.model, policies[0], starts=self.start_numbers)
            found.add(finish_probability=self._from_start(finishing))
        if any(np.isnan(value) for (name, _), value in found.metrics.items() if "policy" in name):
            found.notes.append(
                "Some final policies may go round for ever, and so have no value. The value and "
                "the gap describe the others; `finish_probability` covers all."
            )
        return found.absorb(self.explain(policies[0]))

    def details(self, policies: Policies) -> Findings:
        """The table `comparison`: the learned and the optimal policy side by side."""
        name = self.roles[0].action_name
        learned = policy_table(self, 0, policies[0]).sort_values("probability", kind="stable")
        learned = learned[~learned.index.duplicated(keep="last")].sort_index()
        table: pd.DataFrame = learned.drop(columns="probability").rename(
            columns={name: f"learned_{name}"}
        )
        table[f"optimal_{name}"] = policy_table(self, 0, self.optimal_policy())[name]
        table["occupancy"] = self.occupancy(policies[0])
        return Findings(tables={"comparison": table})

    def grade_learner(self, rule: Rule, mind: Mind, policy: Policy) -> Findings:
        """What can be said of the agent beyond its final policy."""
        found = Findings()
        if rule.learns and not self.objective.horizon:
            found.add(unseen_share=(mind.rows["visits"][self.reachable] == 0).mean())
        if (exploring := rule.exploring_policy(mind)) is not None:
            found.add(**self.valued("exploring", self.value(exploring)))
        if (predictions := rule.predictions(mind)) is not None:
            found.add(value_error=self.value_error(policy, predictions))
        return found

    def value_error(self, policy: Policy, predictions: Floats) -> float:
        """The root mean square error over the states that the policy reaches."""
        if not (self.episodic or self.objective.horizon or self.objective.discount is not None):
            raise InputError("Predicted values need a `discount` in a market that never ends.")
        exact = self.state_values(policy)
        reached = self.occupancy(policy) > 0 if self.objective.horizon else ~np.isnan(exact)
        return float(np.sqrt(np.mean((predictions - exact)[reached] ** 2)))
