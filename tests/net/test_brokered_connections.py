"""Commands, hooks and servers under `project`, with and without proxy variables."""

import json
import shutil
import socket
import subprocess
import threading
import time

import pytest
from harness import DONE, YOLO, eventually, shell
from hosts import ALL, CONTAINER, FULL, ORDINARY, UBUNTU, on, python
from netrig import PRIVATE_ADDRESS, PUBLIC_ADDRESS, Echo, Server, list_connections, read_all

MAIN_HOSTS = FULL, ORDINARY, CONTAINER, UBUNTU
CURL = "curl -sS --noproxy '*'"


@pytest.fixture
def site(keep, name_server):
    return keep(Server(Echo, PUBLIC_ADDRESS))


def run_with_hosts(box, hosts, *commands):
    flags = [word for name in hosts for word in ("--allow-host", name)]
    return box.calls(*map(shell, commands), flags=(YOLO, *flags))


def list_outcomes(box, purpose="command"):
    records = list_connections(box)
    return [(each["host"], each["outcome"]) for each in records if each["purpose"] == purpose]


def start_and_hold_question(client):
    """The prompt's id, and its first permission request, which stays open."""
    client.answers.append(None)
    prompt = client.begin("go")
    return prompt, client.until(lambda sent: sent.get("method") == "session/request_permission")


def allow_request(client, request):
    outcome = {"outcome": "selected", "optionId": "allow-once"}
    client.send(id=request["id"], result={"outcome": outcome})


def fetch_with_socket(name, port, family="AF_INET"):
    return python(f"""import socket
sock = socket.socket(socket.{family})
sock.connect(({name!r}, {port}))
sock.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
print(sock.makefile().read())""")


@on(*ALL)
def test_a_program_without_proxy_support_reaches_only_allowed_hosts(box, host, site, keep):
    other, name = keep(Server(Echo, PUBLIC_ADDRESS)), f"site.test:{site.port}"
    *allowed, by_name, by_address = run_with_hosts(
        box,
        [name, site.host],
        f"curl -sS {name}",
        f"{CURL} {name}",
        fetch_with_socket("site.test", site.port),
        fetch_with_socket(PUBLIC_ADDRESS, site.port),
        fetch_with_socket(f"::ffff:{PUBLIC_ADDRESS}", site.port, "AF_INET6"),
        fetch_with_socket("site.test", other.port),
        f"{CURL} {other.host}",
    )
    assert all("hello" in result for result in allowed), allowed
    assert "PermissionError" in by_name and f"--allow-host site.test:{other.port}" in by_name
    assert f"--allow-host {other.host}" in by_address and not other.seen
    refused = [(f"site.test:{other.port}", "refused"), (other.host, "refused")]
    connected = [(name, "connected")] * 3 + [(site.host, "connected")] * 2
    assert list_outcomes(box) == connected + refused


@on(*MAIN_HOSTS)
def test_dns_carries_nothing_out_for_a_host_that_is_not_allowed(box, host, site, name_server):
    send_query = python(f"""import socket
query = b"\\0\\1\\1\\0\\0\\1" + bytes(6) + b"\\6secret\\4test\\0\\0\\1\\0\\1"
for is_blocking in True, False:
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.setblocking(is_blocking)
    for send in sock.sendto, lambda data, to: sock.connect(to) or sock.send(data):
        try:
            send(query, {name_server.server_address})
        except OSError:
            pass
print("finished")""")
    lookups = f"getent hosts secret.site.test; {CURL} secret.test; curl -sS secret.test"
    allowed = f"{CURL} site.test:{site.port}"
    results = run_with_hosts(box, ["site.test"], lookups, send_query, allowed)
    assert "--allow-host secret.test:80" in results[0] and "finished" in results[1]
    assert "hello" in results[2]
    assert set(name_server.queries) == {"site.test", "site.test.corp.test"}


@on(FULL, CONTAINER)
def test_a_name_from_the_hosts_file_is_allowed_by_name(box, host, site):
    command = f"{CURL} alias.test:{site.port}"
    assert "hello" not in run_with_hosts(box, ["site.test"], command)[0]
    assert "hello" in run_with_hosts(box, ["alias.test"], command)[0]


@on(FULL, CONTAINER)
def test_a_failed_connection_keeps_its_errno_and_is_recorded(box, host, site):
    closed, absent = run_with_hosts(
        box, ["*.test"], fetch_with_socket("site.test", 9), fetch_with_socket("absent.test", 9)
    )
    assert "ConnectionRefusedError" in closed and "No route to host" in absent
    assert list_outcomes(box) == [("site.test:9", "failed"), ("absent.test:9", "failed")]


