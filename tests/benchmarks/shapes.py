"""Silhouettes, beside OpenCV's shape contexts, Pillow's decoding and UDLF's yardstick."""

import functools

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.distance import cdist

import dshape
from tests.benchmarks.harness import CORES, JOBS, best_run, best_seconds, command, report
from tests.public import DATA

LHRR_SECONDS, ITS_CDIST_SECONDS = 0.38, 0.47
"""UDLF's LHRR on mpeg7-cfd.npy, and SciPy's cdist on the core where that was measured."""


def measure(folder):
    paths = sorted((DATA / "mpeg7").glob("*.png"))
    pairs = len(paths) * (len(paths) - 1) // 2
    peer = peer_pair_seconds(paths)
    report("OpenCV shape contexts, a pair", f"{peer * 1e6:,.0f} µs")

    decoding = best_seconds(lambda: [np.asarray(Image.open(path)) for path in paths]) / len(paths)
    allowed = f"2 x Pillow's {decoding * 1e3:.2f} + 1 = {2e3 * decoding + 1:.2f} ms"
    for descriptor in ("cfd", "shape"):
        seconds = best_seconds(functools.partial(dshape.describe, paths, descriptor)) / len(paths)
        report(f"describe, {descriptor}, an image", f"{seconds * 1e3:.2f} ms", allowed)
    features = dshape.describe(paths, "cfd")
    pair = best_seconds(lambda: dshape.pairwise(features)) / pairs
    report("pairwise, cfd, a pair", f"{pair * 1e6:.3f} µs", f"{peer / pair:,.0f}x OpenCV")

    for title, flags in {"jobs/mpeg7.toml": ("--job", JOBS / "mpeg7.toml"), "defaults": ()}.items():
        ran, store = best_run(DATA / "mpeg7", folder, *flags)
        ratio = peer * pairs / CORES / ran.seconds
        report(f"run on MPEG-7, {title}", ran, f"{ratio:,.0f}x OpenCV")
    report("a cold query of that", min(command("query", store, paths[0]) for _ in range(3)))
    report("run on Kimia-99, defaults", best_run(DATA / "kimia99", folder)[0])
    report("demo", command("demo", folder / "demo"))
    report("--help", f"{best_seconds(lambda: command('--help'), 5):.2f} s")

    points = np.random.default_rng(0).random((1400, 1000))
    lhrr = (
        LHRR_SECONDS * best_seconds(lambda: cdist(points, points, "cityblock")) / ITS_CDIST_SECONDS
    )
    matrix = np.load(DATA / "mpeg7-cfd.npy")
    for method in ("auto", "distopt"):
        seconds = best_seconds(functools.partial(dshape.rerank, matrix, method), 5)
        report(
            f"rerank, {method}", f"{seconds:.3f} s", f"{seconds / lhrr:.2f} of LHRR's {lhrr:.2f} s"
        )


def peer_pair_seconds(paths):
    cv2.setNumThreads(1)
    contours = []
    for place in np.random.default_rng(0).choice(len(paths), 200, replace=False):
        mask = cv2.imread(str(paths[place]), cv2.IMREAD_GRAYSCALE)
        contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
        contours.append(contour[np.linspace(0, len(contour), 100, endpoint=False).astype(int)])
    extractor = cv2.createShapeContextDistanceExtractor()
    couples = list(zip(contours[::2], contours[1::2], strict=True))
    return best_seconds(lambda: [extractor.computeDistance(*c) for c in couples], 2) / len(couples)
