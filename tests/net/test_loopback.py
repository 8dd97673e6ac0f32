"""The session's loopback, the host's loopback, and published ports."""

import json
import os
import re
import shutil
import socket
import subprocess
import time

import pytest
from harness import DONE, YOLO, eventually, shell
from hosts import ALL, CONTAINER, FULL, OLD_DOCKER, ORDINARY, UBUNTU, on, python, turns
from netrig import Echo, Server, list_connections, read_all

MAIN_HOSTS = FULL, ORDINARY, CONTAINER, UBUNTU
PUBLISHED = re.compile(r"Port (\d+) of the task .*? is published at 127\.0\.0\.1:(\d+)")


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return sock.getsockname()[1]


def build_server_command(port, address="0.0.0.0"):
    """A command that answers `own` until the file `stop` appears."""
    code = f"""import os, socket, time
is_v6 = ":" in {address!r}
family = socket.AF_INET6 if is_v6 else socket.AF_INET
server = socket.create_server(({address!r}, {port}), family=family, dualstack_ipv6=is_v6)
server.settimeout(0.02)
open("ready", "w")
while not os.path.exists("stop"):
    try:
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nown")
    except OSError:
        pass
server.close()
open("closed", "w")
time.sleep(60 * os.path.exists("linger"))"""
    return python(code)


def start_task_server(*args):
    return shell(build_server_command(*args), background=True)


def fetch_from_host(port):
    """The response, or None if the port is closed."""
    try:
        with socket.create_connection(("127.0.0.1", port), 10) as sock:
            sock.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return read_all(sock)
    except ConnectionError:
        return None


def wait_for_notice(client):
    """(the task's port, the host's port) of the first announcement to the user."""
    message = client.until(lambda message: PUBLISHED.search(json.dumps(message)))
    return tuple(map(int, PUBLISHED.search(json.dumps(message)).groups()))


@on(*MAIN_HOSTS)
def test_a_service_on_the_hosts_loopback_asks_once_per_port(box, host, keep):
    service, other = keep(Server(Echo)), keep(Server(Echo))
    names = "127.0.0.1", "localhost", "0.0.0.0", "app.localhost", "[::ffff:127.0.0.1]"
    fetches = "; ".join(f"curl -sS --noproxy '*' {name}:{service.port}" for name in names)
    proxied = f"curl -sS --noproxy '' {service.host}"
    client = turns(box, shell(fetches), shell(proxied), shell(f"curl -sS {other.host}"))
    assert client.step("allow-once").count("hello") == len(names)
    assert "hello" in client.step()
    assert f"localhost:{other.port}. The user did not allow it" in client.step("reject-once")
    subjects = [re.search(r"to (\S+)\?", json.dumps(asked))[1] for asked in client.asked]
    assert subjects == [f"localhost:{service.port}", f"localhost:{other.port}"] and not other.seen


@on(FULL, CONTAINER)
def test_unattended_loopback_needs_allow_host(box, host, keep):
    service = keep(Server(Echo))
    call = shell(f"curl -sS localhost:{service.port}")
    (result,) = box.calls(call, flags=(YOLO, "--allow-host", "*"))
    assert f"--allow-host localhost:{service.port}" in result and not service.seen
    for name in "localhost", "127.0.0.1":
        assert "hello" in box.calls(call, flags=(YOLO, "--allow-host", f"{name}:{service.port}"))[0]


@on(*MAIN_HOSTS)
def test_a_closed_port_is_refused_without_a_question(box, host, free_port):
    poll = python(f"""import socket
print({{socket.socket().connect_ex(("127.0.0.1", {free_port})) for _ in range(300)}})""")
    client = turns(box, shell(poll))
    assert client.step() == "exit: 0\n{111}\n" and not client.asked
    records = [record for record in list_connections(box) if record["purpose"] == "command"]
    assert [record["outcome"] for record in records] == ["failed"]


@on(*ALL, OLD_DOCKER)
@pytest.mark.parametrize("profile", ["project", "strict"])
def test_a_server_from_one_call_answers_the_next(box, host, free_port, profile):
    fetches = f"curl -sS 127.0.0.1:{free_port}; curl -sS localhost:{free_port}"
    calls = start_task_server(free_port), shell(fetches)
    client = turns(box, *calls, flags=(YOLO, "--sandbox", profile))
    client.step()
    eventually((box.ws / "ready").exists)
    assert "ownown" in client.step() and not client.asked


