"""The objects that dshape asks Kubernetes for. Nothing here talks to a cluster."""

import logging
import re
import secrets
from importlib import metadata
from pathlib import PurePosixPath
from typing import Any

import msgspec
from dask_kubernetes.operator import make_cluster_spec

from dshape.cluster.dashboard.server import DASHBOARD_PORT, ORIGINS_SETTING, own_origins
from dshape.cluster.worker import MAPPED_FILES_CONFIG, SHORT_HISTORY_CONFIG
from dshape.job.kubernetes import Kubernetes
from dshape.locations import absolute, is_remote

logger = logging.getLogger("dshape")

Spec = dict[str, Any]

DASK_API = "kubernetes.dask.org/v1"
CLUSTER_LABEL = "dask.org/cluster-name"
STEM_LENGTH = 20
"""The operator adds to a name, and the result must stay within 63 characters."""

# The operator scales and removes clusters through Dask's HTTP API, which is off by default.
SCHEDULER_ROUTES = [
    "distributed.http.scheduler.api",
    "distributed.http.scheduler.info",
    "distributed.http.health",
    "distributed.http.statics",
]


def manifest(arguments: list[str], job_toml: str, settings: Kubernetes) -> Spec:
    """The DaskJob that runs `dshape run` with the settings in `job_toml`.

    `arguments` are SOURCE and STORE, and then any switches.
    """
    source, store, *switches = arguments
    for location in (source, store):
        _check_location(location, settings)
    name = _fresh_name(PurePosixPath(store).stem)
    runner = {
        "name": "runner",
        "image": _image(settings),
        "args": [
            *("dshape", "run", "--cluster", "$(DASK_SCHEDULER_ADDRESS)", *switches),
            *("--", _literal(source), _literal(store)),
        ],
        "env": [
            {"name": "DSHAPE_JOB", "value": _literal(job_toml)},
            *_dask_variables(_patience(settings)),
        ],
        "resources": _resources(1, settings.runner_memory),
    }
    # Restarting would repeat a bad input for ever, and hold the cluster meanwhile.
    pod = _pod(runner, settings, sees_data=True) | {"restartPolicy": "Never"}
    return {
        "apiVersion": DASK_API,
        "kind": "DaskJob",
        "metadata": _metadata(name, settings),
        "spec": {
            "job": {"spec": pod},
            "cluster": {"spec": _cluster_spec(name, settings, DASHBOARD_PORT)},
        },
    }


def preview(arguments: list[str], job_toml: str, settings: Kubernetes) -> bytes:
    """All that `submit` would create, as YAML that `kubectl apply` takes."""
    job = manifest(arguments, job_toml, settings)
    objects = [job, *companions(job, settings)]
    return b"---\n".join(map(msgspec.yaml.encode, objects))


def cluster_manifest(settings: Kubernetes, dashboard_port: int) -> Spec:
    """A DaskCluster whose dashboard will be forwarded to `dashboard_port` on this machine."""
    name = _fresh_name("run")
    spec = _cluster_spec(name, settings, dashboard_port)
    return {
        "apiVersion": DASK_API,
        "kind": "DaskCluster",
        "metadata": _metadata(name, settings),
        "spec": spec | {"idleTimeout": settings.idle_seconds},
    }


def companions(job_or_cluster: Spec, settings: Kubernetes) -> list[Spec]:
    """The policy that lets its pods reach each other, and its autoscaler if it has a range."""
    name = job_or_cluster["metadata"]["name"]
    policy = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": _metadata(name, settings),
        "spec": {
            "podSelector": {"matchLabels": {CLUSTER_LABEL: name}},
            "policyTypes": ["Ingress"],
            "ingress": [{"from": [{"podSelector": {"matchLabels": {CLUSTER_LABEL: name}}}]}],
        },
    }
    autoscaler = {
        "apiVersion": DASK_API,
        "kind": "DaskAutoscaler",
        "metadata": _metadata(name, settings),
        "spec": {"cluster": name, "minimum": settings.workers, "maximum": settings.max_workers},
    }
    return [policy, autoscaler] if settings.max_workers > settings.workers else [policy]


