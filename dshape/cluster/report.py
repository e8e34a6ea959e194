"""The dashboard page as one file, for when the cluster is gone."""

from pathlib import Path

from bokeh.embed import file_html
from bokeh.resources import INLINE

from dshape.cluster.dashboard.page import Page
from dshape.output_files import write_text
from dshape.progress import Progress

BACKGROUND = "{% block postamble %}<style>body { background: #fafafa; }</style>{% endblock %}"


def write_report(progress: Progress, path: Path) -> None:
    """The file holds its own scripts, so it needs no network."""
    page = Page()
    page.show(progress)
    write_text(path, file_html(page.root, INLINE, "dshape report", template=BACKGROUND))