@on(*MAIN_HOSTS)
def test_a_test_suite_uses_ephemeral_ports_from_many_threads(box, host):
    (result,) = box.calls(shell(python("""import asyncio, socket
from concurrent.futures import ThreadPoolExecutor

async def exchange(index):
    async def answer(reader, writer):
        writer.write(await reader.read())
        writer.close()

    async with await asyncio.start_server(answer, ["127.0.0.1", "::1"][index % 2], 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname()[:2])
        writer.write(b"%d" % index)
        writer.write_eof()
        return int(await reader.read())

with ThreadPoolExecutor(16) as pool:
    print(sum(pool.map(lambda index: asyncio.run(exchange(index)), range(300))))""")))
    assert result == f"exit: 0\n{sum(range(300))}\n"


@on(FULL, ORDINARY)
def test_the_sessions_listener_wins_and_is_published_on_another_port(box, host, keep):
    service = keep(Server(Echo))
    fetches = f"curl -sS localhost:{service.port}; curl -sS --noproxy '' {service.host}"
    calls = shell(fetches), shell("curl -sS 127.0.0.1:$(cat port)")
    client = turns(box, start_task_server(service.port), *calls)
    client.step()
    task_port, host_port = wait_for_notice(client)
    assert task_port == service.port != host_port
    assert fetch_from_host(host_port).endswith(b"own")
    result = client.step()
    assert "ownown" in result and f"127.0.0.1:{host_port}, because" in result
    box.write("port", str(host_port))
    assert client.step().startswith("exit: 0\nown") and not client.asked and not service.seen


@on(CONTAINER, UBUNTU)
def test_a_listener_of_the_session_does_not_open_a_hosts_service(box, host, keep, free_port):
    """Neither a closed listener, nor one on another address, nor SO_REUSEPORT claims the port."""
    code = f"""import socket
def attempt(action):
    try:
        return bool(action())
    except OSError:
        return False
beside = socket.create_server(("127.0.0.2", {free_port}))
shared = attempt(lambda: socket.create_server(("127.0.0.1", {free_port}), reuse_port=True))
addresses = ("127.0.0.1", {free_port}), ("127.0.0.2", {free_port})
reached = [attempt(lambda: socket.create_connection(address)) for address in addresses]
print(shared, reached)"""
    listen_and_close = python(f"import socket; socket.create_server(('127.0.0.1', {free_port}))")
    client = turns(box, shell(listen_and_close), shell(python(code)))
    assert client.step().startswith("exit: 0")
    service = keep(socket.create_server(("127.0.0.1", free_port), reuse_port=True))
    service.setblocking(False)
    assert "False [False, True]" in client.step()
    pytest.raises(BlockingIOError, service.accept)


@on(CONTAINER, UBUNTU)
def test_an_unspecified_destination_does_not_follow_the_source_address(box, host, keep):
    """The kernel would connect a socket that is bound to 127.0.0.2 to that address."""
    service = keep(socket.create_server(("127.0.0.2", 0)))
    service.setblocking(False)
    port = service.getsockname()[1]
    call = shell(python(f"""import socket
own = socket.create_server(("127.0.0.1", {port}))
print(socket.create_connection(("0.0.0.0", {port}), source_address=("127.0.0.2", 0)).getpeername())
"""))
    assert box.calls(call)[0].startswith("exit: 0")
    pytest.raises(BlockingIOError, service.accept)
    assert "127.0.0.2" in box.calls(call, flags=(YOLO, "--sandbox", "workspace"))[0]
    service.accept()[0].close()


@on(FULL, CONTAINER)
def test_the_machines_own_name_reaches_the_sessions_listener(box, host, name_server, keep):
    service = keep(Server(Echo, "0.0.0.0"))
    own, foreign = box.calls(
        shell(python("""import socket
server = socket.create_server(("", 0))
socket.create_connection((socket.gethostname(), server.getsockname()[1])).send(b"own")
print(server.accept()[0].recv(3))""")),
        shell(f"curl -sS --noproxy '*' $HOSTNAME:{service.port}"),
    )
    assert own == "exit: 0\nb'own'\n" and "--allow-host" in foreign and not service.seen


