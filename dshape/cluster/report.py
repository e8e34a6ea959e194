"""The dashboard page as one file, for when the cluster is gone."""

from pathlib import Path

from bokeh.embed import file_html
from bokeh.resources import INLINE

from dshape.cluster.dashboard.page import Page
from dshape.errors import InputError
from dshape.progress import Progress

BACKGROUND = "{% block postamble %}<style>body { background: #fafafa; }</style>{% endblock %}"


def write_report(progress: Progress, path: str | Path) -> None:
    """The file holds its own scripts, so it needs no network."""
    page = Page()
    page.show(progress)
    html = file_html(page.root, INLINE, "dshape report", template=BACKGROUND)
    try:
        Path(path).write_text(html, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}): name another file.") from error
