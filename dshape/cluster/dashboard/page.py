"""The figures of a run, for the live dashboard and for the saved report alike."""

from typing import Any

import numpy as np
from bokeh.layouts import column, row
from bokeh.models import (
    AdaptiveTicker,
    BasicTickFormatter,
    ColumnDataSource,
    HoverTool,
    LinearColorMapper,
    NumeralTickFormatter,
    Range1d,
)
from bokeh.models.widgets.markups import Div
from bokeh.palettes import interp_palette
from bokeh.plotting import figure

from dshape.cluster.dashboard import panels
from dshape.cluster.dashboard.panels import ACCENT, FAINT, MUTED
from dshape.progress import Progress

CHART_HEIGHT = 260
MOST_BARS = 40
CARD = {
    "background": "white",
    "border": f"1px solid {FAINT}",
    "border-radius": "10px",
    "padding": "14px 18px",
    "box-sizing": "border-box",
}


class Page:
    def __init__(self) -> None:
        self._summary, self._stages, self._skipped = _text(panels.WAITING), _text(), _text()
        self._tiles = ColumnDataSource({"shares": [np.zeros((1, 1))]}, name="tiles")
        self._cohesion = ColumnDataSource({"iteration": [], "cohesion": []}, name="cohesion")
        self._sizes = ColumnDataSource(size_bars([]), name="sizes")
        charts = [
            _card(
                _text(panels.heading("Distance matrix", "Tiles done")),
                _tile_map(self._tiles),
                flex=f"0 0 {CHART_HEIGHT + 40}px",
            ),
            _card(
                _text(panels.heading("Cohesion", "By iteration; 0 is before re-ranking")),
                _cohesion_chart(self._cohesion),
                flex="1 1 320px",
            ),
            _card(
                _text(panels.heading("Clusters", "How many of each size")),
                _size_chart(self._sizes),
                flex="1 1 320px",
            ),
        ]
        self.root = column(
            self._summary,
            _card(self._stages),
            row(charts, sizing_mode="stretch_width", spacing=14, styles={"flex-wrap": "wrap"}),
            _card(self._skipped),
            sizing_mode="stretch_width",
            spacing=14,
            styles={"max-width": "1280px", "margin": "0 auto", "padding": "18px 10px"},
        )

    def show(self, progress: Progress) -> None:
        self._summary.text = panels.summary(progress)
        self._stages.text = panels.stages(progress)
        self._skipped.text = panels.skipped(progress)
        # An image's first row is its lowest; a matrix's is its highest.
        self._tiles.data = {"shares": [np.array(progress.tiles[::-1] or [[0]], np.float32)]}
        self._cohesion.data = {
            "iteration": list(range(len(progress.cohesion))),
            "cohesion": progress.cohesion,
        }
        self._sizes.data = size_bars(progress.cluster_sizes)


def size_bars(cluster_sizes: list[tuple[int, int]]) -> dict[str, Any]:
    """A bar for each size, or for each range of sizes where single bars would be too thin."""
    largest = max((size for size, _ in cluster_sizes), default=1)
    width = -(-largest // MOST_BARS)
    counts: dict[int, int] = {}
    for size, count in cluster_sizes:
        first = (size - 1) // width * width + 1
        counts[first] = counts.get(first, 0) + count
    return {
        "middle": [first + (width - 1) / 2 for first in counts],
        "width": [0.8 * width] * len(counts),
        "sizes": [
            f"{first} to {first + width - 1}" if width > 1 else f"{first}" for first in counts
        ],
        "clusters": list(counts.values()),
    }


def _text(html: str = "") -> Div:
    # Bokeh would set a file name that holds $$ as a formula.
    return Div(
        text=html,
        disable_math=True,
        stylesheets=[panels.STYLE],
        sizing_mode="stretch_width",
        margin=0,
    )


def _card(*children: Any, flex: str = "none") -> Any:
    return column(*children, sizing_mode="stretch_width", spacing=8, styles=CARD | {"flex": flex})


def _chart(**options: Any) -> Any:
    chart = figure(
        height=CHART_HEIGHT,
        sizing_mode="stretch_width",
        toolbar_location=None,
        outline_line_color=None,
        **options,
    )
    chart.tools = []
    chart.xgrid.visible = False
    chart.ygrid.grid_line_color = FAINT
    chart.axis.axis_line_color = None
    chart.axis.major_tick_line_color = None
    chart.axis.minor_tick_line_color = None
    chart.axis.major_label_text_color = MUTED
    chart.xaxis.ticker = AdaptiveTicker(min_interval=1)
    chart.xaxis.formatter = BasicTickFormatter(use_scientific=False)
    return chart


def _tile_map(source: ColumnDataSource) -> Any:
    chart = _chart(x_range=Range1d(start=0, end=1), y_range=Range1d(start=0, end=1), min_border=0)
    chart.axis.visible = chart.grid.visible = False
    colours = LinearColorMapper(palette=interp_palette((FAINT, ACCENT), 32), low=0, high=1)
    chart.image("shares", x=0, y=0, dw=1, dh=1, color_mapper=colours, source=source)
    return chart


def _cohesion_chart(source: ColumnDataSource) -> Any:
    chart = _chart()
    chart.x_range.start = -0.2
    chart.line("iteration", "cohesion", source=source, color=ACCENT, line_width=2)
    points = chart.scatter(
        "iteration", "cohesion", source=source, size=8, color=ACCENT, fill_color="white"
    )
    chart.add_tools(HoverTool(renderers=[points], tooltips="@cohesion{0.0000}"))
    return chart


def _size_chart(source: ColumnDataSource) -> Any:
    chart = _chart()
    chart.vbar(x="middle", width="width", top="clusters", source=source, color=ACCENT)
    chart.x_range.start = chart.y_range.start = 0
    chart.yaxis.ticker = AdaptiveTicker(min_interval=1)
    chart.yaxis.formatter = NumeralTickFormatter(format="0,0")
    chart.add_tools(HoverTool(tooltips="@clusters{0,0} of size @sizes"))
    return chart
