import asyncio
import contextlib
import threading

import pytest

import dshape
from dshape.viewer.server import Viewer


@pytest.fixture
def serve():
    """Serves a store from a thread, and returns the address."""
    with contextlib.ExitStack() as stack:

        def start(store, labels=None, port=0):
            viewer, loop = Viewer(dshape.open(store), labels, port), asyncio.new_event_loop()
            task = loop.create_task(viewer.serve())
            thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])
            thread.start()
            stack.callback(loop.close)
            stack.callback(thread.join)
            stack.callback(loop.call_soon_threadsafe, task.cancel)
            return viewer.url

        yield start
