"""Whole runs on a scheduler and workers that are processes of their own."""

import os
import re
import signal

import pytest
from distributed import Client

import dshape as package
from tests.cluster.jobs import MANY_TASKS, dshape, ranks, started
from tests.servers.programs import LOOPBACK, listening_hosts

pytestmark = pytest.mark.servers


@pytest.mark.parametrize("tls", [False, True])
def test_relative_paths_work_from_any_directory(dask_processes, images, local_ranks, tmp_path, tls):
    remote = dask_processes(tls=tls, dashboard=False)
    remote.add_worker()
    remote.add_worker()
    words = ["run", os.path.relpath(images, tmp_path), "a.zarr", "--cluster", remote.address]
    if tls:
        refusal = dshape(*words, *MANY_TASKS, cwd=tmp_path, status=2).stderr
        assert re.fullmatch(r"dshape: Cannot connect .*distributed\.comm\.tls.*\n", refusal)
    ran = dshape(*words, *MANY_TASKS, cwd=tmp_path, variables=remote.variables)
    assert "Dashboard" not in ran.stderr
    assert ranks(tmp_path / "a.zarr") == local_ranks


def test_a_users_client_runs_stages_under_their_names(
    dask_processes, images, local_ranks, tmp_path
):
    remote = dask_processes(dashboard=False)
    remote.add_worker()
    with Client(remote.address) as client:
        package.run(images, tmp_path / "a.zarr", client=client, descriptor="cfd", chunk=10)
        names = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_prefixes))
    assert {"describe", "compare", "rerank"} <= set(names)
    assert ranks(tmp_path / "a.zarr") == local_ranks


def test_a_remote_dashboard_updates_during_a_run(dask_processes, browser, images, tmp_path):
    remote = dask_processes()
    worker = remote.add_worker()
    words = ["run", images, tmp_path / "a.zarr", "--cluster", remote.address]
    with started(*words, "--descriptor", "cfd", "--chunk", 2, log=tmp_path / "log") as run:
        run.wait_for(lambda: "describe" in run.output(), "the first stage")
        worker.process.send_signal(signal.SIGSTOP)
        assert f"Dashboard: {remote.dashboard}/dshape" in run.output()
        browser.goto(f"{remote.dashboard}/dshape")
        browser.locator(".state.running").wait_for()
        assert browser.locator("tr", has_text="rerank").count() == 0
        worker.process.send_signal(signal.SIGCONT)
        browser.locator(".state.finished").wait_for()
        assert run.process.wait() == 0
    browser.locator("tr", has_text="rerank").wait_for()
    assert browser.locator(".skipped td").first.inner_text() == "<b>broken.png"
    tiles = browser.evaluate("[...Bokeh.documents[0].get_model_by_name('tiles').data.shares[0]]")
    assert set(tiles) == {1}
    browser.screenshot(path=tmp_path / "dashboard.png")


@pytest.mark.parametrize("processes", ["false", "true"])
def test_a_local_run_listens_on_loopback_only(images, local_ranks, tmp_path, processes):
    words = ["run", images, tmp_path / "a.zarr", "--workers", 2, "--processes", processes]
    hosts = set()
    with started(*words, *MANY_TASKS, log=tmp_path / "log") as run:
        while run.process.poll() is None:
            hosts |= listening_hosts(run.process.pid)
        assert run.process.returncode == 0, run.output()
    assert hosts == {LOOPBACK}
    assert ranks(tmp_path / "a.zarr") == local_ranks


def test_a_users_module_reaches_the_cluster_and_so_does_its_edit(dask_processes, images, tmp_path):
    remote = dask_processes(dashboard=False)
    remote.add_worker()
    words = ["run", images, "a.zarr", "--cluster", remote.address, "--descriptor", "mine:Rough"]
    for length in (4, 12):
        (tmp_path / "mine.py").write_text(
            "import dshape\nclass Rough(dshape.VectorView):\n    def vector(self, image):\n"
            f"        return image.grey(16).ravel()[100 : 100 + {length}]\n"
        )
        dshape(*words, cwd=tmp_path)
        assert package.open(tmp_path / "a.zarr").dataset["Rough.vector"].shape[1] == length
