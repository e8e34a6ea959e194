"""The bytes that a run's processes read and write in each stage. Mapped scratch is not counted."""

import contextlib
import json
import threading
from collections import Counter

import psutil

SAMPLE_SECONDS = 1.0


class Traffic:
    """Watches the descendants of `parent`. A stage's borders are exact to a few seconds."""

    def __init__(self, store, parent=None):
        self._progress = store / "dshape-writer" / "zarr.json"
        self._parent = psutil.Process(parent)
        self._ended = threading.Event()
        self.read, self.written = Counter(), Counter()

    def __enter__(self):
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._ended.set()

    def __str__(self):
        moved = (f"{s} {self.read[s] / 1e9:.2f}, {self.written[s] / 1e9:.2f}" for s in self.read)
        return "; ".join(moved)

    def _watch(self):
        while not self._ended.wait(SAMPLE_SECONDS):
            # The store may not be there yet, and a process may end at any moment.
            with contextlib.suppress(FileNotFoundError, IndexError, psutil.Error):
                stage = json.loads(self._progress.read_text())["attributes"]["stages"][-1]["name"]
                self._count(stage)

    def _count(self, stage):
        """A process that has ended goes on in its parent's counts."""
        if counts := [child.io_counters() for child in self._parent.children(recursive=True)]:
            self.read[stage] += sum(c.read_chars for c in counts) - self.read.total()
            self.written[stage] += sum(c.write_chars for c in counts) - self.written.total()
