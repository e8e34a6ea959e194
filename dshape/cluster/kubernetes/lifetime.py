"""Starts a detached job, or a cluster for one run. What fails to start is removed again."""

import contextlib
import logging
import socket
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from dshape.cluster.dashboard.server import DASHBOARD_PORT, PAGE
from dshape.cluster.kubernetes import specs
from dshape.cluster.kubernetes.api import HELP, Namespace, open_namespace
from dshape.cluster.kubernetes.specs import DASK_API, Spec
from dshape.errors import InputError
from dshape.job.kubernetes import Kubernetes
from dshape.loopback import LOOPBACK

logger = logging.getLogger("dshape")

Found = TypeVar("Found")

SCHEDULER_PORT = 8786
POLL_SECONDS = 0.25
REMOVAL_SECONDS = 1.5
OPERATOR_SECONDS = 60
WATCH_SECONDS = 15
"""How long `submit` stays to catch a wrong image or Secret. A queued job is left to wait."""

HOPELESS = {
    "InvalidImageName": "correct kubernetes.image",
    "ImagePullBackOff": "push the image and name it in kubernetes.image",
    "ErrImageNeverPull": "push the image and name it in kubernetes.image",
    "CreateContainerConfigError": "check kubernetes.secret and kubernetes.image",
    "CrashLoopBackOff": "build kubernetes.image from deploy/Dockerfile",
}
"""Why a container may be waiting when it would wait for ever, and the remedy."""


def submit(arguments: list[str], job_toml: str, settings: Kubernetes) -> str:
    """Create the job of `manifest`, and say how to follow it."""
    job = specs.manifest(arguments, job_toml, settings)
    name = job["metadata"]["name"]
    with open_namespace(settings.namespace) as namespace, contextlib.ExitStack() as undo:
        _create(namespace, job, settings, undo)
        _poll(lambda: _started(namespace, name).get("job-runner"), WATCH_SECONDS)
        undo.pop_all()
    kubectl = f"kubectl -n {settings.namespace}"
    return (
        f"Submitted {name}.\n"
        f"  State      {kubectl} get daskjob {name}\n"
        f"  Log        {kubectl} logs --follow {name}-runner\n"
        f"  Dashboard  {kubectl} port-forward service/{name}-scheduler {DASHBOARD_PORT}\n"
        f"             http://{LOOPBACK}:{DASHBOARD_PORT}/{PAGE}\n"
        f"  Remove     {kubectl} delete daskjob {name}"
    )


@contextlib.contextmanager
def temporary_cluster(settings: Kubernetes) -> Iterator[tuple[str, str]]:
    """The addresses of a new cluster's scheduler and dashboard, forwarded to loopback."""
    with socket.create_server((LOOPBACK, 0)) as free:
        dashboard_port = free.getsockname()[1]
    cluster = specs.cluster_manifest(settings, dashboard_port)
    name = cluster["metadata"]["name"]

    def scheduler_with_a_worker() -> Spec | None:
        pods = _started(namespace, name)
        return pods.get("scheduler") if "worker" in pods else None

    with open_namespace(settings.namespace) as namespace, contextlib.ExitStack() as undo:
        _create(namespace, cluster, settings, undo)
        logger.info("Waiting for the pods of %s in namespace %s.", name, settings.namespace)
        scheduler = _poll(scheduler_with_a_worker, settings.start_seconds)
        if scheduler is None:
            raise InputError(
                f"The pods of {name} did not start in {settings.start_seconds} s: `kubectl -n "
                f"{settings.namespace} get events` says why; if they were only queued, raise "
                "kubernetes.start_seconds."
            )
        port = namespace.forward(scheduler, SCHEDULER_PORT, None)
        namespace.forward(scheduler, DASHBOARD_PORT, dashboard_port)
        yield f"tcp://{LOOPBACK}:{port}", f"http://{LOOPBACK}:{dashboard_port}"


def _create(
    namespace: Namespace, spec: Spec, settings: Kubernetes, undo: contextlib.ExitStack
) -> None:
    """Create a job or a cluster. Its companions belong to the cluster, and go when that goes."""
    _check_exists(namespace, "ServiceAccount", settings.service_account, HELP)
    if settings.volume:
        _check_exists(
            namespace, "PersistentVolumeClaim", settings.volume, "correct kubernetes.volume"
        )
    name = spec["metadata"]["name"]
    undo.callback(_remove, namespace, spec["kind"], name)
    namespace.create(spec)

    def acted_on() -> bool:
        status = (namespace.find(DASK_API, spec["kind"], name) or {}).get("status", {})
        return "clusterName" in status or "phase" in status

    if not _poll(acted_on, OPERATOR_SECONDS):
        raise InputError(f"No operator took up {name} in {OPERATOR_SECONDS} s: {HELP}.")
    if cluster := namespace.find(DASK_API, "DaskCluster", name):
        uid = cluster["metadata"]["uid"]
        owner = {"apiVersion": DASK_API, "kind": "DaskCluster", "name": name, "uid": uid}
        for companion in specs.companions(spec, settings):
            companion["metadata"]["ownerReferences"] = [owner]
            namespace.create(companion)


def _remove(namespace: Namespace, kind: str, name: str) -> None:
    try:
        namespace.delete(DASK_API, kind, name)
        # The operator gives a worker group its owner late, so a new one would stay behind.
        _poll(lambda: not namespace.find(DASK_API, "DaskCluster", name), REMOVAL_SECONDS)
        namespace.delete(DASK_API, "DaskWorkerGroup", f"{name}-default")
    except InputError as error:
        # Raising would hide how the run itself ended.
        command = f"kubectl -n {namespace.name} delete {kind.lower()} {name}"
        logger.warning("%s The cluster may still be running; `%s` removes it.", error, command)


def _check_exists(namespace: Namespace, kind: str, name: str, remedy: str) -> None:
    if namespace.find("v1", kind, name) is None:
        raise InputError(f"Namespace {namespace.name} has no {kind} {name}: {remedy}.")


def _started(namespace: Namespace, cluster: str) -> dict[str, Spec]:
    """By component, a pod that is ready or has ended. One that can never start is an error."""
    started = {}
    for pod in namespace.pods(cluster):
        for container in pod.get("status", {}).get("containerStatuses", []):
            waiting = container["state"].get("waiting", {})
            if remedy := HOPELESS.get(waiting.get("reason")):
                cause = " ".join(waiting.get("message", waiting["reason"]).split())
                raise InputError(f"Pod {pod['metadata']['name']} cannot start ({cause}): {remedy}.")
            if container["ready"] or pod["status"]["phase"] in ("Succeeded", "Failed"):
                started[pod["metadata"]["labels"]["dask.org/component"]] = pod
    return started


def _poll(look: Callable[[], Found], seconds: float) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return found
