"""What is kept of the matrix, and how the work is cut into tasks."""

import math
from dataclasses import dataclass

from dshape.descriptors.view import View
from dshape.errors import InputError
from dshape.job.job import Job

STORED_ITEMS = 20_000
"""The matrix then takes 1.6 GB."""
MATRIX_ITEMS = 200_000
"""The matrix of more items than this is past 160 GB, and is neither stored nor exported."""
STREAMED_ITEMS = 200_000
STREAMED_SECONDS = 2000.0
"""A cheap descriptor streams past `STREAMED_ITEMS` while all pairs take no more core time."""
TASK_SECONDS = 1.0
"""Dask spends about 3 ms on a task."""
SPARE_NEIGHBORS = 16
"""Kept past the end of each list, so that removing items seldom forces a new search."""
SPREAD_WORK = 10_000
"""Images times cores, from which a process for each core repays its start."""
PROCESS_IMAGES, PROCESS_MEMORY = 500, 2**30
"""The least that such a process is given."""
SLOW_IMAGE_SECONDS = 0.02
"""A view as slow as this spends its time in a library, and its model is best loaded once."""


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: int
    """In all; 0 where the cluster states no limit."""
    processes: int = 1
    can_spread: bool = False
    client_memory: int = 0

    def describers(self, job: Job, entries: int) -> int:
        """How many processes are started only to describe: there, threads wait for the GIL."""
        count = min(self.cores, entries // PROCESS_IMAGES, self.memory // PROCESS_MEMORY)
        is_light = not job.reads_table and job.recipe.image_seconds < SLOW_IMAGE_SECONDS
        pays = is_light and entries * self.cores >= SPREAD_WORK and count > self.processes
        return count if self.can_spread and pays else 0


def default_list_length(items: int) -> int:
    return 400 if items <= STORED_ITEMS else 100 if items <= STREAMED_ITEMS else 48


def list_length(job: Job, items: int) -> int:
    wanted = job.options.neighbors or default_list_length(items)
    return min(items, max(wanted, job.reranker.list_length if job.reranker else 0))


def describe_chunk(job: Job, entries: int, row_bytes: int, shrink: int) -> int:
    """Entries in a task: a second's worth, but a dozen tasks for a small collection."""
    if job.reads_table:
        return _evened(entries, max(1, min(32_768, 32 * 2**20 // row_bytes) // shrink))
    seconds = job.recipe.image_seconds
    most = min(2 * TASK_SECONDS / seconds, 2048) / shrink
    return _evened(entries, _within(math.ceil(entries / 12), 0.1 / seconds, most))


@dataclass(frozen=True)
class Plan:
    name: str
    items: int
    list_length: int
    tile: int
    """Items along a side of one task's part of the matrix."""
    refine_chunk: int
    rerank_chunk: int
    shrink: int
    """By how much tasks are made smaller than usual, to fit the memory."""

    @property
    def kept(self) -> int:
        """How many other items the search keeps for each."""
        spare = 0 if self.name == "stored" else SPARE_NEIGHBORS
        return min(self.items, self.list_length + spare) - 1

    def __str__(self) -> str:
        kept = {
            "stored": "the whole matrix is kept",
            "streamed": "every pair is compared, and the lists are kept",
            "pruned": "promising pairs are compared, and the lists are kept",
        }
        return f"{self.name} ({kept[self.name]}): {self.items:,} items, lists of {self.list_length}"


def _can_prune(job: Job) -> bool:
    return any(type(term.view).signature is not View.signature for term in job.recipe.dense)


def make_plan(job: Job, items: int, chunk: int | None, shrink: int = 1) -> Plan:
    """The name and the list length follow from the job and the item count, not from hardware."""
    seconds = job.recipe.pair_seconds
    name: str = job.options.plan
    if name == "pruned" and not _can_prune(job):
        raise InputError(f"{job.options.descriptor} has no signature to prune by; use --plan auto")
    if name == "stored" and items > MATRIX_ITEMS:
        raise InputError(f"the matrix would take {4 * items**2 / 1e9:,.0f} GB; use --plan auto")
    if name == "auto":
        streamed = items <= STREAMED_ITEMS or items**2 / 2 * seconds <= STREAMED_SECONDS
        streamed = streamed or not _can_prune(job)
        name = "stored" if items <= STORED_ITEMS else "streamed" if streamed else "pruned"
    side = math.sqrt(TASK_SECONDS / seconds)
    tile = _within(math.ceil(items / 4), side / 5, min(side, 2048 if name == "stored" else 8192))
    rerank_chunk = _within(math.ceil(items / 16), 4096, 32_768 / shrink)
    return Plan(
        name,
        items,
        list_length(job, items),
        tile=chunk or _evened(items, max(1, tile // shrink)),
        refine_chunk=chunk or _within(math.ceil(items / 8), 64, max(1024, items / 256)),
        rerank_chunk=chunk or _evened(items, rerank_chunk, 1 if items <= rerank_chunk else 2),
        shrink=shrink,
    )


def _evened(items: int, most: int, multiple: int = 1) -> int:
    """A `multiple` of like chunks: Zarr pads a short last one, and an odd one idles a core."""
    return math.ceil(items / (multiple * math.ceil(items / most / multiple)))


def _within(value: float, least: float, most: float) -> int:
    return max(1, int(min(max(value, least), most)))
