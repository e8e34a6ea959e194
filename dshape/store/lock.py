"""One writer at a time: the file system's lock on disk, a renewed lease on S3."""

import contextlib
import logging
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock
import msgspec
import psutil

from dshape.errors import InputError
from dshape.locations import bucket_errors, is_remote, open_bucket
from dshape.store.manifest import WRITER

RENEW_SECONDS = 2.0
EXPIRY_SECONDS = 20.0
"""A lease that stands still this long has lost its writer. Only the watcher's clock is used."""

_KEY = f"{WRITER}/lock"
log = logging.getLogger("dshape")


@contextlib.contextmanager
def writer_lock(location: str) -> Iterator[Callable[[], None]]:
    """Yields a check, to call before publishing, that raises if the lock has been lost."""
    if is_remote(location):
        with _Lease(location).held() as confirm:
            yield confirm
        return
    lock = _file_lock(location)
    try:
        # Long enough to wait out a reader's `is_locked`.
        lock.acquire(timeout=0.5)
    except filelock.Timeout:
        raise _busy(location) from None
    try:
        yield lambda: None
    finally:
        lock.release()


def is_locked(location: str) -> bool:
    """Whether a writer is alive, as far as one look can tell."""
    if is_remote(location):
        return _Lease(location).looks_alive()
    try:
        with _file_lock(location).acquire(timeout=0):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return False  # Where this user may not write, the run's own record must do.


def _file_lock(location: str) -> filelock.BaseFileLock:
    return filelock.FileLock(Path(location, _KEY))


def _busy(location: str) -> InputError:
    return InputError(f"another run is writing {location}; wait for it to end, or stop it")


class _Holder(msgspec.Struct):
    token: str
    host: str
    pid: int
    renewed: float

    def has_died_here(self) -> bool:
        return self.host == socket.gethostname() and not psutil.pid_exists(self.pid)


class _Lease:
    """An object that is only ever replaced on the condition that it has not changed."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._bucket = open_bucket(location)
        self._token = uuid.uuid4().hex
        self._renewing = threading.Lock()

    @contextlib.contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        self._acquire()
        released = threading.Event()
        threading.Thread(target=self._keep_renewing, args=(released,), daemon=True).start()
        try:
            yield self._renew
        finally:
            released.set()
            # Not waited for long: with the server gone, Ctrl-C must still end the run.
            releasing = threading.Thread(target=self._release, daemon=True)
            releasing.start()
            releasing.join(timeout=1.5)

    def looks_alive(self) -> bool:
        holder, _ = self._read()
        if holder is None or holder.has_died_here():
            return False
        return time.time() - holder.renewed < 3 * EXPIRY_SECONDS

    def _acquire(self) -> None:
        holder, tag = self._read()
        if holder and not holder.has_died_here():
            log.info("Checking whether the last writer, on %s, is still alive.", holder.host)
            deadline = time.monotonic() + EXPIRY_SECONDS
            while holder and time.monotonic() < deadline:
                time.sleep(RENEW_SECONDS / 4)
                seen = tag
                holder, tag = self._read()
                if holder and tag != seen:
                    raise _busy(self._location)
        self._write(tag)

    def _renew(self) -> None:
        with self._renewing:
            holder, tag = self._read()
            if holder is None or holder.token != self._token:
                raise _busy(self._location)
            self._write(tag)

    def _keep_renewing(self, released: threading.Event) -> None:
        while not released.wait(RENEW_SECONDS):
            # The run itself meets any lasting failure, at the latest before it publishes.
            with contextlib.suppress(Exception):
                self._renew()

    def _release(self) -> None:
        with self._renewing, contextlib.suppress(Exception):
            holder, _ = self._read()
            if holder and holder.token == self._token:
                self._bucket.delete(_KEY)

    def _read(self) -> tuple[_Holder | None, str | None]:
        try:
            with bucket_errors(self._location):
                found = self._bucket.get(_KEY)
                tag = found.meta["e_tag"]
                return msgspec.json.decode(found.bytes(), type=_Holder), tag
        except FileNotFoundError:
            return None, None

    def _write(self, replaced: str | None) -> None:
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        holder = _Holder(self._token, socket.gethostname(), psutil.Process().pid, time.time())
        mode: Any = {"e_tag": replaced} if replaced else "create"
        with (
            bucket_errors(self._location),
            contextlib.suppress(AlreadyExistsError, PreconditionError),
        ):
            self._bucket.put(_KEY, msgspec.json.encode(holder), mode=mode)
            return
        # A retried request fails against its own first try.
        winner, _ = self._read()
        if winner is None or winner.token != self._token:
            raise _busy(self._location)
