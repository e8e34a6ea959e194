"""One change to a store: take the lock, find a cluster, run the pipeline, publish."""

import contextlib
import functools
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import msgspec
from dask.utils import parse_bytes
from distributed import Client, KilledWorker
from distributed.system import MEMORY_LIMIT

from dshape.cluster import check_workers, connect, dashboard, resources
from dshape.cluster.local import LocalClient
from dshape.cluster.shipping import ship_code
from dshape.errors import InputError
from dshape.job.job import Job
from dshape.job.kubernetes import Kubernetes
from dshape.job.options import Resources
from dshape.progress import TOPIC, Progress
from dshape.stages.describe import Reader, touch
from dshape.stages.listing import Change, continued
from dshape.stages.monitor import Listener, Monitor
from dshape.stages.pieces import Piece
from dshape.stages.pipeline import Pipeline
from dshape.stages.plan import Machine
from dshape.stages.projection import Projection, project
from dshape.stages.room import refuse_without_room
from dshape.stages.runner import Runner
from dshape.stages.trial import Trial, sample_of, try_out
from dshape.stages.workload import Workload, workload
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

log = logging.getLogger("dshape")


@dataclass(frozen=True)
class Intake:
    """The source that a command brings."""

    reader: Reader
    pieces: list[Piece]
    is_whole: bool = True
    """Whether it is the collection's main source, whose projection is worth showing."""
    must_be_silhouettes: bool = False

    @property
    def source(self) -> str:
        return self.reader.source.location

    def workload(self, store: Store, last: Generation | None) -> Workload:
        return workload(store, last, self.source, self.pieces, is_whole=self.is_whole)


@dataclass(frozen=True)
class Writer:
    store: Store
    job: Job
    where: Resources
    client: Client | None
    listeners: list[Listener]

    def project(self, intake: Intake) -> Projection:
        """Writes nothing, and starts nothing on Kubernetes."""
        remote = self.where.cluster == "kubernetes" and self.client is None
        pods = _pods(self.where.kubernetes) if remote else None
        manifest = read_manifest(self.store)
        last = continued(manifest.generation if manifest else None, intake.source)
        with self._connect("local" if remote else self.where.cluster) as client:
            self._prepare(client, None, intake)
            runner = Runner(client, self.store, Monitor(Progress("")))
            work = intake.workload(self.store, last)
            return self._project(runner, intake, work, pods or self._machine(client))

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
            base = continued(last, origins[0].source)
            with (
                self._connect(self.where.cluster) as client,
                self._running(client, intake) as runner,
            ):
                shrink = self._fit_to_memory(runner, intake, base) if intake else 1
                # Only now: a job that was refused must not become the store's.
                record(job=job.record)
                known = (*(last.segments if last else ()), *manifest.drafts)
                pipeline = Pipeline(runner, job, self.where.chunk, base, shrink)
                made = pipeline.run(origins, known, record_draft)
                record(generation=_numbered(made, last, runner.monitor.progress), drafts=())
            delete_superseded(store, manifest)

    def _connect(self, cluster: str) -> contextlib.AbstractContextManager[Client]:
        where = self.where
        return connect(
            cluster,
            workers=where.workers,
            memory=where.memory_bytes,
            processes=where.processes,
            kubernetes=where.kubernetes,
            client=self.client,
        )

    def _prepare(self, client: Client, store: Store | None, intake: Intake | None) -> None:
        # Without the job, whose code the workers may not have yet.
        read_source = (
            functools.partial(touch, intake.reader.source, intake.pieces[:1]) if intake else None
        )
        check_workers(client, functools.partial(_check_visible, store, read_source))
        self._ship_code(client)

    def _ship_code(self, client: Client) -> None:
        views = (term.view for term in self.job.recipe.terms)
        ship_code(client, filter(None, [*views, self.job.reranker]))

    def _machine(self, client: Client) -> Machine:
        cores, memory = resources(client)
        return Machine(
            cores,
            self.where.memory_bytes or memory,
            processes=len(client.nthreads()),
            can_spread=isinstance(client, LocalClient) and self.where.processes is not False,
            client_memory=MEMORY_LIMIT,
        )

    def _fit_to_memory(self, runner: Runner, intake: Intake, last: Generation | None) -> int:
        """By how much tasks must shrink."""
        work = intake.workload(self.store, last)
        if work.is_done(self.job):
            return 1
        projection = self._project(runner, intake, work, self._machine(runner.client))
        if intake.is_whole:
            log.info("%s", projection)
        here = isinstance(runner.client, LocalClient)
        refuse_without_room(projection, self.store.location, workers_are_here=here)
        return projection.plan.shrink

    def _project(
        self, runner: Runner, intake: Intake, work: Workload, machine: Machine
    ) -> Projection:
        entries = work.items(self.job, per_entry=1)
        try:
            trial = runner.call("plan", try_out, intake.reader, sample_of(intake.pieces), entries)
        except KilledWorker:
            trial = Trial()  # Describing will find the image that did it.
        if intake.must_be_silhouettes:
            trial.refuse_other_than_silhouettes(intake.source)
        return project(self.job, work, trial, machine, self.where.chunk)

    @contextlib.contextmanager
    def _describing(self, client: Client, entries: int) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if entries and (count := self._machine(client).describers(self.job, entries)):
                stack.enter_context(cast(LocalClient, client).spread(count))
                self._ship_code(client)
            yield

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
            yield Runner(client, store, monitor, functools.partial(self._describing, client))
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
