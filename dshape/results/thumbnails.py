"""Stored thumbnails, one at a time."""

import base64
import io
import tempfile
import threading
import weakref

import numpy as np
import pyarrow
from PIL import Image

from dshape.arrays import Array
from dshape.inputs.images import THUMBNAIL_SIDE
from dshape.job.options import TABLE_DESCRIPTORS
from dshape.results.snapshot import Snapshot
from dshape.store.segments import SegmentRows

SHAPE = THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3
PRELOADED_BYTES = 256 * 2**20
"""Beyond this, only the chunks that someone looks at are copied."""


def has_thumbnails(snapshot: Snapshot) -> bool:
    return snapshot.generation.job["descriptor"] not in TABLE_DESCRIPTORS


def has_outlines(snapshot: Snapshot) -> bool:
    def look() -> bool:
        return has_thumbnails(snapshot) and "outline" in snapshot.facts(np.arange(1))

    return snapshot.store.keep("has outlines", look)


def thumbnails_of(snapshot: Snapshot) -> "Thumbnails":
    return snapshot.store.keep("thumbnails", lambda: Thumbnails(snapshot))


def as_data_url(pixels: Array) -> str:
    return f"data:image/png;base64,{base64.b64encode(as_png(pixels)).decode()}"


def as_png(pixels: Array) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


class Thumbnails:
    """The store compresses thousands together, so that reading one costs as much as all of them.

    A chunk that has been read is kept in a temporary file, each thumbnail compressed by itself.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._rows = SegmentRows(
            snapshot.store, snapshot.generation.segments, "facts", snapshot.items
        )
        self._loading = {chunk: threading.Lock() for chunk in set(self._rows.chunk_of.tolist())}
        self._loaded: set[int] = set()
        self._spans = np.zeros((len(snapshot), 2), np.int64)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._seeking = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __getitem__(self, position: int) -> Array:
        self._load(self._rows.chunk_of[position])
        start, size = self._spans[position].tolist()
        with self._seeking:
            self._file.seek(start)
            packed = self._file.read(size)
        pixels = pyarrow.decompress(packed, np.prod(SHAPE), "zstd", asbytes=True)
        return np.frombuffer(pixels, np.uint8).reshape(SHAPE)

    def preload(self, stop: threading.Event) -> None:
        for chunk in sorted(self._loading):
            if stop.is_set() or self._spans[:, 1].sum() > PRELOADED_BYTES:
                return
            self._load(chunk)

    def _load(self, chunk: int) -> None:
        with self._loading[chunk]:
            if chunk in self._loaded:
                return
            members = np.flatnonzero(self._rows.chunk_of == chunk)
            codec = pyarrow.Codec("zstd", compression_level=1)
            thumbnails = self._rows.read(members, ["thumbnail"])["thumbnail"]
            packed = [codec.compress(pixels.tobytes(), asbytes=True) for pixels in thumbnails]
            sizes = np.array(list(map(len, packed)))
            with self._seeking:
                first = self._file.seek(0, io.SEEK_END)
                self._file.writelines(packed)
            self._spans[members] = np.column_stack([first + sizes.cumsum() - sizes, sizes])
            self._loaded.add(chunk)
