import ctypes
import os
import socket
import struct

import pytest
from hosts import host  # noqa: F401
from netrig import PRIVATE_ADDRESS, PUBLIC_ADDRESS, NameServer

CLONE_NEWNS, MS_BIND, MS_PRIVATE_RECURSIVE = 0x20000, 0x1000, 0x44000
RTM_NEWROUTE, REQUEST_ACK_REPLACE_CREATE = 24, 0x505
TABLE_LOCAL, PROTOCOL_BOOT, SCOPE_HOST, TYPE_LOCAL, RTA_DST, RTA_OIF = 255, 3, 254, 2, 1, 4


@pytest.fixture
def keep():
    """Closes what it is given when the test ends."""
    kept = []
    yield lambda thing: kept.append(thing) or thing
    for thing in reversed(kept):
        thing.close()


def add_local_route(address):
    """Deliver `address` to the loopback device of the tests' network namespace."""
    body = bytes([socket.AF_INET, 32, 0, 0, TABLE_LOCAL, PROTOCOL_BOOT, SCOPE_HOST, TYPE_LOCAL])
    body += struct.pack("IHH4sHHI", 0, 8, RTA_DST, socket.inet_aton(address), 8, RTA_OIF, 1)
    header = struct.pack("IHHII", 16 + len(body), RTM_NEWROUTE, REQUEST_ACK_REPLACE_CREATE, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as sock:
        sock.send(header + body)
        assert struct.unpack_from("i", sock.recv(4096), 16) == (0,)


@pytest.fixture
def name_server(box, keep):
    """The resolver of every process that `box` starts. /etc/hosts has alias.test."""
    add_local_route(PUBLIC_ADDRESS)
    add_local_route(PRIVATE_ADDRESS)
    address = socket.inet_ntoa((127 << 24 | 1 << 23 | os.getpid()).to_bytes(4, "big"))
    files = {
        "resolv.conf": f"nameserver {address}\nsearch corp.test\noptions ndots:5\n",
        "nsswitch.conf": "passwd: files\nhosts: files dns\n",
        "hosts": f"127.0.0.1 localhost\n::1 localhost\n{PUBLIC_ADDRESS} alias.test\n"
        f"{PRIVATE_ADDRESS} {socket.gethostname()}\n",
    }
    paths = [box.write(box.top / "etc" / name, text) for name, text in files.items()]
    libc, start = ctypes.CDLL(None), box.start

    def mount_files():
        assert libc.unshare(CLONE_NEWNS) == 0
        assert libc.mount(None, b"/", None, MS_PRIVATE_RECURSIVE, None) == 0
        for path in paths:
            assert libc.mount(bytes(path), f"/etc/{path.name}".encode(), None, MS_BIND, None) == 0

    box.start = lambda *args, **popen: start(*args, preexec_fn=mount_files, **popen)
    names = {"site.test": [PUBLIC_ADDRESS], "internal.test": [PRIVATE_ADDRESS]}
    return keep(NameServer(address, names))
