"""The viewer's HTTP server. Its routes are fixed, and it never opens a path that it is sent."""

import asyncio
import contextlib
import re
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import Any, TypeVar

import msgspec
from tornado.http1connection import HTTP1Connection
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, Finish, RequestHandler, stream_request_body

from dshape.collection import Collection
from dshape.errors import InputError
from dshape.loopback import LOOPBACK, admit_only_this_user
from dshape.results.evaluation import LabelSource
from dshape.results.snapshot import Snapshot
from dshape.viewer.content import MOST_NEIGHBORS, Content, NotFound

DEFAULT_PORT = 8765
UPLOAD_BYTES = 128 * 2**20
THREADS = 8
"""A browser opens six connections, all of which may wait for thumbnails."""

FILES = {
    "": ("index.html", "text/html"),
    "viewer.css": ("viewer.css", "text/css"),
    "viewer.js": ("viewer.js", "text/javascript"),
    "parts.js": ("parts.js", "text/javascript"),
    "icon.svg": ("icon.svg", "image/svg+xml"),
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # The next viewer on this port may show another collection with the same names.
    "Cache-Control": "no-cache",
}
# Any port, since a tunnel may lead here from another.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)

Value = TypeVar("Value")


class Viewer:
    """Listens from the start, and answers while `serve` runs."""

    def __init__(self, collection: Collection, labels: LabelSource, port: int | None) -> None:
        self._collection, self._labels = collection, labels
        self._threads = ThreadPoolExecutor(THREADS, "viewer")
        self._closed = threading.Event()
        collection.read(self._content)  # Wrong labels are reported now, not on the page.
        self._sockets = _listen(port)
        self.url = f"http://{LOOPBACK}:{self._sockets[0].getsockname()[1]}/"

    async def serve(self) -> None:
        """Until it is cancelled."""
        routes: list[Any] = [
            (r"/api/(summary|items|clusters|neighbors)", _Data),
            (r"/api/dropped", _Dropped),
            (r"/thumbnail", _Thumbnail),
            (r"/(.*)", _File),
        ]
        application = Application(routes, viewer=self, log_function=lambda handler: None)
        server = HTTPServer(application, max_body_size=1024)
        admit_only_this_user(server)
        server.add_sockets(self._sockets)
        try:
            await asyncio.Event().wait()
        finally:
            server.stop()
            self._closed.set()
            self._threads.shutdown(wait=False, cancel_futures=True)
            await server.close_all_connections()

    async def read(self, reader: Callable[[Content], Value], *, latest: bool) -> Value:
        def work() -> Value:
            if latest:
                self._collection.refresh()
            return self._collection.read(lambda snapshot: reader(self._content(snapshot)))

        return await asyncio.wrap_future(self._threads.submit(work))

    def _content(self, snapshot: Snapshot) -> Content:
        def make() -> Content:
            content = Content(snapshot, self._labels)
            if content.thumbnails:
                # A failure here comes up again, and is shown, when the thumbnail is asked for.
                self._threads.submit(content.thumbnails.preload, self._closed)
            return content

        return snapshot.store.keep(self, make)


def _listen(port: int | None) -> list[socket.socket]:
    if port is None:
        with contextlib.suppress(OSError):
            return bind_sockets(DEFAULT_PORT, LOOPBACK)
    if not 0 <= (port or 0) < 2**16:
        raise InputError(f"there is no port {port}; choose one up to 65535")
    try:
        return bind_sockets(port or 0, LOOPBACK)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port} ({error.strerror}); leave out --port for a free one"
        ) from None


class _Handler(RequestHandler):
    def set_default_headers(self) -> None:
        for header in HEADERS.items():
            self.set_header(*header)

    def prepare(self) -> None:
        """Another site could reach loopback by its own name or from its scripts."""
        host, origin = (self.request.headers.get(name) for name in ("Host", "Origin"))
        if not _OWN_HOST.fullmatch(host or "") or origin not in (None, f"http://{host}"):
            raise self.refusal(403, f"the viewer answers only its own page, on {LOOPBACK}")

    def refusal(self, status: int, message: str) -> Finish:
        self.set_status(status)
        self.send_json({"error": message})
        return Finish()

    def send_json(self, value: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.write(msgspec.json.encode(value))

    def text(self, name: str) -> str:
        """As it was sent: `get_argument` would change the spaces in a name."""
        return self.request.query_arguments.get(name, [b""])[-1].decode(errors="replace")

    def number(self, name: str, default: int, least: int = 1, most: int = sys.maxsize) -> int:
        with contextlib.suppress(ValueError):
            if least <= (value := int(self.text(name) or default)) <= most:
                return value
        raise self.refusal(400, f"{name} must be a whole number from {least} to {most}")

    @property
    def k(self) -> int:
        return self.number("k", 20, most=MOST_NEIGHBORS)

    async def read(self, reader: Callable[[Content], Value], *, latest: bool = True) -> Value:
        viewer: Viewer = self.settings["viewer"]
        try:
            return await viewer.read(reader, latest=latest)
        except (InputError, OSError) as error:
            raise self.refusal(404 if isinstance(error, NotFound) else 400, str(error)) from None
        except asyncio.CancelledError:
            raise self.refusal(503, "the viewer is stopping") from None


class _File(_Handler):
    def get(self, path: str) -> None:
        if path not in FILES:
            raise self.refusal(404, "the viewer has no such page")
        name, kind = FILES[path]
        self.set_header("Content-Type", f"{kind}; charset=utf-8")
        self.write((resources.files(__package__) / "static" / name).read_bytes())


class _Data(_Handler):
    async def get(self, what: str) -> None:
        name, text, flag = map(self.text, ("name", "text", "flag"))
        page, k = self.number("page", 1), self.k
        cluster = self.number("cluster", 0, least=0) if self.text("cluster") else None
        readers: dict[str, Callable[[Content], object]] = {
            "summary": lambda content: content.summary() | {"upload_bytes": UPLOAD_BYTES},
            "items": lambda content: content.items(text, flag, cluster, page),
            "clusters": lambda content: content.clusters(page),
            "neighbors": lambda content: content.neighbors(name, k),
        }
        self.send_json(await self.read(readers[what]))


class _Thumbnail(_Handler):
    async def get(self) -> None:
        name = self.text("name")
        self.write(await self.read(lambda content: content.thumbnail(name), latest=False))
        self.set_header("Content-Type", "image/png")


@stream_request_body
class _Dropped(_Handler):
    """Streamed, so that a refusal comes before the body is read."""

    def prepare(self) -> None:
        super().prepare()
        announced = self.request.headers.get("Content-Length", "")
        if announced.isdecimal() and float(announced) > UPLOAD_BYTES:
            raise self.refusal(413, f"the file is larger than {UPLOAD_BYTES // 2**20} MiB")
        assert isinstance(self.request.connection, HTTP1Connection)
        self.request.connection.set_max_body_size(UPLOAD_BYTES)
        self._parts: list[bytes] = []

    def data_received(self, chunk: bytes) -> None:
        self._parts.append(chunk)

    async def post(self) -> None:
        name, k, file = self.text("name") or "image", self.k, b"".join(self._parts)
        self._parts.clear()
        self.send_json(await self.read(lambda content: content.dropped(name, file, k)))
