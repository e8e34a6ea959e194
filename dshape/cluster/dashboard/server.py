"""Puts the page on a scheduler. Dask has no public way, so its internals are used here alone.

Bokeh takes as long to import as a small run takes in all, so it is imported only where a browser
has asked for it.
"""

import contextlib
import logging
from typing import TYPE_CHECKING, Any

import dask.config
import msgspec
from distributed import Client, Scheduler
from tornado import web
from tornado.httputil import HTTPServerRequest

from dshape.progress import TOPIC, Progress

if TYPE_CHECKING:
    from bokeh.document import Document

logger = logging.getLogger("dshape")

DASHBOARD_PORT = 8787
PAGE = "dshape"
REFRESH_MILLISECONDS = 250
ORIGINS_SETTING = "distributed.scheduler.dashboard.bokeh-application.allow_websocket_origin"


def install(client: Client) -> None:
    """Add the page to the scheduler's dashboard, if it has a dashboard and lacks the page."""
    try:
        client.run_on_scheduler(_add_page)
    except Exception as error:  # No fault of the dashboard's is worth a run.
        logger.warning("The dashboard has no dshape page: %s", error)


def address_of(client: Client) -> str | None:
    """The dashboard's, if there is one. Dask also gives a link where it serves no pages."""
    with contextlib.suppress(Exception):  # A scheduler without dshape is refused soon after.
        if client.run_on_scheduler(_has_dashboard):
            return str(client.dashboard_link).removesuffix("/status")
    return None


def dashboard_port(scheduler: Scheduler) -> int:
    return int(scheduler.service_ports["dashboard"])


def own_origins(port: int) -> list[str]:
    """Dask's default lets any web site that the user has open read the dashboard."""
    return [f"127.0.0.1:{port}", f"localhost:{port}"]


def serve_on_first_request(scheduler: Scheduler) -> None:
    """Give a scheduler that was made without a dashboard the whole of one, when it is wanted."""
    scheduler.http_application.add_application(_Loader(scheduler))


class _Loader(web.Application):
    """Serves nothing. Dask asks its applications in turn, and next asks those that this adds."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._waiting: Scheduler | None = scheduler

    def find_handler(self, request: HTTPServerRequest, **keywords: Any) -> Any:
        if scheduler := self._waiting:
            from distributed.dashboard.scheduler import connect

            self._waiting = None
            with dask.config.set({ORIGINS_SETTING: own_origins(dashboard_port(scheduler))}):
                connect(scheduler.http_application, scheduler.http_server, scheduler)
                _add_page(scheduler)
        return super().find_handler(request, **keywords)


def _dashboards(scheduler: Scheduler) -> list[Any]:
    return [app for app in scheduler.http_application.applications if hasattr(app, "app_paths")]


def _has_dashboard(dask_scheduler: Scheduler) -> bool:
    return bool(_dashboards(dask_scheduler))


def _add_page(dask_scheduler: Scheduler) -> None:
    dashboards = _dashboards(dask_scheduler)
    if not dashboards or any(f"/{PAGE}" in app.app_paths for app in dashboards):
        return

    from distributed.dashboard.core import BokehApplication
    from distributed.dashboard.scheduler import template_variables

    menu = template_variables(dask_scheduler)
    application = BokehApplication(
        {f"/{PAGE}": _fill}, dask_scheduler, prefix=dashboards[0].prefix, template_variables=menu
    )
    dask_scheduler.http_application.add_application(application)
    application.initialize(dask_scheduler.loop)
    application.start()
    menu["pages"].insert(0, PAGE)


def _fill(scheduler: Scheduler, menu: dict[str, Any], document: "Document") -> None:
    from distributed.dashboard.components.scheduler import env

    from dshape.cluster.dashboard.page import Page

    page = Page()
    shown = None

    def refresh() -> None:
        nonlocal shown
        events: Any = scheduler.get_events(TOPIC)
        if events and events[-1] is not shown:
            shown = _, snapshot = events[-1]
            page.show(msgspec.convert(snapshot, Progress))

    refresh()
    document.title = "dshape"
    document.add_root(page.root)
    document.add_periodic_callback(refresh, REFRESH_MILLISECONDS)
    document.template = env.get_template("simple.html")
    document.template_variables.update(menu)
