"""How much of a job is left to do, given what the store holds."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from dshape.errors import DamagedStore
from dshape.job.job import Job
from dshape.stages.describing import Piece
from dshape.stages.inventory import load_pieces
from dshape.store.manifest import Generation
from dshape.store.store import Store


@dataclass(frozen=True)
class Workload:
    new: int
    """Entries under names that the collection has never had."""
    changed: int = 0
    last: Generation | None = None

    def is_done(self, job: Job) -> bool:
        return not (self.new or self.changed) and bool(self.last and self.last.job == job.record)

    def items(self, per_entry: float) -> int:
        return (self.last.items if self.last else 0) + round(self.new * per_entry)

    def to_describe(self, job: Job, per_entry: float) -> int:
        if self.last and self.last.segments[0].describer == job.describer:
            return round((self.new + self.changed) * per_entry)
        return self.items(per_entry)

    def to_compare(self, job: Job, per_entry: float) -> int:
        """The items whose distances are not known."""
        searching = ("plan", "neighbors", "recall")
        last = self.last
        if (
            last
            and last.ruler == job.ruler
            and all(last.job[k] == job.record[k] for k in searching)
        ):
            return self.to_describe(job, per_entry)
        return self.items(per_entry)


def workload(
    store: Store, last: Generation | None, source: str, pieces: Sequence[Piece]
) -> Workload:
    """What an unfinished run has done is not counted."""
    known: set[Piece] = set()
    for origin in last.origins if last else ():
        if origin.source == source:
            with contextlib.suppress(DamagedStore):
                known.update(load_pieces(store, origin.listing))
    unknown = [piece.name for piece in pieces if piece not in known]
    changed = len(set(unknown).intersection(piece.name for piece in known))
    return Workload(len(unknown) - changed, changed, last)
