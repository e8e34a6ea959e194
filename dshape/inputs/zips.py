"""The members of a zip, read in place.

zipfile parses the directory. Members are then cut out by byte range, which threads can do
without a lock and a bucket can serve many at a time, and are unpacked no further than the size
that the directory states.
"""

import bz2
import lzma
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dshape.arrays import Array
from dshape.errors import InputError, UnusableImage
from dshape.inputs.caching import once_per_process
from dshape.inputs.listing import item_name
from dshape.inputs.storage import MAX_FILE_BYTES, File, storage_of, too_large

BATCH_BYTES = 16 * 2**20
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and of the extra field
_LONGEST_HEADER = _HEADER.size + 2 * 0xFFFF


def _unpack_lzma(packed: bytes, size: int) -> bytes:
    # With an "unknown size" put after its five bytes of properties, it is an .lzma stream.
    stream = packed[4:9] + b"\xff" * 8 + packed[9:]
    return lzma.LZMADecompressor(lzma.FORMAT_ALONE).decompress(stream, size)


_UNPACKERS: dict[int, Callable[[bytes, int], bytes]] = {
    zipfile.ZIP_STORED: lambda packed, size: packed[:size],
    zipfile.ZIP_DEFLATED: lambda packed, size: zlib.decompressobj(-15).decompress(packed, size),
    zipfile.ZIP_BZIP2: lambda packed, size: bz2.BZ2Decompressor().decompress(packed, size),
    zipfile.ZIP_LZMA: _unpack_lzma,
}


@dataclass(frozen=True)
class Zip:
    file: File
    rows: dict[str, int]
    members: Array
    """int64 (members, 6): first byte, end, packed size, size, checksum, method."""

    def stamps(self, names: Sequence[str]) -> list[str]:
        chosen = self._members(names)
        sizes, checksums = chosen[:, 3].tolist(), chosen[:, 4].tolist()
        return [f"{size}:{checksum:08x}" for size, checksum in zip(sizes, checksums, strict=True)]

    def head(self, name: str) -> bytes | UnusableImage:
        return next(self.read([name]))

    def read(self, names: Sequence[str]) -> Iterator[bytes | UnusableImage]:
        batch: list[list[int]] = []
        held = 0
        for member in self._members(names).tolist():
            start, end, packed_size, size, *_ = member
            if max(packed_size, size) > MAX_FILE_BYTES:
                yield from self._read(batch)
                batch, held = [], 0
                yield too_large(max(packed_size, size))
                continue
            batch.append(member)
            held += end - start
            if held >= BATCH_BYTES:
                yield from self._read(batch)
                batch, held = [], 0
        yield from self._read(batch)

    def _members(self, names: Sequence[str]) -> Array:
        try:
            return self.members[[self.rows[name] for name in names]]
        except KeyError as missing:
            raise FileNotFoundError(f"{self.file.location} has no member {missing}") from None

    def _read(self, batch: list[list[int]]) -> Iterator[bytes | UnusableImage]:
        if batch:
            starts, ends, *_ = zip(*batch, strict=True)
            records = storage_of(self.file.location).ranges(self.file, starts, ends)
            for record, member in zip(records, batch, strict=True):
                yield _unpack(record, *member[2:])


def _unpack(
    record: bytes, packed_size: int, size: int, checksum: int, method: int
) -> bytes | UnusableImage:
    if size == 0:  # to zlib, a bound of 0 means none
        return b""
    with suppress(struct.error, zlib.error, lzma.LZMAError, OSError):
        start = _HEADER.size + sum(_HEADER.unpack_from(record))
        content = _UNPACKERS[method](record[start : start + packed_size], size)
        if len(content) == size and zlib.crc32(content) == checksum:
            return content
    return UnusableImage("is damaged inside its zip")


@once_per_process(keep=1024)
def open_zip(file: File) -> Zip:
    infos = _directory(file)
    members = np.array(
        [(i.header_offset, 0, i.compress_size, i.file_size, i.CRC, i.compress_type) for i in infos],
        np.int64,
    ).reshape(-1, 6)
    starts = members[:, 0]
    # A damaged length makes a name or a comment of the entries that follow, unknown to zipfile.
    swallowed = any("PK\1\2" in i.orig_filename or b"PK\1\2" in i.comment for i in infos)
    if swallowed or ((starts < 0) | (starts >= file.size)).any():
        raise _damaged(file)
    if any(info.flag_bits & _ENCRYPTED for info in infos):
        raise InputError(f"{file.location} is encrypted: unpack it, or zip it without a password")
    if not set(np.unique(members[:, 5])) <= set(_UNPACKERS):
        raise InputError(f"{file.location} uses an unusual compression: zip it again with deflate")

    boundaries = np.append(np.unique(starts), file.size)
    following = boundaries[np.searchsorted(boundaries, starts, side="right")]
    members[:, 1] = np.minimum(following, starts + _LONGEST_HEADER + members[:, 2])
    # Of two members with one name the later is kept, as when unpacking.
    rows = {_member_name(info): row for row, info in enumerate(infos)}
    return Zip(file, {name: row for name, row in rows.items() if name[-1:] not in "/"}, members)


def _directory(file: File) -> list[zipfile.ZipInfo]:
    try:
        with storage_of(file.location).open(file) as stream, zipfile.ZipFile(stream) as archive:
            return archive.infolist()
    except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError):
        raise _damaged(file) from None


def _damaged(file: File) -> InputError:
    return InputError(f"{file.location} is not a whole zip: copy or download it again")


def _member_name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not (name.isascii() or info.flag_bits & _UTF8_NAME):
        with suppress(UnicodeError):  # macOS and Info-ZIP write UTF-8 without saying so
            name = name.encode("cp437").decode("utf-8")
    name = name.replace("\\", "/")  # as Windows PowerShell writes folders
    while name.startswith(("/", "./", "../")):
        name = name.partition("/")[2]
    return item_name(name)
