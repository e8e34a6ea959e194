"""Starting and stopping real servers on loopback."""

import contextlib
import random
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

LOOPBACK = "127.0.0.1"
INSTALLED = Path(__file__).parents[2] / ".servers" / "bin"
SCRIPTS = Path(sys.executable).parent

# Below the ports that the system gives to clients, one of which could take a server's place.
_PORTS = iter(random.SystemRandom().sample(range(12_000, 22_000), 10_000))


def program(name):
    """The path of a server, or of a script of this Python environment."""
    found = shutil.which(name, path=INSTALLED) or shutil.which(name, path=SCRIPTS)
    if not found:
        pytest.skip(f"{name} is missing; `make test-all` installs it")
    return found


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) != 0


def free_port(twin=0):
    """A port that is free, as is port + twin, and that this process has not handed out before."""
    return next(port for port in _PORTS if is_free(port) and is_free(port + twin))


def wait_for(condition, what, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def listening_hosts(pid):
    """The addresses on which a process and its descendants listen."""
    hosts = set()
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                sockets = process.net_connections()
                hosts |= {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
    return hosts


class Server:
    """A process whose output goes to `log`, and which dies with all its children."""

    def __init__(self, command, log, **options):
        self.log = Path(log)
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **options,
            )

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for(self, condition, what):
        def met():
            assert self.process.poll() is None, f"ended before {what}:\n{self.output()[-3000:]}"
            return condition()

        return wait_for(met, what)

    def stop(self):
        if self.process.poll() is None:
            children = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
