"""However a file was saved, it reads alike; however it was spoilt, it is never misread.

Only where a format has no checksum can a changed pixel, digit or name go unnoticed, and then
nothing else changes.
"""

import contextlib
import io
import itertools
import shutil
import zipfile
from pathlib import PurePosixPath

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

from dshape.errors import InputError, UnusableImage
from dshape.inputs.images import decode
from dshape.inputs.imaging.decoding import from_array, open_image
from dshape.inputs.labels import read_labels
from dshape.inputs.sources import open_source
from dshape.inputs.tables import open_table
from tests import drawing
from tests.drawing import encoded
from tests.inputs import files

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")
many = settings(max_examples=60)
seeds = st.integers(0, 2**16)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Gives a new path each time, since what was read is kept by its path and time."""
    folder, numbers = tmp_path_factory.mktemp("properties"), itertools.count()

    def new(content=None, suffix=".csv"):
        path = folder / f"{next(numbers)}{suffix}"
        if content is not None:
            path.write_bytes(content)
        return path

    return new


def unless_refused():
    return contextlib.suppress(InputError, UnusableImage)


def items(location):
    source = open_source(location)
    names = [entry.name for entry in source.entries()]
    return dict(zip(names, source.read(names), strict=True))


def rows(location, kind="vectors"):
    table = open_table(location, kind)
    return dict(zip(table.names(), table.rows(slice(0, table.shape[0])).tolist(), strict=True))


def distances(count, seed=0):
    points = np.random.default_rng(seed).random((count, 3))
    return np.linalg.norm(points[:, None] - points, axis=2).astype(np.float32)


# Images


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **({"photometric": "minisblack"} | options))
    return file.getvalue()


def silhouettes(content):
    file, found = decode(content), {}
    for part in file.parts or [""]:
        found[part] = None
        with unless_refused():
            found[part] = file.image(part).silhouette.outline.tolist()
    return found


PAGES = np.uint8([255 * drawing.mask(drawing.blob(seed), 14, 3) for seed in range(3)])
FIRST, *OTHERS = map(Image.fromarray, PAGES)
IMAGES = {
    **{kind: encoded(FIRST, kind) for kind in ("PNG", "JPEG", "GIF", "BMP", "PPM", "TIFF", "WEBP")},
    "progressive": encoded(FIRST, "JPEG", progressive=True),
    "stack": encoded(FIRST, "TIFF", save_all=True, append_images=OTHERS, compression="tiff_lzw"),
    "stack by tifffile": tiff(PAGES, compression="zlib"),
    "wide stack": tiff(PAGES.astype(float), compression="zlib"),
}


@settings(max_examples=150)
@given(
    dtype=st.sampled_from(["u1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"]),
    colours=st.sampled_from([None, "contig", "separate"]),
    options=st.fixed_dictionaries(
        {
            "byteorder": st.sampled_from("<>"),
            "compression": st.sampled_from([None, "zlib"]),
            "tile": st.sampled_from([None, (16, 16)]),
        }
    ),
)
def test_a_tiff_has_its_pixels_however_it_is_laid_out(dtype, colours, options):
    levels = np.arange(20 * 24 * 3).reshape(20, 24, 3) % 256
    values = (levels * {"u1": 1, "u2": 257}.get(dtype, 100)).astype(dtype)
    values = stored = values if colours else values[..., 0]
    if colours:
        options |= {"photometric": "rgb", "planarconfig": colours}
        stored = np.moveaxis(values, 2, 0) if colours == "separate" else values
    found = open_image(tiff(stored, **options)).pixels(0, None)
    np.testing.assert_array_equal(found.shown(), from_array(values).shown())


@pytest.mark.parametrize("kind", IMAGES)
@given(st.data())
def test_a_cut_image_is_right_or_skipped_and_loses_no_page(kind, data):
    clean = silhouettes(IMAGES[kind])
    with unless_refused():
        found = silhouettes(data.draw(files.cut(IMAGES[kind])))
        assert list(found) == list(clean)
        assert all(found[part] in (clean[part], None) for part in clean)


@pytest.mark.parametrize("kind", IMAGES)
@given(st.data())
def test_a_changed_image_has_an_outline_or_a_reason(kind, data):
    with unless_refused():
        for outline in filter(None, silhouettes(data.draw(files.flipped(IMAGES[kind]))).values()):
            assert np.isfinite(outline).all()
            assert kind != "PNG" or outline == silhouettes(IMAGES[kind])[""]


# Folders, globs and zips

parts = st.sampled_from(["a", "B", "é", "a b", "[1]", "x.zip", "#1"])
leaves = st.builds("{}{}".format, parts, st.sampled_from([".png", ".JPG", "-bare"]))
trees = st.sets(st.builds(PurePosixPath, st.lists(parts, max_size=2).map("/".join), leaves))
methods = st.sampled_from(
    [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)


def zipped(members, method, *, zip64=False, spelled=str):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            with archive.open(spelled(name), "w", force_zip64=zip64) as member:
                member.write(content)
    return file.getvalue()


@many
@given(
    tree=trees,
    glob=st.sampled_from(["**/*", "**/*.png", "**/*.jpg", "?/*.*g", "**/a*/**/*-bare"]),
    method=methods,
    zip64=st.booleans(),
    spelled=st.sampled_from([str, "./{}".format, lambda name: name.replace("/", "\\")]),
)
def test_a_glob_selects_in_a_folder_and_a_zip_what_pathlib_does(
    place, tree, glob, method, zip64, spelled
):
    members = {str(path): str(path).encode() for path in tree} | {"a/a.png": b"", "a/a-bare": b"1"}
    members |= {"a/a.JPG": b"2"}
    folder = place(suffix=" [0]")
    for name, content in members.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    archive = place(zipped(members, method, zip64=zip64, spelled=spelled), ".zip")
    globs = [glob, glob.replace("jpg", "JPG").replace("*g", "*G")]
    chosen = [path for one in globs for path in folder.glob(one) if path.is_file()]
    expected = {path.relative_to(folder).as_posix(): path.read_bytes() for path in chosen}
    assert items(folder / glob) == items(archive / glob) == expected
    assert items(folder) == items(archive) == members


@settings(max_examples=300)
@given(methods, st.data())
def test_each_member_of_a_spoilt_zip_is_right_or_skipped(place, method, data):
    members = {f"{name}.png": name.encode() * 9 for name in ("one", "two", "three")}
    content = zipped(members, method)
    with unless_refused():
        found = items(place(data.draw(files.cut(content) | files.flipped(content)), ".zip"))
        whole = {name: one for name, one in found.items() if isinstance(one, bytes) and one}
        assert len(found) == len(members)
        assert set(whole.values()) <= set(members.values())
        assert all(members.get(name, one) == one for name, one in whole.items())


# Text


def points(names, seed):
    random = np.random.default_rng(seed)
    return {name: (random.integers(-999, 9999, (4, 2)) / 4).tolist() for name in names}


def outlines(location):
    return {name: o.tolist() for name, o in items(location).items() if isinstance(o, np.ndarray)}


name_lists = st.lists(files.names, min_size=3, max_size=6, unique=True)
NAMES = [f"leaf{number}.png" for number in range(6)]


def spoilt(lines, data, header=""):
    """The file, and whether it was cut. A mistyped header would be another valid one."""
    header, body = header.encode(), files.Style().saved(lines)
    if data.draw(st.booleans()):
        return data.draw(files.cut(header + body)), True
    return header + data.draw(files.mistyped(body)), False


def assert_nearly(found, clean, is_cut):
    """Only a cut file's last item is touched, or the two on either side of a lost line end."""
    wrong = [name for name in found if found[name] != clean.get(name)]
    if is_cut:
        assert set(found) - set(wrong) >= set(list(clean)[: len(found) - 1])
    else:
        assert sum(found.get(name) != clean[name] for name in clean) <= 2
    assert len(wrong) <= 1


