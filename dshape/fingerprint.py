"""Short names for content. Stored work is named after all that it depends on."""

import msgspec
import numpy as np
import xxhash

from dshape.arrays import Array, Arrays, count


def fingerprint(*parts: object) -> str:
    """16 hex digits for plain values, settings and numeric arrays."""
    return xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode(parts, enc_hook=_bytes, order="sorted"))


def _bytes(array: Array) -> bytes:
    return array.tobytes()


def row_hashes(arrays: Arrays) -> Array:
    """A uint64 for each item, from its rows in all the arrays."""
    hashes = [0] * count(arrays)
    for name in sorted(arrays):
        rows = np.ascontiguousarray(arrays[name]).reshape(len(hashes), -1)
        hashes = [
            xxhash.xxh3_64_intdigest(row.data, seed) for row, seed in zip(rows, hashes, strict=True)
        ]
    return np.array(hashes, np.uint64)
