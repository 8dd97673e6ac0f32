"""The sandbox lets everyday work through, and explains what it stops."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import hosts
import pytest
import web_server
from harness import DONE, YOLO, eventually, read, shell, write
from hosts import on, outcomes, profile, python, sh, turns

host, site = hosts.host, web_server.site


def needs(box, *programs):
    """Put the programs on the box's PATH, or skip."""
    for program in programs:
        found = shutil.which(program) or pytest.skip(f"needs {program}")
        box.env["PATH"] += f":{Path(found).parent}"


PROJECTS = {
    "make": (
        "make cc",
        {"a.c": "int main(void) { return 0; }", "Makefile": "test: a\n\t./a\n"},
        "make -s",
    ),
    "cmake": (
        "cmake cc make",
        {
            "a.c": "int main(void) { return 0; }",
            "CMakeLists.txt": "cmake_minimum_required(VERSION 4.4)\nproject(a C)\n"
            "add_executable(a a.c)\nenable_testing()\nadd_test(a a)\n",
        },
        "cmake -B b -DCMAKE_C_COMPILER_WORKS=1 && make -sC b all test",
    ),
    "python": (
        "python3",
        {"test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def test(self): pass\n"},
        "python3 -m unittest && mkdir -p $XDG_CACHE_HOME/x $UV_CACHE_DIR $GOMODCACHE",
    ),
    "node": (
        "npm node",
        {
            "dep/package.json": '{"name": "dep", "version": "1.0.0"}',
            "dep/index.js": "",
            "package.json": "{}",
            ".npmrc": "update-notifier=false",
        },
        "tar czf dep.tgz dep && npm i --offline --no-audit ./dep.tgz && node -r dep -e 0",
    ),
    "rust": (
        "cargo cc",
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/main.rs": "fn main() {}\n#[test]\nfn t() {}\n",
        },
        "cargo test --offline",
    ),
    "java": (
        "javac java",
        {
            "A.java": "class A { public static void main(String[] a) throws Exception {"
            'java.io.File.createTempFile("abc", null); } }'
        },
        "javac -J-XX:TieredStopAtLevel=1 A.java && java A",
    ),
}