@many
@given(name_lists, seeds, files.styles, st.permutations(range(3)))
def test_outlines_in_any_style(place, names, seed, style, order):
    clean = points(names, seed)
    lines = [["id", "x", "y"], *([name, *point] for name in clean for point in clean[name])]
    assert outlines(place(style.saved([[line[i] for i in order] for line in lines]))) == clean


@many
@given(st.booleans(), st.data())
def test_spoilt_outlines(place, header, data):
    clean = points(NAMES, 0)
    lines = [[name, *point] for name in clean for point in clean[name]]
    content, is_cut = spoilt(lines, data, "id,x,y\n" * header)
    with unless_refused():
        assert_nearly(outlines(place(content)), clean, is_cut)


@many
@given(name_lists, files.styles, st.sampled_from([None, "file,class", "Image,Species"]))
def test_labels_in_any_style(place, names, style, header):
    classes = [["big cat", "crème", "7"][row % 3] for row in range(len(names))]
    lines = [header.split(",")] if header else []
    content = style.saved(lines + list(zip(names, classes, strict=True))[::-1])
    assert read_labels(place(content), names).classes == classes


@many
@given(st.booleans(), st.data())
def test_spoilt_labels(place, header, data):
    clean = dict(zip(NAMES, ["oak", "elm"] * 3, strict=True))
    content, is_cut = spoilt(clean.items(), data, "file,class\n" * header)
    with unless_refused():
        found = zip(NAMES, read_labels(place(content), NAMES).classes, strict=True)
        assert_nearly({name: label for name, label in found if label}, clean, is_cut)


