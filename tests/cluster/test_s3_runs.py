"""Whole runs from a bucket to a bucket."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.jobs import MANY_TASKS, dshape, ranks, started
from tests.drawing import blob, encoded, mask

pytestmark = pytest.mark.servers

PAST_ONE_PAGE = 1040
"""S3 lists 1000 keys at a time."""


def upload(bucket, folder):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda f: bucket.put(f"images/{f.name}", f.read_bytes()), folder.iterdir()))
    return f"{bucket.url}/images", f"{bucket.url}/images.zarr"


def test_a_long_listing_gives_the_same_ranks_as_on_disk(bucket, tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    for number in range(PAST_ONE_PAGE):
        (folder / f"{number} é+#.png").write_bytes(encoded(mask(blob(number), radius=24, margin=2)))
    source, store = upload(bucket, folder)
    dshape("run", folder, tmp_path / "disk.zarr", "--descriptor", "cfd")
    dshape("run", source, store, "--descriptor", "cfd")
    assert json.loads(dshape("status", store, "--json").stdout)["items"] == PAST_ONE_PAGE
    assert ranks(store) == ranks(tmp_path / "disk.zarr")


def test_a_run_outlasts_a_restart_of_the_server(bucket, images, local_ranks, tmp_path):
    source, store = upload(bucket, images)
    options = ["--descriptor", "cfd", "--chunk", 4]
    with started("run", source, store, *options, log=tmp_path / "log") as run:
        run.wait_for(lambda: "describe" in run.output(), "the first stage")
        bucket.stop()
        assert "rerank" not in run.output()
        bucket.start()
        assert run.process.wait() == 0, run.output()
    assert ranks(store) == local_ranks


def test_workers_use_their_own_credentials_and_none_is_passed_on(
    bucket, dask_processes, images, local_ranks, tmp_path
):
    source, store = upload(bucket, images)
    # This scheduler keeps a copy of each task graph that it is sent.
    (tmp_path / "recorder.py").write_text(
        "import pickle\n"
        "from distributed import SchedulerPlugin\n"
        "class Recorder(SchedulerPlugin):\n"
        "    def update_graph(self, scheduler, *, tasks, **_):\n"
        f"        with open({str(tmp_path / 'graphs')!r}, 'ab') as file:\n"
        "            file.write(pickle.dumps([scheduler.tasks[key].run_spec for key in tasks]))\n"
        "def dask_setup(scheduler):\n"
        "    scheduler.add_plugin(Recorder())\n"
    )
    preload = {"DASK_DISTRIBUTED__SCHEDULER__PRELOAD": repr([str(tmp_path / "recorder.py")])}
    remote = dask_processes(dashboard=False, scheduler_variables=preload)
    remote.add_worker()
    run = dshape("run", source, store, "--cluster", remote.address, *MANY_TASKS)
    assert ranks(store) == local_ranks

    graphs = (tmp_path / "graphs").read_bytes()
    assert store.encode() in graphs
    logs = "".join([run.stdout, run.stderr, *(server.output() for server in remote.servers)])
    for content in [graphs, logs.encode(), *map(bucket.get, bucket.keys())]:
        assert bucket.secret.encode() not in content
