"""The page that Solara serves."""

from threading import RLock
from typing import Any

import solara
from mesa.visualization import SolaraViz
from mesa.visualization.utils import update_counter

from marketsim.engine.clock import BlockModel
from marketsim.errors import MarketsimError
from marketsim.report.dashboard.controls import Controls
from marketsim.report.dashboard.live import Live
from marketsim.report.dashboard.scene import scene
from marketsim.report.dashboard.server import served
from marketsim.report.page import template

CONTROLS = Controls(served[0])
_TURNS = RLock()
"""Solara plays and draws in several threads, and Matplotlib's style is global."""


class Watched(BlockModel):
    """What SolaraViz steps, and makes anew from the inputs. Its step is a stretch of periods."""

    def __init__(self, scenario: object = None, **kwargs: Any) -> None:
        """SolaraViz passes Mesa's own `scenario` too, which is not one of the inputs."""
        super().__init__(0)
        self.live: Live | None = None
        self.stride: int | None = None
        self.problem, self.running = "", True
        try:
            self.live = Live(*CONTROLS.apply(kwargs))
        except MarketsimError as error:
            self.problem, self.running = str(error), False

    def play(self, periods: int) -> None:
        if self.live and self.running:
            try:
                with _TURNS:
                    self.live.advance(self.stride)
            except MarketsimError as error:
                self.problem = str(error)
            self.running = not (self.live.finished or self.problem)


@solara.component  # type: ignore[untyped-decorator]
def shown_scene(model: Watched) -> None:
    update_counter.get()  # SolaraViz raises it after each step
    if model.problem:
        html = template("problem.html").render(problem=model.problem)
        solara.HTML(unsafe_innerHTML=html)
    elif model.live:
        with _TURNS:
            solara.HTML(unsafe_innerHTML=scene(model.live))


@solara.component  # type: ignore[untyped-decorator]
def page() -> None:
    model = solara.use_reactive(solara.use_memo(Watched, []))
    stride = solara.use_reactive(None)
    model.value.stride = max(stride.value or 0, 0) or None
    unit = model.value.live.model.plan.unit if model.value.live else "period"
    solara.Title(CONTROLS.title)
    solara.Style(template("scene.css").render())
    with solara.Column(style="padding: 0 1rem 2rem"):
        SolaraViz(model, model_params=CONTROLS.inputs, name=CONTROLS.title, play_interval=10)
        with solara.Row(style="align-items: center"):
            label = f"{unit.capitalize()}s a step"
            solara.InputInt(label, stride, optional=True, style="max-width: 10rem")
            solara.Text("Left empty, steps grow. Reset starts again with the settings on the left.")
        shown_scene(model.value)
