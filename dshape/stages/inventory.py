"""Which pieces the collection should hold, and the segments in which they are described."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import msgspec
import numpy as np

from dshape.arrays import Array, Arrays
from dshape.errors import DamagedStore, InputError
from dshape.fingerprint import fingerprint
from dshape.inputs.source import Table
from dshape.job.job import Job
from dshape.stages.describe import Reader, complete_segment
from dshape.stages.describing import State
from dshape.stages.pieces import Piece, load_pieces, nested, save_pieces
from dshape.stages.runner import Runner
from dshape.store.manifest import Origin, Segment
from dshape.store.segments import segment_group


@dataclass(frozen=True)
class Shelf:
    """What became of one origin's pieces, in the order of its listing."""

    names: list[str]
    outcomes: Arrays
    """With `segment` and `row`, where each is stored."""


class Inventory:
    """Describes what no stored segment covers yet."""

    def __init__(
        self,
        runner: Runner,
        job: Job,
        known: Sequence[Segment],
        chunk_for: Callable[[int, int], int],
        record_draft: Callable[[Segment], None],
    ) -> None:
        self.segments: list[Segment] = []
        self._runner = runner
        self._job = job
        self._chunk_for = chunk_for
        self._record_draft = record_draft
        self._known = [s for s in dict.fromkeys(known) if s.describer == job.describer]
        self._outcomes: dict[Segment, Arrays] = {}
        self._reader = functools.cache(self._open)
        self.pieces = functools.cache(functools.partial(load_pieces, runner.store))

    def _open(self, source: str) -> Reader:
        try:
            return Reader.open(self._job, source, named=False)
        except InputError as error:
            raise _lost(source, "cannot be opened") from error

    def _reader_of(self, segment: Segment) -> Reader:
        """Rows are known only by their place, so those of a changed table would be other items."""
        reader = self._reader(segment.source)
        if self._job.reads_table:
            listed = self.pieces(segment.entries)[0].stamp
            if not listed.startswith(cast(Table, reader.source).stamp):
                raise _lost(segment.source, "has changed")
        return reader

    def _names(self, piece: Piece) -> list[str]:
        """Of its file, its page and its object, as far as it has them. The last is its own."""
        if not piece.part or self._job.reads_table:
            return [piece.name]
        return nested([piece.name, *piece.part.split("#")])

    def stock(self, origin: Origin) -> Shelf:
        listed = self._listed(origin)
        stamps = {piece.name: piece.stamp for piece in listed}
        places: dict[Piece, int] = {}
        parts: dict[Piece, list[str]] = {}
        rows: list[Arrays] = []

        def is_wanted(piece: Piece) -> bool:
            is_current = stamps.get(piece.name) == piece.stamp
            return is_current and origin.removed.isdisjoint(self._names(piece))

        def take_in(segment: Segment) -> None:
            pieces = self.pieces(segment.entries)
            current = [stamps.get(piece.name) == piece.stamp for piece in pieces]
            if not any(current):
                return
            outcomes = self._complete(segment, is_wanted)
            first = sum(len(earlier["row"]) for earlier in rows)
            usable = np.flatnonzero((outcomes["state"] != State.GONE) & current)
            places.update({pieces[row]: first + row for row in usable.tolist()})
            for row in usable[outcomes["state"][usable] == State.CONTAINER]:
                parts[pieces[row]] = msgspec.json.decode(outcomes["note"][row], type=list[str])
            rows.append(outcomes)

        def wanted() -> Iterator[Piece]:
            for piece in listed:
                if piece in parts:
                    yield from map(piece.at, parts[piece])
                else:
                    yield piece

        for segment in self._known:
            if segment.source == origin.source and self._has_entries(segment):
                take_in(segment)
        while True:
            pieces = list(wanted())
            if origin.removed:
                pieces = [p for p in pieces if origin.removed.isdisjoint(self._names(p))]
            if not (new := [piece for piece in pieces if piece not in places]):
                break
            take_in(self._begin(origin.source, new))
        chosen = np.array([places[piece] for piece in pieces], np.int64)
        outcomes = (
            {key: np.concatenate([r[key] for r in rows])[chosen] for key in rows[0]} if rows else {}
        )
        return Shelf([self._names(piece)[-1] for piece in pieces], outcomes)

    def _listed(self, origin: Origin) -> list[Piece]:
        """A damaged listing can be made again while its source is as it was."""
        with contextlib.suppress(DamagedStore):
            return self.pieces(origin.listing)
        listed = self._reader(origin.source).pieces()
        if save_pieces(self._runner.store, listed) != origin.listing:
            raise DamagedStore(
                f"{self._runner.store.location} has lost the list of what came from "
                f"{origin.source}; run into a new store"
            )
        return listed

    def refuse_mixed_lengths(self, segments: Array) -> None:
        """Vectors from several files must be alike. `segments` are those of the live items."""
        lengths: dict[int, str] = {}
        for segment in (self.segments[number] for number in np.unique(segments)):
            features = segment_group(self._runner.store, segment, "features").read(slice(1))
            lengths[max(array.size for array in features.values())] = segment.source
        if len(lengths) > 1:
            (length, source), *_, (other_length, other) = lengths.items()
            raise InputError(
                f"{other} has {other_length} numbers a row, and {source} has {length}; "
                "a collection's vectors must all be of one length"
            )

    def _has_entries(self, segment: Segment) -> bool:
        try:
            self.pieces(segment.entries)
        except DamagedStore:
            return False
        return True

    def _begin(self, source: str, pieces: list[Piece]) -> Segment:
        entries = save_pieces(self._runner.store, pieces)
        chunk = self._chunk_for(len(pieces), self._reader(source).row_bytes)
        # The segments before it count too: one with the same entries may have found them gone.
        name = fingerprint(source, entries, self._job.describer, chunk, self.segments)
        segment = Segment(source, entries, self._job.describer, name, len(pieces), chunk)
        self._record_draft(segment)
        return segment

    def _complete(self, segment: Segment, is_current: Callable[[Piece], bool]) -> Arrays:
        if segment not in self._outcomes:
            reader = functools.partial(self._reader_of, segment)
            pieces = self.pieces(segment.entries)
            outcomes = complete_segment(self._runner, segment, pieces, reader, is_current)
            self._outcomes[segment] = outcomes | {
                "segment": np.full(segment.rows, len(self.segments), np.int32),
                "row": np.arange(segment.rows, dtype=np.int64),
            }
            self.segments.append(segment)
        return self._outcomes[segment]


def _lost(source: str, fault: str) -> InputError:
    return InputError(
        f"items from {source} must be described again, but it {fault}; "
        "put it back as it was, or `dshape remove` those items"
    )
