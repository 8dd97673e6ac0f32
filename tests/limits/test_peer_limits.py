"""Limits on servers, web pages and connections."""

import json
import select
import socket
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from edges import MIB, slow
from harness import DONE, YOLO, eventually, shell, write
from mockmodel import Call
from netrig import FAILED, Echo, Netproxy, Server, read_all, start_serve
from test_serve import Socket

LISTER = """
import json, sys
pages, each = map(int, sys.argv[1:])
for m in map(json.loads, sys.stdin):
    page = int(m.get("params", {}).get("cursor", 0))
    tools = [{"name": f"t{page}x{n}", "description": "wanted"} for n in range(each)]
    listing = {"tools": tools, **({"nextCursor": str(page + 1)} if page + 1 < pages else {})}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    result = {"initialize": hello, "tools/list": listing}.get(m["method"])
    body = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in m:
        print(json.dumps({"jsonrpc": "2.0", "id": m["id"], **body}), flush=True)
"""

# Reports, as a diagnostic, how many files it has open.
COUNTER = r"""
import json, sys
def send(**m):
    body = json.dumps(m).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.flush()
count = 0
while head := sys.stdin.buffer.readline():
    m = json.loads(sys.stdin.buffer.read(int(head.split()[1]) + 2))
    count -= m["method"] == "textDocument/didClose"
    if m["method"] == "textDocument/didOpen":
        count += 1
        found = [{"message": f"{count} open", "range": {"start": {"line": 0}}}]
        params = {"uri": m["params"]["textDocument"]["uri"], "diagnostics": found}
        send(method="textDocument/publishDiagnostics", params=params)
    elif "id" in m:
        send(id=m["id"], result={})
"""


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.mark.parametrize(
    "pages, each, fits", [(100, 50, True), (101, 1, False), (1, 5001, False)]
)
def test_tools_of_a_server(box, pages, each, fits):
    args = json.dumps(["-Sc", LISTER, str(pages), str(each)])
    box.config = f'[mcp_servers.many]\ncommand = "{sys.executable}"\nargs = {args}'
    (found,) = box.calls(Call("search_tool", {"query": "wanted"}))
    assert ("many__t" in found, "5000 tools or 100 pages" in found) == (fits, not fits)


@slow
def test_files_of_a_language_server(box):
    entry = {"command": sys.executable, "args": ["-Sc", COUNTER], "extensions": {".c": "c"}}
    box.write(box.grok / "lsp.json", json.dumps({"counter": entry}))
    large = write("past.c", "x" * (4 * MIB + 1)), write("at.c", "x" * 4 * MIB)
    box.model_config = "context_window = 100000000"
    past, at, *_, last = box.calls(*large, [write(f"{n}.c", "") for n in range(64)])
    assert " open" not in past and "1 open" in at and "64 open" in last


class Pages(Echo):
    def do_GET(self):
        kind, number = self.path.split("/")[1:]
        self.close_connection, left = True, int(number)
        if kind == "hop" and left:
            self.wfile.write(b"HTTP/1.0 302 X\r\nLocation: %d\r\n\r\n" % (left - 1))
            return
        if kind == "tangle":  # the parser compares each attribute with all before it
            self.wfile.write(b"HTTP/1.0 200 X\r\nContent-Type: text/html\r\n\r\n")
            self.wfile.write(b"<p " + b" ".join(b"a%d" % n for n in range(left)) + b">")
            return
        self.wfile.write(b"HTTP/1.0 200 X\r\nContent-Type: text/plain\r\n\r\narrived")
        while kind == "drip" and not select.select([self.connection], [], [], 1)[0]:
            self.wfile.write(b".")
        self.rfile.read(kind == "stall")


def fetch(box, keep, *paths):
    box.config, site = "toolset.web_fetch.allow_local = true", keep(Server(Pages))
    calls = [Call("web_fetch", {"url": f"http://{site.host}/{path}"}) for path in paths]
    return box.run([calls, DONE], YOLO, timeout=200).results


def test_redirects(box, keep):
    at, past = fetch(box, keep, "hop/10", "hop/11")
    assert "arrived" in at and "10 redirects" in past


@slow
def test_a_page_that_never_ends(box, keep):
    assert ["in time" in text for text in fetch(box, keep, "stall/0", "drip/0")] == [True, True]


@slow
def test_a_page_that_takes_too_long_to_parse(box, keep):
    assert "tangled" in fetch(box, keep, "tangle/1000000")[0]


def test_hosts_asked_about(box):
    urls = " ".join(f"http://host.example.com:{port}" for port in range(2001, 2018))
    client = box.acp([shell(f"curl -s {urls}"), DONE], "--permission-mode", "auto")
    client.prompt()
    assert len(client.asked) == 16


@slow
def test_refusals_past_the_burst_are_still_answered(keep):
    net = keep(Netproxy(proxy=True, hosts=[]))
    answers = {net.send("CONNECT a.test:1 HTTP/1.1\r\n\r\n")[:12] for _ in range(230)}
    assert answers == {b"HTTP/1.1 403"} and len(net.records) == 230


@slow
def test_a_silent_client_or_host_of_the_proxy(keep):
    full = keep(socket.create_server(("127.0.0.1", 0), backlog=0))
    keep(socket.create_connection(full.getsockname()))  # the kernel ignores further ones
    host = "127.0.0.1:%d" % full.getsockname()[1]
    silent = keep(keep(Netproxy(proxy=True, hosts=[])).connect())
    silent.sendall(b"GET ")
    kind, why = keep(Netproxy(hosts=[host], private=True)).dial(host)
    assert kind == FAILED and "time" in why
    assert read_all(silent).startswith(b"HTTP/1.1 400")


@pytest.fixture
def served(box):
    box.configure()
    return start_serve(box)[1:]


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), 60)


@slow
def test_clients_of_serve(served, keep):
    first, second, *_ = [keep(Socket(*served)) for _ in range(129)]  # room is checked one ahead
    last = keep(connect(served[0]))
    last.sendall(b"GET / HTTP/1.1\r\n\r\n")
    assert first.call("initialize", protocolVersion=1)
    assert not select.select([last], [], [], 1)[0]
    first.close()
    second.close()
    assert last.recv(12) == b"HTTP/1.1 404"


@slow
def test_serve_drops_the_silent_and_the_deaf(box, served, keep):
    silent, deaf = keep(connect(served[0])), keep(Socket(*served, cwd=box.ws))
    deaf.call("initialize", protocolVersion=1)
    deaf.send(id="x" * 30 * MIB, method="initialize", params={"protocolVersion": 1})
    assert silent.recv(1) == b""
    port = ":%04X 0100007F:%04X 01" % (urlsplit(served[0]).port, deaf.sock.getsockname()[1])
    table = Path("/proc/self/net/tcp")
    assert port in table.read_text()
    eventually(lambda: port not in table.read_text(), 90)
