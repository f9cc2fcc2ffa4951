"""The figures and the page in a results folder."""

import re
from pathlib import Path

from marketsim.experiments.results import Results

REPORT, FIGURES = "report.html", "figures"


def write_report(results: Results, folder: Path) -> Path:
    """Write `figures/*.png` and `report.html`, and return the path of the second."""
    from marketsim.report.page import Page

    page = Page(results)
    for name, png in page.files().items():
        (folder / FIGURES).mkdir(exist_ok=True)
        _write(folder / FIGURES / f"{re.sub('[^a-zA-Z0-9]+', '-', name)}.png", png)
    _write(folder / REPORT, page.html().encode(errors="replace"))
    return folder / REPORT


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
