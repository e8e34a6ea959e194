import numpy as np
import pytest
from PIL import Image, ImageColor

from dshape.inputs.sources import open_source
from dshape.job.job import resolve
from dshape.results import drawing, inspection
from dshape.results.inspection.panels import TYPE_COLOURS
from dshape.results.inspection.specimens import specimens
from tests.collections import write_shapes
from tests.drawing import circle, encoded, mask


def shows(path, colour):
    return (np.asarray(Image.open(path)) == ImageColor.getrgb(colour)).all(axis=2).sum() > 20


@pytest.fixture
def disc(tmp_path):
    Image.fromarray(mask(circle())).save(tmp_path / "disc.png")
    return tmp_path / "disc.png"


@pytest.mark.parametrize(
    ("descriptor", "colours"),
    [
        ("cfd", [drawing.ORANGE, drawing.BLUE]),
        ("shape", [drawing.ORANGE, drawing.BLUE]),
        ("psf10", TYPE_COLOURS),
        ("gray+size", [drawing.ORANGE, drawing.BLUE]),
        ("affine", [drawing.ORANGE]),
    ],
)
def test_one_image(cli, disc, tmp_path, descriptor, colours):
    assert cli("inspect", disc, tmp_path / "out.png", "--descriptor", descriptor).status == 0
    assert all(shows(tmp_path / "out.png", colour) for colour in colours)


def test_dropped_segments_are_red(cli, disc, tmp_path):
    slit = mask(circle())
    slit[70:74, 60:] = False
    Image.fromarray(slit).save(tmp_path / "slit.png")
    for image, dropped in ((disc, False), (tmp_path / "slit.png", True)):
        cli("inspect", image, tmp_path / "out.png", "--descriptor", "cfd")
        assert shows(tmp_path / "out.png", drawing.RED) == dropped


@pytest.mark.parametrize(("kind", "objects"), [("PNG", False), ("JPEG", False), ("PNG", True)])
def test_the_outline_lies_on_the_object(tmp_path, kind, objects):
    pixels = np.zeros((1000, 1600), np.uint8)
    pixels[100:500, 900:1400] = 255
    (tmp_path / "a.png").write_bytes(encoded(pixels, kind))
    job, _ = resolve({"descriptor": "cfd", "objects": objects})
    (found,) = specimens(job, open_source(tmp_path), ["a.png"], 1)
    points = found.outline * found.pixels.size
    box = found.pixels.point(lambda level: level > 127).getbbox()
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx(box, abs=1)


def test_a_contact_sheet_is_an_even_sample_with_reasons(cli, tmp_path, monkeypatch):
    folder = write_shapes(tmp_path / "shapes", 12)
    (folder / "z.png").write_bytes(encoded(np.zeros((9, 9), np.uint8)))
    shown, draw = [], inspection.contact_sheet
    monkeypatch.setattr(inspection, "SAMPLE", 5)
    monkeypatch.setattr(inspection, "contact_sheet", lambda t, s: shown.extend(s) or draw(t, shown))
    assert cli("inspect", folder, tmp_path / "out.png", "--descriptor", "cfd").status == 0
    assert [s.name.split("/")[0] for s in shown] == ["kind0", "kind1", "kind2", "kind3", "z.png"]
    assert "blank" in str(shown[-1].outcome)
    assert shows(tmp_path / "out.png", drawing.RED)


def test_mistakes(cli, disc, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"")
    for arguments, message in (
        ((disc, disc), "dshape did not draw it"),
        ((disc, tmp_path / "out.doc"), "end it in .png"),
        ((disc, tmp_path / "out.png", "--descriptor", "vectors"), "no image"),
        ((tmp_path / "broken.png", tmp_path / "out.png"), "would skip broken.png"),
    ):
        result = cli("inspect", *arguments)
        assert (result.status, message in result.err) == (2, True)
