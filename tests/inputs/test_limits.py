"""The stated limits, in a process whose memory the system caps."""

import io
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from dshape.inputs.imaging.pixels import PIXEL_LIMIT
from dshape.inputs.storage import MAX_FILE_BYTES
from dshape.inputs.text import MAX_TEXT_BYTES
from tests import drawing

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS"),
]

MIB, GIB = 2**20, 2**30
WIDTH = 16_000
HEIGHT = PIXEL_LIMIT // WIDTH
MASK = drawing.mask(drawing.blob())
CHILD = """
import resource, sys, time
import chardet, numpy, pandas, psutil, tifffile
from dshape.errors import InputError, UnusableImage
from dshape.inputs.images import decode, from_pixels
from dshape.inputs.labels import read_labels
from dshape.inputs.sources import open_source
from dshape.inputs.tables import open_table

def area(path):
    source = open_source(path)
    [content] = source.read([source.entries()[0].name])
    if isinstance(content, UnusableImage):
        raise content
    return round(decode(content).image().silhouette.area)

from_pixels(numpy.uint8(255 * numpy.eye(20)[..., None].repeat(3, 2))).image().silhouette
cap = psutil.Process().memory_info().vms + int(sys.argv[1])
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in sys.argv[2:]:
    began = time.thread_time()
    try:
        result = eval(call)
    except (InputError, UnusableImage) as refusal:
        result = refusal
    print(time.thread_time() - began, result)
"""


def within(memory, *calls):
    """The result and the processor's seconds of each call, with this much memory to spare."""
    child = subprocess.run(
        [sys.executable, "-c", CHILD, str(memory), *calls], capture_output=True, text=True
    )
    assert child.returncode == 0, child.stderr
    lines = (line.partition(" ") for line in child.stdout.splitlines())
    return [(result, float(seconds)) for seconds, _, result in lines]


def padded(path, content, size):
    with path.open("wb") as file:
        file.write(content)
        file.truncate(size)
    return str(path)


def zipped(path):
    with zipfile.ZipFile(f"{path}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(path, "a.png")
    return f"{path}.zip"


def black_png(height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = chunk(b"IHDR", struct.pack(">IIB4x", WIDTH, height, 1))
    pixels = chunk(b"IDAT", zlib.compress(bytes((WIDTH // 8 + 1) * height), 1))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def black_tiff(path, dtype):
    tile = zlib.compress(np.zeros((400, 400), dtype).tobytes())
    shape = (HEIGHT + 400, WIDTH)
    tiles = iter([tile] * (shape[0] * shape[1] // 400**2))
    tifffile.imwrite(path, tiles, shape=shape, dtype=dtype, tile=(400, 400), compression="zlib")
    return str(path)


def test_what_is_past_a_limit_is_refused_within_32_mib_and_a_second(tmp_path):
    file = padded(tmp_path / "a.png", drawing.encoded(MASK), MAX_FILE_BYTES + 1)
    text = padded(tmp_path / "a.csv", b"id,x,y\n", MAX_TEXT_BYTES + 1)
    (tmp_path / "b.png").write_bytes(black_png(HEIGHT + 1))
    (tmp_path / "c.png").write_bytes(black_png(10 * HEIGHT))
    reasons = {
        f"area({file!r})": "512 MiB",
        f"area({zipped(file)!r})": "512 MiB",
        f"area({str(tmp_path / 'b.png')!r})": "160 million",
        f"area({str(tmp_path / 'c.png')!r})": "160 million",
        f"area({black_tiff(tmp_path / 'a.tif', 'u2')!r})": "160 million",
        f"area({black_tiff(tmp_path / 'b.tif', 'f8')!r})": "160 million",
        f"from_pixels(numpy.broadcast_to(0.5, ({HEIGHT + 1}, {WIDTH})))": "160 million",
        f"area({text!r})": "1 GiB",
        f"open_table({text!r}, 'vectors')": "1 GiB",
        f"read_labels({text!r}, ['a.png'])": "1 GiB",
    }
    for call, (result, seconds) in zip(reasons, within(32 * MIB, *reasons), strict=True):
        assert reasons[call] in result, call
        assert seconds < 1, call


def test_the_largest_file_fits_in_1200_mib(tmp_path):
    file = padded(tmp_path / "a.png", drawing.encoded(MASK), MAX_FILE_BYTES)
    found = within(1200 * MIB, f"area({file!r})", f"area({zipped(file)!r})")
    assert [result for result, _ in found] == [str(MASK.sum())] * 2


@pytest.mark.parametrize("form", ["colour", "float"])
def test_the_largest_image_fits_in_3_gib(tmp_path, form):
    mask = Image.fromarray(MASK).resize((WIDTH, HEIGHT), Image.Resampling.NEAREST)
    if form == "colour":
        mask.convert("RGB").save(tmp_path / "scan", "BMP")
    else:
        fast = {"compression": "zlib", "compressionargs": {"level": 1}}
        tifffile.imwrite(tmp_path / "scan", np.asarray(mask, np.float64), **fast)
    [(area, _)] = within(3 * GIB, f"area({str(tmp_path / 'scan')!r})")
    (tmp_path / "scan").unlink()
    assert int(area) == pytest.approx(MASK.mean() * PIXEL_LIMIT, rel=1e-3)


def test_the_largest_text_fits_in_3_gib(tmp_path):
    line = io.BytesIO()
    np.savetxt(line, np.full((1, 1000), 0.5))
    count = MAX_TEXT_BYTES // line.tell()
    path = tmp_path / "vectors.txt"
    with path.open("wb") as file:
        file.writelines([line.getvalue()] * count)
    [(shape, _)] = within(3 * GIB, f"open_table({str(path)!r}, 'vectors').shape")
    path.unlink()
    assert shape == str((count, 1000))
