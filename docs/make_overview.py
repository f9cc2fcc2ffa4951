"""Draw the README's figure from two shipped scenarios."""

from pathlib import Path

import marketsim
from marketsim.figures.style import figure_of
from marketsim.report.charts import overview
from marketsim.report.study import Study

SHOWN = {"electricity": "price-duration", "inventory": "learning-curve"}

if __name__ == "__main__":
    charts = [
        chart._replace(title=f"{scenario.capitalize()}: {chart.title.lower()}")
        for scenario, name in SHOWN.items()
        for chart in overview(Study(marketsim.run(scenario)))
        if chart.name == name
    ]
    file = Path(__file__).parent / "figures" / "overview.png"
    file.write_bytes(figure_of(charts, dots_per_inch=110).png())
