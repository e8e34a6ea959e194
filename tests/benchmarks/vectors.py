"""Exact nearest vectors, beside FAISS and SciPy."""

import functools

import faiss
import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import dshape
from tests.benchmarks.harness import CORES, best_run, best_seconds, report


def measure(folder):
    vectors = np.random.default_rng(0).normal(size=(100_000, 128)).astype(np.float32)
    np.save(folder / "vectors.npy", vectors)
    flags = "--descriptor", "vectors", "--rerank", "none", "--neighbors", 100
    ran, store = best_run(folder / "vectors.npy", folder, *flags, repeats=2)

    faiss.omp_set_num_threads(CORES)
    index = faiss.IndexFlatL2(128)
    index.add(vectors)
    found = []
    peer = best_seconds(lambda: found.append(index.search(vectors, 100)[1]), 2)
    ours = dshape.open(store).dataset.neighbors.to_numpy()
    shared = np.mean(
        [np.isin(a, b).mean() for a, b in zip(ours[::50], found[0][::50], strict=True)]
    )
    beside = f"{ran.seconds / peer:.2f} of FAISS's {peer:.1f} s; {shared:.4%} of neighbours shared"
    report("run: the 100 nearest of 100,000 x 128", ran, beside)

    some = vectors[:3000]
    for metric, theirs in {"euclidean": "euclidean", "cosine": "cosine", "l1": "cityblock"}.items():
        features = dshape.describe(some, "vectors", metric=metric)
        seconds = best_seconds(functools.partial(dshape.pairwise, features))
        with threadpool_limits(1):
            peer = best_seconds(functools.partial(cdist, some, some, theirs))
        report(
            f"pairwise, 3000 x 128, {metric}",
            f"{seconds * 1e3:.0f} ms",
            f"{peer / seconds:.1f}x cdist",
        )
