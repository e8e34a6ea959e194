"""Whole runs on the kinds of files that people bring."""

import io

import numpy as np
import pandas
import pytest
import tifffile
from PIL import Image, ImageFilter

import dshape
from dshape.errors import InputError
from dshape.inputs.images import Segmentation, decode, from_pixels
from dshape.inputs.imaging import objects
from dshape.inputs.labels import read_labels
from dshape.inputs.sources import open_source
from dshape.inputs.tables import open_table
from tests.collections import saved, write_shapes
from tests.drawing import blob, encoded, mask, star


def label_image(seed):
    """Nine objects in cells of 64 pixels, with the ids 1 to 9."""
    cells = [mask(blob(9 * seed + n), radius=26, margin=6) * (n + 1) for n in range(9)]
    return np.block([cells[:3], cells[3:6], cells[6:]]).astype(np.uint16)


def tiff(array):
    file = io.BytesIO()
    tifffile.imwrite(file, array, photometric="minisblack")
    return file.getvalue()


def test_photographs_stop_the_default(run, tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(4):
        noise = np.random.default_rng(seed).integers(256, size=(24, 32, 3), dtype=np.uint8)
        photo = Image.fromarray(noise).resize((320, 240)).filter(ImageFilter.GaussianBlur(1))
        photo.save(tmp_path / f"photos/{seed}.jpg")
    for _ in range(2):
        with pytest.raises(InputError, match="--descriptor photo"):
            run(tmp_path / "photos", tmp_path / "store")
    assert len(run(tmp_path / "photos", tmp_path / "store", descriptor="gray")) == 4


def test_label_images_stop_the_default_and_give_their_objects(run, tmp_path):
    (tmp_path / "cells").mkdir()
    for seed in range(2):
        Image.fromarray(label_image(seed)).save(tmp_path / f"cells/{seed}.png")
    with pytest.raises(InputError, match="--objects"):
        run(tmp_path / "cells", tmp_path / "store")

    collection = run(tmp_path / "cells", tmp_path / "store", objects=True)

    assert collection.names == [f"{seed}.png#{n}" for seed in range(2) for n in range(1, 10)]
    rows, columns = np.nonzero(label_image(1) == 6)
    stored = collection.dataset.sel(name="1.png#6").compute()
    assert stored.box.to_numpy().tolist() == [
        columns.min(),
        rows.min(),
        columns.max() + 1,
        rows.max() + 1,
    ]
    assert float(stored.area) == pytest.approx(len(rows), rel=0.02)


def test_a_shape_cut_by_the_border_is_flagged(run, tmp_path):
    folder = write_shapes(tmp_path / "shapes", 3)
    Image.fromarray(mask(blob())[:, :80]).save(folder / "cut.png")
    collection = run(folder, tmp_path / "store")
    assert collection.status()["flagged"]["border"] == ["cut.png"]
    assert collection.dataset.border.to_numpy().tolist() == [True, False, False, False]


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_a_tiff_of_numpys_default_types(dtype):
    clean = mask(blob())
    found = decode(tiff(clean.astype(dtype))).image().silhouette
    np.testing.assert_array_equal(found.outline, from_pixels(clean).image().silhouette.outline)


def test_one_object_of_a_stack_costs_one_page(monkeypatch):
    pages, find = [], objects.find_objects
    monkeypatch.setattr(objects, "find_objects", lambda *given: pages.append(1) or find(*given))
    file = decode(tiff(np.array([label_image(n) for n in range(5)])), Segmentation(objects=True))
    area = file.image("4#2").silhouette.area
    assert area == pytest.approx((label_image(3) == 2).sum(), rel=0.02)
    assert len(pages) == 1


def test_a_hot_pixel_does_not_hide_a_dim_object():
    dim = (100 + 120 * mask(blob())).astype(np.uint16)
    expected = from_pixels(dim).image().silhouette.outline
    dim[2, 3] = 65535
    np.testing.assert_array_equal(from_pixels(dim).image().silhouette.outline, expected)


def test_an_outline_and_a_pillow_image_match_their_files():
    cmyk = Image.fromarray(~mask(star())).convert("CMYK")
    images = [star(), cmyk, encoded(mask(star())), encoded(mask(blob()))]
    outline, pillow, _, other = dshape.pairwise(dshape.describe(images, "cfd"))[2]
    assert pillow == 0
    assert outline < other / 5


def test_ids_that_start_again_in_each_frame_are_refused(tmp_path):
    rows = [f"{frame},1,{x},{y}\n" for frame in (1, 2) for x, y in star() * 50]
    (tmp_path / "outlines.csv").write_text("frame,id,x,y\n" + "".join(rows))
    with pytest.raises(InputError, match="several values of `frame`"):
        open_source(tmp_path / "outlines.csv").entries()


def test_numbered_outlines_keep_their_ids_as_written(tmp_path):
    rows = [f"{name},{x},{y}\n" for name in ("007", "7", "10") for x, y in star() * 50]
    (tmp_path / "outlines.csv").write_text("id,x,y\n" + "".join(rows))
    entries = open_source(tmp_path / "outlines.csv").entries()
    assert [entry.name for entry in entries] == ["007", "10", "7"]


def test_a_measurement_called_index_stays_in_the_vector(tmp_path):
    (tmp_path / "vectors.csv").write_text("area,shape_index\n10,0.5\n20,0.25\n")
    table = open_table(tmp_path / "vectors.csv", "vectors")
    assert table.rows(slice(0, 2)).tolist() == [[10, 0.5], [20, 0.25]]


def test_labels_as_imagej_saves_them(tmp_path):
    (tmp_path / "labels.csv").write_text("Label,Class\na.png,cat\nb.png,dog\n")
    assert read_labels(tmp_path / "labels.csv", ["a.png", "b.png"]).classes == ["cat", "dog"]


def test_empty_cells_of_a_series_are_no_class(collection):
    labels = pandas.Series({name: name[4] if name[4] < "2" else None for name in collection.names})
    assert collection.evaluate(labels)["labelled"] == 24


def test_no_output_replaces_a_users_input(cli, run, tmp_path):
    first, second = sorted(write_shapes(tmp_path / "shapes", 2).rglob("*.png"))
    vectors = saved(tmp_path / "vectors.npy", np.eye(3))
    before = second.read_bytes(), vectors.read_bytes()
    run(vectors, tmp_path / "store", descriptor="vectors")

    assert cli("inspect", first, second).status == 2
    assert cli("export", tmp_path / "store", "distances", vectors).status == 2

    assert (second.read_bytes(), vectors.read_bytes()) == before
    assert [cli("inspect", first, tmp_path / "seen.png").status for _ in range(2)] == [0, 0]
