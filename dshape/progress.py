"""Where a run stands. The terminal, the dashboard page and `dshape status` all draw this."""

import msgspec

TOPIC = "dshape"
"""The Dask event topic on which a run publishes `msgspec.to_builtins(progress)`."""


class StageProgress(msgspec.Struct):
    name: str
    unit: str
    total: int
    done: int = 0
    resumed: int = 0
    """The part of `done` that an earlier run had stored."""
    seconds: float = 0.0
    ended: bool = False

    @property
    def rate(self) -> float:
        """Units a second, in this run."""
        return (self.done - self.resumed) / self.seconds if self.seconds else 0.0

    @property
    def seconds_left(self) -> float | None:
        if self.done >= self.total:
            return 0.0
        return (self.total - self.done) / self.rate if self.rate else None


class Skipped(msgspec.Struct):
    name: str
    reason: str


class Progress(msgspec.Struct):
    store: str
    state: str = "running"
    """`running`, `finished` or `stopped`."""
    items: int = 0
    plan: str = ""
    stages: list[StageProgress] = []
    tiles: list[list[float]] = []
    """A square map of the matrix, at most 64 cells a side: the share of each cell that is done."""
    cohesion: list[float] = []
    """By iteration; the first value is from before re-ranking."""
    cluster_sizes: list[tuple[int, int]] = []
    """(size, number of clusters of that size)."""
    skipped: list[Skipped] = []
    """While running, only the first hundred."""
    skipped_count: int = 0
