"""How often a posed copy finds its original first, and what CFD's fast search gives up."""

import functools
import itertools

import numpy as np

import dshape
from dshape.arrays import stack
from dshape.descriptors.cfd import CFD
from dshape.inputs.images import decode
from tests.benchmarks.harness import report
from tests.copies import CHANGES, RESAMPLINGS, drawing, grey, overlap, posed
from tests.public import labelled_files
from tests.reference import cfd as reference

COPIES = 300
CASES = [
    (("moved",), "nearest"),
    (("mirrored",), "nearest"),
    *itertools.product([("scaled",), ("rotated",), CHANGES], RESAMPLINGS),
]
JOBS = {"cfd": {"descriptor": "cfd", "rerank": "distopt"}, "defaults": {}}
TWINS = (0.98, 0.95)
"""Overlaps with the original from which another image counts as it. MPEG-7 holds the same drawing
several times: pixel for pixel, which nothing could tell apart, and redrawn in other poses."""


def measure(folder):
    mpeg7 = labelled_files("mpeg7")
    one_of_each = list({label: (content, label) for content, label in shuffled(mpeg7)}.values())
    collections = {
        "mpeg7": mpeg7,
        "kimia99": labelled_files("kimia99"),
        "mpeg7, 1 a class": one_of_each,
    }
    for name, files in collections.items():
        originals_first(name, [grey(content) for content, _ in shuffled(files)], folder / name)
    fast_beside_exhaustive(shuffled(mpeg7))


def shuffled(files):
    return [files[place] for place in np.random.default_rng(0).permutation(len(files))]


def saved(images, folder):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        image.save(folder / f"{number:04}.png", compress_level=1)
    return folder


def originals_first(name, images, folder):
    source, originals = saved(images, folder / "images"), np.arange(COPIES) % len(images)
    collections = {
        title: dshape.run(source, folder / title, progress=False, **job)
        for title, job in JOBS.items()
    }
    drawings = list(map(drawing, images))
    shared = functools.cache(
        lambda i, j: np.inf if drawings[i] == drawings[j] else overlap(images[i], images[j])
    )

    def score(collection, copies, raw):
        firsts = [int(first[:4]) for first in collection.query(copies, k=1, raw=raw).name]
        misses = [shared(i, j) for i, j in zip(originals, firsts, strict=True) if i != j]
        counts = [
            len(misses),
            *(sum(miss < least for miss in misses) for least in (np.inf, *TWINS)),
        ]
        return " / ".join(f"{100 - 100 * count / COPIES:.1f}" for count in counts)

    twins = " / ".join(map(str, TWINS))
    attainable = 100 * np.mean([1 / drawings.count(drawings[i]) for i in originals])
    report(
        f"{name}, of {COPIES} copies",
        f"% that find the original / or the same pixels / or a twin from {twins}",
        f"a lot among the same pixels finds {attainable:.1f}",
    )
    for number, (changes, resampling) in enumerate(CASES):
        rng = np.random.default_rng(number)
        made = (posed(images[i], rng, changes, resampling) for i in originals)
        copies = saved(made, folder / f"copies{number}")
        for title, collection in collections.items():
            report(
                f"{name}, {title}: {' + '.join(changes)} ({resampling})",
                score(collection, copies, raw=False),
                f"raw: {score(collection, copies, raw=True)}",
            )


def fast_beside_exhaustive(files):
    cfd, labels = CFD(), np.array([label for _, label in files])
    profiles = [cfd.profile(decode(content).image().silhouette) for content, _ in files]
    features = stack([cfd.encode(profile) for profile in profiles])

    def bullseye(matrix):
        nearest = np.argsort(matrix, kind="stable")[:, :40]
        return 100 * (labels[nearest] == labels[:, None]).sum(axis=1).mean() / 20

    report(
        "mpeg7, cfd: bull's-eye",
        f"{bullseye(cfd.block(features, features, cfd.fit(features))):.2f}",
        f"in floats, at every offset: {bullseye(reference.distances(profiles, cfd)):.2f}",
    )
