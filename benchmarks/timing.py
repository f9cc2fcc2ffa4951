"""How the benchmarks take a time: in CPU seconds, unless another clock is given."""

import time
from collections import deque


def seconds(work, clock=time.process_time):
    start = clock()
    work()
    return clock() - start


def best_time(work, repeats=3):
    """The least time of several runs, which leaves out compilation."""
    return min(seconds(work) for _ in range(repeats))


def timed(work, repeats=3):
    """The best time, and what the last run returned."""
    last = deque(maxlen=1)
    return best_time(lambda: last.append(work()), repeats), last[0]


def seconds_each(work, budget=0.15):
    """`work(count)` is timed with ever larger counts, until one takes about the budget."""
    count = 1
    work(count)
    while (taken := seconds(lambda: work(count))) < budget / 2:  # noqa: B023
        count = int(count * min(8, budget / max(taken, 1e-6)))
    return taken / count
