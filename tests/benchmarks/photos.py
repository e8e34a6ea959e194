"""Describing photographs, decoding included, beside scikit-image's `canny` alone."""

import functools
import io

import numpy as np
from PIL import Image
from skimage.feature import canny

import dshape
from tests.benchmarks.harness import best_seconds, report
from tests.copies import grey
from tests.public import labelled_files


def measure(folder):
    wang, scenes = (
        [content for content, _ in labelled_files(name)][::4] for name in ("wang", "scenes7.zip")
    )
    beside_canny(
        "Wang", wang, ("psf10", "psf90", "photo", "lbp", "gray", "fourier32", "fourier128")
    )
    beside_canny("scenes", scenes, ("psf90", "photo"))

    large = folder / "large.jpg"
    Image.open(io.BytesIO(wang[0])).resize((4000, 3000), Image.Resampling.BICUBIC).save(
        large, quality=90
    )
    whole = best_seconds(lambda: Image.open(large).load())
    seconds = best_seconds(lambda: dshape.describe(large, "photo"))
    report(
        "photo, 12 megapixels", f"{seconds * 1e3:.0f} ms", f"decoding it all: {whole * 1e3:.0f} ms"
    )


def beside_canny(title, files, descriptors):
    greys = [np.asarray(grey(content)) for content in files]
    peer = best_seconds(lambda: [canny(levels) for levels in greys], 2) / len(files)
    decoding = best_seconds(lambda: list(map(grey, files))) / len(files)
    report(
        f"{title}: canny, an image", f"{peer * 1e3:.2f} ms", f"decoding: {decoding * 1e3:.2f} ms"
    )
    for name in descriptors:
        seconds = best_seconds(functools.partial(dshape.describe, files, name)) / len(files)
        report(f"{title}: {name}", f"{seconds * 1e3:.2f} ms", f"{seconds / peer:.2f} of canny")
