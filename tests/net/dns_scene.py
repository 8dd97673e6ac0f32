"""Run in new user, network and mount namespaces: netproxy against a name server of our own."""

import fcntl
import socket
import struct
import subprocess
import tempfile
import threading

from harness import eventually
from netrig import Echo, NameServer, Netproxy, Server, read_all

PUBLIC = "192.0.2.1"  # given to our loopback interface below
NAMES = {
    "good.test": [PUBLIC],
    "inside.test": ["127.0.0.1"],
    "mixed.test": ["127.0.0.1", PUBLIC],
    "slow.test": [PUBLIC],
}
SIOCSIFFLAGS, SIOCSIFADDR = 0x8914, 0x8916


def set_up():
    sock = socket.socket(type=socket.SOCK_DGRAM)
    fcntl.ioctl(sock, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 1))
    alias = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(PUBLIC))
    fcntl.ioctl(sock, SIOCSIFADDR, alias)
    files = {"resolv.conf": "nameserver 127.0.0.1\n", "nsswitch.conf": "hosts: dns\n"}
    subprocess.run("mount -t tmpfs none /run".split(), check=True)  # hides the host's nscd
    with tempfile.TemporaryDirectory() as etc:
        subprocess.run(["mount", "-t", "tmpfs", "none", etc], check=True)
        for name, text in files.items():
            with open(f"{etc}/{name}", "w") as file:
                file.write(text)
        subprocess.run(["mount", "--move", etc, "/etc"], check=True)


def request(name):
    return f"GET http://{name}:{site.port}/ HTTP/1.1\r\n\r\n".encode()


set_up()
name_server = NameServer("127.0.0.1", NAMES)
queries = name_server.queries
release = name_server.gates["slow.test"] = threading.Event()
site = Server(Echo, "0.0.0.0")
net = Netproxy(proxy=True, hosts=[*NAMES, "absent.test"])

assert b" 403 " in net.send(request("secret.good.test")) and not queries
assert b"127.0.0.1 is a loopback address" in net.send(request("inside.test"))
assert b" 502 " in net.send(request("absent.test")) and not site.seen

for name in "good.test", "mixed.test":
    assert net.send(request(name)).endswith(b"hello")
    assert net.records[-1] == (f"{name}:{site.port}", "connected", PUBLIC)
assert queries.count("good.test") <= 2  # A and AAAA: the name is not looked up again to connect

slow = net.connect()
slow.sendall(request("slow.test"))
eventually(lambda: "slow.test" in queries)
assert net.send(request("good.test")).endswith(b"hello")
release.set()
assert read_all(slow).endswith(b"hello")

listed = Netproxy(proxy=True, hosts=["inside.test", "127.0.0.1"])
assert listed.send(request("inside.test")).endswith(b"hello")

unreachable = {"http_proxy": "127.0.0.1:1", "hosts": ["good.test"], "proxy": True}
assert b" 502 " in Netproxy(**unreachable).send(request("good.test"))
assert Netproxy(no_proxy=".test", **unreachable).send(request("good.test")).endswith(b"hello")
