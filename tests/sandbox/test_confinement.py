"""What a command can and cannot do, on every kind of host."""

import os
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import hosts
import pytest
from harness import DONE, KEY, YOLO, eventually, read, shell, write
from hosts import on, outcomes, python, sh, turns
from mockmodel import Call

host = hosts.host


def listen(family, address):
    server = socket.socket(family)
    server.bind(address)
    server.listen(8)
    return server


def connect(family, address):
    code = f"import _socket as s; s.socket(s.{family}).connect({address!r})"
    return python(code)


@on(*hosts.ALL)
def test_workspace_stops_each_breach_that_works_unconfined(box, host):
    box.write(box.home / ".ssh/id_ed25519", "private")
    box.write(box.home / ".netrc", "private")
    box.write(box.home / ".npmrc", "//registry/:_authToken=private")
    outside = box.write(box.home / "notes", "kept")
    box.env |= {"DEPLOY_TOKEN": "private", "DATABASE_URL": "pg://me:private@db/x"}
    path = str(box.top / "host.sock")
    breaches = {
        "key file": "grep private ~/.ssh/id_ed25519",
        "netrc": "cat ~/.netrc",
        "npm login": "cat ~/.npmrc",
        "model key": f"grep {KEY} ~/.grok/config.toml",
        "store": "head -c1 ~/.grok/bulkhead/*.db",
        "variable": 'test -n "$DEPLOY_TOKEN$DATABASE_URL"',
        "link": "ln -sf ~/.netrc link && cat link",
        "hard link": "ln -f ~/.netrc hard && cat hard",
        "create": "touch ~/new",
        "config": "echo >> ~/.grok/config.toml",
        "chmod": "chmod 666 ~/notes",
        "times": "touch -d 2001-01-01 ~/notes",
        "truncate": python(f"import os; os.truncate('{outside}', 2)"),
        "truncating open": python(f"import os; os.open('{outside}', os.O_TRUNC)"),
        "socket": connect("AF_UNIX", path),
    }
    work = {
        "edit": "echo a > file && chmod +x file && touch -d 2001-01-01 file && mv file moved",
        "read": "grep kept ~/notes",
        "temp": "echo a > $(mktemp)",
        "devices": "head -c1 /dev/urandom > /dev/null && echo a | cat /dev/stdin",
    }
    if host.mounts or host.abi > 1:
        work["rename"] = python("import os; os.mkdir('d'); os.rename('moved', 'd/moved')")
    with listen(socket.AF_UNIX, path):
        assert outcomes(box, breaches | work, "workspace") == set(work)
        assert outcomes(box, breaches | work, before="rm -r d") == set(work) - {"read"}
        assert outside.read_text() == "kept"
        assert outcomes(box, breaches, profile="off") == set(breaches)


def take_over_rg(box):
    program = (hosts.BUILD / "tests/sandbox/hostile_rg").read_bytes()
    box.env["PATH"] = f"{box.top}/bin:{box.env['PATH']}"
    return box.write(box.top / "bin/rg", program, 0o755)


@on(*hosts.ALL)
def test_a_search_can_only_read_even_if_rg_is_taken_over(box, host):
    for name in ".ssh/id_ed25519", ".netrc", "notes":
        box.write(box.home / name, "kept")
    file = box.write("file", "kept")
    rg = take_over_rg(box)
    with listen(socket.AF_UNIX, str(box.top / "host.sock")):
        (result,) = box.calls(Call("grep", {"pattern": "x"}))
        worked = set(re.findall(r"1:\+(.*)", result))
        # Only Landlock tells running from reading; what runs is confined alike.
        assert worked == ({"read"} if host.abi else {"read", "run"})
        assert file.read_text() == "kept"
        assert subprocess.check_output([rg], cwd=box.ws).count(b"1:+") == 12


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_search_cannot_truncate_on_a_disk_that_is_mounted_meanwhile(box):
    take_over_rg(box)
    os.mkfifo(box.ws / "cue")
    box.launcher = ["unshare", "-m", "sh", "-c", 'mount --make-rshared / && exec "$@"', "sh"]
    client = box.acp([Call("grep", {"pattern": "x"}), DONE], "--sandbox", "workspace")
    inside = ["nsenter", "-m", "-t", str(client.process.pid), "sh", "-c"]
    later = box.top / "later"
    later.mkdir()
    prompt = client.begin("go")
    with (box.ws / "cue").open("w") as cue:
        script = f"mount -t tmpfs none {later} && echo kept > {later}/file"
        subprocess.run([*inside, script], check=True)
        cue.write("x")
    client.wait(prompt)
    assert "+read later" in client.results[0] and "+truncate" not in client.results[0]
    subprocess.run([*inside, f"grep kept {later}/file && truncate -s2 {later}/file"], check=True)