@on(FULL, CONTAINER)
@pytest.mark.parametrize("curl", ["curl -sS", CURL])
def test_a_private_address_of_an_allowed_name_needs_its_own_approval(
    box, host, name_server, keep, curl
):
    registry = keep(Server(Echo, PRIVATE_ADDRESS))
    command = f"{curl} internal.test:{registry.port}"
    (result,) = run_with_hosts(box, ["internal.test", "*"], command)
    assert f"--allow-host {registry.host}" in result and not registry.seen
    assert result.count("stopped a connection") == 1 and "address of internal.test" in result
    assert "hello" in run_with_hosts(box, ["internal.test", registry.host], command)[0]

    client = box.acp([shell(command), DONE], YOLO, "--allow-host", "internal.test")
    client.prompt(answers=["allow-once"])
    (question,) = map(json.dumps, client.asked)
    assert registry.host in question and "internal.test resolves to" in question
    assert "hello" in client.results[0]


@on(FULL, UBUNTU)
def test_concurrent_connections_wait_for_one_question(box, host, site):
    name = f"site.test:{site.port}"
    command = f"for i in $(seq 8); do curl -sS {name} & {CURL} {name} & done; wait"
    client = box.acp([shell(command, timeout=2000), DONE], YOLO)
    prompt, request = start_and_hold_question(client)
    time.sleep(2.2)  # longer than the command's timeout
    assert "seq 8" in json.dumps(request) and not site.seen
    allow_request(client, request)
    client.wait(prompt)
    assert client.results[0].count("hello") == 16 and len(client.asked) == 1


def test_an_answer_after_the_command_gave_up_serves_the_next_one(box, site):
    calls = shell(f"curl -sS -m 1 {site.host}"), DONE, shell(f"curl -sS {site.host}"), DONE
    client = box.acp(calls, YOLO)
    prompt, request = start_and_hold_question(client)
    client.wait(prompt)
    assert "still waits for the user's answer" in client.results[0] and not site.seen
    allow_request(client, request)
    client.prompt()
    assert "hello" in client.results[1] and len(client.asked) == 1 and len(site.seen) == 1


def test_the_timeout_runs_again_after_the_answer(box, site):
    client = box.acp([shell(f"{CURL} {site.host}; sleep 60", timeout=1000), DONE], YOLO)
    client.prompt(answers=["allow-once"])
    assert "timed out" in client.results[0] and "hello" in client.results[0]


def test_many_refusals_end_the_questions_but_do_not_block_an_allowed_host(box, site):
    command = f"for i in $(seq 40); do {CURL} host$i.test; done; {CURL} site.test:{site.port}"
    assert "hello" in run_with_hosts(box, ["site.test"], command)[0]
    client = box.acp([shell(command), DONE], YOLO, "--allow-host", "site.test")
    client.prompt()
    assert len(client.asked) == 16 and "hello" in client.results[0]


@on(FULL, CONTAINER)
def test_data_written_just_before_exit_is_delivered(box, host, name_server, keep):
    server, received = keep(socket.create_server((PUBLIC_ADDRESS, 0))), []
    port = server.getsockname()[1]
    call = shell(f"head -c 3000000 /dev/zero > /dev/tcp/site.test/{port}")
    client = box.acp([call, DONE], YOLO, "--allow-host", "site.test")
    reader = threading.Timer(0.2, lambda: received.append(read_all(keep(server.accept()[0]))))
    reader.daemon = True
    reader.start()
    client.prompt()
    assert len(eventually(lambda: received)[0]) == 3000000


@on(FULL, CONTAINER)
@pytest.mark.parametrize("program", ["ssh", "psql", "node", "go"])
def test_real_clients_reach_an_allowed_host(box, host, name_server, keep, program):
    """The server only records the first bytes of each protocol."""
    if not shutil.which(program, path=box.env["PATH"]):
        pytest.skip(f"needs {program}")
    server, received = keep(socket.create_server((PUBLIC_ADDRESS, 0))), []
    port = server.getsockname()[1]
    script = f'require("net").connect({port}, "site.test").end("from node")'
    command, expected = {
        "ssh": (f"ssh -F none -p {port} site.test", b"SSH-2.0-"),
        "psql": (f"psql 'host=site.test port={port} user=me sslmode=disable'", b"user\0me"),
        "node": (f"node -e '{script}'", b"from node"),
        "go": ("./client", b"from go"),
    }[program]
    if program == "go":
        dial = f'c, e := net.Dial("tcp", "site.test.:{port}"); if e != nil {{ panic(e) }}'
        main = f'func main() {{ {dial}; c.Write([]byte("from go")) }}'
        box.write("client.go", f'package main\nimport "net"\n{main}\n')
        env = box.env | {"CGO_ENABLED": "0", "GOPROXY": "off", "GOTOOLCHAIN": "local"}
        subprocess.run(["go", "build", "client.go"], cwd=box.ws, env=env, check=True)

    def receive():
        with server.accept()[0] as sock:
            received.append(sock.recv(4096))

    threading.Thread(target=receive, daemon=True).start()
    client = box.acp([shell(command), DONE], YOLO)
    client.prompt(answers=["allow-once"])
    assert len(client.asked) == 1 and f"site.test:{port}" in json.dumps(client.asked)
    assert expected in eventually(lambda: received)[0]


