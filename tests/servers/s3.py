"""SeaweedFS, a real S3 server."""

import json
import os
import uuid
from datetime import timedelta
from pathlib import Path

import obstore
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.servers.programs import LOOPBACK, Server, free_port, program

ACCESS_KEY = "dummy-access-key"
SECRET_KEY = "dummy-secret-key-for-tests"
GRPC_OFFSET = 10_000
"""Each of SeaweedFS's ports has a twin this far above it."""


class Seaweed:
    def __init__(self, folder):
        self.folder = folder
        self.ports = {part: free_port(GRPC_OFFSET) for part in ("master", "volume", "filer", "s3")}
        self.endpoint = f"http://{LOOPBACK}:{self.ports['s3']}"
        self.server = None
        identity = {
            "name": "tests",
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def store(self, prefix):
        """An obstore client. SeaweedFS makes the bucket at an administrator's first write."""
        return S3Store(
            "tests",
            prefix=prefix,
            endpoint=self.endpoint,
            region="us-east-1",
            access_key_id=ACCESS_KEY,
            secret_access_key=SECRET_KEY,
            client_options={"allow_http": True, "timeout": timedelta(seconds=30)},
            retry_config={"max_retries": 0},
        )

    def start(self):
        if self.server:
            return
        command = [program("weed"), "server", "-s3", f"-dir={self.folder}"]
        command += [f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", f"-s3.ip.bind={LOOPBACK}"]
        command += [f"-{part}.port={port}" for part, port in self.ports.items()]
        command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
        command += ["-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0"]
        command += [f"-s3.config={self.folder / 's3.json'}"]
        variables = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        self.server = Server(command, self.folder / "weed.log", cwd=self.folder, env=variables)
        self.server.wait_for(self._serves, "SeaweedFS")

    def stop(self):
        if self.server:
            self.server.stop()
            self.server = None
        for port in self.ports.values():
            for number in (port, port + GRPC_OFFSET):
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{number}.sock"):
                    leftover.unlink()

    def _serves(self):
        try:
            store = self.store("ready")
            # After its first volume, a new master holds writes back for about 15 s.
            for _ in range(2):
                obstore.put(store, "probe", b"x")
            return bool(obstore.get(store, "probe").bytes())
        except (BaseError, OSError):
            return False


class Bucket:
    """An empty place: `url` for dshape, `store` for obstore. The server can `stop` and `start`."""

    secret = SECRET_KEY

    def __init__(self, seaweed):
        prefix = uuid.uuid4().hex
        self.url = f"s3://tests/{prefix}"
        self.store = seaweed.store(prefix)
        self.start, self.stop = seaweed.start, seaweed.stop
        self.variables = {
            "AWS_ENDPOINT_URL": seaweed.endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def keys(self):
        return sorted(entry["path"] for entry in obstore.list(self.store).collect())

    def get(self, key):
        return bytes(obstore.get(self.store, key).bytes())

    def put(self, key, content):
        obstore.put(self.store, key, content)


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    yield server
    server.stop()


@pytest.fixture
def bucket(seaweed, monkeypatch):
    """A fresh `Bucket`, with the AWS variables pointing at it and nowhere else."""
    seaweed.start()
    fresh = Bucket(seaweed)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in fresh.variables.items():
        monkeypatch.setenv(name, value)
    return fresh
