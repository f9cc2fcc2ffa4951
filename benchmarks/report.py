"""Writing a report, against saving its figures as Matplotlib's users do."""

import io
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from timing import best_time

import marketsim
from marketsim.figures.panel import Chart
from marketsim.figures.style import DOTS_PER_INCH, HEIGHT, WIDTH
from marketsim.report.charts import overview
from marketsim.report.files import write_report
from marketsim.report.study import Study


def save_plainly(charts: list[Chart]) -> None:
    for chart in charts:
        figure = Figure((WIDTH, HEIGHT), DOTS_PER_INCH, layout="constrained")
        axes = figure.add_subplot(title=chart.title)
        chart.draw(axes)
        if axes.get_legend_handles_labels()[0]:
            axes.legend()
        figure.savefig(io.BytesIO(), format="png")


def measure() -> list[dict]:
    results = marketsim.run("electricity", {"periods": 8_760, "replications": 2}, workers=1)
    with tempfile.TemporaryDirectory() as folder:
        ours = best_time(lambda: write_report(results, Path(folder)))
    return [
        {
            "work": "The pool's report: its figures, tables and page",
            "peer": "the same figures alone, by Matplotlib's savefig",
            "ours_seconds": ours,
            "peer_seconds": best_time(lambda: save_plainly(overview(Study(results)))),
            "target_ratio": 1,
        }
    ]


if __name__ == "__main__":
    for row in measure():
        print(row)
