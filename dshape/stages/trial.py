"""Tries the job on a few entries, on a worker: what it will cost, and whether it makes sense."""

import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from dshape.arrays import Arrays, concatenate, count, take
from dshape.errors import InputError
from dshape.fingerprint import fingerprint
from dshape.inputs.segmentation_settings import Flag
from dshape.stages.describe import Reader, touch
from dshape.stages.describing import State
from dshape.stages.pieces import Piece

MOST_ENTRIES = 1024
BATCH = 8
SHARE_OF_DESCRIBING = 0.01
"""After its first batch, a trial goes on for this share of the time that describing will take."""
MOST_SECONDS = 0.5
PLAINLY = 0.6
"""The share of a sample that settles what kind of images these are."""

ADVICE = {
    Flag.PHOTOGRAPH: "photographs; pass --descriptor photo",
    Flag.LABELS: "label images, with many objects each; pass --objects",
}


@dataclass(frozen=True)
class Trial:
    """Seconds are on one core. The defaults stand for a trial that found nothing to describe."""

    items_per_entry: float = 1.0
    item_seconds: float = 0.0
    pair_seconds: float = 0.0
    costly_seconds: float = 0.0
    """Of a pair, in all the views that a refinement measures."""
    feature_bytes: list[int] = field(default_factory=list)
    """Of an item, array by array."""
    fact_bytes: float = 0.0
    flags: list[int] = field(default_factory=list)

    def refuse_other_than_silhouettes(self, source: str) -> None:
        for flag, advice in ADVICE.items():
            if sum(bool(found & flag) for found in self.flags) > PLAINLY * len(self.flags):
                raise InputError(
                    f"{source} seems to hold {advice}, or --descriptor shape to treat each image "
                    "as one silhouette"
                )


def sample_of(pieces: Sequence[Piece]) -> list[Piece]:
    if pieces[0].part:  # A table's rows are read in runs.
        return list(pieces[:MOST_ENTRIES])
    spread = pieces[:: max(1, len(pieces) // MOST_ENTRIES)]
    return sorted(spread, key=lambda piece: fingerprint(piece.name))[:MOST_ENTRIES]


def try_out(reader: Reader, sample: Sequence[Piece], entries: int) -> Trial:
    reader.describe(sample[:1], {})  # Kernels are loaded, or compiled, outside the timing.
    batch = len(sample) if reader.job.reads_table else BATCH
    tried, extra_items, seconds = 0, 0, 0.0
    found: list[Arrays] = []
    thumbnails, flags = b"", []
    wanted = min(len(sample), SHARE_OF_DESCRIBING * entries)
    while not tried or (tried < wanted and seconds < MOST_SECONDS):
        pieces = list(sample[tried : tried + batch])
        tried += len(pieces)
        touch(reader.source, pieces)  # A zip's directory is read once for thousands of images.
        while pieces:
            began = time.perf_counter()
            described = reader.describe(pieces, {})
            seconds += time.perf_counter() - began
            states, notes = described.outcomes["state"], described.outcomes["note"]
            if (usable := states == State.DESCRIBED).any():
                found.append(take(described.features, usable))
                thumbnails += b"".join(
                    array[usable].tobytes() for array in described.facts.values()
                )
                flags += described.outcomes["flags"][usable].tolist()
            inside = [
                (pieces[row], msgspec.json.decode(notes[row]))
                for row in np.flatnonzero(states == State.CONTAINER)
            ]
            extra_items += sum(len(parts) - 1 for _, parts in inside)
            pieces = [p.at(part) for p, parts in inside for part in parts[: 4 * BATCH]]
    if not found:
        return Trial()
    features = concatenate(found)
    return Trial(
        1 + extra_items / tried,
        seconds / count(features),
        *_pair_seconds(reader, features, entries),
        feature_bytes=[array[:1].nbytes for array in features.values()],
        fact_bytes=len(zlib.compress(thumbnails, 1)) / count(features),
        flags=flags,
    )


def _pair_seconds(reader: Reader, features: Arrays, entries: int) -> tuple[float, float]:
    recipe = reader.job.recipe
    statistics = recipe.fit(features)
    side = int(np.clip(min(entries / 16, (0.05 / recipe.pair_seconds) ** 0.5), 8, 512))
    a, b = (take(features, np.arange(first, first + side) % count(features)) for first in (0, 1))
    dense = _seconds(lambda: recipe.block(a, b, statistics)) / side**2
    if not recipe.costly:
        return dense, 0.0
    i, j = np.divmod(np.arange(4 * side), side)
    return dense, _seconds(lambda: recipe.measure(a, b, i, j, statistics)) / len(i)


def _seconds(call: Callable[[], object]) -> float:
    call()
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
