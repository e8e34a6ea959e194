"""Sources, tables and labels in a bucket of a real S3 server."""

import io
import pickle
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zarr
from zarr.storage import ObjectStore

from dshape.errors import InputError
from dshape.inputs.labels import read_labels
from dshape.inputs.sources import open_source
from dshape.inputs.tables import open_table

pytestmark = pytest.mark.servers


def everything(url):
    source = open_source(url)
    names = [entry.name for entry in source.entries()]
    return dict(zip(names, source.read(names), strict=True))


def test_a_prefix_is_read_like_a_folder(bucket):
    files = {f"many/{number}.png": b"%d" % number for number in range(1100)}
    files |= {"a b+#?%41,[é].png": b"odd", "empty.png": b"", "image.txt": b"\x89PNG"}
    extra = {"e\u0301.png": b"nfd", "labels.csv": b"empty,1", "out/zarr.json": b"{}", "out/c": b"0"}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda item: bucket.put(f"in/{item[0]}", item[1]), (files | extra).items()))
    bucket.put("input/beside.png", b"no")

    assert everything(f"{bucket.url}/in/") == files | {"é.png": b"nfd"}
    assert everything(f"{bucket.url}/in/many/109?.png") == {
        f"{number}.png": b"%d" % number for number in range(1090, 1100)
    }
    assert everything(f"{bucket.url}/in/many/7.png") == {"7.png": b"7"}
    assert read_labels(f"{bucket.url}/in/labels.csv", ["empty.png"]).classes == ["1"]
    assert bucket.secret.encode() not in pickle.dumps(open_source(bucket.url))


def test_a_zip_is_read_in_place(bucket):
    files = {f"{number}.png": np.random.default_rng(number).bytes(9000) for number in range(300)}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    bucket.put("a.zip", packed.getvalue())
    assert everything(f"{bucket.url}/a.zip") == files
    assert everything(bucket.url) == {f"a.zip/{name}": data for name, data in files.items()}


@pytest.mark.parametrize("kind", ["vectors", "precomputed"])
def test_tables_are_read(bucket, kind):
    matrix = np.abs(np.arange(200.0)[:, None] - np.arange(200)) / 2
    for name, save in {"a.npy": np.save, "a.txt": np.savetxt}.items():
        content = io.BytesIO()
        save(content, matrix)
        bucket.put(name, content.getvalue())
    zarr.create_array(ObjectStore(bucket.store), name="a.zarr", data=matrix, chunks=(64, 64))
    for name in ("a.npy", "a.txt", "a.zarr"):
        table = open_table(f"{bucket.url}/{name}", kind)
        np.testing.assert_array_equal(table.rows(slice(50, 200)), matrix[50:])


def test_what_is_missing_or_denied_gets_one_line(bucket, monkeypatch):
    bucket.put("a.png", b"1")
    for url in (f"{bucket.url}/absent", "s3://absent/masks"):
        with pytest.raises(InputError, match="does not exist"):
            open_source(url)
    source = open_source(bucket.url)
    with pytest.raises(FileNotFoundError):
        list(source.read(["gone.png"]))

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    for attempt in (source.entries, lambda: list(source.read(["a.png"]))):
        with pytest.raises(InputError, match=r"^access to \S+ is denied[^\n]*$"):
            attempt()


@pytest.mark.slow
def test_reading_outlasts_a_restart_of_the_server(bucket):
    bucket.put("a.png", b"1")
    source = open_source(bucket.url)
    bucket.stop()
    restart = threading.Timer(20, bucket.start)
    restart.start()
    try:
        assert list(source.read(["a.png"])) == [b"1"]
    finally:
        restart.join()
