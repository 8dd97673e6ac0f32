"""Servers on loopback, and a stand-in for the monitor that drives netproxy alone."""

import json
import os
import re
import select
import socket
import struct
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingUDPServer

from harness import BUILD

SETUP, YES, NO = 1, 2, 3
RECORD, ASK = 1, 2
DIAL_TLS, DIAL_PLAIN = 1, 2
SOCKET, REFUSED, FAILED = 1, 2, 3
# The name_server fixture routes these to loopback.
PUBLIC_ADDRESS, PRIVATE_ADDRESS = "198.51.100.77", "10.77.0.1"


def send_frame(sock, kind, id_, *strings):
    payload = b"".join(s.encode() + b"\0" for s in strings)
    sock.sendall(struct.pack(">IIBB", len(payload), id_, kind, 0) + payload)


def read_frame(sock):
    """(type, id, strings, descriptors), or None at the end."""
    head, fds, _, _ = socket.recv_fds(sock, 10, 1, socket.MSG_WAITALL)
    if not head:
        return None
    size, id_, kind, _ = struct.unpack(">IIBB", head)
    payload = sock.recv(size, socket.MSG_WAITALL) if size else b""
    return kind, id_, payload.decode().split("\0")[:-1], fds


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(1 << 16), b""))


class Netproxy:
    """`answers` go to its questions in turn; with `auditing` off, no record can be stored."""

    def __init__(self, **setup):
        self.records, self.asked, self.answers, self.auditing = [], [], [], True
        self.monitor, theirs = socket.socketpair()
        if setup.get("proxy"):
            other = socket.create_server(("127.0.0.1", 0), backlog=512)
            self.port = other.getsockname()[1]
        else:
            self.client, other = socket.socketpair()
        fds = theirs.fileno(), other.fileno()
        move = 'exec 100<&{} 101<&{}; exec "$0" 3<&100 4<&101 100<&- 101<&-'.format(*fds)
        program = BUILD / "libexec/bulkhead/netproxy"
        self.process = subprocess.Popen(["bash", "-c", move, program], pass_fds=fds)
        theirs.close()
        other.close()
        send_frame(self.monitor, SETUP, 0, json.dumps(setup))
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def _serve(self):
        while frame := read_frame(self.monitor):
            kind, id_, strings, _ = frame
            (self.records if kind == RECORD else self.asked).append(tuple(strings))
            yes = self.auditing if kind == RECORD else self.answers.pop(0)
            send_frame(self.monitor, YES if yes else NO, id_)

    def dial(self, host, kind=DIAL_TLS):
        """A connected socket, or (type, reason)."""
        send_frame(self.client, kind, 7, host)
        kind, _, strings, fds = read_frame(self.client)
        if kind != SOCKET:
            return kind, strings[0]
        sock = socket.socket(fileno=fds[0])
        sock.settimeout(30)
        return sock

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 30)

    def send(self, data):
        """All that the proxy answers."""
        with self.connect() as sock:
            sock.sendall(data.encode() if isinstance(data, str) else data)
            return read_all(sock)

    def curl(self, *args, scheme="http"):
        proxy = ["--noproxy", "", "-x", f"{scheme}://127.0.0.1:{self.port}"]
        env = {"PATH": os.environ["PATH"]}
        return subprocess.run(["curl", "-q", "-sSf", *proxy, *args], capture_output=True, env=env)

    def close(self):
        self.monitor.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        assert self.process.wait(10) == 0


class Server(ThreadingHTTPServer):
    """Runs until closed. `seen` is for its handler to fill."""

    request_queue_size = 512

    def __init__(self, handler, address="127.0.0.1", tls=None):
        super().__init__((address, 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.seen, self.port = [], self.server_address[1]
        self.host = f"{address}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def server_bind(self):
        self.socket.bind(self.server_address)  # without the lookup of its own name
        self.server_address = self.socket.getsockname()

    def close(self):
        self.shutdown()
        self.server_close()


class Echo(BaseHTTPRequestHandler):
    """Answers with the request's body, or with `hello`."""

    protocol_version = "HTTP/1.1"

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_GET(self):
        self.server.seen.append((self.path, dict(self.headers)))
        body = self.body() or b"hello"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class NameServer(ThreadingUDPServer):
    """Serves A records from `names` on port 53. `gates` hold back the answer for a name."""

    daemon_threads = True

    def __init__(self, address, names):
        super().__init__((address, 53), None)
        self.names, self.queries, self.gates = names, [], {}
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def finish_request(self, request, peer):
        (query, sock), labels, at = request, [], 12
        while size := query[at]:
            labels.append(query[at + 1:at + 1 + size].decode())
            at += 1 + size
        self.queries.append(name := ".".join(labels))
        if name in self.gates:
            self.gates[name].wait()
        found = self.names.get(name, []) if query[at + 2] == 1 else []
        flags = 0x8180 if name in self.names else 0x8183
        head = query[:2] + struct.pack(">5H", flags, 1, len(found), 0, 0)
        records = [struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(a) for a in found]
        sock.sendto(head + query[12:at + 5] + b"".join(records), peer)

    def close(self):
        self.shutdown()
        self.server_close()


def list_connections(box):
    """The details of the audit log's connection records."""
    records = map(json.loads, box.command("audit", "export").stdout.splitlines())
    return [record["detail"] for record in records if record["kind"] == "connection"]


def splice(client, port):
    with socket.create_connection(("127.0.0.1", port)) as server:
        other = {client: server, server: client}
        while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
            other[ready].sendall(data)


class Corporate(Echo):
    """A proxy for me:p@ss, to which every name is 127.0.0.1. It never closes first."""

    rbufsize = 0

    def admitted(self):
        if self.headers["Proxy-Authorization"] == "Basic bWU6cEBzcw==":
            return True
        self.send_error(407)
        return False

    def do_CONNECT(self):
        if self.admitted():
            self.server.seen.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            splice(self.connection, int(self.path.rpartition(":")[2]))
        self.close_connection = True

    def do_GET(self):
        if self.admitted():
            super().do_GET()
            self.close_connection = False


class CorporateSocks(StreamRequestHandler):
    """The same over SOCKS5."""

    rbufsize = 0

    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def handle(self):
        assert self.rfile.read(1) == b"\5" and 2 in self.counted()
        self.wfile.write(b"\5\2")
        good = (self.rfile.read(1), self.counted(), self.counted()) == (b"\1", b"me", b"p@ss")
        self.wfile.write(b"\1\0" if good else b"\1\1")
        if good:
            assert self.rfile.read(4) == b"\5\1\0\3"
            name, port = self.counted().decode(), int.from_bytes(self.rfile.read(2), "big")
            self.server.seen.append(f"{name}:{port}")
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            splice(self.connection, port)


def certificate(directory, name, kind=("ec", "-pkeyopt", "ec_paramgen_curve:P-256")):
    """(certificate, key) for `name`, as in DNS:a.test or IP:127.0.0.1."""
    cert, key = directory / "cert.pem", directory / "key.pem"
    directory.mkdir(exist_ok=True)
    command = ["openssl", "req", "-x509", "-newkey", *kind, "-nodes", "-subj", "/CN=test"]
    command += ["-addext", f"subjectAltName={name}", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


def start_serve(box, *flags):
    """(process, URL, generated secret or None) of a listening `agent serve`."""
    process, said = box.start("agent", "serve", "--bind", "127.0.0.1:0", *flags), ""
    while "serving ACP at" not in said:
        assert (line := process.stderr.readline().decode()), said
        said += line
    secret = re.search(r"secret: (\S+)", said)
    return process, said.split()[-1], secret and secret[1]
