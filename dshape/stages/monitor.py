"""Keeps a run's `Progress`, and tells those who draw it."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dshape.arrays import Array
from dshape.progress import Progress, StageProgress

REPORT_SECONDS = 0.2
MAP_SIDE = 64

Listener = Callable[[Progress], None]


class Monitor:
    def __init__(self, progress: Progress, listeners: Sequence[Listener] = ()) -> None:
        self.progress = progress
        self._listeners = listeners
        self._reported = 0.0
        self._stage = StageProgress("", "", 0)
        self._began = 0.0
        self._tiles_done: Array = np.zeros((0, 0))
        self._tiles_total: Array = np.zeros((0, 0))

    @contextlib.contextmanager
    def stage(self, name: str, unit: str, total: int = 0) -> Iterator[StageProgress]:
        self._stage = StageProgress(name, unit, total)
        self.progress.stages.append(self._stage)
        self._began = time.perf_counter()
        self.report(now=True)
        yield self._stage
        self._stage.total, self._stage.ended = self._stage.done, True
        self.report(now=True)

    def expect(self, units: int) -> None:
        """The current stage has found more to do."""
        self._stage.total += units

    def advance(self, units: int, *, resumed: bool = False) -> None:
        self._stage.done += units
        self._stage.resumed += units if resumed else 0
        self.report()

    def map_tiles(self, chunks: int) -> None:
        """Begin the picture of a matrix of `chunks` tiles a side."""
        side = min(chunks, MAP_SIDE)
        self._cell_of = np.arange(chunks) * side // chunks
        per_cell = np.bincount(self._cell_of)
        self._tiles_total = np.outer(per_cell, per_cell)
        self._tiles_done = np.zeros((side, side))

    def tile_done(self, row: int, column: int) -> None:
        for a, b in {(row, column), (column, row)}:
            self._tiles_done[self._cell_of[a], self._cell_of[b]] += 1

    def show_clusters(self, clusters: Array) -> None:
        self.progress.cluster_sizes = cluster_sizes(clusters)

    def finish(self, state: str) -> None:
        self.progress.state = state
        self._tell()

    def report(self, *, now: bool = False) -> None:
        clock = time.perf_counter()
        self._stage.seconds = clock - self._began
        if now or clock - self._reported >= REPORT_SECONDS:
            self._reported = clock
            self._tell()

    def _tell(self) -> None:
        self.progress.tiles = (self._tiles_done / self._tiles_total).round(2).tolist()
        for listener in self._listeners:
            listener(self.progress)


def cluster_sizes(clusters: Array) -> list[tuple[int, int]]:
    sizes, numbers = np.unique(np.unique(clusters, return_counts=True)[1], return_counts=True)
    return list(zip(sizes.tolist(), numbers.tolist(), strict=True))
