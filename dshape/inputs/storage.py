"""Files on disk and objects in a bucket, behind one interface. Every path is absolute."""

import errno
import io
import os
import stat
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol, cast

from dshape.errors import InputError, UnusableImage
from dshape.locations import bucket_errors, is_remote, open_bucket

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer
    from obstore import ObjectMeta

MAX_FILE_BYTES = 512 * 2**20
"""Of an image file or an unpacked zip member. An uncompressed 100-megapixel scan has 400 MB."""
CONCURRENT_REQUESTS = 16
ZARR_MARKERS = frozenset({"zarr.json", ".zarray", ".zgroup"})


class File(NamedTuple):
    location: str
    size: int
    stamp: str


class Storage(Protocol):
    def file(self, location: str) -> File | None:
        """None for a folder, and where there is nothing."""

    def is_folder(self, location: str) -> bool: ...

    def walk(self, root: str, enter: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        """The relative path and stamp of each file. Folders that `enter` rejects may be omitted."""

    def open(self, file: File) -> BinaryIO: ...

    def ranges(self, file: File, starts: Sequence[int], ends: Sequence[int]) -> list[bytes]: ...

    def read(self, locations: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        """Whole files, in order."""


def storage_of(location: str) -> Storage:
    return Bucket(location) if is_remote(location) else Disk()


def existing_file(location: str) -> File:
    storage = storage_of(location)
    if file := storage.file(location):
        return file
    if storage.is_folder(location):
        raise InputError(f"{location} is a folder: name a file")
    raise InputError(f"{location} does not exist: check the path")


def is_zarr(location: str) -> bool:
    storage = storage_of(location)
    return any(storage.file(f"{location}/{marker}") for marker in ZARR_MARKERS)


def head_of(file: File) -> bytes:
    """Enough of its beginning to tell its format."""
    with storage_of(file.location).open(file) as stream:
        return stream.read(16)


def too_large(size: int) -> UnusableImage:
    return UnusableImage(f"has {size:,} bytes; the limit is {MAX_FILE_BYTES // 2**20} MiB")


class Disk:
    def file(self, location: str) -> File | None:
        try:
            status = Path(location).stat()
        except OSError as error:
            # Windows calls a name with `*` in it invalid, rather than missing.
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EINVAL):
                return None
            raise
        is_file = stat.S_ISREG(status.st_mode)
        return File(location, status.st_size, _disk_stamp(status)) if is_file else None

    def is_folder(self, location: str) -> bool:
        return Path(location).is_dir()

    def walk(self, root: str, enter: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        # Each folder is listed once, and links come last, so that its own name wins. A link
        # that leads back above the root is a loop too.
        seen = set(Path(root).resolve().parents)
        folders = deque([""])
        while folders:
            prefix = folders.popleft()
            real = Path(root, prefix).resolve()
            if real in seen:
                continue
            seen.add(real)
            with os.scandir(real) as scan:
                children = list(scan)
            subfolders = []
            for child in children:
                try:
                    status = child.stat()
                except OSError:
                    if not child.is_symlink():
                        raise
                    yield prefix + child.name, "broken link"
                    continue
                if stat.S_ISREG(status.st_mode):
                    yield prefix + child.name, _disk_stamp(status)
                elif stat.S_ISDIR(status.st_mode) and enter(prefix + child.name):
                    subfolders.append((child.name, child.is_symlink()))
            for name, is_link in sorted(subfolders):
                (folders.append if is_link else folders.appendleft)(f"{prefix}{name}/")

    def open(self, file: File) -> BinaryIO:
        return Path(file.location).open("rb")

    def ranges(self, file: File, starts: Sequence[int], ends: Sequence[int]) -> list[bytes]:
        pieces = []
        with self.open(file) as stream:
            for start, end in zip(starts, ends, strict=True):
                stream.seek(start)
                pieces.append(stream.read(end - start))
        return pieces

    def read(self, locations: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        return map(self._whole, locations)

    def _whole(self, location: str) -> bytes | UnusableImage:
        try:
            with open(location, "rb", buffering=0) as stream:  # noqa: PTH123 - Path doubles the cost
                size = os.fstat(stream.fileno()).st_size
                return too_large(size) if size > MAX_FILE_BYTES else stream.readall()
        except OSError:
            if Path(location).is_symlink() and not Path(location).exists():
                return UnusableImage("is a link to a file that does not exist")
            raise


def _disk_stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = "s3://" + url[5:].partition("/")[0]
        self._store = open_bucket(self._url)

    def _key(self, location: str) -> str:
        return location[len(self._url) + 1 :]

    def file(self, location: str) -> File | None:
        if not self._key(location):
            return None
        try:
            with bucket_errors(location):
                meta = self._store.head(self._key(location))
        except FileNotFoundError:
            return None
        # Consoles, and some servers, keep an empty object under a folder's name.
        if meta["size"] == 0 and self.is_folder(location):
            return None
        return File(location, meta["size"], _object_stamp(meta))

    def is_folder(self, location: str) -> bool:
        try:
            with bucket_errors(location):
                return any(self._store.list(self._key(location) or None, chunk_size=1))
        except FileNotFoundError:
            return False

    def walk(self, root: str, enter: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        prefix = self._key(root)
        start = len(prefix) + 1 if prefix else 0
        with bucket_errors(root):
            pages = self._store.list(prefix or None, chunk_size=1000)
            found = [
                (meta["path"][start:], meta["size"], _object_stamp(meta))
                for page in pages
                for meta in page
            ]
        # A folder's marker is empty, and has no extension even when the folder is empty too.
        folders = {path.rpartition("/")[0] for path, _, _ in found}
        for path, size, stamp in found:
            if size or (path not in folders and "." in path.rpartition("/")[2]):
                yield path, stamp

    def open(self, file: File) -> BinaryIO:
        return cast(BinaryIO, io.BufferedReader(_RangeReader(self, file), buffer_size=2**16))

    def ranges(self, file: File, starts: Sequence[int], ends: Sequence[int]) -> list[bytes]:
        with bucket_errors(file.location):
            pieces = self._store.get_ranges(self._key(file.location), starts=starts, ends=ends)
        return [bytes(piece) for piece in pieces]

    def read(self, locations: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        # Unlike `Executor.map`, this never runs further ahead of its reader than it has threads.
        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            ahead = deque(pool.submit(self._whole, one) for one in locations[:CONCURRENT_REQUESTS])
            for location in locations[CONCURRENT_REQUESTS:]:
                yield ahead.popleft().result()
                ahead.append(pool.submit(self._whole, location))
            while ahead:
                yield ahead.popleft().result()

    def _whole(self, location: str) -> bytes | UnusableImage:
        with bucket_errors(location):
            answer = self._store.get(self._key(location))
            size = answer.meta["size"]
            return too_large(size) if size > MAX_FILE_BYTES else bytes(answer.bytes())


def _object_stamp(meta: "ObjectMeta") -> str:
    version = meta["e_tag"] or meta["last_modified"].isoformat(timespec="seconds")
    return "{}:{}".format(meta["size"], version.strip('"'))


class _RangeReader(io.RawIOBase):
    """An object as a file that zipfile and numpy can seek in."""

    REQUEST_BYTES = 16 * 2**20  # each request has to finish within the client's timeout

    def __init__(self, bucket: Bucket, file: File) -> None:
        self._bucket, self._file, self._position = bucket, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        count = min(len(target), self.REQUEST_BYTES, self._file.size - self._position)
        if count <= 0:
            return 0
        [piece] = self._bucket.ranges(self._file, [self._position], [self._position + count])
        target[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
