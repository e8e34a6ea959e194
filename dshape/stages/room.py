"""Whether this machine's disks have room for what a job is projected to write."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

from dshape.errors import InputError
from dshape.locations import is_remote
from dshape.stages.projection import Projection, size_text

SURE_SHARE = 0.75
"""A projection may be too high, and only a job that surely cannot fit is refused."""


def refuse_without_room(projection: Projection, store: str, *, workers_are_here: bool) -> None:
    wanted: list[tuple[Path, float]] = []
    if not is_remote(store):
        folder = Path(store)
        wanted.append((next(p for p in (folder, *folder.parents) if p.exists()), projection.disk))
    if workers_are_here and projection.scratch:
        scratch = projection.scratch * projection.machine.processes
        wanted.append((Path(tempfile.gettempdir()), scratch))
    on_device: Counter[int] = Counter()
    for folder, size in wanted:
        on_device[device := folder.stat().st_dev] += int(size)
        needed, free = on_device[device], shutil.disk_usage(folder).free
        if SURE_SHARE * needed > free and SURE_SHARE * needed > free + _stored_bytes(store):
            raise InputError(
                f"the job needs {size_text(needed)} on the disk of {folder}, which has "
                f"{size_text(free)} free; make room, or put the store or TMPDIR elsewhere"
            )


def _stored_bytes(store: str) -> int:
    """What a resumed or repeated run need not write again."""
    return sum(path.stat().st_size for path in Path(store).rglob("*") if path.is_file())
