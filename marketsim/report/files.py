"""The figures and the page in a results folder."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from marketsim.experiments.results import Results

REPORT, FIGURES = "report.html", "figures"


def write_report(results: Results, folder: Path) -> Path:
    """Write `figures/*.png` and `report.html`, and return the path of the second."""
    with _without_collection():
        from marketsim.report.page import Page

        page = Page(results)
    for name, png in page.files().items():
        (folder / FIGURES).mkdir(exist_ok=True)
        _write(folder / FIGURES / f"{re.sub('[^a-zA-Z0-9]+', '-', name)}.png", png)
    _write(folder / REPORT, page.html().encode(errors="replace"))
    return folder / REPORT


@contextmanager
def _without_collection() -> Iterator[None]:
    """Importing Matplotlib and drawing make so many objects that collecting is a tenth of it."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