@many
@given(name_lists, seeds, files.styles, st.booleans(), st.booleans(), st.booleans())
def test_numbers_in_any_style(place, names, seed, style, square, header, named):
    values = distances(len(names), seed)[:, : None if square else 2].tolist()
    titles = names if square else ["width", "height"]
    lines = [["name"] * named + titles] * header
    lines += [[name] * named + row for name, row in zip(names, values, strict=True)]
    found = rows(place(style.saved(lines)), "precomputed" if square else "vectors")
    assert list(found.values()) == values
    assert list(found) == (names if named or (square and header) else list("012345")[: len(names)])


@many
@given(st.booleans(), st.data())
def test_spoilt_vectors(place, header, data):
    clean = {name: corners[0] + corners[1] for name, corners in points(NAMES, 0).items()}
    lines = [[name, *row] for name, row in clean.items()]
    content, is_cut = spoilt(lines, data, "name,a,b,c,d\n" * header)
    with unless_refused():
        assert_nearly(rows(place(content)), clean, is_cut)


@many
@given(st.data())
def test_a_spoilt_matrix_is_right_or_refused(place, data):
    clean = distances(5)
    content, _ = spoilt(clean.tolist(), data)
    with unless_refused():
        found = list(rows(place(content), "precomputed").values())
        assert found == [[0]] or np.allclose(found, clean, atol=0.01)


@many
@given(st.integers(3, 14), st.integers(2, 14), seeds, files.styles, st.data())
def test_ranked_lists_in_any_style_and_spoilt(place, count, length, seed, style, data):
    lists = distances(count, seed).argsort(axis=1)[:, :length].tolist()
    assume(count > length or np.diagonal(lists).any())  # or it is a matrix
    positions = np.array([[[*ids, j].index(j) for j in range(count)] for ids in lists])
    clean = ((positions + positions.T) / 2).tolist()
    assert list(rows(place(style.saved(lists)), "precomputed").values()) == clean
    content, is_cut = spoilt(lists, data)
    with unless_refused():
        found = list(rows(place(content), "precomputed").values())
        # The first lists may be of each other alone, and an id that lost a digit is another.
        assert found == clean or (is_cut and len(found) < count) or count > 10


# Arrays

dtypes = st.sampled_from(["<f4", ">f4", "<f8", ">f8", "<i8", "u1", "<f2"])
kinds = st.sampled_from(["vectors", "precomputed"])
WHOLE = np.rint(100 * distances(7) + 1 - np.eye(7))


@many
@given(dtypes, st.sampled_from("CF"), st.sampled_from([(1, 0), (2, 0), (3, 0)]), kinds, st.data())
def test_npy_in_any_layout_and_spoilt(place, dtype, order, version, kind, data):
    file = io.BytesIO()
    np.lib.format.write_array(file, WHOLE.astype(dtype, order), version)
    content = file.getvalue()
    assert list(rows(place(content, ".npy"), kind).values()) == WHOLE.tolist()
    header, numbers = content[:128], content[128:]
    changed = files.flipped(header).map(lambda header: header + numbers)
    with unless_refused():
        found = rows(place(data.draw(files.cut(content) | changed), ".npy"), kind)
        assert list(found.values()) == WHOLE.tolist()


@settings(max_examples=40)
@given(dtypes, st.integers(3, 7), st.sampled_from([2, 3, "sharded"]), kinds, st.data())
def test_zarr_in_any_layout_and_spoilt(place, dtype, side, form, kind, data):
    options = {"shards": (2 * side, side)} if form == "sharded" else {"zarr_format": form}
    config = {"write_empty_chunks": kind == "vectors"}
    clean, copy = place(suffix=".zarr"), place(suffix=".zarr")
    zarr.create_array(
        clean, data=WHOLE.astype(dtype), chunks=(side, side), config=config, **options
    )
    assert list(rows(clean, kind).values()) == WHOLE.tolist()

    stored = sorted(path for path in shutil.copytree(clean, copy).rglob("*") if path.is_file())
    path = data.draw(st.sampled_from(stored))
    if (content := data.draw(st.none() | files.cut(path.read_bytes()))) is None:
        path.unlink()
    else:
        path.write_bytes(content)
    with unless_refused():
        assert list(rows(copy, kind).values()) == WHOLE.tolist()
