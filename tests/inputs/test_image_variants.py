"""A mask as people really have it gives the silhouette of the clean mask."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dshape.inputs.images import decode, from_pixels
from tests import drawing
from tests.drawing import encoded

MASK = drawing.mask(drawing.blob(3))[:, 5:]


def toned(mask, inside=255, outside=0, dtype=np.uint8):
    inside, outside = np.array(inside, dtype), np.array(outside, dtype)
    return np.where(mask[..., None] if inside.ndim else mask, inside, outside)


def tight(mask):
    return mask[mask.any(axis=1)][:, mask.any(axis=0)]


def paletted(mask, palette, **options):
    image = Image.fromarray(toned(mask, 1))
    image.putpalette(palette)
    return encoded(image, **options)


def turned_by_exif(mask, kind, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(
        toned(stored(mask)), kind, exif=exif, **({"lossless": True} if kind == "WEBP" else {})
    )


def specked(mask):
    """Salt and pepper, clear of the edge: a speck that touches the object is part of it."""
    specks = np.random.default_rng(0).random(mask.shape) < 0.01
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 2, "edge"), (5, 5))
    return mask ^ (specks & (windows.min(axis=(2, 3)) == windows.max(axis=(2, 3))))


def noisy(pixels, deviation):
    noise = np.random.default_rng(0).normal(0, deviation, pixels.shape)
    return (pixels + noise).clip(0, 255).astype(np.uint8)


def cut_out(mask):
    colours = np.random.default_rng(0).integers(0, 256, (*mask.shape, 3), np.uint8)
    return np.dstack([colours, toned(mask)])


def on_clear_padding(mask):
    return np.pad(toned(mask, (0, 255), (255, 255)), ((20, 20), (9, 9), (0, 0)))


RED, GREEN, YELLOW, WHITE = (200, 40, 60), (20, 137, 30), (255, 255, 0), (255, 255, 255)
FILES = {
    "0 and 1": lambda m: encoded(toned(m, 1)),
    "low contrast": lambda m: encoded(toned(m, 120, 117)),
    "1-bit": encoded,
    "1-bit fax": lambda m: encoded(m, "TIFF", compression="group4"),
    "1-bit PBM": lambda m: encoded(m, "PPM"),
    "16-bit": lambda m: encoded(toned(m, 65535, dtype=np.uint16)),
    "16-bit 0 and 1": lambda m: encoded(toned(m, 1, dtype=np.uint16), "TIFF"),
    "16-bit big-endian": lambda m: encoded(toned(m, 900, 300, np.uint16).astype(">u2"), "TIFF"),
    "16-bit PGM": lambda m: encoded(toned(m, 4095, dtype=np.uint16), "PPM"),
    "32-bit": lambda m: encoded(toned(m, 70000, -5, np.int32), "TIFF"),
    "float": lambda m: encoded(toned(m, 1, dtype=np.float32), "TIFF"),
    "float with NaN": lambda m: encoded(toned(m, 0.3, np.nan, np.float32), "TIFF"),
    "RGB": lambda m: encoded(toned(m, WHITE, (0, 0, 0))),
    "RGB 0 and 1": lambda m: encoded(toned(m, (1, 1, 1), (0, 0, 0))),
    "equal brightness": lambda m: encoded(toned(m, RED, GREEN)),
    "yellow on white": lambda m: encoded(toned(m, YELLOW, WHITE)),
    "CMYK": lambda m: encoded(Image.fromarray(toned(m)).convert("CMYK"), "TIFF"),
    "grey palette": lambda m: paletted(m, [255] * 3 + [0] * 3),
    "colour palette": lambda m: paletted(m, RED + GREEN),
    "transparent palette": lambda m: paletted(m, RED + RED, transparency=0),
    "alpha": lambda m: encoded(toned(m, (0, 0, 0, 255), (0, 0, 0, 0))),
    "faint alpha": lambda m: encoded(toned(m, (*RED, 90), (*RED, 0))),
    "grey and alpha": lambda m: encoded(toned(m, (255, 255), (255, 0))),
    "opaque alpha": lambda m: encoded(toned(m, (*RED, 255), (*WHITE, 255))),
    "cut out": lambda m: encoded(cut_out(m)),
    "clear padding": lambda m: encoded(on_clear_padding(m)),
    "JPEG": lambda m: encoded(toned(m), "JPEG", quality=75),
    "GIF": lambda m: encoded(toned(m), "GIF"),
    "BMP": lambda m: encoded(toned(m), "BMP"),
    "WebP": lambda m: encoded(toned(m), "WEBP"),
    "PGM": lambda m: encoded(toned(m), "PPM"),
    "specks": lambda m: encoded(specked(m)),
    "noise": lambda m: encoded(noisy(toned(m, 200, 50), 12)),
    "EXIF JPEG": lambda m: turned_by_exif(m, "JPEG", 6, np.rot90),
    "EXIF PNG": lambda m: turned_by_exif(m, "PNG", 2, np.fliplr),
    "EXIF TIFF": lambda m: turned_by_exif(m, "TIFF", 8, lambda m: np.rot90(m, -1)),
    "EXIF WebP": lambda m: turned_by_exif(m, "WEBP", 5, np.transpose),
}
LAYOUTS = {
    "tight": tight,
    "narrow margin": lambda m: np.pad(tight(m), 2),
    "touching two sides": lambda m: np.pad(tight(m), (0, 30)),
    "thin frame": lambda m: np.pad(m, 1, constant_values=True),
    "uneven frame": lambda m: np.pad(m, ((2, 7), (4, 3)), constant_values=True),
    "inset frame": lambda m: np.pad(np.pad(m, 2, constant_values=True), 15),
    "touching its frame": lambda m: np.pad(np.pad(tight(m), (0, 30)), 3, constant_values=True),
    "dark edge of a scan": lambda m: np.pad(m, ((0, 0), (6, 0)), constant_values=True),
}


def assert_same(file, mask):
    found = file.image().silhouette
    clean = decode(encoded(toned(mask))).image().silhouette
    assert np.array_equal(clean.mask, np.pad(tight(mask), 1))
    assert np.array_equal(found.mask, clean.mask)
    assert np.array_equal(found.outline, clean.outline)
    assert (found.area, found.perimeter, found.length) == (
        mask.sum(),
        clean.perimeter,
        clean.length,
    )


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("variant", FILES)
def test_files(variant, inverted):
    assert_same(decode(FILES[variant](MASK ^ inverted)), MASK)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(seed=st.integers(0, 1000), inverted=st.booleans())
def test_layouts(layout, seed, inverted):
    mask = drawing.mask(drawing.blob(seed), radius=50)
    assert_same(from_pixels(LAYOUTS[layout](mask) ^ inverted), mask)


@pytest.mark.parametrize("frame", [0, 90, 128, 170])
def test_a_frame_of_any_grey(frame):
    assert_same(from_pixels(np.pad(toned(MASK, 0, 255), 4, constant_values=frame)), MASK)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.uint16, np.int64, np.float16, float])
@pytest.mark.parametrize("channels", [(), (1,), (3,)])
def test_arrays(dtype, channels):
    array = np.broadcast_to(MASK.T, (*channels, *MASK.T.shape)).T.astype(dtype, order="F")
    assert_same(from_pixels(array), MASK)
    assert from_pixels(array).image().silhouette.brightness == 1
    assert array.flags.writeable


def test_float_rgba_as_matplotlib_reads_it():
    assert_same(from_pixels(cut_out(MASK) / 255), MASK)


@pytest.mark.slow
def test_polarity_of_every_mpeg7_shape_also_inverted_and_cropped(data):
    for path in (data / "mpeg7").glob("*.png"):
        mask = np.asarray(Image.open(path).convert("L")) > 127
        mask = ~mask if path.stem == "rat-09" else mask  # The only one that is black on white.
        expected = from_pixels(np.pad(mask, max(mask.shape))).image().silhouette.mask
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        cropped = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        for variant in (mask, ~mask, cropped, ~cropped):
            assert np.array_equal(from_pixels(variant).image().silhouette.mask, expected), path
