"""Shapes for tests, drawn by code."""

import io

import numpy as np
from PIL import Image, ImageDraw


def blob(seed=0, points=400):
    """A smooth outline without symmetry, within the unit circle. Each seed gives another."""
    random = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    orders = np.arange(2, 7)[:, None]
    waves = random.uniform(0.1, 0.5, orders.shape) / orders
    radii = 1 + (waves * np.cos(orders * angles + random.uniform(0, 7, orders.shape))).sum(axis=0)
    return (radii / radii.max() * [np.cos(angles), np.sin(angles)]).T


def star(arms=5, inner=0.4):
    angles = np.arange(2 * arms) * np.pi / arms
    return (np.tile([1, inner], arms) * [np.cos(angles), np.sin(angles)]).T


def circle(points=400):
    return star(points // 2, inner=1)


def turned(outline, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(outline) @ [[cos, sin], [-sin, cos]]


def coverage(outline, radius=60, margin=12):
    """The share of each pixel that an outline within the unit circle covers."""
    fine, side = 4, 2 * (radius + margin)
    canvas = Image.new("L", (side * fine, side * fine))
    ImageDraw.Draw(canvas).polygon(((outline * radius + side / 2) * fine).ravel().tolist(), 255)
    return np.asarray(canvas.reduce(fine)) / 255


def mask(outline, radius=60, margin=12):
    """The outline, filled: a square boolean array."""
    return coverage(outline, radius, margin) > 0.5


def encoded(pixels, kind="PNG", **options):
    """The bytes of an image file that holds an array or a Pillow image."""
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
