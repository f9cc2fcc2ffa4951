"""Some replications of one plan, run one after another and held as arrays."""

import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.market import Profile
from marketsim.engine.plan import Plan
from marketsim.engine.training import DETAILED, Replication
from marketsim.errors import InputError, MarketsimError

if TYPE_CHECKING:
    from marketsim.engine.model import MarketModel

BATCH_SECONDS = 0.5
"""A batch is handed back after this long, so that a killed run loses little."""
MOST_HISTORIES = 10_000
"""They are shared among the jobs of an experiment. Each keeps one replication's at least."""
MOST_POLICIES = 2_000
MOST_POLICY_STATES = 2_000_000
"""A cell's later replications keep their metrics alone, so that memory stays bounded."""

type MetricKey = tuple[str, str]
"""A metric and its subject."""
HISTORY = np.dtype([("replication", "<i4"), ("key", "<i4"), ("count", "<i8"), ("value", "<f8")])


class StoppedError(BaseException):
    """The run is being stopped. Like `KeyboardInterrupt`, it passes through users' handlers."""


class Failure(NamedTuple):
    replication: int
    message: str
    trace: str
    """The traceback, unless the message says all."""


@dataclass
class Batch:
    """What some replications gave."""

    numbers: Integers
    keys: list[MetricKey]
    values: Floats
    """A row for each replication and a column for each key, with NaN where there was none."""
    history_keys: list[MetricKey]
    history: np.ndarray
    """Records of `HISTORY`, whose `key` counts in `history_keys`."""
    policies: dict[int, Profile]
    notes: dict[str, int]
    """Each with the first replication that made it."""
    tables: dict[str, pd.DataFrame]
    failures: list[Failure] = field(default_factory=list)

    def thin(self, jobs: int) -> None:
        """Drop the histories that results do not keep, as one of this many jobs."""
        self.history = self.history[self.history["replication"] < max(1, MOST_HISTORIES // jobs)]

    def only(self, numbers: Integers) -> Batch:
        """Those of its replications that are among these."""
        rows = np.isin(self.numbers, numbers)
        if rows.all():
            return self
        kept = set(self.numbers[rows].tolist())
        return replace(
            self,
            numbers=self.numbers[rows],
            values=self.values[rows],
            history=self.history[np.isin(self.history["replication"], numbers)],
            policies={number: own for number, own in self.policies.items() if number in kept},
            notes={note: number for note, number in self.notes.items() if number in kept},
        )


def kept_policies(plan: Plan) -> int:
    """How many of the first replications keep their final policies."""
    states = sum(len(task.allowed) for task in plan.tasks)
    return min(MOST_POLICIES, max(DETAILED, MOST_POLICY_STATES // states))


def run_batch(model: MarketModel, numbers: Sequence[int], check: Callable[[], None]) -> Batch:
    """Run the first of `numbers`, and more while there is time.

    Bad input stops the run. Any other fault fails its replication alone.
    """
    deadline, finished, failures = perf_counter() + BATCH_SECONDS, [], []
    kept = kept_policies(model.plan)
    for number in numbers:
        try:
            check()
            finished.append(model.replicate(number, check))
            if number >= kept:
                finished[-1].policies = Profile()
        except StoppedError:
            break
        except InputError:
            raise
        except Exception as error:
            failures.append(describe_failure(number, error))
        if perf_counter() > deadline:
            break
    return _pack(finished, failures)


def describe_failure(number: int, error: Exception) -> Failure:
    if isinstance(error, MarketsimError):
        return Failure(number, str(error), "")
    trace = sys.intern("".join(traceback.format_exception(error)))  # thousands may be alike
    return Failure(number, f"{type(error).__name__}: {error}", trace)


def failed(failures: list[Failure]) -> Batch:
    """A batch in which nothing finished."""
    return _pack([], failures)


def _places(keys: Iterable[Iterable[MetricKey]]) -> dict[MetricKey, int]:
    distinct = dict.fromkeys(key for each in keys for key in each)
    return {key: place for place, key in enumerate(distinct)}


def _pack(finished: Sequence[Replication], failures: list[Failure]) -> Batch:
    places = _places(each.findings.metrics for each in finished)
    values = [[each.findings.metrics.get(key, np.nan) for key in places] for each in finished]
    notes: dict[str, int] = {}
    for each in finished:
        for note in each.findings.notes:
            notes.setdefault(note, each.number)
    first = [each for each in finished if each.number == 0]
    return Batch(
        np.array([each.number for each in finished], np.int64),
        list(places),
        np.array(values, np.float64).reshape(len(finished), len(places)),
        *_pack_history([each for each in finished if each.number < MOST_HISTORIES]),
        {each.number: each.policies for each in finished if each.policies},
        notes,
        first[0].findings.tables if first else {},
        failures,
    )


def _pack_history(finished: Sequence[Replication]) -> tuple[list[MetricKey], np.ndarray]:
    places = _places(each.history for each in finished)
    courses = [(each, key) for each in finished for key in each.history]
    lengths = [len(each.counts) for each, _ in courses]
    history = np.empty(sum(lengths), HISTORY)
    if courses:
        history["replication"] = np.repeat([each.number for each, _ in courses], lengths)
        history["key"] = np.repeat([places[key] for _, key in courses], lengths)
        history["count"] = np.concatenate([each.counts for each, _ in courses])
        history["value"] = np.concatenate([each.history[key] for each, key in courses])
    return list(places), history[~np.isnan(history["value"])]


def merge(batches: Sequence[Batch]) -> Batch:
    """One batch in the order of the replications, the same however they were shared out."""
    failures = sorted(failure for batch in batches for failure in batch.failures)
    batches = sorted((each for each in batches if len(each.numbers)), key=lambda b: b.numbers[0])
    if not batches:
        return failed(failures)
    numbers = np.sort(np.concatenate([batch.numbers for batch in batches]))
    places = _places(batch.keys for batch in batches)
    values = np.full((len(numbers), len(places)), np.nan)
    for batch in batches:
        rows = np.searchsorted(numbers, batch.numbers)[:, None]
        values[rows, np.array([places[key] for key in batch.keys], np.int64)] = batch.values
    history_places, pieces = _places(batch.history_keys for batch in batches), []
    for batch in batches:
        pieces.append(batch.history.copy())
        codes = np.array([history_places[key] for key in batch.history_keys], np.int32)
        pieces[-1]["key"] = codes[pieces[-1]["key"]]
    history = np.concatenate(pieces)
    notes = sorted((item for batch in batches for item in batch.notes.items()), key=lambda x: x[1])
    return Batch(
        numbers,
        list(places),
        values,
        list(history_places),
        history[np.argsort(history["replication"], kind="stable")],
        dict(sorted(item for batch in batches for item in batch.policies.items())),
        {note: 0 for note, _ in notes},
        batches[0].tables,
        failures,
    )
