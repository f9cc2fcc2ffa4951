"""Settings as plain data, which TOML and JSON can both hold."""

import json
from collections.abc import Callable, Mapping
from datetime import date, time
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from pydantic import BaseModel

LONGEST_LABEL = 120


class Flattener:
    """Turns settings into plain data, and notes what that leaves out."""

    def __init__(self, spell_path: Callable[[Path], str] = str) -> None:
        self._spell_path = spell_path
        self.paths: dict[Path, None] = {}
        """The files and folders that the settings name."""
        self.complete = True
        """False once there was code, such as a function or the user's own class."""

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, BaseModel):
            self.complete &= type(value).__module__.startswith("marketsim.")
            fields = type(value).model_fields.items()
            value = {field.alias or name: getattr(value, name) for name, field in fields}
        if isinstance(value, pd.DataFrame):
            value = value.to_dict("records")
        if isinstance(value, Mapping):
            return {str(key): self(item) for key, item in value.items() if item is not None}
        if isinstance(value, np.ndarray | pd.Series):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            return ["" if item is None else self(item) for item in value]
        if isinstance(value, Path):
            self.paths[value] = None
            return self._spell_path(value)
        if isinstance(value, date | time):
            return value.isoformat()
        self.complete = False
        return f"<Python: {getattr(value, '__qualname__', type(value).__qualname__)}>"


def spell(value: Any) -> str:
    """A value on one line, as TOML writes it. A long one is cut, and stays distinct."""
    text = _inline(Flattener()(value))
    if len(text) > LONGEST_LABEL:
        return f"{text[:LONGEST_LABEL]}... #{crc32(text.encode()):08x}"
    return text


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return "default" if value is None else json.dumps(value, ensure_ascii=False)
