"""Files, their parts, outlines, stored facts and refusals."""

import contextlib
import re
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image, ImageFile, TiffImagePlugin

from dshape.errors import UnusableImage
from dshape.inputs.images import decode, from_pixels
from dshape.inputs.imaging import decoding
from dshape.inputs.segmentation_settings import Flag, Segmentation
from tests import drawing
from tests.drawing import encoded

MASK = drawing.mask(drawing.blob())
GREY = MASK * np.uint8(255)
OBJECTS = Segmentation(objects=True)


def facts(picture):
    """Of a picture whose silhouette keeps the promises of `Silhouette`."""
    mask, outline = picture.silhouette.mask, picture.silhouette.outline
    assert (mask.dtype, mask.max(), outline.dtype) == (np.uint8, 1, np.float32)
    assert mask.sum() == mask[1:-1, 1:-1].sum()
    assert ((outline >= 0) & (outline <= np.array(mask.shape[::-1]) - 1)).all()
    x, y = outline.T.astype(float)
    assert x @ np.roll(y, -1) > y @ np.roll(x, -1)
    stored = picture.facts()
    assert all(np.isfinite(array).all() for array in stored.values())
    return stored


def stacked(*pages):
    first, *others = map(Image.fromarray, pages)
    return encoded(first, "TIFF", save_all=True, append_images=others)


def cells(ids=(3, 7, 300), dtype=np.uint16, background=0):
    """Two that touch, and one in the corner."""
    pixels = np.full((60, 80), background, dtype)
    pixels[10:30, 10:25], pixels[10:30, 25:50], pixels[50:, 72:] = ids
    return pixels


def test_facts_have_fixed_shapes_and_only_what_was_asked_for():
    picture = decode(encoded(GREY)).image()
    assert list(picture.facts()) == ["thumbnail"]
    stored = facts(picture)
    assert {name: (array.shape, array.dtype) for name, array in stored.items()} == {
        "thumbnail": ((64, 64, 3), np.uint8),
        "area": ((), np.float32),
        "perimeter": ((), np.float32),
        "length": ((), np.float32),
        "box": ((4,), np.int32),
        "outline": ((128, 2), np.float16),
        "flags": ((), np.uint8),
    }
    assert tuple(stored["box"]) == Image.fromarray(GREY).getbbox()
    assert stored["thumbnail"].mean() == pytest.approx(GREY.mean(), rel=0.02)


