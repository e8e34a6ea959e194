import os
import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dshape.errors import InputError
from dshape.inputs.sources import open_source
from dshape.locations import absolute, is_remote, open_bucket

KEYS = {"AWS_ACCESS_KEY_ID": "the-id", "AWS_SECRET_ACCESS_KEY": "hush"}


@pytest.fixture
def aws(monkeypatch):
    """Sets the only AWS variables. No request goes to any server but the test's own."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    return lambda variables: [monkeypatch.setenv(*item) for item in variables.items()]


def test_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    assert absolute("a/../masks/") == str(tmp_path / "masks")
    assert absolute("~/masks") == str(tmp_path / "home" / "masks")
    assert absolute("~lock.png") == str(tmp_path / "~lock.png")
    assert not is_remote(tmp_path)
    with pytest.raises(InputError, match="one path"):
        absolute(["a.png", "b.png"])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("S3://bucket/", "s3://bucket"),
        ("s3://bucket//a/b/", "s3://bucket/a/b"),
        ("s3://bucket/a@2x/#1 %20?.png", "s3://bucket/a@2x/#1 %20?.png"),
    ],
)
def test_urls_have_one_spelling(url, expected):
    assert is_remote(url)
    assert absolute(url) == expected


@pytest.mark.parametrize(
    "url",
    [
        "s3://id:hush@bucket/a",
        "s3://id:hush/hush@bucket/a",
        "s3://bucket/a?X-Amz-Signature=hush",
        "https://id:hush@host/a",
        "s3://",
        "",
    ],
)
def test_other_urls_are_refused_without_being_repeated(url):
    with pytest.raises(InputError) as refusal:
        absolute(url)
    assert "hush" not in str(refusal.value)


def test_a_pickled_bucket_holds_no_secret(aws):
    aws(KEYS | {"AWS_SESSION_TOKEN": "hush too"})
    store = open_bucket("s3://bucket/a/b")
    assert store.prefix == "a/b"
    assert b"hush" not in pickle.dumps(store)
    assert b"the-id" not in pickle.dumps(store)


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"AWS_PROFILE": "work"}, "export-credentials"),
        ({"AWS_EC2_METADATA_DISABLED": "true"}, "AWS_SKIP_SIGNATURE"),
        ({"AWS_SECRET_ACCESS_KEY": "hush"}, "both"),
        (KEYS | {"AWS_ENDPOINT_URL": "http://id:hush@127.0.0.1"}, "AWS_ENDPOINT_URL"),
        (KEYS | {"AWS_ENDPOINT_URL": "127.0.0.1:9000"}, "https://"),
    ],
)
def test_variables_that_cannot_work_are_named(aws, variables, remedy):
    aws(variables)
    with pytest.raises(InputError, match=remedy) as refusal:
        open_bucket("s3://bucket")
    assert "hush" not in str(refusal.value)


class DoubledSlash(BaseHTTPRequestHandler):
    """Lists a key that S3 allows, and that the tests' real server would tidy."""

    def do_GET(self):
        listing = (
            b"<ListBucketResult><Contents><Key>masks//a.png</Key><Size>1</Size>"
            b"<LastModified>2020-01-01T00:00:00Z</LastModified></Contents></ListBucketResult>"
        )
        self.send_response(200)
        self.send_header("Content-Length", str(len(listing)))
        self.end_headers()
        self.wfile.write(listing)


def test_a_key_that_obstore_cannot_name_is_not_blamed_on_the_server(aws):
    with HTTPServer(("127.0.0.1", 0), DoubledSlash) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            aws(KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"})
            with pytest.raises(InputError, match="has `//`"):
                open_source("s3://bucket").entries()
        finally:
            server.shutdown()