@on(FULL, CONTAINER)
def test_hooks_and_servers_are_refused_or_recorded_with_their_purpose(box, host, site):
    command = f"{CURL} site.test:{site.port} >&2"
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"{command}; true"}]}]}
    box.write(box.grok / "hooks/probe.json", json.dumps({"hooks": hooks}))
    box.config = f'[mcp_servers.probe]\ncommand = "sh"\nargs = ["-c", "{command}"]\n'
    for flags, outcome in ((), "refused"), (("--allow-host", "site.test"), "connected"):
        assert not site.seen
        client = box.acp([DONE], YOLO, *flags)
        client.prompt()
        for purpose in "hook", "server":
            expected = (f"site.test:{site.port}", outcome)
            eventually(lambda: client.prompt() and expected in list_outcomes(box, purpose))
        client.close()
    assert site.seen


@on(FULL, CONTAINER)
def test_a_jobs_proxy_has_no_listener_that_others_could_use(box, host, site):
    command = f"curl -sS site.test:{site.port}; echo $http_proxy > url; mv url proxy; sleep 60"
    client = box.acp([shell(command, background=True), DONE], YOLO, "--allow-host", "site.test")
    client.prompt()
    eventually((box.ws / "proxy").exists)
    assert len(site.seen) == 1
    with pytest.raises(ConnectionRefusedError):
        port = int((box.ws / "proxy").read_text().rpartition(":")[2])
        socket.create_connection(("127.0.0.1", port))


@on(CONTAINER, UBUNTU)
def test_no_datagram_or_fast_open_leaves_a_host_without_namespaces(box, host, site, keep):
    receiver = keep(socket.socket(type=socket.SOCK_DGRAM))
    receiver.bind((PUBLIC_ADDRESS, 0))
    receiver.setblocking(False)
    call = shell(python(f"""import socket
request = b"GET / HTTP/1.0\\r\\n\\r\\n"
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("", 0))
for attempt in (
    lambda: udp.sendto(b"x", {receiver.getsockname()}),
    lambda: socket.socket().sendto(request, socket.MSG_FASTOPEN, {site.server_address}),
):
    try:
        print("sent", attempt())
    except OSError:
        print("stopped")"""))
    assert box.calls(call)[0].count("stopped\n") == 2 and not site.seen
    pytest.raises(BlockingIOError, receiver.recv, 1)
    assert box.calls(call, flags=(YOLO, "--sandbox", "workspace"))[0].count("sent") == 2
    assert receiver.recv(1) == b"x" and eventually(lambda: site.seen)


@on(CONTAINER, UBUNTU)
@pytest.mark.parametrize("profile, expected", [("project", "nothing"), ("workspace", "datagram")])
def test_no_datagram_arrives_on_a_host_without_namespaces(box, host, keep, profile, expected):
    call = shell(python("""import os, select, socket
sock = socket.socket(type=socket.SOCK_DGRAM)
try:
    sock.setsockopt(socket.SOL_SOCKET, 27, 0)  # SO_DETACH_FILTER
except OSError:
    pass
sock.bind(("", 0))
os.symlink(str(sock.getsockname()[1]), "port")
while not os.path.exists("sent"):
    select.select([], [], [], 0.01)
print(sock.recv(8).decode() if select.select([sock], [], [], 0.2)[0] else "nothing")"""))
    client = box.acp([call, DONE], YOLO, "--sandbox", profile)
    prompt = client.begin("go")
    eventually((box.ws / "port").is_symlink)
    address = "127.0.0.1", int((box.ws / "port").readlink().name)
    keep(socket.socket(type=socket.SOCK_DGRAM)).sendto(b"datagram", address)
    box.write("sent", "")
    client.wait(prompt)
    assert client.results == [f"exit: 0\n{expected}\n"]
