import http.client
import io
import json
import shutil
import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from PIL import Image

import dshape
from dshape.viewer import content, server
from tests.collections import clustered_vectors, saved, shape, write_shapes
from tests.drawing import encoded
from tests.servers.callers import NOBODY, ROOT, answers, needs_two_users


def request(url, path, body=None, headers=None, **values):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
    try:
        method = "GET" if body is None else "POST"
        connection.request(method, f"{path}?{urlencode(values)}", body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def ask(url, route, body=None, **values):
    return json.loads(request(url, f"/api/{route}", body, **values).body)


def names(found):
    return [item["name"] for item in found["items"]]


@pytest.fixture
def url(serve, collection):
    return serve(collection.location)


def test_lists_are_those_of_query(url, collection):
    name = collection.names[5]
    found, dropped = ask(url, "neighbors", name=name, k=15), encoded(shape(101))
    outside = ask(url, "dropped", dropped, name="new.png", k=15)
    for kind, raw in (("raw", True), ("reranked", False)):
        expected = collection.query(name, 16, raw=raw)[1:]
        assert names(found[kind]) == expected.name.tolist()
        assert [i["right"] for i in found[kind]["items"]] == (expected.label == "kind0").tolist()
        assert found[kind]["vote"][0] == "kind0"
        assert names(outside[kind]) == collection.query(dropped, 15, raw=raw).name.tolist()
        assert {item["right"] for item in outside[kind]["items"]} == {None}
    assert {a["name"] for a in found["alignments"]} >= set(names(found["reranked"]))


def test_browsing(serve, collection, monkeypatch, tmp_path):
    monkeypatch.setattr(content, "ITEMS_PER_PAGE", 20)
    (tmp_path / "labels.csv").write_text(
        "".join(f"{n},Été\n" for n in collection.names[:3]), "utf-8"
    )
    url = serve(collection.location, tmp_path / "labels.csv")
    pages = [names(ask(url, "items", page=page)) for page in (1, 2, 3, 99)]
    assert [name for page in pages[:3] for name in page] == collection.names
    assert pages[3] == pages[2]
    assert names(ask(url, "items", text="KIND1/0005")) == ["kind1/0005.png"]
    assert names(ask(url, "items", text="e\u0301te\u0301")) == collection.names[:3]
    assert ask(url, "items", text="nothing")["total"] == 0

    clusters = collection.dataset.clusters.to_series()
    largest = ask(url, "clusters")["clusters"][0]
    members = ask(url, "items", cluster=largest["cluster"])
    assert members["total"] == largest["size"] == clusters.value_counts().max()
    assert clusters[names(members)].nunique() == 1


def test_thumbnails_are_the_stored_ones(url, collection):
    stored = collection.dataset.thumbnail.values
    for position in (47, 0, 13):
        picture = request(url, "/thumbnail", name=collection.names[position]).body
        assert (np.asarray(Image.open(io.BytesIO(picture))) == stored[position]).all()


def test_follows_additions_without_the_sources(serve, run, client, tmp_path):
    folder, store = write_shapes(tmp_path / "first", 8), tmp_path / "store"
    cut = shape(3)
    cut.crop((0, 0, cut.width // 2, cut.height)).save(folder / " cut  in half.png")
    run(folder, store, rerank="none", chunk=4)
    url = serve(store)
    assert names(ask(url, "items", flag="border")) == [" cut  in half.png"]
    dshape.add(store, write_shapes(tmp_path / "more", 4, first=8), client=client, progress=False)
    shutil.rmtree(folder)
    shutil.rmtree(tmp_path / "more")
    assert ask(url, "summary")["items"] == 13
    for name in ("kind0/0008.png", " cut  in half.png"):
        found = ask(url, "neighbors", name=name)
        assert (len(found["raw"]["items"]), "reranked" in found) == (12, False)
        assert request(url, "/thumbnail", name=name).status == 200


def test_vectors(serve, run, tmp_path):
    run(saved(tmp_path / "v.npy", clustered_vectors(30)), tmp_path / "store", descriptor="vectors")
    url = serve(tmp_path / "store")
    found = ask(url, "neighbors", name="7", k=5)
    assert (len(found["reranked"]["items"]), found["alignments"]) == (5, [])
    assert request(url, "/thumbnail", name="7").status == 404
    assert "rows of numbers" in ask(url, "dropped", encoded(shape(0)))["error"]


def test_serves_only_its_collection(url, tmp_path):
    shape(0).save(outside := tmp_path / "outside.png")
    for path in ("/../server.py", "/%2e%2e/server.py", "/static/index.html", f"/{outside}"):
        assert request(url, path).status == 404
    for path in ("/thumbnail", "/api/neighbors"):
        assert request(url, path, name=outside).status == 404
    assert "default-src 'none'" in request(url, "/").getheader("Content-Security-Policy")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(url, headers):
    for path, body in (("/", None), ("/api/items", None), ("/api/dropped", b"")):
        assert request(url, path, body, headers).status == 403


def test_a_tunnel_from_another_port_is_accepted(url):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert request(url, "/api/items", headers=headers).status == 200


def test_bad_requests_are_explained(url):
    announced = {"Content-Length": str(server.UPLOAD_BYTES + 1)}
    assert request(url, "/api/dropped", b"", announced).status == 413  # No body was ever sent.
    assert "cannot use a.png" in ask(url, "dropped", b"not an image", name="a.png")["error"]
    assert "blank" in ask(url, "dropped", encoded(np.zeros((9, 9), np.uint8)))["error"]
    for k in (0, 10**6, "many"):
        assert request(url, "/api/neighbors", name="kind0/0000.png", k=k).status == 400


def test_a_busy_port_is_an_error_only_if_it_was_chosen(serve, collection, monkeypatch):
    with socket.create_server((server.LOOPBACK, 0)) as busy:
        port = busy.getsockname()[1]
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        assert ask(serve(collection.location, port=None), "summary")["items"] == 48
        with pytest.raises(dshape.InputError, match="leave out --port"):
            serve(collection.location, port=port)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT to send")
def test_ctrl_c_ends_the_command(collection):
    with subprocess.Popen(
        [sys.executable, "-m", "dshape", "view", collection.location, "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert ask(process.stdout.readline().strip(), "summary")["items"] == 48
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
            assert len(process.stderr.readlines()) == 1
        finally:
            process.kill()


@needs_two_users
def test_it_is_for_this_user_alone(serve, collection):
    address = serve(collection.location)
    assert [answers(address, user) for user in (ROOT, NOBODY)] == [True, False]
