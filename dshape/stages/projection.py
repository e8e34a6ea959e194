"""A job's time, memory and disk, before it starts; and the size of task that fits the memory.

A trial measures what depends on the images, the descriptor and the processor. The constants here
are what the stages add to that, as `make bench` measures it.
"""

import math
from dataclasses import dataclass

from dask.utils import format_time

from dshape.errors import InputError
from dshape.job.job import Job
from dshape.stages.plan import Machine, Plan, describe_chunk, make_plan
from dshape.stages.stream import WAVE_BYTES
from dshape.stages.trial import Trial
from dshape.stages.workload import Workload
from dshape.store.segments import MAPPED_BYTES

START_SECONDS = 1.5
BOOKKEEPING_SECONDS = 25e-6
"""For each item, on one core whatever the cluster: listing, naming, numbering."""
EFFICIENCY = 0.9
FOLD_SECONDS = 3e-7
"""For each place of a list, to select and store it."""
PRUNED_PAIRS, PRUNED_GROWTH = 160, 0.16
"""Pruning costs an item as much as PRUNED_PAIRS * items ** PRUNED_GROWTH pairs of a tile."""

PROCESS_BYTES = 160e6
CLIENT_BYTES, WORKER_BYTES = 1100, 400
"""For each item: its name, stamp and place, and its entry in a zip's directory."""
LIST_COPIES = {"none": 1.0, "refine": 3.0, "rerank": 6.0}
"""How many copies of all the lists a worker process holds, at the worst moment of each stage."""

SHRINKS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Projection:
    plan: Plan
    seconds: float
    memory: float
    """At the peak, over all processes. Mapped features count as page cache, not here."""
    disk: float
    scratch: float
    """The temporary copy of the features, in each worker process."""
    machine: Machine

    def __str__(self) -> str:
        cores = f"{self.machine.cores} cores" if self.machine.cores > 1 else "1 core"
        scratch = f" and {size_text(self.scratch)} of scratch a worker" if self.scratch else ""
        return (
            f"Plan: {self.plan}.\nProjected on {cores}: "
            f"{format_time(self.seconds)}, {size_text(self.memory)} of memory, "
            f"{size_text(self.disk)} of store{scratch}."
        )


def project(
    job: Job, work: Workload, trial: Trial, machine: Machine, chunk: int | None
) -> Projection:
    """With the largest tasks that fit. A job that cannot fit is refused, saying what would."""
    items = work.items(job, trial.items_per_entry)
    if 0 < machine.client_memory < CLIENT_BYTES * items:
        raise InputError(
            f"the names of {items:,} items take {size_text(CLIENT_BYTES * items)} in the process "
            f"that runs the job, which has {size_text(machine.client_memory)}; give it more "
            "(runner_memory, for a submitted job)"
        )

    def attempt(count: int, shrink: int) -> Projection:
        return _projection(job, make_plan(job, count, chunk, shrink), work, trial, machine)

    for shrink in SHRINKS:
        projection = attempt(items, shrink)
        if not machine.memory or projection.memory <= machine.memory:
            return projection
    counts = (int(items * 0.9**step) for step in range(1, 1 + int(math.log(items) * 9.5)))
    fitting = next((n for n in counts if n and attempt(n, shrink).memory <= machine.memory), 0)
    fewer = f", shorter lists (--neighbors), or about {fitting:,} items at most" if fitting else ""
    raise InputError(
        f"{items:,} items need {size_text(projection.memory)} of memory and there is "
        f"{size_text(machine.memory)}; it would fit with "
        f"--memory {size_text(1.1 * projection.memory)}{fewer}"
    )


def _projection(job: Job, plan: Plan, work: Workload, trial: Trial, machine: Machine) -> Projection:
    sizes = [plan.items * size for size in trial.feature_bytes]
    held = sum(size for size in sizes if size <= MAPPED_BYTES)
    lists = 8 * plan.items * plan.list_length
    stored_lists = 1 + 2 * bool(job.recipe.refinement) + 2.5 * bool(job.reranker)
    matrix = 4 * plan.items**2 if plan.name == "stored" else 0
    stage = "rerank" if job.reranker else "refine" if job.recipe.refinement else "none"
    described = min(plan.items, work.to_describe(job, trial.items_per_entry))
    describing = machine.describers(job, described) * (PROCESS_BYTES + WORKER_BYTES * described)
    describing += machine.cores * _describing_bytes(job, plan, trial)
    comparing = machine.processes * lists + machine.cores * _comparing_bytes(plan)
    later = machine.processes * held + max(
        comparing, machine.processes * LIST_COPIES[stage] * lists
    )
    return Projection(
        plan,
        seconds=START_SECONDS
        + BOOKKEEPING_SECONDS * plan.items
        + _core_seconds(job, plan, work, trial) / (EFFICIENCY * machine.cores),
        memory=CLIENT_BYTES * plan.items
        + machine.processes * (PROCESS_BYTES + WORKER_BYTES * plan.items)
        + max(describing, later),
        disk=sum(sizes) + plan.items * trial.fact_bytes + matrix + stored_lists * lists,
        scratch=sum(sizes) - held,
        machine=machine,
    )


def _core_seconds(job: Job, plan: Plan, work: Workload, trial: Trial) -> float:
    compared = min(plan.items, work.to_compare(job, trial.items_per_entry))
    pairs = plan.items - compared / 2
    if plan.name == "pruned":
        pairs = min(pairs, PRUNED_PAIRS * plan.items**PRUNED_GROWTH)
    refinement = job.recipe.refinement
    measured = refinement.pairs_per_item(plan.list_length) if refinement else 0
    listing = plan.list_length * FOLD_SECONDS + (job.reranker.item_seconds if job.reranker else 0)
    return (
        work.to_describe(job, trial.items_per_entry) * trial.item_seconds
        + compared * (pairs * trial.pair_seconds + measured * trial.costly_seconds)
        + (0 if work.is_done(job) else plan.items * listing)
    )


def _describing_bytes(job: Job, plan: Plan, trial: Trial) -> float:
    item = sum(trial.feature_bytes)
    chunk = describe_chunk(job, plan.items, max(item, 1), plan.shrink)
    return 0 if job.reads_table else 3 * chunk * (item + 12_288)


def _comparing_bytes(plan: Plan) -> float:
    tile = min(plan.tile, plan.items)
    if plan.name == "stored":
        return 12 * tile**2
    unfolded = min(WAVE_BYTES / plan.shrink, 32 * plan.items * plan.kept)
    return 96 * tile * plan.kept + (unfolded if plan.name == "streamed" else 0)


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f}GB" if size >= 1e9 else f"{math.ceil(size / 1e6)}MB"
