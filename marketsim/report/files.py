"""The figures and the page in a results folder."""

import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Thread

from marketsim.errors import InputError
from marketsim.experiments.results import Results

REPORT, FIGURES = "report.html", "figures"


def warm_up() -> None:
    """Import what the report needs while the compiled loop has no use for Python."""
    Thread(target=_import_drawing, daemon=True).start()


def _import_drawing() -> None:
    with suppress(Exception):  # the report's own import will meet the fault, and tell of it
        import_module("marketsim.figures.style")


def write_report(results: Results, folder: Path) -> Path:
    """Write `figures/*.png` and `report.html`, and return the path of the second."""
    from marketsim.report.page import Page

    page = Page(results)
    try:
        (folder / FIGURES).mkdir(exist_ok=True)
        for name, png in page.files().items():
            _write(folder / FIGURES / f"{re.sub(r'[^a-zA-Z0-9-]+', '-', name)}.png", png)
        _write(folder / REPORT, page.html().encode(errors="replace"))
    except OSError as error:
        raise InputError(f"The report cannot be written to {folder}: {error.strerror}.") from None
    return folder / REPORT


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
