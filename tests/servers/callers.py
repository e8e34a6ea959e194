"""Calls a test's own server as one user or another."""

import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

ROOT, NOBODY = 0, 65534

needs_two_users = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != ROOT, reason="only root on Linux can be two users"
)

# A scheduler speaks first, and a web server answers this request.
_CALL = r"""
import contextlib, os, socket, sys
os.seteuid(int(sys.argv[1]))
with socket.socket() as caller, contextlib.suppress(ConnectionResetError, BrokenPipeError):
    caller.settimeout(60)
    caller.connect((b"127.0.0.1", int(sys.argv[2])))
    if sys.argv[3] == "http":
        caller.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
    print(len(caller.recv(1)))
"""


def answers(address, user):
    parts = urlsplit(address)
    words = [sys.executable, "-c", _CALL, str(user), str(parts.port), parts.scheme]
    return subprocess.check_output(words, text=True).strip() == "1"
