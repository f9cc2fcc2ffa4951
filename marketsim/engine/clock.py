"""A Mesa model that can play many steps in one call."""

import math

import mesa


class BlockModel(mesa.Model):  # type: ignore[misc]
    """A subclass has `play(periods)`, and gets `step` and `run_for` on Mesa's own clock."""

    steps: int
    time: float

    def __init__(self, seed: int) -> None:
        super().__init__(rng=int(seed))
        self._goal = 0

    def play(self, periods: int) -> None:
        raise NotImplementedError

    def step(self) -> None:
        """Play one period."""
        more = self._goal - self.steps
        if more > 0 and not self._event_list.is_empty():
            more = min(more, math.floor(self._event_list.peek_ahead(1)[0].time - self.time))
        if more > 0:
            self.play(1 + more)
            self.skip_clock(more)
        else:
            self.play(1)

    def run_for(self, duration: float) -> None:
        """Play this many periods: in one compiled call, unless a subclass has its own `step`."""
        last = self.steps + int(duration)
        self._goal = last if type(self).step is BlockModel.step else 0
        try:
            super().run_for(duration)
        finally:
            self._goal = 0

    def skip_clock(self, periods: int) -> None:
        """Move Mesa's clock from within a step."""
        self.steps += periods
        self.time += periods

    def set_clock(self, periods: int) -> None:
        """Set Mesa's clock between steps."""
        self.steps = periods
        if self.time != periods:
            self._default_schedule.pause()
            self.time = float(periods)
            self._default_schedule.resume()