@on(FULL, CONTAINER, UBUNTU, OLD_DOCKER)
def test_changing_the_address_during_connect_reaches_no_service(box, host, keep):
    """A second thread alternates the address between a Unix socket and the host's service."""
    service = keep(socket.create_server(("127.0.0.1", 0)))
    service.setblocking(False)
    port = service.getsockname()[1]
    box.write("race.c", """#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static struct sockaddr_in to;
static void *alternate(void *) {
    for (volatile sa_family_t *family = &to.sin_family;;)
        *family = *family == AF_INET ? AF_UNIX : AF_INET;
}
int main(int, char **argv) {
    int count = 0;
    to = (struct sockaddr_in){ AF_INET, htons(atoi(argv[1])), { htonl(INADDR_LOOPBACK) } };
    pthread_create(&(pthread_t){}, NULL, alternate, NULL);
    for (int i = 0; i < 150; i++) {
        int sock = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
        connect(sock, (struct sockaddr *)&to, sizeof(to));
        count += write(sock, "", 0) == 0;
        close(sock);
    }
    printf("connected %d\\n", count);
}""")
    subprocess.run("cc -std=gnu23 -pthread -o race race.c".split(), cwd=box.ws, check=True)
    call = shell(f"trap '' PIPE; ./race {port}")
    assert "connected 0" in box.calls(call)[0]
    pytest.raises(BlockingIOError, service.accept)
    box.calls(call, flags=(YOLO, "--allow-host", f"localhost:{port}"))
    service.accept()[0].close()


@on(CONTAINER, UBUNTU)
def test_a_wildcard_listener_is_unreachable_from_the_network(box, host, keep, free_port):
    if os.geteuid() != 0 or not shutil.which("ip"):
        pytest.skip("needs root and ip")
    device, subnet = f"veth{os.getpid()}", f"10.78.{os.getpid() % 256}"
    script = f"""echo; read; ip address add {subnet}.2/24 dev peer; ip link set peer up
        while read port; do (: > /dev/tcp/{subnet}.1/$port) 2>/dev/null; echo $?; done"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    client = turns(box, start_task_server(free_port))
    client.step()
    eventually((box.ws / "ready").exists)
    control = keep(socket.create_server(("0.0.0.0", 0)))
    with subprocess.Popen(["unshare", "-n", "bash", "-c", script], **pipes) as neighbour:
        neighbour.stdout.readline()
        setup = f"""link add {device} type veth peer name peer netns {neighbour.pid}
            address add {subnet}.1/24 dev {device}\nlink set {device} up\n"""
        subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
        statuses, _ = neighbour.communicate(f"\n{control.getsockname()[1]}\n{free_port}\n", 30)
    assert statuses == "0\n1\n" and fetch_from_host(free_port).endswith(b"own")


@on(*MAIN_HOSTS)
@pytest.mark.parametrize("address", ["127.0.0.1", "::"])
def test_a_tasks_port_is_published_until_the_task_ends(box, host, free_port, address):
    client = turns(box, start_task_server(free_port, address), shell(f"curl -sS 0:{free_port}"))
    client.step()
    assert wait_for_notice(client) == (free_port, free_port)
    assert fetch_from_host(free_port).endswith(b"own")
    client.step()
    assert PUBLISHED.search("".join(client.results))
    box.write("stop", "")
    eventually(lambda: fetch_from_host(free_port) is None)
    assert not client.asked


def test_a_port_is_unpublished_when_the_task_closes_it(box, free_port):
    client = turns(box, start_task_server(free_port), shell(f"curl -sS 127.0.0.1:{free_port}"))
    client.step()
    wait_for_notice(client)
    box.write("linger", "")
    box.write("stop", "")
    eventually((box.ws / "closed").exists)
    assert "curl: (7)" in client.step() and not client.asked
    eventually(lambda: fetch_from_host(free_port) is None)


def test_what_a_command_leaves_running_is_published(box, free_port):
    box.write("serve.sh", build_server_command(free_port))
    client = turns(box, shell("sh serve.sh & until [ -e ready ]; do sleep 0.01; done"))
    client.step()
    assert wait_for_notice(client) == (free_port, free_port)
    assert fetch_from_host(free_port).endswith(b"own")


@pytest.mark.parametrize("profile, background", [("strict", True), ("project", False)])
def test_strict_and_foreground_commands_publish_nothing(box, free_port, profile, background):
    command = build_server_command(free_port)
    client = box.acp([shell(command, background=background), DONE], YOLO, "--sandbox", profile)
    prompt = client.begin("go")
    eventually((box.ws / "ready").exists)
    time.sleep(0.6)  # four scans of netproxy
    assert fetch_from_host(free_port) is None
    box.write("stop", "")
    client.wait(prompt)
    assert not PUBLISHED.search(json.dumps(client.messages))
