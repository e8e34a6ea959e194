"""`dask scheduler` and `dask worker` as separate processes, each in its own working directory."""

import contextlib
import os

import pytest

from tests.servers.programs import LOOPBACK, Server, free_port, is_free, program


class DaskProcesses:
    """A scheduler without workers. `variables` is what a client needs in its environment."""

    def __init__(self, folder, stack, *, tls=False, dashboard=True, scheduler_variables=None):
        self._folder, self._stack = folder, stack
        self.servers = []
        self.variables = self._tls_variables() if tls else {}
        port, dashboard_port = free_port(), free_port()
        self._protocol = "tls" if tls else "tcp"
        self.address = f"{self._protocol}://{LOOPBACK}:{port}"
        self.dashboard = f"http://{LOOPBACK}:{dashboard_port}"
        scheduler = self._start(
            ["scheduler", "--port", port, "--dashboard" if dashboard else "--no-dashboard"],
            dashboard_port,
            scheduler_variables,
        )
        scheduler.wait_for(lambda: not is_free(port), "the scheduler")

    def add_worker(self, variables=None):
        words = ["worker", self.address, "--nthreads", 1, "--no-nanny", "--no-dashboard"]
        worker = self._start(words, 0, variables)
        worker.wait_for(lambda: "Registered to" in worker.output(), "the worker")
        return worker

    def _start(self, words, http_port, variables):
        home = self._folder / f"{words[0]}-{len(self.servers)}"
        home.mkdir()
        command = [program("dask"), *words, "--protocol", self._protocol, "--host", LOOPBACK]
        command += ["--dashboard-address", f"{LOOPBACK}:{http_port}"]
        environment = os.environ | self.variables | {"TMPDIR": str(home)} | (variables or {})
        self.servers.append(Server(command, home / "log", cwd=home, env=environment))
        return self._stack.enter_context(self.servers[-1])

    def _tls_variables(self):
        from distributed import Security

        security = Security.temporary()
        certificate, key = self._folder / "cert.pem", self._folder / "key.pem"
        certificate.write_text(security.tls_ca_file)
        key.write_text(security.tls_worker_key)
        settings = {"REQUIRE_ENCRYPTION": True, "TLS__CA_FILE": certificate}
        for role in ("SCHEDULER", "WORKER", "CLIENT"):
            settings |= {f"TLS__{role}__CERT": certificate, f"TLS__{role}__KEY": key}
        return {f"DASK_DISTRIBUTED__COMM__{name}": str(value) for name, value in settings.items()}


@pytest.fixture
def dask_processes(tmp_path_factory):
    """Call it, with the options of `DaskProcesses`, to start a scheduler."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: DaskProcesses(tmp_path_factory.mktemp("dask"), stack, **options)
