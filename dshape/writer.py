"""One change to a store: take the lock, find a cluster, run the pipeline, publish."""

import contextlib
import functools
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from dask.utils import parse_bytes
from distributed import Client, KilledWorker

from dshape.cluster import check_workers, connect, dashboard, resources
from dshape.cluster.shipping import ship_code
from dshape.errors import InputError
from dshape.job.job import Job
from dshape.job.kubernetes import Kubernetes
from dshape.job.options import Resources
from dshape.progress import TOPIC, Progress
from dshape.stages.describe import Reader, touch
from dshape.stages.describing import Piece
from dshape.stages.listing import Change
from dshape.stages.monitor import Listener, Monitor
from dshape.stages.pipeline import Pipeline
from dshape.stages.projection import Machine, Projection, project
from dshape.stages.runner import Runner
from dshape.stages.trial import Trial, sample_of, try_out
from dshape.store.lock import writer_lock
from dshape.store.manifest import (
    FORMAT,
    Generation,
    Manifest,
    Segment,
    delete_superseded,
    read_manifest,
    write_manifest,
    write_progress,
)
from dshape.store.store import Store

SAVE_SECONDS = 2.0
"""Between writes of the progress that `dshape status` shows."""
PROCESS_IMAGES = 5000
"""Threads that describe small images mostly wait for the GIL. From this many on, starting
processes costs less than that."""

log = logging.getLogger("dshape")


@dataclass(frozen=True)
class Intake:
    """The source that a command brings."""

    reader: Reader
    pieces: list[Piece]
    is_whole: bool = True
    """Whether it is the collection's main source, whose projection is worth showing."""
    must_be_silhouettes: bool = False


@dataclass(frozen=True)
class Writer:
    store: Store
    job: Job
    where: Resources
    client: Client | None
    listeners: list[Listener]

    def project(self, intake: Intake) -> Projection:
        """Touches no store, and starts nothing on Kubernetes."""
        remote = self.where.cluster == "kubernetes" and self.client is None
        pods = _pods(self.where.kubernetes) if remote else None
        with self._connect("local" if remote else self.where.cluster, intake) as client:
            self._prepare(client, None, intake)
            runner = Runner(client, self.store, Monitor(Progress("")))
            return self._project(runner, intake, len(intake.pieces), pods)

    def write(self, change: Change, intake: Intake | None) -> None:
        store, job = self.store, self.job
        with writer_lock(store.location) as confirm_lock:
            manifest = read_manifest(store) or Manifest(FORMAT, {})

            def record(**changed: Any) -> None:
                nonlocal manifest
                manifest = msgspec.structs.replace(manifest, **changed)
                confirm_lock()
                write_manifest(store, manifest)

            def record_draft(segment: Segment) -> None:
                record(drafts=(*manifest.drafts, segment))

            record()
            last = manifest.generation
            origins = change(store, last)
            with (
                self._connect(self.where.cluster, intake) as client,
                self._running(client, intake) as runner,
            ):
                shrink = 1
                if intake:
                    held = last.items if last and not intake.is_whole else 0
                    projection = self._project(runner, intake, held + len(intake.pieces))
                    shrink = projection.plan.shrink
                    if intake.is_whole:
                        log.info("%s", projection)
                # Only now: a job that was refused must not become the store's.
                record(job=job.record)
                continued = last if last and last.origins[0].source == origins[0].source else None
                known = (*(last.segments if last else ()), *manifest.drafts)
                pipeline = Pipeline(runner, job, self.where.chunk, continued, shrink)
                made = pipeline.run(origins, known, record_draft)
                record(generation=_numbered(made, last, runner.monitor.progress), drafts=())
            delete_superseded(store, manifest)

    def _connect(
        self, cluster: str, intake: Intake | None
    ) -> contextlib.AbstractContextManager[Client]:
        where = self.where
        images = len(intake.pieces) if intake and not self.job.reads_table else 0
        worthwhile = (images >= PROCESS_IMAGES and where.workers != 1) or None
        return connect(
            cluster,
            workers=where.workers,
            memory=where.memory_bytes,
            processes=worthwhile if where.processes is None else where.processes,
            kubernetes=where.kubernetes,
            client=self.client,
        )

    def _prepare(self, client: Client, store: Store | None, intake: Intake | None) -> None:
        # Without the job, whose code the workers may not have yet.
        read_source = (
            functools.partial(touch, intake.reader.source, intake.pieces[:1]) if intake else None
        )
        check_workers(client, functools.partial(_check_visible, store, read_source))
        views = (term.view for term in self.job.recipe.terms)
        ship_code(client, filter(None, [*views, self.job.reranker]))

    def _project(
        self, runner: Runner, intake: Intake, entries: int, machine: Machine | None = None
    ) -> Projection:
        try:
            trial = runner.call("plan", try_out, intake.reader, sample_of(intake.pieces), entries)
        except KilledWorker:
            trial = Trial()  # Describing will find the image that did it.
        if intake.must_be_silhouettes:
            trial.refuse_other_than_silhouettes(intake.reader.source.location)
        if machine is None:
            cores, memory = resources(runner.client)
            processes = len(runner.client.nthreads())
            machine = Machine(cores, self.where.memory_bytes or memory, processes)
        items = entries + round(len(intake.pieces) * (trial.items_per_entry - 1))
        return project(self.job, items, trial, machine, self.where.chunk)

    @contextlib.contextmanager
    def _running(self, client: Client, intake: Intake | None) -> Iterator[Runner]:
        def announce(progress: Progress) -> None:
            client.log_event(TOPIC, msgspec.to_builtins(progress))

        store = self.store
        self._prepare(client, store, intake)
        dashboard.install(client)
        monitor = Monitor(Progress(store.location), [*self.listeners, announce, _saver(store)])
        try:
            monitor.report(now=True)
            yield Runner(client, store, monitor)
        except BaseException:
            # Whatever stopped the run may stop this too, and is the better thing to report.
            with contextlib.suppress(Exception):
                monitor.finish("stopped")
            raise
        monitor.finish("finished")
        client.run(store.forget, on_error="ignore")


def _pods(asked: Kubernetes) -> Machine:
    workers = max(asked.workers, asked.max_workers)
    return Machine(
        workers * asked.worker_cores, workers * parse_bytes(asked.worker_memory), workers
    )


def _numbered(made: Generation, last: Generation | None, progress: Progress) -> Generation:
    """A run that changed nothing leaves the generation's number and timings as they were."""
    if last and (made.groups, made.job) == (last.groups, last.job):
        return msgspec.structs.replace(made, number=last.number, seconds=last.seconds)
    seconds = {stage.name: stage.seconds for stage in progress.stages}
    return msgspec.structs.replace(made, number=last.number + 1 if last else 1, seconds=seconds)


def _saver(store: Store) -> Callable[[Progress], None]:
    saved = -SAVE_SECONDS

    def save(progress: Progress) -> None:
        nonlocal saved
        if progress.state != "running" or time.monotonic() - saved >= SAVE_SECONDS:
            saved = time.monotonic()
            write_progress(store, progress)

    return save


def _check_visible(store: Store | None, read_source: Callable[[], None] | None) -> None:
    """Runs on each worker."""
    try:
        if store and read_manifest(store) is None:
            raise InputError(f"the store {store.location} is not there; use S3 or a shared volume")
        if read_source:
            read_source()
    except OSError as error:
        raise InputError(f"{error}; workers must see the source and the store") from None
