"""Static web servers on loopback."""

import functools
import http.server
import threading
from contextlib import contextmanager

import pytest

PAGE = "hello from outside"


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serve_directory(address, directory):
    """Yield the server's "address:port"."""
    handler = functools.partial(Handler, directory=directory)
    with http.server.ThreadingHTTPServer((address, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield f"{address}:{server.server_port}"
        server.shutdown()


@pytest.fixture
def site(box):
    """Serves PAGE at an address that clients do not take for their own loopback."""
    page = box.write(box.top / "site/index.html", PAGE)
    with serve_directory("127.0.0.2", page.parent) as address:
        yield address
