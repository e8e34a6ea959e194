"""Image files as sources: a folder or bucket prefix, one zip, or one image."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from dshape.errors import InputError, UnusableImage
from dshape.inputs import listing
from dshape.inputs.source import Entry
from dshape.inputs.storage import File, head_of, is_zarr, storage_of
from dshape.inputs.zips import Zip, open_zip

_PATHS: dict[str, dict[str, str]] = {}
"""For each folder source, the files whose path is not spelled like their name."""


@dataclass(frozen=True)
class FolderSource:
    """The files below `root` that the glob selects. A zip among them is a shard."""

    location: str
    root: str
    glob: tuple[str, ...] = ()

    def entries(self) -> list[Entry]:
        storage = storage_of(self.root)
        try:
            stamps = self._stamps()
            entries = []
            for path in listing.items_among(stamps, self._head):
                name = listing.item_name(path)
                if listing.is_zip(path) and (shard := storage.file(self._at(path))):
                    entries += _zip_entries(open_zip(shard), prefix=name + "/")
                else:
                    entries.append(Entry(name, stamps[path]))
        except PermissionError as error:
            raise InputError(f"{error.filename} may not be read: check its permissions") from None
        return _in_order(entries, self.location)

    def read(self, names: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        done = 0
        try:
            for content in self._read(names):
                yield content
                done += 1
        except FileNotFoundError:
            # Only a listing knows the path behind a name that was composed or escaped.
            if all(name.isascii() and "\\" not in name for name in names[done:]):
                raise
            self._stamps()
            yield from self._read(names[done:])

    def _read(self, names: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        storage = storage_of(self.root)
        file_named = functools.cache(lambda name: storage.file(self._at(name)))
        for shard, group in groupby(names, lambda name: _shard_of(name, file_named)):
            if shard:
                yield from open_zip(shard[1]).read([name[shard[0] :] for name in group])
            else:
                yield from storage.read([self._at(name) for name in group])

    def _at(self, name: str) -> str:
        return f"{self.root}/{_PATHS.get(self.location, {}).get(name, name)}"

    def _stamps(self) -> dict[str, str]:
        def enter(folder: str) -> bool:
            return _selects(self.glob, folder, so_far=True) and not (
                listing.is_clutter(folder + "/") or is_zarr(f"{self.root}/{folder}")
            )

        found = storage_of(self.root).walk(self.root, enter)
        stamps = {path: stamp for path, stamp in found if _selects(self.glob, path)}
        _PATHS[self.location] = {
            name: path for path in stamps if (name := listing.item_name(path)) != path
        }
        return stamps

    def _head(self, path: str) -> bytes:
        file = storage_of(self.root).file(self._at(path))
        return head_of(file) if file else b""


@dataclass(frozen=True)
class ZipSource:
    """The members of the zip at `root` that the glob selects."""

    location: str
    root: str
    glob: tuple[str, ...] = ()

    def entries(self) -> list[Entry]:
        entries = _zip_entries(open_zip(_file(self.root)))
        return _in_order([e for e in entries if _selects(self.glob, e.name)], self.location)

    def read(self, names: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        return open_zip(_file(self.root)).read(names)


@dataclass(frozen=True)
class OneImageSource:
    location: str
    name: str

    @property
    def root(self) -> str:
        return os.path.dirname(self.location)  # noqa: PTH120  # pathlib would spoil a URL

    def entries(self) -> list[Entry]:
        return [Entry(self.name, _file(self.location).stamp)]

    def read(self, names: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        return storage_of(self.location).read([self.location] * len(names))


def _file(location: str) -> File:
    if file := storage_of(location).file(location):
        return file
    raise FileNotFoundError(f"{location} does not exist")


def _selects(glob: Sequence[str], path: str, *, so_far: bool = False) -> bool:
    return not glob or listing.matches(glob, listing.item_name(path).split("/"), so_far=so_far)


def _shard_of(name: str, file_named: Callable[[str], File | None]) -> tuple[int, File] | None:
    """Where the member's name begins, and the zip that holds it. A folder may be called x.zip."""
    end = 0
    while end := name.find("/", end) + 1:
        if listing.is_zip(name[: end - 1]) and (shard := file_named(name[: end - 1])):
            return end, shard
    return None


def _zip_entries(archive: Zip, prefix: str = "") -> list[Entry]:
    names = listing.items_among(archive.rows, archive.head)
    stamps = archive.stamps(names)
    return [Entry(prefix + name, stamp) for name, stamp in zip(names, stamps, strict=True)]


def _in_order(entries: list[Entry], location: str) -> list[Entry]:
    if not entries:
        raise InputError(f"{location} has no images: give a folder, glob or zip of image files")
    names = [entry.name for entry in entries]
    if len(set(names)) < len(names):
        [(name, _)] = Counter(names).most_common(1)
        raise InputError(f"two files in {location} are both spelled {name!r}: rename one")
    return sorted(entries, key=lambda entry: entry.name)
