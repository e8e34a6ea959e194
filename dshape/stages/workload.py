"""How much of a job is left to do, given what the store holds."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from dshape.errors import DamagedStore
from dshape.job.job import Job
from dshape.stages.pieces import Piece, load_pieces
from dshape.store.manifest import Generation
from dshape.store.store import Store

SEARCH = ("plan", "neighbors", "recall")
"""The settings that make a search begin anew."""


@dataclass(frozen=True)
class Workload:
    """Counts of a source's entries, each of which may hold several items."""

    new: int
    changed: int = 0
    last: Generation | None = None
    unchanged: int = 0
    vanished: int = 0

    def is_done(self, job: Job) -> bool:
        same_job = self.last and (self.last.job, self.last.ruler) == (job.record, job.ruler)
        return bool(same_job) and not (self.new or self.changed or self.vanished)

    def items(self, job: Job, per_entry: float) -> int:
        held = self.last.items if self.last else 0
        items = held + (self.new - self.vanished) * per_entry
        if not self._has_features(job):  # Another segmentation may find more in each entry.
            items = max(items, (self.new + self.changed + self.unchanged) * per_entry)
        return max(1, round(items))

    def to_describe(self, job: Job, per_entry: float) -> int:
        if self._has_features(job):
            return round((self.new + self.changed) * per_entry)
        return self.items(job, per_entry)

    def to_compare(self, job: Job, per_entry: float) -> int:
        """The items whose distances are not known."""
        last = self.last
        if last and last.ruler == job.ruler and all(last.job[k] == job.record[k] for k in SEARCH):
            return self.to_describe(job, per_entry)
        return self.items(job, per_entry)

    def _has_features(self, job: Job) -> bool:
        return self.last is not None and self.last.segments[0].describer == job.describer


def workload(
    store: Store, last: Generation | None, source: str, pieces: Sequence[Piece], *, is_whole: bool
) -> Workload:
    """`is_whole`: whether entries that `pieces` lacks will go. Unfinished work is not counted."""
    known: set[Piece] = set()
    for origin in last.origins if last else ():
        if origin.source == source:
            with contextlib.suppress(DamagedStore):
                known.update(load_pieces(store, origin.listing))
    names = {piece.name for piece in known}
    unknown = [piece.name for piece in pieces if piece not in known]
    changed, unchanged = len(names.intersection(unknown)), len(pieces) - len(unknown)
    vanished = len(names) - changed - unchanged if is_whole else 0
    return Workload(len(unknown) - changed, changed, last, unchanged, vanished)
