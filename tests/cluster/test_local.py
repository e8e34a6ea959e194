import asyncio
import contextlib
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request

import dask.config
import numpy as np
import psutil
import pytest
from distributed import Client, Security, default_client

from dshape.cluster import connect, resources
from dshape.cluster.dashboard.server import DASHBOARD_PORT
from dshape.errors import InputError
from dshape.job.kubernetes import Kubernetes
from tests.servers.callers import NOBODY, ROOT, answers, needs_two_users
from tests.servers.programs import LOOPBACK, free_port, listening_hosts, wait_for

BOTH_KINDS = [False, pytest.param(True, marks=pytest.mark.slow)]

# No __main__ guard: a worker that imported this script would print "script" again.
BUSY_SCRIPT = """
import sys, time
from dshape.cluster import connect
from dshape.job.kubernetes import Kubernetes

def spin():
    print("busy", flush=True)
    while True:
        time.sleep(0.01)

print("script", flush=True)
apart = sys.argv[1] == "True"
try:
    with connect("local", workers=1, memory=None, processes=apart, kubernetes=Kubernetes()) as c:
        c.submit(spin).result()
except KeyboardInterrupt:
    print("bokeh" in sys.modules)
"""


def cluster(name="local", *, workers=1, memory=None, processes=False, client=None):
    options = {"workers": workers, "memory": memory, "processes": processes, "client": client}
    return connect(name, kubernetes=Kubernetes(), **options)


@contextlib.contextmanager
def busy_script(folder, processes):
    (folder / "script.py").write_text(BUSY_SCRIPT)
    command = [sys.executable, "script.py", str(processes)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    variables = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=variables, text=True, **pipes) as script:
        try:
            assert [script.stdout.readline(), script.stdout.readline()] == ["script\n", "busy\n"]
            yield script, psutil.Process(script.pid).children(recursive=True)
        finally:
            script.kill()


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("processes", BOTH_KINDS)
def test_it_has_the_cores_and_memory_asked_for_and_stays_on_loopback(processes):
    with cluster(workers=3, memory=3 * 10**9, processes=processes) as client:
        assert resources(client) == (3, 3 * 10**9)
        assert (client.submit(os.getpid).result() != os.getpid()) == processes
        assert listening_hosts(os.getpid()) == {LOOPBACK}


@pytest.mark.slow
def test_processes_stand_in_for_the_threads_and_then_end():
    def processes_at_work():
        return set(client.gather([client.submit(os.getpid, pure=False) for _ in range(20)]))

    with cluster(workers=3) as client:
        with client.spread(2):
            assert sorted(client.nthreads().values()) == [1, 2, 3]
            assert os.getpid() not in (stand_ins := processes_at_work())
            assert listening_hosts(os.getpid()) == {LOOPBACK}
        assert processes_at_work() == {os.getpid()}
        assert not any(map(psutil.pid_exists, stand_ins))


def test_it_leaves_the_program_as_it_was(capfd):
    def state():
        settings = dask.config.serialize(dask.config.config)
        return settings, logging.getLogger("distributed").level, dict(os.environ)

    before, threads = state(), set(threading.enumerate())
    with cluster() as client:
        with pytest.raises(ValueError, match="No clients found"):
            default_client()
        with pytest.raises(ZeroDivisionError):
            client.submit(divmod, 1, 0).result()
    assert state() == before
    assert capfd.readouterr() == ("", "")
    wait_for(lambda: set(threading.enumerate()) <= threads, "its threads to end", seconds=10)


def test_a_timer_that_fires_as_the_loop_stops_is_not_reported(caplog):
    with cluster() as client:
        timer = client.loop.asyncio_loop.create_future()
    timer.set_exception(TimeoutError())
    del timer
    assert not [record for record in caplog.records if record.name == "asyncio"]


def test_a_busy_dashboard_port_is_no_error(caplog, recwarn):
    with contextlib.ExitStack() as stack, caplog.at_level(logging.INFO, "dshape"):
        with contextlib.suppress(OSError):  # Then it is busy already.
            stack.enter_context(socket.create_server((LOOPBACK, DASHBOARD_PORT)))
        with cluster():
            address = caplog.messages[0].removeprefix("Dashboard: ")
            with urllib.request.urlopen(address.replace("/dshape", "/health")) as response:
                assert response.read() == b"ok"
    assert not [warning for warning in recwarn if "in use" in str(warning.message)]


@needs_two_users
def test_the_dashboard_is_for_this_user_alone(caplog):
    with caplog.at_level(logging.INFO, "dshape"), cluster():
        address = caplog.messages[0].removeprefix("Dashboard: ")
        assert [answers(address, user) for user in (ROOT, NOBODY)] == [True, False]


def test_it_works_under_a_running_event_loop_as_in_a_notebook():
    async def cell():
        with cluster() as client:
            return client.submit(abs, -2).result()

    assert asyncio.run(cell()) == 2


def test_a_given_client_is_used_and_left_open():
    with cluster() as own:
        with cluster("kubernetes", client=own) as used:
            assert used is own
        assert own.submit(abs, -2).result() == 2


def test_mapped_files_do_not_pause_a_worker(tmp_path):
    def read_slowly(path):
        mapped = np.memmap(path, mode="w+", shape=2 * 10**7)
        mapped[:] = 1
        time.sleep(0.5)
        return int(mapped.sum())

    with cluster(memory=10**7) as client:
        for name in "ab":
            assert client.submit(read_slowly, tmp_path / name).result(timeout=30) == 2 * 10**7


def test_a_wrong_cluster_is_named():
    with pytest.raises(InputError, match="'locale' is unknown"), cluster("locale"):
        pass
    address = f"tcp://{LOOPBACK}:{free_port()}"
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
        pytest.raises(InputError, match=f"Cannot connect to a Dask scheduler at {address}"),
        cluster(address),
    ):
        pass


@pytest.mark.slow
def test_a_crashed_process_is_replaced_and_sees_the_users_modules(tmp_path, monkeypatch):
    (tmp_path / "crashing.py").write_text(
        "import os, pathlib\n"
        "def once():\n"
        "    if not os.path.exists('crashed'):\n"
        "        pathlib.Path('crashed').touch()\n"
        "        os._exit(9)\n"
        "    return 'survived'\n"
    )
    (tmp_path / "random.py").write_text("raise RuntimeError('hides the standard library')")
    monkeypatch.chdir(tmp_path)
    with cluster(processes=True) as client:
        task = client.submit(lambda: __import__("crashing").once())
        assert task.result(timeout=60) == "survived"
        assert (tmp_path / "crashed").exists()

        # Another program on this machine does not have the run's key.
        (address,) = client.run(lambda dask_worker: dask_worker.scheduler.address).values()
        with pytest.raises(OSError, match="TLS certificate does not match"):
            Client(address, security=Security.temporary(), timeout=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("processes", [False, True])
def test_ctrl_c_does_not_wait_for_tasks(tmp_path, processes):
    with busy_script(tmp_path, processes) as (script, children):
        script.send_signal(signal.SIGINT)
        assert script.communicate(timeout=30) == ("False\n", "")
        assert len(children) == int(processes)
        assert all(map(ended, children))
        assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


@pytest.mark.slow
def test_processes_die_with_a_killed_parent(tmp_path):
    with busy_script(tmp_path, True) as (script, [worker]):
        script.kill()
        wait_for(lambda: ended(worker), "the worker to end", seconds=10)
