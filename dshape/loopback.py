"""A port on loopback is open to all of a machine's users. Linux tells which one is calling."""

import os
import socket
import struct
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from tornado.iostream import IOStream
    from tornado.tcpserver import TCPServer

LOOPBACK = "127.0.0.1"
SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
ROOT = 0

# From sock_diag(7): a netlink header, and then an inet_diag_req_v2 or an inet_diag_msg.
QUESTION = struct.Struct("=IHH8x BB6x HH16s16s4xq")
ANSWER = struct.Struct("=4xH10x xB62x II")
NETLINK, NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY = 16, 4, 20
REQUEST, NO_COOKIE, ESTABLISHED = 1, -1, 1

Address: TypeAlias = tuple[str, int]
Owner: TypeAlias = tuple[int, int]
"""A socket's user and inode."""


def is_from_another_user(connection: socket.socket) -> bool:
    """False where the system does not say. Root may call, since tunnels often run as root."""
    if sys.platform != "linux":
        return False
    try:
        caller, called = connection.getpeername()[:2], connection.getsockname()[:2]
    except OSError:
        return True
    # The tables take 10 ms to read, but some kernels and sandboxes offer nothing else.
    owners = _asked(connection.family, caller, called) or _listed(caller, called)
    # A socket that has been closed has no inode, and shows as root's.
    return any(not inode or user not in (os.geteuid(), ROOT) for user, inode in owners)


def _asked(family: int, caller: Address, called: Address) -> list[Owner]:
    """The owner of this very socket, if it is established and the kernel tells."""
    ports = (socket.htons(port) for _, port in (caller, called))
    hosts = (socket.inet_pton(family, host) for host, _ in (caller, called))
    header = QUESTION.size, SOCK_DIAG_BY_FAMILY, REQUEST
    question = QUESTION.pack(*header, family, socket.IPPROTO_TCP, *ports, *hosts, NO_COOKIE)
    try:
        with socket.socket(NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG) as kernel:
            kernel.send(question)
            kind, state, user, inode = ANSWER.unpack(kernel.recv(ANSWER.size, socket.MSG_DONTWAIT))
    except (OSError, struct.error):
        return []
    return [(user, inode)] if (kind, state) == (SOCK_DIAG_BY_FAMILY, ESTABLISHED) else []


def _listed(caller: Address, called: Address) -> list[Owner]:
    """The owners of all sockets with these ports."""
    tables = filter(Path.exists, SOCKET_TABLES)
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    return [
        (int(user), int(inode))
        for _, near, far, _, _, _, _, user, _, inode, *_ in rows
        if near.endswith(f":{caller[1]:04X}") and far.endswith(f":{called[1]:04X}")
    ]


def admit_only_this_user(server: "TCPServer") -> None:
    serve = server.handle_stream

    def admit(stream: "IOStream", address: Any) -> Any:
        return stream.close() if is_from_another_user(stream.socket) else serve(stream, address)

    server.handle_stream = admit  # type: ignore[method-assign]
