"""The Python calls, in a process that has made them before."""

import importlib.util
import itertools
import shutil
import zipfile
from functools import partial

import cv2
import dask.array
import dask_distance
import numpy as np
from threadpoolctl import threadpool_limits

import dshape
from tests.benchmarks import peers
from tests.benchmarks.harness import timed
from tests.collections import clustered_vectors, saved
from tests.public import DATA

SILHOUETTES = ("shape", "cfd", "harmonics")
DIMENSIONS = 128


def time_descriptors(count, folder):
    """On one core. Speed was tuned on neither of these collections."""
    cv2.setNumThreads(1)
    shapes, photos = (_files(name, count, folder) for name in ("eth80.zip", "scenes7.zip"))
    for name, (peer, describe) in peers.DESCRIBERS.items():
        paths = shapes if name in SILHOUETTES else photos
        with threadpool_limits(1):
            theirs = peer, lambda d=describe, paths=paths: list(map(d, paths))
            yield f"`describe`, `{name}`", timed(partial(dshape.describe, paths, name), theirs)
            features = dshape.describe(paths, name)
            vectors = features.arrays.get(f"{name}.vector")
            theirs = () if vectors is None else peers.pairwise(vectors)
            yield f"`pairwise`, `{name}`", timed(partial(dshape.pairwise, features), *theirs)


def time_embedding(count, folder):
    if importlib.util.find_spec("transformers"):
        paths = _files("scenes7.zip", count, folder)
        yield "`describe`, `embedding`", timed(partial(dshape.describe, paths, "embedding"))


def _files(name, count, folder):
    with zipfile.ZipFile(DATA / name) as archive:
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        chosen = np.random.default_rng(0).choice(names, count, replace=False)
        return [archive.extract(member, folder) for member in chosen]


def time_rerankers(count, folder):
    matrix = dshape.pairwise(dshape.describe(clustered_vectors(count), "vectors"))
    for method in ("auto", "distopt"):
        yield f"`rerank`, `{method}`", timed(partial(dshape.rerank, matrix, method))
    folder.mkdir(exist_ok=True)
    source = saved(folder / "matrix.npy", matrix)
    yield "`run`, `precomputed`", timed(partial(_run_afresh, source, descriptor="precomputed"))


def _run_afresh(source, **job):
    shutil.rmtree(store := source.with_suffix(".zarr"), ignore_errors=True)
    dshape.run(source, store, progress=False, **job)


def time_collection(count, folder):
    """The exact 100 nearest of vectors, for which there are peers. On all cores."""
    vectors, outside = np.split(clustered_vectors(count + 100, dimensions=DIMENSIONS), [count])
    folder.mkdir(exist_ok=True)
    source, store = saved(folder / "vectors.npy", vectors), folder / "vectors.zarr"
    job = {"descriptor": "vectors", "rerank": "none", "neighbors": 100, "plan": "streamed"}
    index = peers.flat_index(vectors)
    run = partial(_run_afresh, source, **job)
    yield "`dry_run`", timed(partial(dshape.dry_run, source, store, **job))
    yield "`run`", timed(run, ("FAISS's search alone", partial(index.search, vectors, 100)))
    yield "`open`", timed(partial(dshape.open, store))
    collection = dshape.open(store)
    for queries in (outside[:1], outside):
        theirs = "FAISS", partial(index.search, queries, 10)
        yield f"`query`, {len(queries)}", timed(partial(collection.query, queries), theirs)
    yield "`status`", timed(collection.status)
    yield "`dataset`, its lists read", timed(lambda: collection.dataset.neighbors.to_numpy())
    some = dask.array.from_array(vectors[:1000], chunks=(500, -1))
    theirs = "dask-distance", lambda: dask_distance.euclidean(some, some).compute()
    corner = timed(lambda: collection.distances[:1000, :1000].compute(), theirs)
    yield "`distances`, 1000 x 1000 of it", corner
    labels = {name: int(name) % 20 for name in collection.names}
    yield "`evaluate`", timed(partial(collection.evaluate, labels))
    yield "`export`, ranks", timed(partial(collection.export, "ranks", folder / "lists.npy"))
    rows, names = itertools.count(), itertools.count()

    def add():
        row = next(rows)
        dshape.add(store, saved(folder / f"{row}.npy", outside[row : row + 1]), progress=False)

    yield "`add`, one", timed(add)
    yield "`remove`, one", timed(lambda: dshape.remove(store, next(names), progress=False))


TIMERS = {
    ("Descriptors in Python; images", 10, 100, 1000): time_descriptors,
    ("Re-rankers in Python; rows", 50, 500, 5000): time_rerankers,
    ("Collections in Python; vectors", 1000, 10_000, 100_000): time_collection,
    # Last, so that FAISS is not timed beside PyTorch's threads.
    ("The model in Python; images", 1, 10, 100): time_embedding,
}
