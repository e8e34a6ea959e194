"""A real Kubernetes control plane and the real Dask operator, on loopback, without containers."""

import contextlib
import json
import os
import ssl
import subprocess
from importlib import resources
from pathlib import Path

import pytest

from tests.servers.programs import LOOPBACK, Server, free_port, program, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
CRDS = "operator/deployment/helm/dask-kubernetes-operator/crds"
ADMIN_TOKEN = "dummy-admin-token"
NAMESPACE = "dshape"
CONTROLLERS = "deployment,replicaset,garbagecollector,resourcequota"
KINDS = (
    "daskjobs,daskclusters,daskworkergroups,daskautoscalers,"
    "deployments,replicasets,pods,services,networkpolicies"
)


class ControlPlane:
    """deploy/ is applied. `submitter` is a kubeconfig with no more rights than its role gives."""

    def __init__(self, folder, stack):
        import httpx

        from tests.servers.kubelet import Kubelet

        self.folder, self._stack = folder, stack
        self.port = free_port()
        self.certificate = folder / "apiserver.crt"
        self.admin = self._kubeconfig("admin", ADMIN_TOKEN)
        self._start_api_server()
        self.kubectl("create", "-f", resources.files("dask_kubernetes") / CRDS)
        self.kubectl("wait", "--for=condition=Established", "crd", "--all")
        self.kubectl("apply", "-k", DEPLOY)
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.admin}",
            f"--controllers={CONTROLLERS}",
            "--secure-port=0",
            "--leader-elect=false",
        )
        operator = self._start(
            *("kopf", "run", "-m", "dask_kubernetes.operator.controller"),
            *("--standalone", f"--namespace={NAMESPACE}"),
        )
        operator.wait_for(lambda: "authentication has finished" in operator.output(), "kopf")
        wait_for(lambda: self.get("resourcequotas")[0].get("status"), "the controllers")
        token = self.kubectl("create", "token", "dshape-submitter").strip()
        self.submitter = self._kubeconfig("submitter", token)
        api = httpx.Client(
            base_url=f"https://{LOOPBACK}:{self.port}",
            headers={"Authorization": f"Bearer {ADMIN_TOKEN}"},
            verify=ssl.create_default_context(cafile=self.certificate),
            timeout=60,
        )
        stack.enter_context(api)
        kubelet = Kubelet(api, folder, self.certificate, folder / "apiserver.key")
        self.kubelet = stack.enter_context(kubelet)
        self._deployed = self._objects()

    def kubectl(self, *words, given=None, kubeconfig=None, check=True):
        """Its output and error output. `given` is an object for its input."""
        options = [f"--kubeconfig={kubeconfig or self.admin}", f"--cache-dir={self.folder}/cache"]
        done = subprocess.run(
            [program("kubectl"), *options, *map(str, words)],
            input=json.dumps(given),
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout + done.stderr

    def get(self, kinds):
        return json.loads(self.kubectl("get", kinds, "-o", "json"))["items"]

    def leftovers(self):
        """The objects that deploy/ did not make, and the pods' processes that still run."""
        return (self._objects() - self._deployed) | set(self.kubelet.running())

    def _objects(self):
        return {f"{found['kind']}/{found['metadata']['name']}" for found in self.get(KINDS)}

    def _start(self, name, *words):
        variables = os.environ | {"KUBECONFIG": str(self.admin)}
        server = Server([program(name), *words], self.folder / f"{name}.log", env=variables)
        return self._stack.enter_context(server)

    def _start_api_server(self):
        clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        self._start(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        (self.folder / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,admin,system:masters\n")
        # The server makes its own certificate and key in --cert-dir; the key also signs tokens.
        key = self.folder / "apiserver.key"
        server = self._start(
            "kube-apiserver",
            f"--etcd-servers={clients}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-issuer=https://{LOOPBACK}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
            "--kubelet-preferred-address-types=InternalIP",
        )
        server.wait_for(
            lambda: self.kubectl("get", "--raw=/readyz", check=False) == "ok", "the API"
        )

    def _kubeconfig(self, user, token):
        cluster = {
            "server": f"https://{LOOPBACK}:{self.port}",
            "certificate-authority": str(self.certificate),
        }
        context = {"cluster": "tests", "user": user, "namespace": NAMESPACE}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "tests",
            "clusters": [{"name": "tests", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "tests", "context": context}],
        }
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(json.dumps(config))
        return path


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    pytest.importorskip("dask_kubernetes")
    with contextlib.ExitStack() as stack:
        yield ControlPlane(tmp_path_factory.mktemp("kubernetes"), stack)


@pytest.fixture
def kubernetes(control_plane, monkeypatch):
    """The control plane, with KUBECONFIG naming the submitter. A test must leave nothing in it.

    An autoscaler or an idle time makes the operator dial service names: create neither.
    """
    monkeypatch.setenv("KUBECONFIG", str(control_plane.submitter))
    yield control_plane
    try:
        wait_for(lambda: not control_plane.leftovers(), "an empty namespace", seconds=60)
    except AssertionError:
        leftovers = control_plane.leftovers()
        control_plane.kubectl("delete", "daskjobs,daskclusters,daskworkergroups", "--all")
        pytest.fail(f"left behind: {leftovers}")
