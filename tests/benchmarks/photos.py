"""Describing photographs, decoding included, beside scikit-image's `canny` alone."""

import functools

import numpy as np
from PIL import Image
from skimage.feature import canny

import dshape
from tests.benchmarks.harness import best_seconds, report
from tests.public import DATA


def measure(folder):
    paths = sorted(path for path in (DATA / "wang").rglob("*") if path.is_file())[::4]
    greys = [np.asarray(Image.open(path).convert("L")) for path in paths]
    peer = best_seconds(lambda: [canny(grey) for grey in greys], 2) / len(paths)
    report("canny, an image", f"{peer * 1e3:.2f} ms")
    for name in ("psf10", "psf90", "photo", "lbp", "gray", "fourier32", "fourier128"):
        seconds = best_seconds(functools.partial(dshape.describe, paths, name)) / len(paths)
        report(f"describe, {name}", f"{seconds * 1e3:.2f} ms", f"{seconds / peer:.2f} of canny")

    large = folder / "large.jpg"
    Image.open(paths[0]).resize((4000, 3000), Image.Resampling.BICUBIC).save(large, quality=90)
    whole = best_seconds(lambda: Image.open(large).load())
    seconds = best_seconds(lambda: dshape.describe(large, "photo"))
    report(
        "photo, 12 megapixels", f"{seconds * 1e3:.0f} ms", f"decoding it all: {whole * 1e3:.0f} ms"
    )
