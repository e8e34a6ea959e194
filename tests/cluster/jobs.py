"""The `dshape` command, run as users run it."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.servers.programs import Server, program

MANY_TASKS = ("--descriptor", "cfd", "--chunk", 10)


def dshape(*words, status=0, variables=None, **options):
    command = [program("dshape"), *map(str, words)]
    environment = os.environ | (variables or {})
    done = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
    assert done.returncode == status, done.stderr
    return done


def started(*words, log, **options):
    return Server([program("dshape"), *words], log, **options)


def ranks(store):
    with tempfile.TemporaryDirectory() as folder:
        dshape("export", store, "ranks", Path(folder, "ranks.npy"), "-k", 20)
        return np.load(Path(folder, "ranks.npy")).tolist()
