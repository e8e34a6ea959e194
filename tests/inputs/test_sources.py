import os
import pickle
import subprocess
import sys
import tracemalloc
import unicodedata
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dshape.errors import InputError, UnusableImage
from dshape.inputs import zips
from dshape.inputs.sources import open_source
from dshape.inputs.storage import MAX_FILE_BYTES

PNG = b"\x89PNG\r\n\x1a\n"
IMAGES = ["=1+1.png", "A.PNG", "a b, [c].jpeg", "bare", "in.zip/x.png", "sub/b.dat", "sub/é.gif"]
CLUTTER = [
    *(".DS_Store", "sub/._b.png", "__MACOSX/sub/b.png", "sub/Thumbs.db", ".git/HEAD", "README"),
    *("labels.CSV", "README.txt", "sub/b.json", "b.xml", "out.zarr/c/0", "d/zarr.json", "d/c/0"),
    *("lost+found/1", "System Volume Information/WPSettings.dat", "ehthumbs.db"),
]


def content(name):
    return PNG + name.encode("utf-8", "surrogateescape") * 20


def write_folder(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def images(*names):
    return {name: content(name) for name in names}


def everything(location):
    source = pickle.loads(pickle.dumps(open_source(location)))
    names = [entry.name for entry in source.entries()]
    assert names == sorted(names)
    return dict(zip(names, source.read(names), strict=True))


@pytest.fixture(params=["folder", "zip"])
def collection(request, tmp_path):
    if request.param == "zip":
        return lambda files: write_zip(tmp_path / "masks [1].ZIP", files)
    return lambda files: write_folder(tmp_path / "masks [1]", files)


def test_images_are_found_whatever_their_names_and_clutter_is_not(collection):
    wanted = images(*IMAGES, "really an image.txt")
    assert everything(collection(wanted | dict.fromkeys(CLUTTER, b"BMI,P1 words"))) == wanted


def test_an_empty_file_is_listed_to_be_skipped(collection):
    assert everything(collection({"a.png": b"", "notes.txt": b""})) == {"a.png": b""}


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*.png", ["1.png"]),
        ("**/*.png", ["1.png", "cat/2.png", "cat/old/3.png"]),
        ("*/?.*", ["cat/2.png", "dog/4.gif"]),
        ("c*", ["cat/2.png", "cat/old/3.png"]),
        ("[d]og/**", ["dog/4.gif"]),
    ],
)
def test_a_glob_selects_within_a_place_with_brackets_in_its_name(collection, glob, expected):
    place = collection(images("1.png", "cat/2.png", "cat/old/3.png", "dog/4.gif"))
    assert everything(place / glob) == images(*expected)


def test_an_extension_in_a_glob_has_any_case_but_a_name_has_its_own(collection):
    place = collection(images("a1.jpg", "a2.JPG", "A3.jpg"))
    assert (
        everything(place / "a*.jpg") == everything(place / "a*.Jpg") == images("a1.jpg", "a2.JPG")
    )


def test_a_stamp_follows_the_content(collection):
    before = open_source(collection(images("a.png"))).entries()
    source = open_source(collection({"a.png": b"other"}))
    assert source.entries() != before
    assert list(source.read(["a.png"])) == [b"other"]


def test_a_vanished_file_is_a_failure_and_no_skip(collection):
    with pytest.raises(FileNotFoundError):
        list(open_source(collection(images("a.png"))).read(["gône.png"]))


def test_a_source_without_images_is_refused(collection):
    with pytest.raises(InputError, match="no images"):
        everything(collection({"labels.csv": b"a,b"}))


@pytest.mark.parametrize("name", ["absent", "absent/*.png", "*.png"])
def test_a_missing_source_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"does not exist|no images"):
        everything(tmp_path / name)


def test_one_image_is_a_source(tmp_path):
    assert everything(write_folder(tmp_path, images("a.csv")) / "a.csv") == images("a.csv")


def test_zips_in_a_folder_are_shards(tmp_path):
    write_folder(tmp_path, images("a.png", "z.png"))
    write_zip(tmp_path / "s.zip", images("in/1.png", "2.png") | {"in/": b"", "x.csv": b"a"})
    expected = images("a.png", "z.png") | {f"s.zip/{n}": content(n) for n in ("in/1.png", "2.png")}
    assert everything(tmp_path) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems normalise or refuse these")
