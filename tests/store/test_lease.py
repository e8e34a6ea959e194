"""The writer's lock on S3."""

import msgspec
import pytest

from dshape.errors import InputError
from dshape.store import lock
from dshape.store.lock import is_locked, writer_lock

pytestmark = pytest.mark.servers
KEY = "dshape-writer/lock"


@pytest.fixture(autouse=True)
def _short_leases(monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.2)
    monkeypatch.setattr(lock, "EXPIRY_SECONDS", 4.0)


def held_elsewhere():
    return msgspec.json.encode({"token": "t", "host": "another-host", "pid": 1, "renewed": 0})


def test_a_live_writer_is_refused_and_a_finished_one_is_not(bucket):
    with writer_lock(bucket.url):
        assert is_locked(bucket.url)
        with pytest.raises(InputError, match="another run"), writer_lock(bucket.url):
            pass
    with writer_lock(bucket.url) as confirm:
        confirm()


def test_the_lease_of_a_writer_killed_on_another_host_is_taken_over(bucket):
    bucket.put(KEY, held_elsewhere())
    with writer_lock(bucket.url):
        assert b"another-host" not in bucket.get(KEY)


def test_a_writer_that_lost_its_lease_cannot_publish(bucket, monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 600)
    with writer_lock(bucket.url) as confirm:
        bucket.put(KEY, held_elsewhere())
        with pytest.raises(InputError, match="another run"):
            confirm()
    assert bucket.get(KEY) == held_elsewhere()
