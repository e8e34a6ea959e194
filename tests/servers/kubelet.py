"""A pretend kubelet: it runs each pod's own command and variables as a process on loopback.

A pod has its own network and its own mounts; a process has neither. So addresses and ports are
replaced by loopback ones, and a volume must be mounted at the path where its files already are.
"""

import asyncio
import base64
import contextlib
import os
import re
import ssl
import struct
import threading
from collections import defaultdict

from tornado import web, websocket
from tornado.httpserver import HTTPServer

from tests.servers.programs import LOOPBACK, SCRIPTS, Server, free_port, is_free

NODE = "pretend"
IMAGE = "dshape:tests"
"""The only image that this node has."""

SCHEDULER_PORT, DASHBOARD_PORT = 8786, 8787


def expand(text, variables):
    """Kubernetes' rule: $$ is $, and $(NAME) is the variable's value if there is one."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)",
        lambda found: "$" if found[1] is None else variables.get(found[1], found[0]),
        text,
    )


class CannotStart(Exception):
    """The reason and the message of a waiting container."""


class Kubelet:
    def __init__(self, api, folder, certificate, key):
        self.api, self.folder = api, folder
        self.processes = {}
        """By pod name, each process that was started."""
        self._reported = {}
        self._ports = defaultdict(free_port)
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._tls.load_cert_chain(certificate, key)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stopping.set()
        self._thread.join()
        for process in self.processes.values():
            process.stop()

    def running(self):
        assert self._thread.is_alive(), "the pretend kubelet has crashed"
        return [name for name, server in self.processes.items() if server.process.poll() is None]

    def port(self, pod, number):
        """The loopback port that stands for one of a cluster's scheduler."""
        cluster = pod["metadata"]["labels"]["dask.org/cluster-name"]
        return self._ports[cluster, number]

    async def _serve(self):
        port = free_port()
        routes = [(r"/portForward/([^/]+)/([^/]+)", _PortForward, {"kubelet": self})]
        server = HTTPServer(web.Application(routes), ssl_options=self._tls)
        server.listen(port, LOOPBACK)
        status = {
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        }
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": NODE}, "status": status}
        self.api.post("/api/v1/nodes", json=node).raise_for_status()
        while not self._stopping.is_set():
            await asyncio.to_thread(self._tend_pods)
            await asyncio.sleep(0.2)
        server.stop()

    def _tend_pods(self):
        for pod in self.api.get("/api/v1/pods").json()["items"]:
            metadata = pod["metadata"]
            name = metadata["name"]
            path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{name}"
            if "deletionTimestamp" in metadata:
                if name in self.processes:
                    self.processes[name].stop()
                self.api.delete(path, params={"gracePeriodSeconds": 0})
            elif "nodeName" not in pod["spec"]:
                binding = {"metadata": {"name": name}, "target": {"name": NODE}}
                self.api.post(f"{path}/binding", json=binding)
            elif (status := self._status(pod)) != self._reported.get(name):
                self._reported[name] = status
                merge = {"content-type": "application/merge-patch+json"}
                self.api.patch(f"{path}/status", json={"status": status}, headers=merge)

    def _status(self, pod):
        [container] = pod["spec"]["containers"]
        name = pod["metadata"]["name"]

        def status(phase, state, ready=False):
            fixed = {"name": container["name"], "image": container["image"], "restartCount": 0}
            return {"phase": phase, "containerStatuses": [fixed | {"ready": ready, "state": state}]}

        if name not in self.processes:
            try:
                self.processes[name] = self._start(pod, container)
            except CannotStart as refusal:
                waiting = dict(zip(("reason", "message"), refusal.args, strict=True))
                return status("Pending", {"waiting": waiting})
        code = self.processes[name].process.poll()
        if code is None:
            probed = "readinessProbe" in container
            ready = not probed or not is_free(self.port(pod, SCHEDULER_PORT))
            return status("Running", {"running": {}}, ready)
        if pod["spec"]["restartPolicy"] != "Never":
            return status("Running", {"waiting": {"reason": "CrashLoopBackOff"}})
        return status("Failed" if code else "Succeeded", {"terminated": {"exitCode": code}})

    def _start(self, pod, container):
        if container["image"] != IMAGE:
            raise CannotStart("ImagePullBackOff", f"Back-off pulling image {container['image']}")
        home = self.folder / pod["metadata"]["name"]
        home.mkdir(exist_ok=True)
        variables = {"PATH": f"{SCRIPTS}{os.pathsep}{os.defpath}", "HOME": str(home)}
        variables |= {"TMPDIR": str(home), "AWS_EC2_METADATA_DISABLED": "true"}
        for source in container.get("envFrom", []):
            variables |= self._secret(pod["metadata"]["namespace"], source["secretRef"]["name"])
        for variable in container["env"]:
            variables[variable["name"]] = expand(variable.get("value", ""), variables)
        if "DASK_SCHEDULER_ADDRESS" in variables:
            scheduler = self.port(pod, SCHEDULER_PORT)
            variables["DASK_SCHEDULER_ADDRESS"] = f"tcp://{LOOPBACK}:{scheduler}"
        command = [expand(word, variables) for word in container["args"]]
        # Of two equal options, the later one counts.
        if container["name"] == "scheduler":
            command += ["--host", LOOPBACK, "--port", self.port(pod, SCHEDULER_PORT)]
            command += ["--dashboard-address", f"{LOOPBACK}:{self.port(pod, DASHBOARD_PORT)}"]
        elif container["name"] == "worker":
            command += ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0"]
        return Server(command, home / "log", cwd=home, env=variables)

    def _secret(self, namespace, name):
        response = self.api.get(f"/api/v1/namespaces/{namespace}/secrets/{name}")
        if response.is_error:
            raise CannotStart("CreateContainerConfigError", f'secret "{name}" not found')
        return {
            key: base64.b64decode(text).decode() for key, text in response.json()["data"].items()
        }


class _PortForward(websocket.WebSocketHandler):
    """A message's first byte is its channel: 0 for data, 1 for errors. Each opens with the port."""

    def initialize(self, kubelet):
        self.kubelet = kubelet
        self.writer = None

    async def open(self, namespace, name):
        number = int(self.get_argument("port"))
        pod = self.kubelet.api.get(f"/api/v1/namespaces/{namespace}/pods/{name}").json()
        reader, self.writer = await asyncio.open_connection(
            LOOPBACK, self.kubelet.port(pod, number)
        )
        for channel in (0, 1):
            await self.write_message(struct.pack("<BH", channel, number), binary=True)
        self.copying = asyncio.create_task(self._copy(reader))

    async def _copy(self, reader):
        with contextlib.suppress(websocket.WebSocketClosedError, ConnectionError):
            while data := await reader.read(32_768):
                await self.write_message(b"\0" + data, binary=True)
        self.close()

    def on_message(self, message):
        self.writer.write(message[1:])

    def on_close(self):
        if self.writer:
            self.writer.close()
