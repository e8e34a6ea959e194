"""Draws the demo's collection: twelve kinds of silhouette, each posed, warped and turned anew."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from dshape.arrays import Array

PER_KIND = 20
SIDE = 192
WARP = 0.2
"""How far the plane is bent. This much makes the descriptor err, and so re-ranking shows."""

# A figure is a union of polygons, whose points are complex numbers.
Figure = Iterator[Array]
Random = np.random.Generator
_TURN = np.exp(2j * np.pi * np.arange(96) / 96)


def _oval(centre: complex, width: float, height: float) -> Array:
    return np.asarray(centre + width * _TURN.real + 1j * height * _TURN.imag)


def _limb(
    root: complex, degrees: float, length: float, widths: tuple[float, float], bend: float = 0.0
) -> Figure:
    """A tapering stroke that turns by `bend` degrees along its way."""
    headings = np.exp(1j * np.radians(degrees + np.linspace(0, bend, 24)))
    spine = root + np.cumsum(headings) * length / 24
    across = 1j * headings * np.linspace(*widths, 24)
    yield np.concatenate([spine + across, (spine - across)[::-1]])
    yield _oval(spine[-1], widths[1], widths[1])


def _hand(random: Random) -> Figure:
    yield _oval(0, 0.42, 0.46)
    for degrees, length in ((15, 0.85), (62, 1.1), (88, 1.2), (112, 1.1), (138, 0.95)):
        yield from _limb(
            0, degrees + random.normal(0, 5), length, (0.16, 0.07), random.normal(0, 9)
        )


def _starfish(random: Random) -> Figure:
    yield _oval(0, 0.25, 0.25)
    for arm in range(5):
        length, bend = random.uniform(0.7, 1.1), random.normal(0, 50)
        yield from _limb(0, 72 * arm + random.normal(0, 8), length, (0.26, 0.04), bend)


def _fish(random: Random) -> Figure:
    height, fork = random.uniform(0.22, 0.42), random.uniform(25, 50)
    yield _oval(0, 0.75, height)
    for side in (-1, 1):
        yield from _limb(-0.55, 180 + side * fork, 0.55, (0.14, 0.02))
    yield from _limb(0.1, 120, height + random.uniform(0.15, 0.35), (0.25, 0.02), 20)


def _bird(random: Random) -> Figure:
    yield _oval(0, 0.55, 0.15)
    yield from _limb(0.4, 0, 0.4, (0.11, 0.01))
    yield from _limb(-0.3, 180, 0.45, (0.06, 0.14))
    lift, sweep = random.uniform(55, 95), random.uniform(20, 80)
    for side in (-1, 1):
        yield from _limb(0.1, side * lift, random.uniform(0.8, 1.1), (0.24, 0.02), side * sweep)


def _dog(random: Random) -> Figure:
    yield _oval(0, 0.62, random.uniform(0.18, 0.28))
    neck = random.uniform(15, 65)
    yield from _limb(0.4, neck, 0.45, (0.17, 0.12))
    yield _oval(0.52 + 0.45 * np.exp(1j * np.radians(neck)), 0.25, 0.12)
    yield from _limb(-0.5, random.uniform(110, 190), 0.5, (0.07, 0.02), random.normal(0, 40))
    for root, degrees in ((0.42, -72), (0.28, -98), (-0.3, -84), (-0.45, -110)):
        yield from _limb(root, degrees + random.normal(0, 7), 0.68, (0.1, 0.04))


def _person(random: Random) -> Figure:
    yield _oval(0, 0.2, 0.42)
    yield _oval(0.55j, 0.15, 0.18)
    for side in (-1, 1):
        arm, leg = 90 + side * random.uniform(50, 125), -90 + side * random.uniform(10, 35)
        yield from _limb(0.25j, arm, 0.75, (0.09, 0.05), random.normal(0, 30))
        yield from _limb(-0.2j, leg, 0.9, (0.13, 0.06), random.normal(0, 15))


def _key(random: Random) -> Figure:
    yield _oval(-0.6, random.uniform(0.26, 0.4), random.uniform(0.26, 0.4))
    yield from _limb(-0.5, 0, 1.45, (0.08, 0.08))
    for root in np.linspace(0.85, 0.35, random.integers(2, 4)):
        yield from _limb(root, -90, random.uniform(0.18, 0.32), (0.06, 0.05))


def _bone(random: Random) -> Figure:
    width, knob = random.uniform(0.08, 0.16), random.uniform(0.15, 0.22)
    yield from _limb(-0.8, 0, 1.55, (width, width))
    for end in (-0.75, 0.75):
        yield from (_oval(end + side * 0.8j * knob, knob, knob) for side in (-1, 1))


def _gear(random: Random) -> Figure:
    teeth, radius = random.integers(7, 10), random.uniform(0.62, 0.75)
    yield _oval(0, radius, radius)
    for tooth in range(teeth):
        yield from _limb(0, 360 * tooth / teeth, 0.88, (0.2, 0.11))


def _maple(random: Random) -> Figure:
    spread = random.uniform(36, 50)
    yield from _limb(0, -90, random.uniform(0.4, 0.7), (0.04, 0.03), random.normal(0, 30))
    yield _oval(0.2j, 0.36, 0.34)
    for lobe in range(-2, 3):
        yield from _limb(0.1j, 90 + spread * lobe, 1.05 - 0.17 * abs(lobe), (0.33, 0.01))


def _leaf(random: Random) -> Figure:
    along = np.linspace(0, 1, 48)
    edge = 1.5 * along + 1j * random.uniform(0.25, 0.5) * np.sin(np.pi * along**0.75)
    yield np.concatenate([edge, edge.conj()[::-1]]) - 0.6
    yield from _limb(-0.5, 180, random.uniform(0.35, 0.6), (0.035, 0.03), random.normal(0, 35))


def _mushroom(random: Random) -> Figure:
    cap = _oval(0.15j, random.uniform(0.6, 0.9), random.uniform(0.35, 0.65))
    # The underside needs points of its own, to bend as the stem does.
    yield np.concatenate([cap[:49], np.linspace(cap[48], cap[0], 24)])
    stem = random.uniform(0.1, 0.2)
    yield from _limb(0.3j, -90, random.uniform(0.7, 1.1), (stem, 1.2 * stem), random.normal(0, 25))


KINDS: tuple[Callable[[Random], Figure], ...] = (
    *(_bird, _bone, _dog, _fish, _gear, _hand),
    *(_key, _leaf, _maple, _mushroom, _person, _starfish),
)


def draw(kind: Callable[[Random], Figure], random: Random) -> Image.Image:
    polygons = list(kind(random))
    bend, stretch, lean = WARP * (random.normal(size=(3, 2)) @ [1, 1j]) / 2
    turn = np.exp(2j * np.pi * random.random())
    polygons = [
        turn * (z + stretch * z.conj() + bend * z * z + lean * abs(z) ** 2) for z in polygons
    ]
    points = np.concatenate(polygons)
    scale = random.uniform(0.75, 0.95) * SIDE / max(np.ptp(points.real), np.ptp(points.imag))
    centre = (
        complex(points.real.max() + points.real.min(), points.imag.max() + points.imag.min()) / 2
    )
    canvas = Image.new("1", (SIDE, SIDE), 1)
    for polygon in polygons:
        placed = (polygon - centre) * scale + SIDE * (0.5 + 0.5j)
        ImageDraw.Draw(canvas).polygon(placed.view(np.float64).tolist(), 0)
    return canvas


def is_drawn(folder: Path) -> bool:
    """Whether `draw_collection` has at least begun here."""
    name = KINDS[0].__name__.lstrip("_")
    return (folder / name / f"{name}-01.png").exists()


def draw_collection(folder: Path, per_kind: int = PER_KIND) -> None:
    """A folder for each kind. Files that are already there are left as they are."""
    for seed, kind in enumerate(KINDS):
        name = kind.__name__.lstrip("_")
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(per_kind):
            if not (path := folder / name / f"{name}-{number + 1:02}.png").exists():
                draw(kind, np.random.default_rng([seed, number])).save(path)