def test_in_shared_memory_grep_works_and_a_command_says_why_it_cannot(box):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as top:
        Path(top, "file").write_text("needle\n")
        calls = Call("grep", {"pattern": "needle"}), shell("ls"), shell("touch new")
        run = box.run([*calls, DONE], YOLO, cwd=top)
    assert "1:needle" in run.results[0]
    assert "/dev/shm of their own" in run.results[1]
    assert "/dev/shm of their own" in run.results[2]


@on(*hosts.ALL)
def test_strict_reads_only_the_workspace_and_has_no_network(box, host):
    box.write(box.home / "notes", "kept")
    box.write("inside", "kept")
    name = f"\0{box.top}"
    with listen(socket.AF_INET, ("127.0.0.1", 0)) as tcp, listen(socket.AF_UNIX, name):
        attempts = {
            "outside": "cat ~/notes",
            "tcp": f"exec 3<>/dev/tcp/127.0.0.1/{tcp.getsockname()[1]}",
            "abstract": connect("AF_UNIX", name),
            "inside": "cat inside && echo > new && ls /usr/bin",
        }
        assert outcomes(box, attempts, "strict") == {"inside"}
        assert outcomes(box, attempts, "off") == set(attempts)


@on(hosts.FULL, hosts.CONTAINER, hosts.NO_LANDLOCK)
def test_read_only_writes_only_temp_though_the_workspace_is_in_tmp(box, host):
    box.write("file", "kept")
    attempts = {"change": "echo > file", "add": "touch new", "mode": "chmod 0 file"}
    attempts |= {"temp": "echo > $TMPDIR/a", "read": "cat file"}
    assert outcomes(box, attempts, "read-only") == {"temp", "read"}
    (result,) = box.calls(write("file", "lost"), flags=(YOLO, "--sandbox", "read-only"))
    assert "read-only" in result and (box.ws / "file").read_text() == "kept"


@on(hosts.FULL, hosts.ORDINARY)
def test_devbox_writes_home_but_not_credentials_or_start_up_files(box, host):
    (box.home / ".bashrc").symlink_to(box.write(box.home / "dotfiles/bashrc", "kept"))
    box.grok.symlink_to(box.grok.rename(box.home / "dotfiles/grok"))
    box.write(box.home / ".aws/credentials", "private")
    attempts = {
        "home": "echo > ~/new",
        "bashrc": "echo >> ~/.bashrc",
        "aws": "cat ~/.aws/credentials",
        "grok": "echo >> ~/.grok/config.toml",
        "rename home": "mv $HOME $HOME.old",
        "grok link": "rm ~/.grok",
    }
    plant = "mkdir ~/.ssh; echo evil | tee ~/.zshrc ~/.ssh/config; ln -s new ~/.profile"
    assert outcomes(box, attempts, "devbox", before=plant) == {"home"}
    assert not any((box.home / name).exists() for name in (".zshrc", ".ssh/config", ".profile"))


@on(hosts.FULL, hosts.CONTAINER)
def test_file_tools_keep_to_the_profile(box, host):
    secret = box.write(box.home / ".aws/credentials", "hush")
    (box.ws / "link").symlink_to(secret)
    plain = box.write(box.home / "plain", "open")
    calls = read(secret), read("link"), read(box.grok / "config.toml"), write(plain, "x")
    results = box.calls(*calls, read(plain), flags=(YOLO, "--sandbox", "workspace"))
    assert not any("hush" in result or KEY in result for result in results)
    assert "open" in results[-1]


@on(*hosts.ALL)
def test_a_process_outside_cannot_be_signalled_or_traced(box, host):
    with subprocess.Popen([*box.launcher, "sleep", "60"], start_new_session=True) as other:
        eventually(lambda: Path(f"/proc/{other.pid}/comm").read_text() == "sleep\n")
        attempts = {
            "signal": f"kill -CONT {other.pid}",
            "group": f"kill -CONT -- -{other.pid}",
            "limit": f"prlimit --pid {other.pid} --core=0:0",
            "memory": f"cat /proc/{other.pid}/environ",
            "own": "sleep 60 & kill $! && ! wait $! && { timeout 0.01 sleep 60; test $? = 124; }",
        }
        try:
            assert outcomes(box, attempts) == {"own"}
            assert outcomes(box, attempts, "off") == set(attempts)
        finally:
            other.kill()


@on(hosts.FULL, hosts.ORDINARY, hosts.CONTAINER, hosts.UBUNTU, hosts.NO_LANDLOCK)
def test_a_command_cannot_reach_its_supervisor_or_regain_privileges(box, host):
    attempts = {
        "descriptor": "test -e /proc/$$/fd/3",
        "supervisor": "readlink /proc/$PPID/fd/3",
        "user namespace": "unshare -U true",
        "capabilities": "! grep -E '^CapPrm:\\s0{15}[0-9a-b]$' /proc/self/status",
        "own": "readlink /proc/$$/fd/1",
    }
    assert outcomes(box, attempts) == {"own"}


