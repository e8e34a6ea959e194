"""`run`, `add` and `remove`: take the writer's lock, find a cluster, publish a generation."""

import contextlib
import functools
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import msgspec
from dask.utils import parse_bytes
from distributed import Client, KilledWorker

from dshape import terminal
from dshape.cluster import check_workers, connect, dashboard, resources
from dshape.cluster.shipping import ship_code
from dshape.collection import Collection
from dshape.errors import InputError
from dshape.inputs.source import Source
from dshape.job.job import Job, resolve
from dshape.job.layers import Layer, read_job_file
from dshape.job.options import Resources
from dshape.locations import absolute
from dshape.progress import TOPIC, Progress
from dshape.results.snapshot import current_generation
from dshape.stages import listing
from dshape.stages.describe import Reader
from dshape.stages.describing import Piece
from dshape.stages.monitor import Listener, Monitor
from dshape.stages.pipeline import Pipeline
from dshape.stages.runner import Runner
from dshape.stages.survey import refuse_other_than_silhouettes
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

Location = str | os.PathLike[str]
SAVE_SECONDS = 2.0
"""Between writes of the progress that `dshape status` shows."""

log = logging.getLogger("dshape")


def run(
    source: Location,
    store: Location,
    *,
    client: Client | None = None,
    job: Location | Layer | None = None,
    replace: bool = False,
    trust: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Collection:
    """Describe, compare and re-rank the images of `source` into `store`; or resume that.

    `job` is a job file, or its content as a dict. `settings` override it, and what both omit comes
    from the store. `replace` allows another source, or files that have vanished from this one.
    """
    opened = Store(absolute(store))
    manifest = read_manifest(opened)
    layers = [read_job_file(job) if isinstance(job, str | os.PathLike) else job or {}, settings]
    work, where = resolve(*layers, stored=manifest.job if manifest else None, trust=trust)
    with _reporting(progress) as draw:
        reader = Reader.open(work, absolute(source))
        pieces = reader.pieces()
        if not (manifest or work.segmentation.objects or any("descriptor" in g for g in layers)):
            refuse_other_than_silhouettes(cast(Source, reader.source), pieces, work.segmentation)
        change = functools.partial(
            listing.after_run, source=reader.source.location, pieces=pieces, replace=replace
        )
        return _write(opened, work, where, client, draw, change, (reader, pieces[0]))


def add(
    store: Location,
    source: Location,
    *,
    client: Client | None = None,
    trust: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Collection:
    """Add the images of `source`, computing only what is new. `settings` say where to compute."""
    opened, work, where = _reopen(store, trust, settings)
    if work.options.descriptor == "precomputed":
        raise InputError("a distance matrix cannot grow; run again with the larger matrix")
    with _reporting(progress) as draw:
        reader = Reader.open(work, absolute(source), named=False)
        pieces, location = reader.pieces(), reader.source.location

        def change(store: Store, _: Generation | None) -> listing.Origins:
            last = current_generation(store)
            named = (
                listing.numbered_on(store, last, location, pieces) if work.reads_table else pieces
            )
            return listing.after_add(store, last, location, named)

        return _write(opened, work, where, client, draw, change, (reader, pieces[0]))


def remove(
    store: Location,
    names: str | Sequence[str],
    *,
    client: Client | None = None,
    trust: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Collection:
    """Take items out of the collection. Later runs leave them out too."""
    opened, work, where = _reopen(store, trust, settings)

    def change(store: Store, _: Generation | None) -> listing.Origins:
        listed = [names] if isinstance(names, str) else list(map(str, names))
        return listing.after_remove(store, current_generation(store), listed)

    with _reporting(progress) as draw:
        return _write(opened, work, where, client, draw, change, None)


def _reopen(store: Location, trust: bool, settings: Layer) -> tuple[Store, Job, Resources]:
    for name in settings.keys() - set(Resources.__struct_fields__):
        raise InputError(f"{name} cannot be set here; `dshape run` changes a collection's settings")
    opened = Store(absolute(store))
    return opened, *resolve(settings, stored=current_generation(opened).job, trust=trust)


@contextlib.contextmanager
def _reporting(shown: bool) -> Iterator[list[Listener]]:
    """Draws the progress, and restates the failures that running again can get past."""
    try:
        with contextlib.ExitStack() as stack:
            if shown:
                stack.enter_context(terminal.messages())
            yield [stack.enter_context(terminal.bars())] if shown else []
    except OSError as error:
        raise InputError(f"{error}; when that is mended, the same command resumes") from error
    except KilledWorker as error:
        raise InputError(
            "a task killed its worker several times, most likely for lack of memory; "
            "give the workers more, or lower --chunk, and the same command resumes"
        ) from error


def _write(
    store: Store,
    job: Job,
    where: Resources,
    client: Client | None,
    listeners: list[Listener],
    change: listing.Change,
    probe: tuple[Reader, Piece] | None,
) -> Collection:
    memory = _bytes(where.memory)
    with writer_lock(store.location) as confirm_lock:
        found = read_manifest(store)
        last = found.generation if found else None
        if found is None:
            write_manifest(store, Manifest(FORMAT, job.record))
        origins = change(store, last)
        manifest = Manifest(FORMAT, job.record, last, found.drafts if found else ())
        write_manifest(store, manifest)

        def record_draft(segment: Segment) -> None:
            nonlocal manifest
            manifest = msgspec.structs.replace(manifest, drafts=(*manifest.drafts, segment))
            confirm_lock()
            write_manifest(store, manifest)

        with (
            connect(
                where.cluster,
                workers=where.workers,
                memory=memory,
                processes=where.processes,
                kubernetes=where.kubernetes,
                client=client,
            ) as connected,
            _running(connected, store, job, listeners, probe) as runner,
        ):
            continued = last if last and last.origins[0].source == origins[0].source else None
            known = (*(last.segments if last else ()), *manifest.drafts)
            made = Pipeline(runner, job, where.chunk, continued).run(origins, known, record_draft)
            seconds = {stage.name: stage.seconds for stage in runner.monitor.progress.stages}
            if last and (made.groups, made.job) == (last.groups, last.job):
                made = msgspec.structs.replace(made, number=last.number, seconds=last.seconds)
            else:
                number = last.number + 1 if last else 1
                made = msgspec.structs.replace(made, number=number, seconds=seconds)
            confirm_lock()
            manifest = Manifest(FORMAT, job.record, made)
            write_manifest(store, manifest)
        delete_superseded(store, manifest)
    return Collection(store.location, job=job)


@contextlib.contextmanager
def _running(
    client: Client,
    store: Store,
    job: Job,
    listeners: list[Listener],
    probe: tuple[Reader, Piece] | None,
) -> Iterator[Runner]:
    def announce(progress: Progress) -> None:
        client.log_event(TOPIC, msgspec.to_builtins(progress))

    sample = (probe[0].source, probe[1]) if probe else None
    check_workers(client, functools.partial(_check_visible, store, sample))
    ship_code(client, filter(None, [*(term.view for term in job.recipe.terms), job.reranker]))
    dashboard.install(client)
    monitor = Monitor(Progress(store.location), [*listeners, announce, _saver(store)])
    try:
        yield Runner(client, store, monitor, resources(client)[0])
    except BaseException:
        # Whatever stopped the run may stop this too, and is the better thing to report.
        with contextlib.suppress(Exception):
            monitor.finish("stopped")
        raise
    monitor.finish("finished")
    client.run(store.forget, on_error="ignore")


def _saver(store: Store) -> Callable[[Progress], None]:
    saved = -SAVE_SECONDS

    def save(progress: Progress) -> None:
        nonlocal saved
        if progress.state != "running" or time.monotonic() - saved >= SAVE_SECONDS:
            saved = time.monotonic()
            write_progress(store, progress)

    return save


def _check_visible(store: Store, sample: tuple[Any, Piece] | None) -> None:
    """Runs on each worker."""
    try:
        if read_manifest(store) is None:
            raise InputError(f"the store {store.location} is not there; use S3 or a shared volume")
        if sample:
            source, piece = sample
            _ = source.rows(slice(0, 1)) if piece.part else list(source.read([piece.name]))
    except OSError as error:
        raise InputError(f"{error}; workers must see the source and the store") from None


def _bytes(size: str | int | None) -> int | None:
    try:
        parsed = None if size is None else int(parse_bytes(size))
    except ValueError:
        parsed = 0
    if parsed is not None and parsed < 10**6:
        raise InputError(f"bad setting memory: {size} is not a size such as 8GB")
    return parsed
