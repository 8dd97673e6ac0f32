"""Plan mode calls an HTTP MCP server only if it runs on another machine."""

import ctypes
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import DONE, YOLO
from hooking import echo
from mockmodel import Call
from toyserver import Remote

CLONE_NEWNET = 0x40000000
PLAN = "--permission-mode", "plan", "--allow", "MCPTool"
# Documentation addresses, on a link that exists only in the tests' network namespace.
PRIMARY, SECONDARY, PEER = "192.0.2.1", "192.0.2.2", "192.0.2.9"


def run_ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


class WildcardServer(Remote):
    """Listens on every address of the creating thread's network namespace."""

    address_family = socket.AF_INET6

    def __init__(self, port=0):
        self.port = port
        super().__init__()

    def server_bind(self):
        self.socket.bind(("::", self.port))
        self.server_port = self.socket.getsockname()[1]

    def count_calls(self):
        return sum(method == "tools/call" for method, _ in self.seen)


@pytest.fixture
def servers():
    """One server here and one in another network namespace, on the same port."""

    def start_remote_server(port, home_thread):
        assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
        run_ip(f"link add far type veth peer name near netns {home_thread}")
        run_ip(f"address add {PEER}/24 dev far")
        run_ip("link set far up")
        return WildcardServer(port)

    if os.geteuid() != 0:
        pytest.skip("needs root")
    # Other tests share the first namespace, and this fixture changes interfaces.
    first_namespace = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
    run_ip("link set lo up")
    with WildcardServer() as local, ThreadPoolExecutor(1) as thread:
        arguments = local.server_port, threading.get_native_id()
        with thread.submit(start_remote_server, *arguments).result() as remote:
            run_ip(f"address add {PRIMARY}/24 dev near")
            run_ip(f"address add {SECONDARY}/24 dev near")
            run_ip("link set near up")
            yield local, remote
    assert ctypes.CDLL(None).setns(first_namespace, CLONE_NEWNET) == 0
    os.close(first_namespace)


def configure_server(box, host, port):
    box.config += f'[mcp_servers.toy]\nurl = "http://{host}:{port}/mcp"\n'
    hosts = box.write(box.top / "hosts", f"127.0.0.1 loopback.test\n{SECONDARY} own.test\n")
    mount = f'mount --bind {hosts} /etc/hosts && exec "$@"'
    box.launcher = ["unshare", "-m", "sh", "-c", mount, "sh"]
    return hosts


LOCAL_HOSTS = "127.0.0.2 localhost 0.0.0.0 [::] [::1] [::ffff:127.0.0.1] loopback.test own.test"


@pytest.mark.parametrize("host", [*LOCAL_HOSTS.split(), PRIMARY, SECONDARY, f"[::ffff:{PRIMARY}]"])
def test_server_on_this_machine_is_refused(box, servers, host):
    local, _ = servers
    configure_server(box, host, local.server_port)
    allowed, _, refused = box.calls(echo("x"), Call("enter_plan_mode", {}), echo("x"))
    assert '"x"' in allowed and "Denied" in refused
    assert "Denied" in box.calls(echo("x"), flags=PLAN)[0] and local.count_calls() == 1


def test_read_only_role_is_refused_too(box, servers):
    local, _ = servers
    box.config = '[subagents.roles.reader]\ndefault_capability_mode = "read-only"\n'
    configure_server(box, "0.0.0.0", local.server_port)
    assert "Denied" in box.calls(echo("x"), flags=(YOLO, "--agent", "reader"))[0]
    assert local.count_calls() == 0


def test_remote_server_is_called_until_its_name_turns_local(box, servers):
    local, remote = servers
    hosts = configure_server(box, "moving.test", local.server_port)
    hosts.write_text(f"{PEER} moving.test\n")
    client = box.acp([echo("x"), DONE] * 2, *PLAN)
    client.prompt()
    assert '"x"' in client.results[0] and remote.count_calls() == 1
    hosts.write_text("127.0.0.1 moving.test\n")
    client.prompt()
    assert "now on this one" in client.results[1] and not local.seen
