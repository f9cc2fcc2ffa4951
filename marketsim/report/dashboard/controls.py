"""A scenario's settings as the dashboard's inputs, and the inputs as changes to the scenario."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from marketsim.errors import InputError
from marketsim.experiments.changes import parse_assignment
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.plain import Flattener
from marketsim.experiments.scenario import Source
from marketsim.learning.rules import RULES

CELL, OTHER, RULE = "cell", "other changes", "learner.rule"
MOST_CELLS = 200


class Controls:
    """`inputs` is in the form of SolaraViz's `model_params`."""

    def __init__(self, source: Source) -> None:
        self._source, experiment = source, Experiment(source)
        job, plan = experiment.jobs[0], experiment.plan()
        self.title = job.scenario.title or source.name
        numbers = range(min(len(experiment.jobs), MOST_CELLS))
        self._jobs = {experiment.label(number): number for number in numbers}
        inputs = {CELL: _choice(list(self._jobs), experiment.label(0))} if len(numbers) > 1 else {}
        inputs |= dict(_inputs_of("market", experiment.wholes[0].regimes[0]))
        inputs[RULE] = _choice(list(RULES), getattr(job.learner, "rule", ""))
        inputs |= dict(_inputs_of("learner", job.learner))
        top = {f"{plan.unit}s": plan.total, "discount": job.scenario.discount, "seed": plan.seed}
        inputs |= {key: _field(value) for key, value in top.items()}
        inputs[OTHER] = _field(None) | {"label": "other changes: KEY=VALUE ..."}
        self.inputs = {
            key: {"label": key.removeprefix("market.")} | each
            for key, each in inputs.items()
            if key not in experiment.cells[0].keys
        }

    def apply(self, values: Mapping[str, Any]) -> tuple[Experiment, int]:
        """The experiment with the inputs that the user has changed, and the number of the job."""
        source = self._source
        changed = {key: new for key, new in values.items() if new != self.inputs[key]["value"]}
        job = self._jobs.get(changed.pop(CELL, ""), 0)
        others = _assignments(changed.pop(OTHER, ""))
        if RULE in changed:  # the old rule's settings would mean nothing to it
            source = source.changed({"learner": {"rule": changed.pop(RULE)}})
        for key, value in changed.items():
            if isinstance(value, str) and self.inputs[key]["type"] == "InputText":
                if not value.strip():
                    raise InputError(f"{key} is empty. Give it a value.")
                value = parse_assignment(f"{key}={value}")[1]
            source = source.changed({key: value})
        for key, value in others:
            source = source.changed({key: value})
        experiment = Experiment(source)
        return experiment, min(job, len(experiment.jobs) - 1)


def _assignments(text: str) -> list[tuple[str, Any]]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"The other changes cannot be read: {error}.") from None
    return [parse_assignment(word) for word in words]


def _inputs_of(table: str, settings: BaseModel) -> Iterator[tuple[str, dict[str, Any]]]:
    """Settings that are one number or word. Tables and lists go under the other changes."""
    for name, field in type(settings).model_fields.items():
        key, value = f"{table}.{field.alias or name}", getattr(settings, name)
        kinds = [field.annotation, *get_args(field.annotation)]
        words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        if name in ("kind", "rule"):
            continue
        if isinstance(value, bool):
            yield key, {"type": "Checkbox", "value": value}
        elif get_origin(field.annotation) is Literal:
            yield key, _choice(words, value)
        elif isinstance(value, int | float | str) or (
            value is None and _is_scalar(field.annotation)
        ):
            yield key, _field(Flattener()(value))


def _is_scalar(kind: Any) -> bool:
    if get_origin(kind) in (tuple, list, dict):
        return False
    return kind in (int, float) or any(map(_is_scalar, get_args(kind)))


def _choice(values: list[Any], value: Any) -> dict[str, Any]:
    return {"type": "Select", "values": values, "value": value}


def _field(value: Any) -> dict[str, Any]:
    text = "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
    return {"type": "InputText", "value": text}
