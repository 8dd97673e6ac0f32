"""netproxy alone: the dialer, the command proxy and upstream proxies."""

import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import eventually
from netrig import DIAL_PLAIN, FAILED, REFUSED
from netrig import Corporate, CorporateSocks, Echo, Netproxy, Server, read_all

GET = b"GET /x HTTP/1.1\r\nHost: other.test\r\nConnection: close\r\n\r\n"
WAYS = {"plain": ("http", []), "connect": ("http", ["-p"]), "socks": ("socks5h", [])}


@pytest.fixture
def site(keep):
    return keep(Server(Echo))


def fetch(sock):
    with sock:
        sock.sendall(GET)
        return read_all(sock)


def test_dialer_reaches_only_its_host(keep, site):
    other = keep(Server(Echo))
    net = keep(Netproxy(hosts=[site.host], private=True))
    assert fetch(net.dial(site.host)).endswith(b"hello")
    assert net.dial(other.host) == (REFUSED, f"refused {other.host}: it is not an allowed host")
    assert net.dial(f"127.1:{site.port}")[0] == REFUSED
    outcomes = [(site.host, "connected"), (other.host, "refused"), ("", "refused")]
    assert [record[:2] for record in net.records] == outcomes


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "a.localhost", "[::ffff:7f00:1]"])
def test_a_host_that_the_model_chose_is_never_private(keep, site, name):
    host = f"{name}:{site.port}"
    kind, why = keep(Netproxy(hosts=[host])).dial(host)
    assert kind == REFUSED and "loopback address" in why
    assert fetch(keep(Netproxy(hosts=[host], private=True)).dial(host)).endswith(b"hello")


def test_a_closed_port_is_a_failure_not_a_refusal(keep):
    unused = keep(socket.socket())
    unused.bind(("127.0.0.1", 0))
    host = "127.0.0.1:%d" % unused.getsockname()[1]
    net = keep(Netproxy(hosts=[host], private=True))
    assert net.dial(host) == (FAILED, f"cannot connect to {host}: Connection refused")


def test_no_socket_without_a_record(keep, site):
    net = keep(Netproxy(hosts=[site.host], private=True))
    net.auditing = False
    kind, why = net.dial(site.host)
    assert kind == REFUSED and "audit log" in why


@pytest.mark.parametrize("way", WAYS)
def test_proxy_passes_listed_hosts_only(keep, site, way, tmp_path):
    scheme, flags = WAYS[way]
    other = keep(Server(Echo))
    net = keep(Netproxy(proxy=True, hosts=[site.host]))
    data = random.Random(1).randbytes(3 << 20)
    (tmp_path / "data").write_bytes(data)
    for more in [], ["-H", "Transfer-Encoding: chunked"]:
        post = [*flags, *more, "--data-binary", f"@{tmp_path}/data"]
        assert net.curl(*post, site.host, scheme=scheme).stdout == data
    assert net.curl(*flags, other.host, scheme=scheme).returncode != 0
    assert not other.seen
    assert [record[1] for record in net.records] == ["connected", "connected", "refused"]


def test_a_wildcard_opens_no_private_address(keep, site):
    request = f"GET http://{site.host}/ HTTP/1.1\r\n\r\n"
    answer = keep(Netproxy(proxy=True, hosts=["*"])).send(request)
    assert answer.startswith(b"HTTP/1.1 403") and b"loopback address" in answer
    assert keep(Netproxy(proxy=True, hosts=["*", "127.0.0.1"])).send(request).endswith(b"hello")


def test_a_plain_request_names_only_the_checked_host(keep, site):
    net = keep(Netproxy(proxy=True, hosts=[site.host]))
    fields = "Host: other.test\r\nProxy-Authorization: x\r\nAccept: a/b"
    net.send(f"GET http://{site.host}?q#f HTTP/1.1\r\n{fields}\r\n\r\n")
    assert site.seen == [("/?q", {"Host": site.host, "Connection": "close", "Accept": "a/b"})]


