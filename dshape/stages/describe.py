"""The `describe` stage: a Dask bag turns a segment's entries into stored features."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import dask.bag
import numpy as np
from dask.delayed import Delayed
from distributed import KilledWorker

from dshape.arrays import Arrays
from dshape.errors import DamagedStore, InputError
from dshape.inputs.source import Source, Table
from dshape.inputs.sources import open_source
from dshape.inputs.tables import Kind, open_table
from dshape.job.job import Job
from dshape.progress import Skipped
from dshape.stages.describing import (
    Described,
    State,
    Verdict,
    describe_files,
    describe_rows,
    settled_outcomes,
)
from dshape.stages.pieces import Piece, columns_of
from dshape.stages.runner import Runner, length
from dshape.store.manifest import Segment
from dshape.store.segments import segment_group
from dshape.store.store import Store

SHOWN_SKIPS = 100
CHUNKS_PER_BAG = 64


@dataclass(frozen=True)
class Reader:
    """Describes the pieces of one source, wherever it is sent."""

    job: Job
    source: Source | Table

    @classmethod
    def open(cls, job: Job, location: str, *, named: bool = True) -> "Reader":
        """`named`: whether the job's `names` file is for this source."""
        if not job.reads_table:
            return cls(job, open_source(location))
        kind, names = cast(Kind, job.options.descriptor), job.options.names if named else None
        return cls(job, open_table(location, kind, names, job.options.columns))

    @property
    def row_bytes(self) -> int:
        return 4 * cast(Table, self.source).shape[1] if self.job.reads_table else 0

    def pieces(self) -> list[Piece]:
        if not self.job.reads_table:
            return [Piece(*entry) for entry in cast(Source, self.source).entries()]
        table = cast(Table, self.source)
        stamp = table.stamp
        return [Piece(name, stamp, str(row)) for row, name in enumerate(table.names())]

    def describe(self, pieces: Sequence[Piece], settled: dict[int, Verdict]) -> Described:
        if self.job.reads_table:
            return describe_rows(self.job, cast(Table, self.source), pieces)
        return describe_files(self.job, cast(Source, self.source), pieces, settled)


def touch(source: Source | Table, pieces: Sequence[Piece]) -> None:
    """Read some files, or a table's first row, and do nothing with them."""
    if hasattr(source, "rows"):
        source.rows(slice(0, 1))
    else:
        for _ in source.read([piece.name for piece in pieces]):
            pass


class _Chunk:
    """One partition of the bag, and one stored chunk. Not a dataclass, which Dask would search."""

    def __init__(self, rows: slice, pieces: Sequence[Piece], settled: dict[int, Verdict]) -> None:
        self.rows = rows
        self.settled = settled
        self.columns = columns_of(pieces)  # far quicker to pickle

    @property
    def pieces(self) -> list[Piece]:
        return list(map(Piece, *self.columns))


def complete_segment(
    runner: Runner,
    segment: Segment,
    pieces: Sequence[Piece],
    reader: Callable[[], Reader],
    is_current: Callable[[Piece], bool],
) -> Arrays:
    """Describe the chunks that the segment lacks, and return all its outcomes.

    The source is opened only if some chunk needs it.
    """
    outcomes = segment_group(runner.store, segment, "outcomes")
    missing = outcomes.chunks
    if outcomes.exists():
        missing = runner.failing(functools.partial(_intact, runner.store, segment), missing)
    runner.monitor.expect(segment.rows)
    runner.monitor.advance(segment.rows - sum(map(length, missing)), resumed=True)

    def chunk_at(rows: slice) -> _Chunk:
        gone = (row for row, piece in enumerate(pieces[rows]) if not is_current(piece))
        return _Chunk(rows, pieces[rows], dict.fromkeys(gone, (State.GONE, "")))

    with runner.describing(sum(map(length, missing))):
        _describe_all(runner, segment, reader, [chunk_at(rows) for rows in missing])
    return outcomes.read()


def _describe_all(
    runner: Runner, segment: Segment, reader: Callable[[], Reader], chunks: list[_Chunk]
) -> None:
    while chunks:
        readable = any(len(chunk.settled) < length(chunk.rows) for chunk in chunks)
        chunks = _run(runner, segment, reader() if readable else None, chunks)
        culprits = [_crashing(runner, reader(), chunk) for chunk in chunks]
        if chunks and not any(culprits):
            raise InputError(
                "workers keep dying, though no single image kills them; give them more memory "
                "or lower --chunk, and run again to resume"
            )
        for chunk, verdicts in zip(chunks, culprits, strict=True):
            chunk.settled |= verdicts


def _run(
    runner: Runner, segment: Segment, reader: Reader | None, chunks: list[_Chunk]
) -> list[_Chunk]:
    """Returns the chunks whose workers kept dying."""
    work = functools.partial(describe, store=runner.store, segment=segment, reader=reader)

    def tasks() -> Iterator[tuple[_Chunk, Delayed]]:
        for start in range(0, len(chunks), CHUNKS_PER_BAG):
            some = chunks[start : start + CHUNKS_PER_BAG]
            bag = dask.bag.from_sequence(some, partition_size=1).map(work)
            yield from zip(some, bag.to_delayed(), strict=True)

    progress = runner.monitor.progress
    crashed = []
    for chunk, future in runner.completed(tasks()):
        try:
            (skipped,) = future.result()
        except KilledWorker:
            crashed.append(chunk)
            continue
        progress.skipped_count += len(skipped)
        progress.skipped += skipped[: SHOWN_SKIPS - len(progress.skipped)]
        runner.monitor.advance(length(chunk.rows))
    return crashed


def _crashing(runner: Runner, reader: Reader, chunk: _Chunk) -> dict[int, Verdict]:
    """Try the chunk's images one at a time, with nothing else running, to find the culprits."""
    verdicts: dict[int, Verdict] = {}
    for row, piece in enumerate(chunk.pieces):
        try:
            if row not in chunk.settled:
                runner.call("isolate", _try, reader, piece)
        except KilledWorker:
            verdicts[row] = State.SKIPPED, "it crashes the process that reads it"
    return verdicts


def _try(reader: Reader, piece: Piece) -> None:
    reader.describe([piece], {})


def _intact(store: Store, segment: Segment, rows: slice) -> bool:
    outcomes, *others = (
        segment_group(store, segment, k) for k in ("outcomes", "features", "facts")
    )
    try:
        described = outcomes.read(rows)["state"] == State.DESCRIBED
    except DamagedStore:
        return False
    return not described.any() or all(group.intact(rows) for group in others)


def describe(chunk: _Chunk, store: Store, segment: Segment, reader: Reader | None) -> list[Skipped]:
    pieces = chunk.pieces
    if reader is None or len(chunk.settled) == len(pieces):
        found = Described(settled_outcomes(len(pieces), chunk.settled))
    else:
        found = reader.describe(pieces, chunk.settled)
    if found.features:
        segment_group(store, segment, "features").write(found.features, chunk.rows)
        segment_group(store, segment, "facts").write(found.facts, chunk.rows)
    # Last, since the outcomes say whether the other two must be there.
    segment_group(store, segment, "outcomes").write(found.outcomes, chunk.rows)
    skipped = np.flatnonzero(found.outcomes["state"] == State.SKIPPED)
    return [Skipped(pieces[row].name, found.outcomes["note"][row]) for row in skipped]
