"""Views that misbehave on purpose."""

import os
import signal
import time
from pathlib import Path

import dshape


class Rough(dshape.VectorView):
    def vector(self, image):
        return image.grey(8)


class Crashing(Rough):
    """Dies as a faulty decoder would, on an image that is not square."""

    def vector(self, image):
        if len(set(image.grey(8).shape)) > 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().vector(image)


class Endless(Rough):
    def vector(self, image):
        Path("working").touch()
        time.sleep(3600)