def test_malformed_requests_are_refused(keep, site):
    net = keep(Netproxy(proxy=True, hosts=["*", site.host]))
    for request in [
        "CONNECT 127.0.0.1 HTTP/1.1\r\n\r\n",
        f"CONNECT 2130706433:{site.port} HTTP/1.1\r\n\r\n",
        f"CONNECT {site.host} HTTP/1.1\n\n",
        f"GET http://a.test@{site.host}/ HTTP/1.1\r\n\r\n",
        f"TRACE http://{site.host}/ HTTP/1.1\r\n\r\n",
        f"GET http://{site.host}/ HTTP/1.1\r\nA: {'a' * 65536}\r\n\r\n",
        f"GET http://{site.host}/ HTTP/1.1\r\n" + "A: a\r\n" * 129 + "\r\n",
        "GET / HTTP/1.1\r\n\r\n",
    ]:
        assert net.send(request).startswith(b"HTTP/1.1 400"), request[:60]
    name = b"127.0.0.1\0.a.test"
    request = b"\5\1\0\5\1\0\3" + bytes([len(name)]) + name + site.port.to_bytes(2, "big")
    assert net.send(request)[:4] == b"\5\0\5\2"
    assert not site.seen and {record[1] for record in net.records} == {"refused"}


def test_the_monitor_decides_each_connection_to_an_unlisted_host(keep, site):
    net = keep(Netproxy(proxy=True, ask=True))
    net.answers = [True, True, False]
    outcomes = []
    for _ in range(3):
        sock = keep(net.connect())
        sock.sendall(f"GET http://{site.host}/ HTTP/1.1\r\n\r\n".encode())
        outcomes.append(read_all(sock).endswith(b"hello"))
    assert outcomes == [True, True, False] and net.asked == [(site.host, "")] * 3


def test_clients_past_the_limit_wait_their_turn(keep, site):
    net = keep(Netproxy(proxy=True, hosts=[site.host]))
    idle = [keep(net.connect()) for _ in range(256)]
    last = keep(net.connect())
    last.sendall(f"GET http://{site.host}/ HTTP/1.1\r\n\r\n".encode())
    eventually(lambda: len(socket_names(net)) >= 256, timeout=25)
    assert not site.seen
    idle[0].close()
    assert read_all(last).endswith(b"hello")


def socket_names(net):
    """The proxy's accepted connections, which alone have an inode."""
    rows = [line.split() for line in Path("/proc/self/net/tcp").read_text().splitlines()]
    return [r for r in rows if r[1].endswith(f":{net.port:04X}") and r[3] == "01" and r[9] != "0"]


@pytest.mark.parametrize("scheme, handler", [("http", Corporate), ("socks5h", CorporateSocks)])
def test_upstream_proxy_gets_names_and_credentials(keep, site, scheme, handler):
    proxy, host = keep(Server(handler)), f"model.test:{site.port}"
    net = keep(Netproxy(hosts=[host], https_proxy=f"{scheme}://me:p%40ss@{proxy.host}"))
    assert fetch(net.dial(host)).endswith(b"hello")
    assert proxy.seen == [host]
    assert net.records == [(host, "connected", f"proxy {proxy.host}")]

    net = keep(Netproxy(hosts=[host], https_proxy=f"{scheme}://me:wrong@{proxy.host}"))
    kind, why = net.dial(host)
    assert kind == REFUSED and "refused the" in why and "wrong" not in why


def test_an_unusable_upstream_proxy_is_not_skipped(keep):
    net = keep(Netproxy(hosts=["a.test"], https_proxy="ftp://me:secret@127.0.0.1:1"))
    kind, why = net.dial("a.test:443")
    assert kind == REFUSED and "HTTPS_PROXY" in why and "secret" not in why


@pytest.mark.parametrize("role", ["dialer", "proxy"])
def test_a_second_request_never_reaches_the_upstream_proxy(keep, role):
    proxy = keep(Server(Corporate))
    setup = {"hosts": ["a.test"], "http_proxy": f"me:p%40ss@{proxy.host}"}
    net = keep(Netproxy(proxy=role == "proxy", **setup))
    sock = keep(net.connect() if role == "proxy" else net.dial("a.test:80", DIAL_PLAIN))
    target = "http://a.test/x" if role == "proxy" else "/x"
    second = "GET http://b.test/ HTTP/1.1\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n"
    sock.sendall(f"GET {target} HTTP/1.1\r\n\r\n{second}".encode())
    sock.shutdown(socket.SHUT_WR)
    assert read_all(sock).count(b"hello") == 1
    assert [path for path, _ in proxy.seen] == ["http://a.test/x"]


def test_lookups():
    scene = Path(__file__).with_name("dns_scene.py")
    path = f"PYTHONPATH={':'.join(sys.path)}"
    subprocess.run(["unshare", "-rnm", "env", path, sys.executable, scene], check=True, timeout=60)
