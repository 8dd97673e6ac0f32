"""Real programs in the real sandbox, through the proxy, against servers on loopback."""

import base64
import hashlib
import io
import json
import os
import shutil
import ssl
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from harness import DONE, YOLO, shell
from netrig import Corporate, Echo, Server, certificate, list_connections, splice

# The sandbox keeps 127.0.0.1 for itself, so the servers use another loopback address.
ADDRESS = "127.0.0.2"


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


def allow(box, *hosts):
    text = f"[profiles.net]\nextends = 'workspace'\nallowed_domains = {json.dumps(hosts)}\n"
    box.write(box.grok / "sandbox.toml", text)


def run(box, script):
    return box.command("sandbox", "run", "--sandbox", "net", "--", "bash", "-ec", script)


def tls_for(box, name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate(box.ws, name))
    return context


@pytest.fixture
def files(box, keep):
    (box.top / "www").mkdir()
    handler = partial(Files, directory=box.top / "www")
    # Given an address rather than a name, npm checks the certificate against the proxy's.
    tls = tls_for(box, f"IP:{ADDRESS},IP:127.0.0.1")
    server = keep(Server(handler, ADDRESS, tls))
    allow(box, server.host)
    return f"https://{server.host}"


def test_curl_reaches_the_allowed_host_and_no_other(box, keep):
    site, other = keep(Server(Echo, ADDRESS)), keep(Server(Echo, ADDRESS))
    allow(box, site.host)
    socks = 'curl -sS -x "socks5h://${http_proxy#*//}"'
    assert run(box, f"curl -sS {site.host}; {socks} {site.host}").stdout == "hellohello"
    refused = run(box, f"curl -sSf {other.host}")
    assert refused.code and f"stopped a connection to {other.host}" in refused.stderr
    assert run(box, f"curl -sS --noproxy '*' {site.host}").stdout == "hello"
    assert run(box, f"curl -sS --noproxy '*' {other.host}").code and not other.seen
    outcomes = [(record["host"], record["outcome"]) for record in list_connections(box)]
    connected, stopped = (site.host, "connected"), (other.host, "refused")
    assert outcomes == [connected, connected, stopped, connected, stopped]


def test_git_clones(box, files):
    box.write("README", "text\n")
    box.repo()
    box.git("clone", "-q", "--bare", ".", box.top / "www/repo.git")
    box.git("update-server-info", cwd=box.top / "www/repo.git")
    done = run(box, f"GIT_SSL_CAINFO=$PWD/cert.pem git clone -q {files}/repo.git copy")
    assert (box.ws / "copy/README").read_text() == "text\n", done.stderr


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_installs(box, files):
    package, archive = {"name": "pad", "version": "1.0.0"}, io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(box.write(box.top / "manifest", json.dumps(package)), "package/package.json")
    box.write(box.top / "www/pad.tgz", archive.getvalue())
    digest = base64.b64encode(hashlib.sha512(archive.getvalue()).digest()).decode()
    version = package | {"dist": {"tarball": f"{files}/pad.tgz", "integrity": f"sha512-{digest}"}}
    index = {"name": "pad", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    box.write(box.top / "www/pad", json.dumps(index))
    box.write("package.json", "{}")
    box.env["PATH"] += f":{os.path.dirname(shutil.which('npm'))}"
    quiet = "--fetch-retries 0 --no-audit --no-fund --no-update-notifier"
    done = run(box, f"npm install {quiet} --cafile cert.pem --registry {files} pad")
    assert (box.ws / "node_modules/pad/package.json").exists(), done.stderr


@pytest.mark.skipif(not os.environ.get("BULKHEAD_SLOW"), reason="needs BULKHEAD_SLOW=1")
@pytest.mark.parametrize("command", ["java Get.java", "node get.mjs"])
def test_java_and_node_use_the_proxy(box, keep, command):
    """Node reads the proxy variables from 22.21 on."""
    site, proxy = keep(Server(Echo)), keep(Server(Corporate))
    box.env["ALL_PROXY"], url = f"me:p%40ss@{proxy.host}", f"http://site.test:{site.port}"
    allow(box, "site.test")
    copy = f'new java.net.URL("{url}").openStream().transferTo(System.out);'
    main = "public static void main(String[] a) throws Exception"
    box.write("Get.java", f"class Get {{ {main} {{ {copy} }} }}")
    box.write("get.mjs", f'process.stdout.write(await (await fetch("{url}")).text())')
    box.env["PATH"] = os.environ["PATH"]
    done = run(box, command)
    assert done.stdout == "hello", done.stderr


def test_auto_asks_once_for_each_host(box, keep):
    site, other = keep(Server(Echo, ADDRESS)), keep(Server(Echo, ADDRESS))
    calls = [shell(f"curl -sS {server.host}") for server in (site, site, other)]
    client = box.acp([*calls, DONE], "--permission-mode", "auto")
    client.prompt(answers=["allow-once", "reject-once"])
    assert ["hello" in result for result in client.results] == [True, True, False]
    assert len(client.asked) == 2 and not other.seen


@pytest.mark.parametrize("where", ["environment", "config"])
def test_everything_goes_through_a_corporate_proxy(box, keep, where):
    """No name resolves here, and only the private CA vouches for the model."""
    proxy, site = keep(Server(Corporate)), keep(Server(Echo))
    mock = box.serve([shell(f"curl -sS -p http://site.test:{site.port}"), DONE])
    port = int(mock.url.rpartition(":")[2])
    front = keep(Server(lambda sock, *_: splice(sock, port), tls=tls_for(box, "DNS:model.test")))
    allow(box, "site.test")
    box.config = f'network.ca_file = "{box.ws}/cert.pem"\n'
    if where == "config":
        box.config += f'network.proxy = "http://me:p%40ss@{proxy.host}"'
    else:
        box.env["HTTPS_PROXY"] = f"http://me:p%40ss@{proxy.host}"
    box.configure(f"https://model.test:{front.port}")
    done = box.command("-p", "go", "--always-approve", "--sandbox", "net")
    assert done.code == 0 and "hello" in mock.results()[0], done.stderr
    assert set(proxy.seen) == {f"model.test:{front.port}", f"site.test:{site.port}"}
    assert "p%40ss" not in json.dumps(list_connections(box))


def test_commands_with_an_open_network_use_the_configured_proxy(box, keep):
    proxy, site = keep(Server(Corporate)), keep(Server(Echo))
    box.config = f'network.proxy = "http://me:p%40ss@{proxy.host}"'
    call = shell(f"curl -sS -p http://site.test:{site.port}; env")
    (result,) = box.calls(call, flags=(YOLO, "--sandbox", "workspace"))
    assert "hello" in result and "p%40ss" not in result
    assert list(proxy.seen) == [f"site.test:{site.port}"]
