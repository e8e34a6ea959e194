"""What a task costs when it does nothing, on a local cluster of two worker processes."""

import time

from dshape.cluster import connect
from dshape.job.kubernetes import Kubernetes
from dshape.progress import Progress
from dshape.stages.monitor import Monitor
from dshape.stages.runner import Runner, task
from dshape.store.store import Store
from tests.benchmarks.harness import report

TASKS = 5000


def measure(folder):
    with connect(
        "local", workers=2, memory=None, processes=True, kubernetes=Kubernetes()
    ) as client:
        runner = Runner(client, Store(str(folder)), Monitor(Progress("")))
        runner.call("idle", abs, 0)
        began, cpu = time.perf_counter(), time.process_time()
        list(runner.results((n, task("idle", abs, n)) for n in range(TASKS)))
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    beside = f"{1e3 * cpu / TASKS:.2f} ms of it in the client and the scheduler"
    report("an empty task", f"{1e3 * seconds / TASKS:.2f} ms", beside)