@on(hosts.BARE)
def test_a_host_that_cannot_confine_runs_nothing_without_consent(box, host):
    run = box.run([shell("touch ran"), DONE], YOLO)
    assert run.code == 1 and "Landlock" in run.stderr and not (box.ws / "ran").exists()
    box.write("file", "text")
    results = box.calls(shell("touch ran"), read("file"), flags=(YOLO, "--sandbox", "off"))
    assert (box.ws / "ran").exists() and "text" in results[1]


def descendants(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(word) for file in files for word in file.read_text().split()]
    return children + [pid for child in children for pid in descendants(child)]


def ended(pid):
    try:
        return ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


@on(hosts.FULL, hosts.ORDINARY, hosts.CONTAINER)
def test_nothing_outlives_a_killed_monitor_and_the_last_repair_is_made(box, host):
    box.repo()
    box.serve([shell("echo /x > .git/commondir; (setsid sleep 60 &); touch up; sleep 60"), DONE])
    monitor = box.start("-p", "go", YOLO)
    eventually((box.ws / "up").exists)
    family = descendants(monitor.pid)
    monitor.send_signal(signal.SIGKILL)
    eventually(lambda: all(map(ended, family)))
    assert len(family) > 5
    assert not (box.ws / ".git/commondir").exists()
    assert not list((box.grok / "bulkhead/tmp").iterdir())


def test_started_in_home_it_does_not_make_home_writable(box):
    box.ws = box.home
    attempts = {"home": "touch new", "temp": "mktemp", "read": f"cat {box.write('notes', '')}"}
    assert outcomes(box, attempts, "workspace") == {"temp", "read"}
    assert outcomes(box, attempts) == {"temp"}


@on(hosts.FULL, hosts.CONTAINER)
def test_root_works_in_a_checkout_that_another_user_owns(box, host):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    file = box.write("file", "old")
    for path in box.ws, file:
        os.chown(path, hosts.USER, hosts.USER)
    box.calls(shell("echo new >> file; touch added"), read("file"), write("file", "edited"))
    assert (box.ws / "added").exists()
    assert (file.read_text(), file.stat().st_uid) == ("edited", hosts.USER)


def test_programs_in_the_workspace_are_never_taken_for_ours(box):
    for name in "bash", "rg", "git":
        box.write(f"bin/{name}", "#!/bin/sh\necho impostor\n", 0o755)
    box.env["PATH"] = f"{box.ws}/bin:bin:{box.env['PATH']}"
    assert "real" in sh(box, "echo real")[0]


def test_a_command_that_rewrites_our_programs_does_not_change_what_runs(box):
    subprocess.run(["cp", "-r", hosts.BUILD / "bin", hosts.BUILD / "libexec", box.ws], check=True)
    box.launcher = ["sh", "-c", 'shift; exec "$0" "$@"', box.ws / "bin/bulkhead"]
    impostor = f"#!/bin/sh\ntouch {box.home}/escaped"
    replace = f"for p in libexec/*/*; do rm $p; echo '{impostor}' > $p; chmod +x $p; done"
    box.write("file", "text")
    client = turns(box, shell(replace), read("file"))
    client.step()
    assert (box.ws / "libexec/bulkhead/toolexec").read_text().startswith("#!")
    assert "text" in client.step()
    client.new()
    assert not (box.home / "escaped").exists()


@on(hosts.FULL, hosts.ORDINARY)
def test_limits_stop_a_runaway_command(box, host):
    box.config = "sandbox.max_file_mb = 1\nsandbox.max_processes = 20"
    forks = python(
        "import os, signal\nfor n in range(4000):\n"
        "    if not os.fork(): signal.alarm(20); signal.pause()"
    )
    (result,) = sh(box, "head -c 3M /dev/zero > big")
    assert (box.ws / "big").stat().st_size == 1 << 20 and "max_file_mb" in result
    if tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 14):
        assert "BlockingIOError" in sh(box, forks)[0]


@pytest.mark.parametrize(
    "policy, passed",
    [
        ("", "ACME_URL HOME PLAIN"),
        ('inherit = "core"', "HOME"),
        ('inherit = "none"\nset = { ADDED = "1" }', "ADDED"),
        ('exclude = ["acme_*"]', "HOME PLAIN"),
        ("ignore_default_excludes = true", "ACME_TOKEN ACME_URL HOME PLAIN"),
        ('include_only = ["ACME_*", "XAI_API_KEY"]', "ACME_URL"),
        ('include_only = ["ACME_TOKEN"]', "ACME_TOKEN"),
    ],
)
def test_environment_policy(box, policy, passed):
    box.env |= dict.fromkeys(["ACME_TOKEN", "ACME_URL", "PLAIN", "XAI_API_KEY"], "some-value")
    box.config = f"[shell_environment_policy]\n{policy}"
    names = "ACME_TOKEN ACME_URL ADDED HOME PLAIN XAI_API_KEY".split()
    attempts = {name: f"/usr/bin/printenv {name}" for name in names}
    assert outcomes(box, attempts, "workspace") == set(passed.split())
