"""A worker of the local cluster, whether inside the run's process or in its own."""

from distributed import Security, Worker

from dshape.loopback import LOOPBACK

MAPPED_FILES_CONFIG = {
    # Mapped feature files count as the process's memory although the system can drop them at
    # will. Dask would pause or kill a healthy worker for them.
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.terminate": False,
}

# The scheduler keeps this many snapshots of the progress, of up to 130 kB each.
SHORT_HISTORY_CONFIG = {"distributed.admin.low-level-log-length": 100}

CONFIG = {
    **MAPPED_FILES_CONFIG,
    **SHORT_HISTORY_CONFIG,
    # Each of these takes the GIL from the tasks many times a second.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.diagnostics.nvml": False,
    "distributed.worker.http.routes": [],
    "distributed.scheduler.http.routes": [
        "distributed.http.scheduler.info",
        "distributed.http.health",
        "distributed.http.statics",
    ],
    # A laptop that slept has not lost its workers; one that dies closes its connection.
    "distributed.scheduler.worker-ttl": None,
}


async def start_worker(
    scheduler: str, security: Security, scratch: str, threads: int, memory: int
) -> Worker:
    worker = Worker(
        scheduler,
        host=LOOPBACK if security.require_encryption else None,
        dashboard_address=f"{LOOPBACK}:0",
        security=security,
        local_directory=scratch,
        nthreads=threads,
        memory_limit=memory,
    )
    await worker
    return worker
