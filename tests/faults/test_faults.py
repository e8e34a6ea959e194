"""Whatever happens to a run, the same command ends with the results of an undisturbed one."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image

import dshape
from dshape.cluster import connect
from dshape.errors import InputError
from dshape.job.kubernetes import Kubernetes
from dshape.stages.monitor import Monitor
from tests.collections import chunk_files, lists_of, write_shapes

pytestmark = pytest.mark.slow

JOBS = {
    "stored": {"descriptor": "cfd", "rerank": "distopt", "class_size": 10},
    "streamed": {"plan": "streamed"},
}
CHUNKED = {"chunk": 25, "neighbors": 40}
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"), 120, kinds=12)


@pytest.fixture(scope="module", params=JOBS)
def job(request):
    return JOBS[request.param] | CHUNKED


@pytest.fixture(scope="module")
def expected(run, source, job, tmp_path_factory):
    return results(run(source, tmp_path_factory.mktemp("calm") / "store", **job))


def results(collection):
    clusters = collection.dataset.clusters.to_numpy().tolist()
    return lists_of(collection), lists_of(collection, raw=True), clusters


@contextlib.contextmanager
def start(*arguments, cwd=None, **settings):
    flags = [f"--{name}={value}" for name, value in settings.items()]
    with subprocess.Popen(
        [sys.executable, "-m", "dshape", "run", *map(str, arguments), *flags],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def on_progress(monkeypatch, action):
    """Calls `action(stage)` each time that some work is done."""
    advance = Monitor.advance

    def advance_and_act(self, units, *, resumed=False):
        advance(self, units, resumed=resumed)
        if not resumed:
            action(self.progress.stages[-1].name)

    monkeypatch.setattr(Monitor, "advance", advance_and_act)


def test_a_worker_killed_in_each_stage(source, job, expected, tmp_path, monkeypatch):
    hit = set()

    def kill_once(stage):
        if stage not in hit:
            hit.add(stage)
            client.wait_for_workers(2)
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    on_progress(monkeypatch, kill_once)
    with connect(
        "local", workers=2, memory=None, processes=True, kubernetes=Kubernetes()
    ) as client:
        collection = dshape.run(source, tmp_path / "store", client=client, progress=False, **job)
    assert hit == collection.status()["seconds"].keys()
    assert results(collection) == expected


def written(store):
    """When each chunk was written. A live run may delete any of them meanwhile."""
    times = {}
    for folder, _, names in os.walk(store):
        for path in (Path(folder, name) for name in names if name.isdecimal()):
            try:
                times[path] = path.stat().st_mtime_ns
            except FileNotFoundError:
                continue
    return times


@pytest.mark.parametrize("seed", range(2))
def test_killed_at_random_moments(run, source, job, expected, tmp_path, seed):
    """Two jobs, two seeds and five kills: twenty moments, at each of which chunks are in flight."""
    store, moments = tmp_path / "store", random.Random(seed)
    for _ in range(5):
        before, wanted = written(store), moments.randint(5, 45)
        with start(source, store, workers=2, **job) as process:
            wait_for(lambda: len(written(store).items() - before.items()) >= wanted, process)  # noqa: B023
            process.kill()
        assert_only_work_in_flight_redone(before, written(store))
    before = written(store)
    collection = run(source, store, **job)
    assert_only_work_in_flight_redone(before, written(store))
    assert results(collection) == expected


def assert_only_work_in_flight_redone(before, after):
    redone = [path for path in before.keys() & after.keys() if before[path] != after[path]]
    chunks = {sorted(path.parts[path.parts.index("c", -5) + 1 :])[-1] for path in redone}
    assert len(chunks) <= 2, redone  # one for each core


def test_any_chunk_deleted_truncated_or_flipped(run, source, job, expected, tmp_path):
    store, chosen = tmp_path / "store", random.Random(0)
    run(source, store, **job)
    for number, group in enumerate(sorted(p for p in store.iterdir() if list(p.glob("*/c")))):
        path = chosen.choice([path for path in chunk_files(store) if path.is_relative_to(group)])
        whole = path.read_bytes()
        damaged = bytearray(whole)
        damaged[chosen.randrange(len(whole))] ^= 1 << chosen.randrange(8)
        if number % 3:
            path.write_bytes(damaged if number % 3 == 1 else whole[: len(whole) // 2])
        else:
            path.unlink()

        assert results(run(source, store, **job)) == expected, path
        assert path.read_bytes() == whole


@pytest.fixture
def small_disk(tmp_path):
    def mount(*options):
        command = ["mount", "-t", "tmpfs", "-o", ",".join(options), "tmpfs", tmp_path]
        return subprocess.run(command, capture_output=True).returncode == 0

    if sys.platform != "linux" or not mount("size=64k"):
        pytest.skip("a small disk is a tmpfs, which only root on Linux can mount")
    yield lambda size: mount("remount", f"size={size}k")
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_then_freed(run, source, job, expected, tmp_path, small_disk, monkeypatch):
    monkeypatch.setattr("dshape.stages.room.SURE_SHARE", 0)  # as if it filled up during the run
    stops = 0
    for kilobytes in range(64, 100_000, 400):
        assert small_disk(kilobytes)
        try:
            collection = run(source, tmp_path / "store", **job)
            break
        except InputError as error:
            assert "No space left" in str(error)  # noqa: PT017
            stops += 1
    assert stops > 2
    assert results(collection) == expected


def test_a_file_that_cannot_be_read_stops_the_run(run, tmp_path, monkeypatch):
    source = write_shapes(tmp_path / "shapes", 80)
    last = source / "kind3/0079.png"
    on_progress(monkeypatch, lambda _: last.exists() and last.rename(tmp_path / "away.png"))
    with pytest.raises(InputError, match=r"0079\.png.*resumes"):
        run(source, tmp_path / "store", descriptor="cfd", rerank="none", chunk=1)
    monkeypatch.undo()
    (tmp_path / "away.png").rename(last)

    status = run(source, tmp_path / "store").status()

    assert (status["items"], status["skipped"]) == (80, [])
    assert status["stages"][0]["resumed"] > 0


def test_an_image_that_crashes_its_worker_is_skipped(tmp_path):
    source = write_shapes(tmp_path / "shapes", 12)
    Image.new("L", (40, 10)).save(source / "kind1/poison.png")
    job = {"descriptor": "tests.faults.views:Crashing", "workers": 2, "processes": True, "chunk": 5}
    with start(source, tmp_path / "store", **job) as process:
        assert process.wait() == 0, process.stderr.read()
    status = dshape.open(tmp_path / "store").status()
    assert status["items"] == 12
    assert [image["name"] for image in status["skipped"]] == ["kind1/poison.png"]


@pytest.mark.parametrize("processes", [False, True])
def test_a_live_writer_refuses_another_and_stops_at_ctrl_c(run, cli, source, tmp_path, processes):
    job = {"descriptor": "tests.faults.views:Endless", "workers": 2, "processes": processes}
    with start(source, "store", cwd=tmp_path, **job) as process:
        wait_for((tmp_path / "working").exists, process)
        children = psutil.Process(process.pid).children(recursive=True)
        assert "running" in cli("status", tmp_path / "store").out
        with pytest.raises(InputError, match="another run"):
            run(source, tmp_path / "store", descriptor="cfd")

        process.send_signal(signal.SIGINT)

        assert process.wait() == 130
        assert "Traceback" not in process.stderr.read()
    assert not any(child.is_running() for child in children)
    assert "stopped" in cli("status", tmp_path / "store").out
    assert len(run(source, tmp_path / "store", descriptor="cfd")) == 120
