"""Copies of images as a user would make them, and which images are copies already."""

import io

import numpy as np
import PIL.Image
import PIL.ImageOps

CHANGES = ("moved", "scaled", "rotated", "mirrored")
RESAMPLINGS = ("nearest", "bilinear", "bilinear, thresholded")


def grey(content):
    return PIL.Image.open(io.BytesIO(content)).convert("L")


def background(image):
    levels = np.asarray(image)
    return int(np.median(np.concatenate((levels[0], levels[-1], levels[:, 0], levels[:, -1]))))


def posed(image, rng, changes=CHANGES, resampling="bilinear, thresholded"):
    """A copy with these changes; among others, mirroring happens half of the time."""
    method = PIL.Image.NEAREST if resampling == "nearest" else PIL.Image.BILINEAR
    scale, angle = 0.3 * 10 ** rng.random(), rng.uniform(0, 360)
    flipped, padding, fill = rng.random() < 0.5, rng.integers(1, 30, 4).tolist(), background(image)
    if "mirrored" in changes and (flipped or len(changes) == 1):
        image = PIL.ImageOps.mirror(image)
    if "rotated" in changes:
        image = image.rotate(angle, method, expand=True, fillcolor=fill)
    if "scaled" in changes:
        image = image.resize([round(side * scale) for side in image.size], method)
    if "moved" in changes:
        image = PIL.ImageOps.expand(image, tuple(padding), fill)
    return image.point([0] * 128 + [255] * 128) if "thresholded" in resampling else image


def object_pixels(image):
    return np.abs(np.asarray(image, int) - background(image)) > 127


def drawing(image):
    """Equal for objects that are the same pixels, but for a shift, quarter turns or a mirroring."""
    mask = PIL.Image.fromarray(object_pixels(image))
    mask = mask.crop(mask.getbbox())
    return min(
        (pose.size, pose.tobytes()) for pose in (mask, *map(mask.transpose, PIL.Image.Transpose))
    )


def overlap(a, b, angles=1440, rings=128):
    """Intersection over union of two images' objects, at equal area and centre, at the best
    rotation of the better mirror image. It owes nothing to any descriptor."""
    masks = object_pixels(a), object_pixels(b)
    places = [np.argwhere(mask) for mask in masks]
    reach = max(np.linalg.norm(p - p.mean(axis=0), axis=1).max() / len(p) ** 0.5 for p in places)
    radii = (np.arange(rings)[:, None] + 0.5) * (reach / rings)
    grid = radii * np.exp(2j * np.pi * np.arange(angles) / angles)
    polar = []
    for mask, pixels in zip(masks, places, strict=True):
        at = np.stack((grid.real, grid.imag), axis=-1) * len(pixels) ** 0.5 + pixels.mean(axis=0)
        rows, columns = (np.rint(at).clip(-1, mask.shape).astype(int) + 1).transpose(2, 0, 1)
        # A cell's area grows with its radius, and products are summed.
        polar.append(np.pad(mask, 1)[rows, columns] * radii**0.5)
    first, second = np.fft.rfft(polar)
    shared = max(np.fft.irfft((first * turn).sum(axis=0)).max() for turn in (second, second.conj()))
    return shared / (np.square(polar).sum() - shared)
