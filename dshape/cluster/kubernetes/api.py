"""Requests to the Kubernetes API, on a thread of their own, with failures as one clear line."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

import httpx
import kr8s.asyncio
from distributed.utils import LoopRunner, sync
from kr8s.asyncio.objects import Pod, object_from_spec

from dshape.cluster.kubernetes.specs import CLUSTER_LABEL, Spec
from dshape.errors import InputError
from dshape.loopback import is_from_another_user

Result = TypeVar("Result")

REQUEST_SECONDS = 30
HELP = "docs/clusters.md shows how to install the Dask operator and apply deploy/"


class Namespace:
    """One namespace of the cluster that the user's kubeconfig, or this pod's token, names."""

    def __init__(self, name: str, runner: LoopRunner) -> None:
        self.name = name
        self._loop = runner.loop
        self._forwards: list[Any] = []
        try:
            self._api = self._ask(kr8s.asyncio.api)
        except (ValueError, KeyError) as error:
            raise InputError(
                f"Found no Kubernetes cluster ({error}): set KUBECONFIG and its current context."
            ) from error

    def create(self, spec: Spec) -> None:
        self._ask(self._object(spec).create)

    def delete(self, api_version: str, kind: str, name: str) -> None:
        """Its dependents follow. An object that is already gone is no failure."""
        with contextlib.suppress(kr8s.NotFoundError):
            self._ask(self._named(api_version, kind, name).delete)

    def find(self, api_version: str, kind: str, name: str) -> Spec | None:
        found = self._named(api_version, kind, name)
        try:
            self._ask(found.refresh)
        except kr8s.NotFoundError:
            return None
        return dict(found.raw)

    def pods(self, cluster: str) -> list[Spec]:
        async def listing() -> list[Spec]:
            selector = {CLUSTER_LABEL: cluster}
            pods = Pod.list(namespace=self.name, label_selector=selector, api=self._api)
            return [pod.raw async for pod in pods]

        return self._ask(listing)

    def forward(self, pod: Spec, pod_port: int, local_port: int | None) -> int:
        """A loopback port that leads to the pod's for as long as this namespace is open."""
        forward = Pod(pod, api=self._api).portforward(pod_port, local_port)
        relay = forward._sync_sockets  # kr8s has no public way to turn a caller away.

        async def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if is_from_another_user(writer.get_extra_info("socket")):
                writer.close()
            else:
                await relay(reader, writer)

        forward._sync_sockets = admit
        self._forwards.append(forward)
        return int(self._ask(forward.start))

    def _named(self, api_version: str, kind: str, name: str) -> Any:
        metadata = {"name": name, "namespace": self.name}
        return self._object({"apiVersion": api_version, "kind": kind, "metadata": metadata})

    def _object(self, spec: Spec) -> Any:
        return object_from_spec(spec, api=self._api, allow_unknown_type=True)

    def _ask(self, request: Callable[[], Awaitable[Result]]) -> Result:
        async def in_time() -> Result:
            async with asyncio.timeout(REQUEST_SECONDS):
                return await request()

        try:
            answer: Result = sync(self._loop, in_time)
        except kr8s.ServerError as error:
            reason = " ".join(str(error).split())
            raise InputError(f"Kubernetes refused ({reason}): {HELP}.") from error
        except (httpx.TransportError, kr8s.APITimeoutError, TimeoutError) as error:
            raise InputError(
                "Cannot reach Kubernetes: check that `kubectl version` reaches it."
            ) from error
        return answer


@contextlib.contextmanager
def open_namespace(name: str) -> Iterator[Namespace]:
    runner = LoopRunner(asynchronous=False)
    runner.start()
    try:
        yield Namespace(name, runner)
    finally:
        runner.stop()
