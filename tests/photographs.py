"""Drawn stand-ins for photographs, and distances between described images."""

import numpy as np
import PIL.Image

from dshape.arrays import stack
from dshape.inputs.images import from_pixels


def photograph(seed, height=96, width=128):
    """Patches of colour at three scales: uint8 (height, width, 3)."""
    random = np.random.default_rng(seed)
    layers = [
        PIL.Image.fromarray(random.integers(0, 256, (cells, cells, 3), np.uint8)).resize(
            (width, height), PIL.Image.Resampling.BICUBIC
        )
        for cells in (3, random.integers(5, 12), random.integers(15, 50))
    ]
    return np.average(layers, axis=0, weights=[2, 1, 1]).astype(np.uint8)


def picture(pixels):
    return from_pixels(np.asarray(pixels)).image()


def features_of(describer, images):
    """With a view or a recipe."""
    return describer.finish(stack([describer.describe(picture(image)) for image in images]))


def distances_of(describer, images):
    features = features_of(describer, images)
    return describer.block(features, features, describer.fit(features))
