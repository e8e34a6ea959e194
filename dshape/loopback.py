"""A port on loopback is open to all of a machine's users. Linux tells which one is calling."""

import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tornado.iostream import IOStream
    from tornado.tcpserver import TCPServer

LOOPBACK = "127.0.0.1"
SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
ROOT = 0


def is_from_another_user(connection: socket.socket) -> bool:
    """False where the system does not say. Root may call, since tunnels often run as root."""
    if sys.platform != "linux":
        return False
    try:
        ports = f":{connection.getpeername()[1]:04X}", f":{connection.getsockname()[1]:04X}"
    except OSError:
        return True
    tables = filter(Path.exists, SOCKET_TABLES)
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    # A socket that has been closed has no inode, and shows as root's.
    return any(
        inode == "0" or int(user) not in (os.geteuid(), ROOT)
        for _, near, far, _, _, _, _, user, _, inode, *_ in rows
        if near.endswith(ports[0]) and far.endswith(ports[1])
    )


def admit_only_this_user(server: "TCPServer") -> None:
    serve = server.handle_stream

    def admit(stream: "IOStream", address: Any) -> Any:
        return stream.close() if is_from_another_user(stream.socket) else serve(stream, address)

    server.handle_stream = admit  # type: ignore[method-assign]