def test_composed_and_escaped_names_are_read_by_a_process_that_has_not_listed(tmp_path):
    decomposed = unicodedata.normalize("NFD", "é/é.png")
    write_folder(tmp_path, {"a.png": b"1", decomposed: b"2", os.fsdecode(b"\xe9.png"): b"3"})
    names = ["a.png", "é/é.png", "\\xe9.png"]
    code = (
        "from dshape.inputs.sources import open_source\n"
        f"print(list(open_source({str(tmp_path)!r}).read({names!a})))"
    )
    worker = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert worker.stdout.strip() == b"[b'1', b'2', b'3']"
    assert everything(tmp_path) == dict(zip(names, [b"1", b"2", b"3"], strict=True))

    write_folder(tmp_path, {"é/é.png": b"4"})
    with pytest.raises(InputError, match="rename one"):
        everything(tmp_path)


def test_links_are_followed_once(tmp_path):
    write_folder(tmp_path, images("masks/real/a.png", "elsewhere/b.png", "beside.png"))
    links = {"alias": "real", "real/loop": "..", "up": "..", "out": "../elsewhere", "me": "me"}
    for name, target in links.items():
        (tmp_path / "masks" / name).symlink_to(target)
    found = everything(tmp_path / "masks")
    assert list(found) == ["me", "out/b.png", "real/a.png"]
    assert isinstance(found["me"], UnusableImage)


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with (tmp_path / "film.png").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "512 MiB" in str(everything(tmp_path)["film.png"])


@pytest.mark.parametrize("name", ["a.npy", "a.zarr", "a.csv"])
def test_a_table_is_sent_to_its_descriptors(tmp_path, name):
    np.save(tmp_path / "a.npy", np.eye(4))
    np.savetxt(tmp_path / "a.csv", np.eye(4), delimiter=",")
    write_folder(tmp_path, {"a.zarr/zarr.json": b"{}"})
    with pytest.raises(InputError, match=r"--descriptor vectors.*--descriptor precomputed"):
        everything(tmp_path / name)


METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


def patch_directory(path, offset, value):
    """Change a field of the first member's entry in the central directory."""
    data = bytearray(path.read_bytes())
    start = data.index(b"PK\1\2") + offset
    data[start : start + len(value)] = value
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("method", METHODS)
def test_a_damaged_member_spoils_only_itself(tmp_path, method):
    path = write_zip(tmp_path / "a.zip", images("a.png", "b.png"), method)
    data = bytearray(path.read_bytes())
    data[48] ^= 0x55
    path.write_bytes(data)
    found = everything(path)
    assert isinstance(found["a.png"], UnusableImage)
    assert found["b.png"] == content("b.png")


@pytest.mark.parametrize("stated", [100, MAX_FILE_BYTES + 1])
def test_a_member_is_not_unpacked_past_its_stated_size_or_the_limit(tmp_path, stated):
    path = write_zip(tmp_path / "a.zip", {"a.png": bytes(20_000_000)} | images("b.png"))
    patch_directory(path, 24, stated.to_bytes(4, "little"))
    tracemalloc.start()
    found = everything(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
    assert isinstance(found["a.png"], UnusableImage)
    assert found["b.png"] == content("b.png")


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "encrypted"), (10, 9, "deflate")])
def test_a_zip_that_cannot_be_unpacked_is_refused(tmp_path, offset, value, cause):
    path = patch_directory(write_zip(tmp_path / "a.zip", images("a.png")), offset, bytes([value]))
    with pytest.raises(InputError, match=cause):
        everything(path)


def test_half_a_zip_is_refused(tmp_path):
    path = write_zip(tmp_path / "a.zip", images("a.png"))
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match="not a whole zip"):
        everything(tmp_path)


def test_member_names_as_other_systems_write_them(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"./a.png": b"1", "b\\c.png": b"2", "XXX.png": b"3"})
    path.write_bytes(path.read_bytes().replace(b"XXX", unicodedata.normalize("NFD", "é").encode()))
    assert everything(path) == {"a.png": b"1", "b/c.png": b"2", "é.png": b"3"}


def test_threads_share_one_parsed_directory(tmp_path, monkeypatch):
    files = images(*(f"{number}.png" for number in range(400)))
    source, names = open_source(write_zip(tmp_path / "a.zip", files)), list(files)
    parsed, parse = [], zips._directory
    monkeypatch.setattr(zips, "_directory", lambda file: parsed.append(file) or parse(file))
    monkeypatch.setattr(zips, "BATCH_BYTES", 500)
    with ThreadPoolExecutor(8) as pool:
        batches = list(pool.map(lambda first: list(source.read(names[first::8])), range(8)))
    assert batches == [list(files.values())[first::8] for first in range(8)]
    assert len(parsed) == 1