def _check_location(location: str, settings: Kubernetes) -> None:
    absolute(location)  # Refuses a URL that would put credentials in the manifest.
    mounted = settings.volume and PurePosixPath(location).is_relative_to(settings.mount_path)
    if not (mounted or is_remote(location)):
        logger.warning("Pods may not see %s: it is not in S3 or on kubernetes.volume.", location)


def _cluster_spec(name: str, settings: Kubernetes, dashboard_port: int) -> Spec:
    spec = make_cluster_spec(name, image=_image(settings), n_workers=settings.workers)["spec"]
    scheduler, worker = spec["scheduler"], spec["worker"]
    scheduler_config = SHORT_HISTORY_CONFIG | {
        ORIGINS_SETTING: own_origins(dashboard_port),
        "distributed.scheduler.http.routes": SCHEDULER_ROUTES,
    }
    # The builders name the commands dask-scheduler and dask-worker, which Dask has dropped.
    scheduler_container = scheduler["spec"]["containers"][0] | {
        "args": ["dask", "scheduler", "--host", "0.0.0.0"],
        "env": _dask_variables(scheduler_config),
        "resources": _resources(1, settings.scheduler_memory),
    }
    # One process a pod: to scale down, the operator deletes the Deployment of the worker's name.
    worker_container = worker["spec"]["containers"][0] | {
        "args": [
            *("dask", "worker", "--name", "$(DASK_WORKER_NAME)", "--no-dashboard"),
            *("--nthreads", str(settings.worker_cores), "--memory-limit", settings.worker_memory),
        ],
        "env": _dask_variables(MAPPED_FILES_CONFIG | _patience(settings)),
        "resources": _resources(settings.worker_cores, settings.worker_memory),
        "ports": [],
    }
    return {
        "scheduler": scheduler | {"spec": _pod(scheduler_container, settings, sees_data=False)},
        "worker": worker | {"spec": _pod(worker_container, settings, sees_data=True)},
    }


def _patience(settings: Kubernetes) -> Spec:
    """The scheduler's pod may still be queued, or pulling its image."""
    return {"distributed.comm.timeouts.connect": f"{settings.start_seconds}s"}


def _pod(container: Spec, settings: Kubernetes, *, sees_data: bool) -> Spec:
    """A pod that meets Kubernetes' `restricted` standard and holds no token for its API."""
    volumes: list[Spec] = [{"name": "scratch", "emptyDir": {}}]
    mounts = [{"name": "scratch", "mountPath": "/tmp"}]
    if sees_data and settings.volume:
        volumes.append({"name": "data", "persistentVolumeClaim": {"claimName": settings.volume}})
        mounts.append({"name": "data", "mountPath": settings.mount_path})
    if sees_data and settings.secret:
        container = container | {"envFrom": [{"secretRef": {"name": settings.secret}}]}
    confinement = {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    return {
        "serviceAccountName": settings.service_account,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container | {"volumeMounts": mounts, "securityContext": confinement}],
        "volumes": volumes,
    }


def _metadata(name: str, settings: Kubernetes) -> Spec:
    labels = {"app.kubernetes.io/name": "dshape"}
    return {"name": name, "namespace": settings.namespace, "labels": labels}


def _fresh_name(hint: str) -> str:
    words = re.findall(r"[a-z0-9]+", hint.lower()[:STEM_LENGTH])
    return "-".join(["dshape", *words, secrets.token_hex(3)])


def _image(settings: Kubernetes) -> str:
    return settings.image or f"dshape:{metadata.version('dshape')}"


def _resources(cores: int, memory: str) -> Spec:
    return {"requests": {"cpu": str(cores), "memory": memory}, "limits": {"memory": memory}}


def _dask_variables(config: dict[str, Any]) -> list[Spec]:
    return [
        {"name": f"DASK_{key.upper().replace('.', '__').replace('-', '_')}", "value": str(value)}
        for key, value in config.items()
    ]


def _literal(text: str) -> str:
    """Kubernetes expands $(NAME), also from a Secret, and reads $$ as $."""
    return text.replace("$", "$$")
