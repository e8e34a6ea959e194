import os
import socket
import sys

import pytest

from dshape import loopback
from dshape.loopback import LOOPBACK, is_from_another_user
from tests.servers.callers import NOBODY, ROOT, needs_two_users

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who calls")


@pytest.fixture(params=["the kernel answers", "only the tables do"])
def listener(request, monkeypatch):
    if "tables" in request.param:
        monkeypatch.setattr(loopback, "NETLINK_SOCK_DIAG", -1)
    with socket.create_server((LOOPBACK, 0)) as listener:
        yield listener


def test_this_user_is_admitted_until_the_socket_is_closed(listener):
    with socket.create_connection(listener.getsockname()) as caller, listener.accept()[0] as called:
        assert not is_from_another_user(called)
        caller.shutdown(socket.SHUT_WR)
        assert not is_from_another_user(called)
        caller.close()
        assert is_from_another_user(called)


@needs_two_users
@pytest.mark.parametrize("user", [ROOT, NOBODY])
@pytest.mark.parametrize("device", [b"", b"lo"])
def test_another_user_is_refused_however_the_socket_is_bound(listener, user, device):
    with socket.socket() as caller:
        os.fchown(caller.fileno(), user, -1)
        caller.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device)
        caller.connect(listener.getsockname())
        with listener.accept()[0] as called:
            assert is_from_another_user(called) == (user == NOBODY)


def test_the_kernel_names_the_callers_socket():
    with (
        socket.create_server((LOOPBACK, 0)) as listener,
        socket.create_connection(listener.getsockname()) as caller,
    ):
        ends = caller.getsockname(), caller.getpeername()
        owner = os.geteuid(), os.fstat(caller.fileno()).st_ino
        assert loopback._asked(caller.family, *ends) == loopback._listed(*ends) == [owner]