@pytest.mark.parametrize("side", [20, 400])
def test_rgb_and_grey_are_scaled_to_the_longer_side(side):
    picture = from_pixels(np.full((50, 100, 3), (200, 100, 0), np.uint8)).image()
    assert np.array_equal(picture.rgb(side), np.full((side // 2, side, 3), (200, 100, 0)))
    assert np.array_equal(picture.grey(side), np.full((side // 2, side), 119))  # of 118.5


@pytest.mark.parametrize(
    ("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1), (np.int64, 255)]
)
def test_brightness_is_a_share_of_white(dtype, white):
    pixels = (np.where(MASK, 0.4, 0.8) * white).astype(dtype)
    assert from_pixels(pixels).image().silhouette.brightness == pytest.approx(0.4, abs=0.005)


def test_a_large_jpeg_is_decoded_small_but_measured_at_full_size(monkeypatch):
    large = Image.fromarray(GREY).resize((4032, 3024), Image.Resampling.NEAREST)
    picture, sizes, load = decode(encoded(large, "JPEG")).image(), set(), ImageFile.ImageFile.load
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda s: sizes.add(s.size) or load(s))
    assert picture.rgb(256).shape == (192, 256, 3)
    picture.facts()
    assert sizes == {(504, 378)}
    stored = facts(picture)
    assert sizes == {(504, 378), (2016, 1512)}
    assert stored["area"] == pytest.approx(MASK.mean() * 4032 * 3024, rel=0.01)
    assert np.allclose(stored["box"], large.getbbox(), atol=2)
    assert max(picture.silhouette.mask.shape) <= 1026


def test_a_reduced_image_with_a_clear_colour_is_measured_at_full_size(monkeypatch):
    monkeypatch.setattr(decoding, "LARGEST_COLOURS", MASK.size // 4)
    content = encoded(Image.fromarray(GREY).convert("RGB"), transparency=(0, 0, 0))
    assert decode(content).image().silhouette.area == pytest.approx(MASK.sum(), rel=0.1)


def test_a_photo_is_turned_even_if_its_tags_are_of_the_wrong_type():
    tags = struct.pack("<HHHIIHHI4sI", 2, 0x112, 3, 1, 6, 0x11A, 2, 3, b"72", 0)
    content = encoded(np.rot90(GREY[:100]), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    assert decode(content).image().grey(144).shape == (100, 144)


@pytest.mark.parametrize("inverted", [False, True])
def test_an_object_that_the_threshold_mostly_misses_is_doubtful(inverted):
    two_tone = np.where(MASK, np.where(np.arange(144) < 72, 20, 235), 128)
    faint = np.where(MASK, 225, 240)
    specked = faint.copy()
    specked[2:10, 2:10] = 0
    images = (np.uint8(255 - one if inverted else one) for one in (two_tone, specked, faint))
    flags = [facts(from_pixels(image).image())["flags"] for image in images]
    assert flags == [Flag.DOUBTFUL, Flag.DOUBTFUL, 0]


def test_every_page_of_a_tiff_is_a_part_and_a_blank_one_fails_alone():
    file = decode(stacked(GREY, 0 * GREY, MASK[:100]))
    assert file.parts == ["1", "2", "3"]
    assert file.image("3").silhouette.area == MASK[:100].sum()
    with pytest.raises(UnusableImage, match="blank"):
        facts(file.image("2"))
    assert file.image("1").silhouette.area == MASK.sum()
    with pytest.raises(UnusableImage, match="3 pages"):
        file.image()
    with pytest.raises(UnusableImage, match="no part 4"):
        file.image("4")


def test_a_tiffs_preview_is_no_page(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "scan.tif", new=True) as tiff:
        for pixels, subfile_type in ((GREY[::4, ::4], 1), (GREY, 0)):
            Image.fromarray(pixels).save(tiff, "TIFF", tiffinfo={254: subfile_type})
            tiff.newFrame()
    file = decode((tmp_path / "scan.tif").read_bytes())
    assert file.parts == []
    assert file.image().silhouette.area == MASK.sum()


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
@pytest.mark.parametrize("background", [0, 1])
def test_each_id_of_a_label_image_is_a_part(dtype, background):
    file = decode(encoded(cells(dtype=dtype, background=background), "TIFF"), OBJECTS)
    found = {part: facts(file.image(part)) for part in file.parts}
    assert {part: (f["box"].tolist(), f["area"], f["flags"]) for part, f in found.items()} == {
        "3": ([10, 10, 25, 30], 300, 0),
        "7": ([25, 10, 50, 30], 500, 0),
        "300": ([72, 50, 80, 60], 80, Flag.BORDER),
    }


def test_ids_may_be_palette_indices_or_colours_or_fill_the_image():
    image = Image.fromarray(cells((1, 2, 3), np.uint8))
    image.putpalette([0, 0, 0, 0, 0, 9, 0, 1, 0, 1, 0, 0])
    assert decode(encoded(image), OBJECTS).parts == ["1", "2", "3"]
    assert decode(encoded(image.convert("RGB")), OBJECTS).parts == ["9", "256", "65536"]
    tiled = np.kron([[1, 2], [3, 4]], np.ones((9, 9), int))
    assert from_pixels(tiled, OBJECTS).parts == ["1", "2", "3", "4"]
    assert from_pixels(cells((0, 7, 0)), OBJECTS).parts == ["7"]


def test_an_id_in_two_pieces_is_one_object():
    file = from_pixels(cells((3, 7, 3)), OBJECTS)
    assert facts(file.image("3"))["box"].tolist() == [10, 10, 80, 60]


@pytest.mark.parametrize(("inside", "outside"), [(255, 0), (0, 255), (1, 0), (2, 1), (1, 2)])
def test_each_piece_of_a_binary_image_is_a_part_but_no_speck(inside, outside):
    pixels = cells([inside] * 3, np.uint8, outside)
    pixels[2, 2] = inside
    file = from_pixels(pixels, OBJECTS)
    assert {part: file.image(part).silhouette.area for part in file.parts} == {"1": 800, "2": 80}


def test_objects_of_a_stack_are_named_by_page_and_id():
    file = decode(stacked(cells(), 0 * cells(), cells((0, 4, 5))), OBJECTS)
    assert file.parts == ["1#3", "1#7", "1#300", "2", "3#4", "3#5"]
    assert file.image("1#7").silhouette.area == 500
    with pytest.raises(UnusableImage, match="blank"):
        file.image("2")


@given(st.integers(0, 399), st.booleans(), st.integers(1, 3), st.booleans())
def test_an_outline_is_the_same_however_it_is_listed(start, backwards, repeats, closed):
    outline = drawing.blob() * 40
    listed = np.roll(outline, start, axis=0)[:: -1 if backwards else 1].repeat(repeats, axis=0)
    listed = np.vstack([listed, listed[: int(closed)]])
    found, clean = decode(listed).image(), decode(outline).image()
    assert np.array_equal(found.silhouette.outline, clean.silhouette.outline)
    assert np.array_equal(found.silhouette.mask, clean.silhouette.mask)
    assert facts(found)["area"] == pytest.approx(facts(clean)["area"])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e5])
def test_an_outline_is_measured_in_its_own_units(unit):
    stored = facts(decode((np.array([[0, 0], [0, 3], [4, 3], [4, 0]]) - 1000) * unit).image())
    measures = stored["area"] / unit**2, stored["perimeter"] / unit, stored["length"] / unit
    assert measures == pytest.approx((12, 14, 5), rel=1e-5)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a readable"),
        (encoded(GREY, "EPS"), "not a readable"),
        (encoded(0 * GREY), "blank"),
        (encoded(np.full((9, 9), np.nan, np.float32), "TIFF"), "no finite"),
        (np.zeros((0, 2)), "encloses nothing"),
        (np.array([[0, 0], [1, 1], [2, 2]]), "encloses nothing"),
        (np.array([[0, 0], [1, np.nan], [2, 0]]), "finite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_shows_nothing_is_refused_with_its_reason(content, reason):
    with pytest.raises(UnusableImage, match=reason):
        facts(decode(content).image())


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((0, 4)), np.zeros((3, 9, 9)), [["a"]]])
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(UnusableImage, match=", not "):
        from_pixels(array)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.8])
def test_a_truncated_file_is_refused(kind, share):
    content = encoded(GREY, kind)
    with pytest.raises(UnusableImage):
        facts(decode(content[: int(share * len(content))]).image())


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    content = encoded(GREY)
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    content = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    with pytest.raises(UnusableImage, match="more than 160 million pixels"):
        facts(decode(content).image())


@settings(max_examples=300)
@given(
    arrays.arrays(
        st.sampled_from([np.bool_, np.uint8, np.int16, np.float32]),
        st.tuples(st.integers(1, 14), st.integers(1, 14), st.integers(1, 4)),
    ),
    st.booleans(),
)
def test_any_pixels_give_a_sound_silhouette_or_a_reason(pixels, objects):
    with contextlib.suppress(UnusableImage):
        file = from_pixels(pixels, Segmentation(objects=objects))
        for part in file.parts or [""]:
            assert facts(file.image(part))["area"] > 0


def test_pillows_warnings_are_hushed_only_in_the_thread_that_decodes():
    check = """
import io, threading, PIL.Image
from dshape.inputs.imaging import decoding
decoding.open_image(b"P5 10000 10000 255 ")
with decoding._decoding():
    theirs = threading.Thread(target=PIL.Image.open, args=[io.BytesIO(b"P5 10000 11000 255 ")])
    theirs.start()
    theirs.join()
PIL.Image.open(io.BytesIO(b"P5 10000 12000 255 "))
"""
    said = subprocess.run([sys.executable, "-c", check], text=True, capture_output=True, check=True)
    assert re.findall(r"\((\d+)000000 pixels", said.stderr) == ["110", "120"]


def test_the_settings_import_without_numba_or_pillow():
    check = (
        "import sys, dshape.inputs.segmentation_settings; print({'numba', 'PIL'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
