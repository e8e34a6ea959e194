"""Scores on the public collections, shuffled and renamed."""

import functools
import importlib.util

import numpy as np

import dshape
from tests.benchmarks.harness import JOBS, report
from tests.benchmarks.untouched import collections
from tests.public import labelled_files, shuffled, shuffled_zip

RUNS = [
    ("mpeg7", {"job": JOBS / "mpeg7.toml"}),
    ("kimia99", {"job": JOBS / "kimia99.toml"}),
    *((name, {}) for name in ("mpeg7", "kimia99", "kimia216", "eth80.zip")),
    *((name, {"descriptor": "precomputed"}) for name in ("mpeg7-cfd.npy", "orl.npy")),
    *(
        (name, {"descriptor": descriptor})
        for name in ("wang", "scenes7.zip")
        for descriptor in ("psf10", "psf90", "fourier32", "fourier128", "lbp", "gray", "photo")
    ),
]
run = functools.partial(dshape.run, progress=False)


def measure(folder):
    source_of = functools.cache(lambda name: shuffled(name, folder / name))
    embedding = [("wang", {"descriptor": "embedding"})] if importlib.util.find_spec("torch") else []
    for number, (name, job) in enumerate(RUNS + embedding):
        source, labels = source_of(name)
        collection = run(source, folder / f"store{number}", **job)
        report_scores(name, collection, labels, cutoff=15 if name == "orl.npy" else None)
    files = labelled_files("mpeg7")
    uneven = np.random.default_rng(0).integers(1, 21, 70)
    for title, sizes in {"2": [2] * 70, "3": [3] * 70, "5": [5] * 70, "1 to 20": uneven}.items():
        kept = [file for n, size in enumerate(sizes) for file in files[20 * n : 20 * n + size]]
        labels = shuffled_zip(kept, folder / f"{title}.zip")
        report_scores(
            f"mpeg7, {title} a class", run(folder / f"{title}.zip", folder / title), labels
        )
    held_out(folder, files)
    untouched(folder)


def report_scores(name, collection, labels, cutoff=None):
    found, job = collection.evaluate(labels, cutoff=cutoff), collection.status()["job"]
    scores = (
        f"bull's-eye {100 * s['bullseye']:.2f}, MAP {s['map']:.4f}, "
        f"error {100 * s['error_rate']:.2f}%, first ten {s['kimia_total']} "
        f"({s['precision_at']['10']:.4f})"
        for s in (found["reranked"], found["raw"])
    )
    report(f"{name}: {job['descriptor']} + {job['rerank']}", next(scores), f"raw: {next(scores)}")


def untouched(folder):
    for name, files in collections().items():
        labels = shuffled_zip(files, folder / f"{name}.zip")
        size = len(files) // len(set(labels.values()))
        paper = {"descriptor": "cfd", "rerank": "distopt", "distopt": {"class_size": size}}
        for number, job in enumerate([{}, paper]):
            collection = run(folder / f"{name}.zip", folder / f"{name}{number}", job=job)
            report_scores(name, collection, labels)


def held_out(folder, files):
    """Recall at 40 of a tenth of MPEG-7: as members, as outside queries, and when added."""
    chosen = np.random.default_rng(1).permutation(len(files))
    outside, inside = ([files[n] for n in part] for part in np.split(chosen, [len(files) // 10]))
    labels = shuffled_zip(inside, folder / "inside.zip")
    (folder / "outside").mkdir()
    names = [f"out{number:03}.png" for number in range(len(outside))]
    for name, (content, label) in zip(names, outside, strict=True):
        (folder / "outside" / name).write_bytes(content)
        labels[name] = label

    def recall(found):
        """Among the items that are in both collections."""
        found = found[~found.name.isin(names)].groupby("query").head(40)
        right = (found.name.map(labels) == found["query"].map(labels)).groupby(found["query"]).sum()
        mates = [sum(label == labels[query] for _, label in inside) for query in right.index]
        return 100 * (right / mates).mean()

    for title, job in {"defaults": {}, "cfd + distopt": {"job": JOBS / "mpeg7.toml"}}.items():
        store = folder / f"held out, {title}"
        as_queries = recall(
            run(folder / "inside.zip", store, **job).query(folder / "outside", k=40)
        )
        grown = dshape.add(store, folder / "outside", progress=False)
        as_members = recall(grown.query(names, k=100))
        report(
            f"held-out recall at 40, {title}", f"{as_queries:.2f}", f"as members {as_members:.2f}"
        )
        report_scores("mpeg7, a tenth of it added", grown, labels)
