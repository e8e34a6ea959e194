"""Precision against recall, as a page that needs no network."""

from collections.abc import Mapping
from itertools import cycle, product
from pathlib import Path
from typing import Any

from dshape.output_files import write_text
from dshape.results.scores import Curve


def write_curves(path: Path, curves: Mapping[str, Curve]) -> None:
    """A line for each title. Titles are drawn on the canvas, so they never become markup."""
    from bokeh.embed import file_html
    from bokeh.models import ColumnDataSource, HelpTool, HoverTool, Range1d
    from bokeh.models.annotations.legends import Legend, LegendItem
    from bokeh.palettes import Category10_10
    from bokeh.plotting import figure

    plot = figure(
        title="Precision against recall",
        x_range=Range1d(start=0, end=1.02),
        y_range=Range1d(start=0, end=1.02),
        frame_width=640,
        frame_height=480,
    )
    plot.xaxis.axis_label, plot.yaxis.axis_label = "recall", "precision"
    plot.toolbar.logo = None  # it links to the web, as does the help tool
    plot.toolbar.tools = [tool for tool in plot.toolbar.tools if not isinstance(tool, HelpTool)]
    items = []
    styles = cycle(product(("solid", "dashed", "dotted"), Category10_10))
    for (title, curve), (dash, colour) in zip(curves.items(), styles, strict=False):
        points = ColumnDataSource({"recall": curve["recall"], "precision": curve["precision"]})
        line = plot.line(
            "recall", "precision", source=points, color=colour, line_dash=dash, line_width=2
        )
        dots = plot.scatter("recall", "precision", source=points, color=colour, size=5)
        drawn: list[Any] = [line, dots]
        items.append(LegendItem(label={"value": title}, renderers=drawn))
    plot.add_layout(Legend(items=items, click_policy="hide"), "right")
    plot.add_tools(
        HoverTool(
            renderers=[item.renderers[1] for item in items],
            tooltips=[("recall", "@recall{0.00}"), ("precision", "@precision{0.000}")],
        )
    )
    write_text(path, file_html(plot, "inline", title="Precision against recall"))