@pytest.mark.parametrize(
    "name, host",
    [(name, hosts.FULL) for name in PROJECTS] + [("make", hosts.OLDEST), ("java", hosts.CONTAINER)],
    indirect=["host"],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_real_project_builds_and_leaves_home_alone(box, host, name):
    programs, files, command = PROJECTS[name]
    needs(box, *programs.split())
    box.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    for path, text in files.items():
        box.write(path, text)
    (result,) = sh(box, f"{command} && echo built")
    assert "built" in result and "sandbox" not in result
    assert os.listdir(box.home) == [".grok"]


def test_caches_last_for_the_project_and_the_real_ones_are_read_only(box):
    box.write(box.home / ".cargo/config.toml", "mirror = 1")
    sh(box, "mkdir -p $npm_config_cache; echo > $npm_config_cache/entry")
    attempts = {"kept": "cat $npm_config_cache/entry", "real": "touch ~/.cargo/x"}
    attempts["settings"] = "grep mirror $CARGO_HOME/config.toml"
    attempts["through the link"] = "echo >> $CARGO_HOME/config.toml"
    assert outcomes(box, attempts) == {"kept", "settings"}
    box.ws = box.write(box.top / "other/file", "").parent
    assert outcomes(box, attempts) == {"settings"}


SOCKETS = """import asyncio, os, socket
async def main():
    server = await asyncio.start_unix_server(lambda r, w: w.write(b"hi"), "own")
    reader, _ = await asyncio.open_unix_connection("own")
    assert await reader.read(2) == b"hi"
asyncio.run(main())
os.unlink("own")"""
POOL = """import multiprocessing as m
with m.get_context("fork").Pool(1) as pool:
    assert pool.map(abs, [-1]) == [1]"""
SHM = """import os, _posixshmem as p
os.write(p.shm_open("/%s", os.O_CREAT | os.O_RDWR, 0o600), b"kept")
assert os.read(p.shm_open("/%s", os.O_RDONLY, 0), 9) == b"kept" """
PTY = """import os
pid, master = os.forkpty()
if not pid:
    os.execvp("sh", ["sh", "-c", "test -t 0 && stty size && echo hi > /dev/tty"])
assert not os.waitpid(pid, 0)[1] and os.read(master, 99).startswith(b"0 0")"""


@on(*hosts.ALL, hosts.OLD_DOCKER)
def test_own_sockets_temp_shared_memory_and_terminals(box, host):
    name = box.top.name
    attempts = {
        "mktemp": "mktemp",
        "sockets": python(SOCKETS),
        "tmp": "rm $(mktemp -p /tmp)",
        "pool": python(POOL),
        "shm": python(SHM % (name, name)),
        "pty": python(PTY),
    }
    lost = set() if host.mounts else {"tmp"}
    assert outcomes(box, attempts, "strict") == set(attempts) - lost
    assert not Path("/dev/shm", name).exists()


# Puts the box's own directories in place of /dev/shm and /dev/pts, and opens terminal 0.
DECOY_DEVICES = """import os, subprocess, sys
mounts = "mount -t devpts none ../pts && mount -B ../pts /dev/pts && mount -B ../shm /dev/shm"
subprocess.run(mounts, shell=True, check=True)
os.chmod(os.openpty()[1], 0o666)
sys.exit(subprocess.call(sys.argv[1:]))"""


@on(hosts.FULL, hosts.CONTAINER, hosts.UBUNTU)
def test_the_hosts_shared_memory_and_terminals_stay_out_of_reach(box, host):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    box.write(box.top / "shm/decoy", "", 0o666)
    (box.top / "pts").mkdir()
    box.launcher = ["unshare", "-m", "python3", "-Ic", DECOY_DEVICES, *box.launcher]
    shm = "import _posixshmem as p; p.shm_open('/decoy', 2, 0)"
    attempts = {"shm": python(shm), "terminal": "echo > /dev/pts/0"}
    assert outcomes(box, attempts) == set()
    assert outcomes(box, attempts, "off") == set(attempts)


@on(hosts.FULL, hosts.ORDINARY)
def test_tmp_is_private_lasts_for_the_session_and_is_what_file_tools_see(box, host):
    name = f"/tmp/{box.top.name}-private"
    results = box.calls(
        shell(f"echo one > {name}"), read(name), write(name, "two"), shell(f"cat {name}")
    )
    assert "one" in results[1] and "two" in results[3]
    assert not os.path.exists(name) and not list((box.grok / "bulkhead/tmp").iterdir())


SERVER = "python3 -IS -c \"import _socket as s, time; a = s.socket(); a.bind(('127.0.0.1', 8123));"
SERVER += " a.listen(); open('up', 'w'); time.sleep(60)\" >/dev/null 2>&1 &"
SERVER += " until test -e up; do sleep 0.01; done"


@on(hosts.FULL, hosts.ORDINARY)
def test_a_server_from_one_call_answers_the_next_with_the_network_blocked(box, host):
    client = "exec 3<>/dev/tcp/127.0.0.1/8123 && echo answered"
    _, result = sh(box, SERVER, client, profile="strict")
    assert "answered" in result


@on(hosts.FULL, hosts.CONTAINER)
def test_git_status_is_unchanged_during_a_call_and_after_a_kill(box, host):
    box.write(".gitignore", "up")
    box.repo()
    box.serve([shell("touch up; sleep 60"), DONE])
    monitor = box.start("-p", "go", YOLO)
    eventually((box.ws / "up").exists)
    assert box.git("status", "--porcelain", "--ignored") == "!! up\n"
    monitor.send_signal(signal.SIGKILL)
    monitor.wait()
    assert box.git("status", "--porcelain", "--ignored") == "!! up\n"


@on(hosts.FULL, hosts.CONTAINER)
def test_a_checkout_that_changes_agent_settings_completes(box, host):
    box.write(".grok/config.toml", "# one")
    box.repo()
    box.write(".grok/config.toml", "# two")
    box.git("commit", "-qam", "two")
    (result,) = sh(box, "git checkout -q HEAD~ && cat .grok/config.toml")
    assert "# one" in result and box.git("status", "--porcelain") == ""


def test_java_and_node_reach_an_allowed_host(box, site):
    needs(box, "java", "node")
    box.write(
        "A.java",
        "class A { public static void main(String[] a) throws Exception {"
        "new java.net.URL(a[0]).openStream().transferTo(System.out); } }",
    )
    commands = [f"java -Dhttp.nonProxyHosts= A.java http://{site}/"]
    if b"use-env-proxy" in subprocess.check_output(["node", "--help"]):
        commands += [f"node -e 'fetch(\"http://{site}/\").then(r => r.text()).then(console.log)'"]
    results = sh(box, *commands, profile=profile(box, f'allowed_domains = ["{site}"]'))
    assert all("hello from" in result for result in results), results


def test_auto_asks_once_for_a_new_host(box, site):
    fetch = shell(f"curl -s http://{site}/ -o page; cat page")
    client = turns(box, fetch, fetch, flags=("--permission-mode", "auto"))
    assert "hello from" in client.step("allow-once") and "hello from" in client.step()
    assert len(client.asked) == 1 and site in str(client.asked)


@on(hosts.FULL, hosts.UBUNTU)
def test_a_refusal_names_the_narrowest_grant_and_other_failures_do_not(box, host):
    box.write(box.home / ".aws/config", "")
    box.write("script", "true")
    box.env["NPM_TOKEN"] = "private"
    refusals = {
        "echo > ~/out.txt": f'{{"write":["{box.home}/out.txt"]}}',
        "mkdir ~/.tool": f'{{"write":["{box.home}/.tool"]}}',
        "mkdir ~/'a b' 2>&1 | tail": f'{{"write":["{box.home}/a b"]}}',
        "touch ~/.aws/new": f'{{"write":["{box.home}/.aws/new"]}}',
        "cat ~/.aws/config": f'{{"read":["{box.home}/.aws/config"]}}',
        "cat ~/.grok/config.toml": "No grant allows",
        ": ${NPM_TOKEN:?}": '{"env":["NPM_TOKEN"]}',
    }
    if host.mounts:
        box.repo()
        refusals["git remote add o /o"] = f'{{"write":["{box.ws}/.git/config"]}}'
    ordinary = "cat missing", "./script", "cd /nonexistent/x", "echo Permission denied; false"
    ordinary += ("echo 'a.c: Permission denied' | cat",)
    results = sh(box, *refusals, *ordinary)
    for advice, result in zip(refusals.values(), results):
        assert advice in result
    assert not [result for result in results[len(refusals):] if "sandbox" in result]


@on(hosts.FULL, hosts.CONTAINER)
@pytest.mark.parametrize("name", ["off", "devbox"])
def test_where_tmp_is_the_hosts_every_tool_sees_the_same_file(box, host, name):
    with tempfile.TemporaryDirectory(dir="/tmp") as decoy:
        path = f"{decoy}/file"
        calls = write(path, "one"), shell(f"cat {path}"), shell(f"echo two > {path}"), read(path)
        client = turns(box, *calls, flags=("--sandbox", name))
        results = [client.step("allow-once") for _ in calls]
        assert "one" in results[1] and "two" in results[3], results
        assert Path(path).read_text() == "two\n"


@on(hosts.FULL, hosts.CONTAINER)
def test_a_refusal_names_a_file_given_without_a_path(box, host):
    box.write("old", "")
    commands = {"touch new": "new", "rm old": "old", "mkdir -p a/b": "a", "echo > w": "w"}
    for name, result in zip(commands.values(), sh(box, *commands, profile="read-only")):
        assert f"stopped writing {box.ws}/{name}." in result
