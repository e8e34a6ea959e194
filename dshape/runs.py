"""`run`, `dry_run`, `add` and `remove`: from a caller's arguments to a change of a store."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from distributed import Client, KilledWorker

from dshape import terminal
from dshape.collection import Collection
from dshape.errors import InputError
from dshape.inputs.tables import open_table
from dshape.job.job import Job, resolve
from dshape.job.layers import Layer, read_job_file
from dshape.job.options import Resources
from dshape.locations import absolute, is_same
from dshape.results.snapshot import current_generation
from dshape.settings import names_of
from dshape.stages import listing
from dshape.stages.additions import after_add
from dshape.stages.describe import Reader
from dshape.stages.monitor import Listener
from dshape.stages.projection import Projection
from dshape.store.manifest import Generation, read_manifest
from dshape.store.store import Store
from dshape.writer import Intake, Writer

Location = str | os.PathLike[str]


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
    with _reporting(progress) as draw:
        opened, work, where, intake = _prepare(source, store, job, trust, settings)
        change = functools.partial(
            listing.after_run, reader=intake.reader, pieces=intake.pieces, replace=replace
        )
        Writer(opened, work, where, client, draw).write(change, intake)
    return Collection(opened.location, job=work)


def dry_run(
    source: Location,
    store: Location,
    *,
    client: Client | None = None,
    job: Location | Layer | None = None,
    trust: bool = False,
    **settings: Any,
) -> Projection:
    """What `run` would do and cost, from a trial on a few images. Nothing is written."""
    with _reporting(shown=False):
        opened, work, where, intake = _prepare(source, store, job, trust, settings)
        return Writer(opened, work, where, client, []).project(intake)


def _prepare(
    source: Location, store: Location, job: Location | Layer | None, trust: bool, settings: Layer
) -> tuple[Store, Job, Resources, Intake]:
    opened = Store(absolute(store))
    manifest = read_manifest(opened)
    stored = manifest.job if manifest else {}
    last = manifest.generation if manifest else None
    location = _as_known(source, last)
    base = listing.continued(last, location)
    if last and not base:
        stored = stored | {"names": None, "columns": ()}  # They are those of the other source.
    layers = [read_job_file(job) if isinstance(job, str | os.PathLike) else job or {}, settings]
    work, where = resolve(*layers, stored=stored, trust=trust)
    if work.options.descriptor == "vectors":
        titles = open_table(location, "vectors").titles
        if titles and set(titles) != set(work.options.columns):
            if any("columns" in layer for layer in layers):
                raise InputError(f"columns must be the titles of {location}: {', '.join(titles)}")
            if not base or len(base.origins) == 1:  # Added rows keep the order that they have.
                work, _ = resolve(*layers, stored=stored | {"columns": titles}, trust=trust)
    reader = Reader.open(work, location)
    by_default = not any("descriptor" in layer for layer in (*layers, stored))
    unsure = by_default and not work.segmentation.objects
    return opened, work, where, Intake(reader, reader.pieces(), must_be_silhouettes=unsure)


def _as_known(source: Location, last: Generation | None) -> str:
    """The store's own spelling of a source."""
    location = absolute(source)
    known = (origin.source for origin in (last.origins if last else ()))
    return next((spelling for spelling in known if is_same(location, spelling)), location)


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
    if work.reads_matrix:
        raise InputError("a distance matrix cannot grow; run again with the larger matrix")
    with _reporting(progress) as draw:
        reader = Reader.open(work, _as_known(source, current_generation(opened)), named=False)
        pieces = reader.pieces()

        def change(store: Store, _: Generation | None) -> listing.Origins:
            return after_add(store, current_generation(store), reader, pieces)

        Writer(opened, work, where, client, draw).write(change, Intake(reader, pieces, False))
    return Collection(opened.location, job=work)


def remove(
    store: Location,
    names: str | int | Iterable[str | int],
    *,
    client: Client | None = None,
    trust: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Collection:
    """Take items out of the collection. Later runs leave them out too."""
    opened, work, where = _reopen(store, trust, settings)
    given = np.asarray(names).tolist() if hasattr(names, "__array__") else names
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given

    def change(store: Store, _: Generation | None) -> listing.Origins:
        return listing.after_remove(store, current_generation(store), list(map(str, listed)))

    with _reporting(progress) as draw:
        Writer(opened, work, where, client, draw).write(change, None)
    return Collection(opened.location, job=work)


def _reopen(store: Location, trust: bool, settings: Layer) -> tuple[Store, Job, Resources]:
    for name in settings.keys() - set(names_of(Resources)):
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
