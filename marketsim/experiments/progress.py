"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
from datetime import timedelta
from time import monotonic
from typing import Any, Self

QUIET_SECONDS = 1.0
"""A run that is over sooner shows nothing."""
LINE_SECONDS = 10.0
LONGEST_PAUSE = 600.0


class Meter:
    """Call it with the work that is done and the whole of it, as often as is convenient."""

    def __init__(self, unit: str) -> None:
        self._unit, self._started = unit, monotonic()
        self._due, self._pause = self._started + QUIET_SECONDS, LINE_SECONDS
        self._first: tuple[float, float] | None = None
        self._reused, self._said = 0, ""
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def __call__(self, done: float, total: int, reused: int = 0) -> None:
        """`done` counts replications under way by the part that is over, and includes `reused`."""
        now, self._reused = monotonic(), reused
        if self._first is None and done > reused:
            # Timing starts here, so that the estimate leaves out compilation.
            self._first = now, done - reused
        if now < self._due:
            return
        text = self._describe(done, total, now)
        if sys.stderr.isatty():
            self._draw(text, done, total)
            self._due = now + 0.1
        elif done < total and text != self._said:
            print(text, file=sys.stderr, flush=True)
            self._said = text
            self._due, self._pause = now + self._pause, min(1.5 * self._pause, LONGEST_PAUSE)

    def _describe(self, done: float, total: int, now: float) -> str:
        if not done:
            return "Setting up. The first run of a market also compiles it."
        text = f"{done / total:.0%} of {total:,} {self._unit}{'s' * (total > 1)}"
        if self._reused:
            text += f" ({self._reused:,} saved earlier)"
        if self._first and (gained := done - self._reused - self._first[1]) > 0 and done < total:
            left = (now - self._first[0]) * (total - done) / gained
            text += f", about {timedelta(seconds=round(min(left, 1e9)))} left"
        return text

    def _draw(self, text: str, done: float, total: int) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            self._bar = Progress(
                BarColumn(20),
                TextColumn("{task.description}"),
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task(text, total=total)
            self._bar.start()
        self._bar.update(self._task, description=text, completed=done, refresh=True)
