"""Make a large collection by deforming real outlines: `python -m tests.benchmarks.generate`.

Each image is an outline of MPEG-7, ETH-80 or Kimia-99 that is bent by a smooth random field,
stretched, rippled, turned, perhaps mirrored, and drawn at a random size. Image n depends on the
seed and on n alone, so a smaller collection is the beginning of a larger one.
"""

import argparse
import csv
import io
import zipfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from tests.public import DATA

SOURCES = {"mpeg7": False, "eth80.zip": False, "kimia99": True}
"""Each collection, and whether its shapes are dark."""

SHARD = 10_000
BATCH = 500
"""Outlines that are deformed at once, from one seed."""
POINTS = 256
SIDES = (96, 161)
MARGIN = 3

# Lengths are in units of an outline's root-mean-square radius.
BENDS = 3
"""Each bend slides the plane along parallel lines, so the outline never crosses itself."""
BEND_SIZE = 0.16
BEND_WAVENUMBERS = (0.8, 2.5)
STRETCH = 0.12
RIPPLES = 3
RIPPLE_SIZE = 0.015
RIPPLE_WAVENUMBERS = (4, 10)


def read_outlines(data):
    """Classes, and outlines as complex points around 0."""
    classes, outlines = [], []
    for source, dark in SOURCES.items():
        path = data / source
        root = zipfile.Path(path) if path.is_file() else path
        with (data / f"{path.stem}.labels.csv").open(newline="", encoding="utf-8") as labels:
            for row in csv.DictReader(labels):
                grey = Image.open(io.BytesIO((root / row["file"]).read_bytes())).convert("L")
                classes.append(f"{path.stem}-{row['class']}")
                outlines.append(trace((np.asarray(grey) > 127) != dark))
    return classes, np.array(outlines)


def trace(mask):
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = max(contours, key=cv2.contourArea)[:, 0] @ [1, 1j]
    closed = np.append(points, points[0])
    along = np.append(0, np.abs(np.diff(closed)).cumsum())
    even = np.interp(np.linspace(0, along[-1], POINTS, endpoint=False), along, closed)
    return (even - even.mean()) / even.std()


def deform(outlines, random):
    each = (len(outlines), 1)

    def turned(points):
        return points * np.exp(2j * np.pi * random.random(each))

    def waved(points, size, wavenumbers):
        phases = random.uniform(*wavenumbers, each) * points.real + 2 * np.pi * random.random(each)
        return points + 1j * random.normal(0, size, each) * np.sin(phases.astype(np.float32))

    for _ in range(BENDS):
        outlines = waved(turned(outlines), BEND_SIZE, BEND_WAVENUMBERS)
    for _ in range(RIPPLES):
        outlines = waved(turned(outlines), RIPPLE_SIZE, RIPPLE_WAVENUMBERS)
    outlines = turned(outlines)
    stretch = np.exp(random.normal(0, STRETCH, each)) * random.choice([-1, 1], each)
    return turned(outlines.real * stretch + 1j * outlines.imag)


def draw(outline, side):
    """A one-bit PNG file."""
    points = np.column_stack([outline.real, outline.imag])
    points -= points.min(axis=0)
    points = points * ((side - 2 * MARGIN) / points.max()) + MARGIN
    image = Image.new("1", tuple(int(extent) + MARGIN + 1 for extent in points.max(axis=0)))
    ImageDraw.Draw(image).polygon(points.ravel().tolist(), fill=1)
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def images(numbers, classes, outlines, seed):
    """Names and contents. A name ends in the number of the outline that it was made from."""
    for start in numbers[::BATCH]:
        random = np.random.default_rng([seed, start])
        parents = random.integers(len(outlines), size=BATCH)
        batch = deform(outlines[parents], random), random.integers(*SIDES, size=BATCH), parents
        for number, outline, side, parent in zip(range(start, numbers.stop), *batch, strict=False):
            yield f"{classes[parent]}/{number:08}-{parent:04}.png", draw(outline, side)


def generate(count, folder, seed=0, data=DATA):
    """Write the shards that `folder` lacks."""
    classes, outlines = read_outlines(data)
    folder.mkdir(parents=True, exist_ok=True)
    for start in range(0, count, SHARD):
        numbers = range(start, min(start + SHARD, count))
        path = folder / f"shard-{start // SHARD:04}.zip"
        if path.exists():
            with zipfile.ZipFile(path) as shard:
                if len(shard.namelist()) == len(numbers):
                    continue
        partial = path.with_name(f".{path.stem}.partial")
        with zipfile.ZipFile(partial, "w") as shard:
            for name, content in images(numbers, classes, outlines, seed):
                # A bare `ZipInfo` has a fixed date, so a shard is the same whenever it is made.
                shard.writestr(zipfile.ZipInfo(name), content)
        partial.replace(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    generate(**vars(parser.parse_args()))
