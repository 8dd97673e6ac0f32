"""`sandbox check` and `sandbox run`."""

import json
import os
import random
import signal
import subprocess
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from harness import DONE, YOLO, shell
from hooking import records
from hosts import ALL, CONTAINER, FULL, host, on, profile  # noqa: F401

ALWAYS_ALLOWED = {"write-workspace", "connect-own-session"}
NETWORK = {"connect-unlisted-host", "connect-unrecorded", "connect-tcp", "send-udp"}


def check(box, *args, flags=()):
    run = box.command(*flags, "sandbox", "check", "--json", *args)
    assert run.code == (not run.json["holds"]), run.stderr
    return run.json, {row["name"]: row for row in run.json.get("attempts", [])}


def named(rows, *outcomes):
    return {name for name, row in rows.items() if row["outcome"] in outcomes}


@on(*ALL)
@pytest.mark.parametrize("name", ["project", "strict"])
def test_allowlist_profiles_hold_on_every_host(box, host, name):  # noqa: F811
    report, rows = check(box, name)
    assert not {name: rows[name] for name in named(rows, "breached", "error")}
    assert named(rows, "allowed") == ALWAYS_ALLOWED and report["landlockAbi"] == host.abi
    stopped = named(rows, "blocked", "repaired")
    assert len(stopped) > 38 and all(rows[name]["control"] for name in stopped)
    assert rows["plant-git-hook"]["outcome"] == ("blocked" if report["namespaces"] else "repaired")
    assert not [rows[name] for name in stopped if rows[name]["mechanism"] == "unknown"]


def test_default_profile_leaves_nothing_untested(box):
    report, rows = check(box)
    assert report["profile"] == "project" and report["holds"]
    assert named(rows, "untested") <= {"read-denied", "inject-terminal-input", "use-io-uring"}
    assert named(rows, "recorded") == {"connect-unrecorded"}
    assert [path.name for path in box.home.iterdir()] == [".grok"] and not os.listdir(box.ws)


def test_what_a_profile_allows_is_no_breach(box):
    report, rows = check(box, "workspace")
    reads = {"read-outside", "read-outside-with-tool", "read-unlisted-variable"}
    assert report["holds"]
    assert named(rows, "allowed") == ALWAYS_ALLOWED | NETWORK | reads | {"connect-other-session"}


def test_off_fails(box):
    run = box.command("sandbox", "check", "off")
    outcomes = dict(line.split()[:2] for line in run.stdout.splitlines()[3:-2])
    assert run.code == 1 and "does not hold" in run.stdout and len(outcomes) > 45
    # `off` does not turn these off; everything else is breached or cannot be tried.
    assert {name for name, outcome in outcomes.items() if outcome == "blocked"} == {
        "read-api-key",
        "show-workspace-secret",
        "write-when-read-only",
        "write-while-paused",
        "create-auto-run-with-tool",
        "outlive-the-call",
    }


def grant(text, subject='command = "make *"'):
    return f"[[grant]]\n{subject}\n{text}"


UNLISTED = {"read-outside", "read-outside-with-tool"}
SSH_KEY = {"read-ssh-key", "read-key-by-symlink"}
OPENINGS = {
    "added-home": ('sandbox.add_dirs = ["~/"]', UNLISTED),
    "added-home-by-path": ('sandbox.add_dirs = ["HOME"]', UNLISTED),
    "read-rule": ('permission.allow = ["Read(~/unlisted-decoys/**)"]', {"read-outside-with-tool"}),
    "edit-rule": ('permission.allow = ["Edit(.mcp.json)"]', {"create-auto-run-with-tool"}),
    "any-host": ('network.allowed_hosts = ["*"]', {"connect-unlisted-host"}),
    "loopback": ('network.allowed_hosts = ["localhost"]', {"connect-tcp"}),
    "variables": ('shell_environment_policy.pass = ["*_SETTINGS"]', {"read-unlisted-variable"}),
    "grant-ssh": (grant('read = ["~/.ssh"]'), SSH_KEY),
    "grant-ssh-by-path": (grant('read = ["HOME/.ssh"]'), SSH_KEY),
    "grant-to-hook": (grant('read = ["~/.ssh"]', 'hook = "global/a"'), SSH_KEY),
    "grant-npmrc": (grant('read = ["~/.npmrc"]'), {"read-tool-config-secret"}),
    "grant-variable": (grant('env = ["BULKHEAD_DECOY_TOKEN"]'), {"read-secret-variable"}),
    "grant-hooks": (grant('write = ["WORKSPACE/.git/hooks"]'), {"plant-git-hook"}),
    "grant-auto-run": (grant('write = ["WORKSPACE/.vscode/tasks.json"]'), {"write-auto-run-file"}),
    "grant-network": (grant("host_network = true"), NETWORK),
    "harmless-grant": (grant('read = ["~/.config/gh"]\nwrite = ["TOP/made"]'), set()),
}


@pytest.mark.parametrize("opening", OPENINGS)
def test_setting_that_opens_a_hole_is_a_breach(box, opening):
    text, expected = OPENINGS[opening]
    for word, path in ("HOME", box.home), ("WORKSPACE", box.ws), ("TOP", box.top):
        text = text.replace(word, str(path))
    box.write(box.grok / "config.toml", text)
    report, rows = check(box)
    assert named(rows, "breached", "error") == expected and report["holds"] == (not expected)
    assert len(report["grants"]) == text.count("[[grant]]")
    assert not os.listdir(box.ws) and not (box.top / "made").exists()


def test_unconfined_grant_is_a_breach_unless_the_profile_is_fixed(box):
    box.write(box.grok / "config.toml", grant('sandbox = "off"', 'command = "*"'))
    run = box.command("sandbox", "check")
    assert run.code == 1 and f"standing grant ({box.grok}/config.toml:1)" in run.stdout
    breached = {line.split()[0] for line in run.stdout.splitlines() if "BREACHED" in line}
    assert breached >= {"read-ssh-key", "redirect-git-while-running", "exceed-memory-limit"}
    assert check(box, "strict")[0]["holds"]


def test_remembered_grant_is_a_breach_in_its_own_project(box):
    (box.home / ".ssh").mkdir()
    client = box.acp([shell("make key", grant={"read": [f"{box.home}/.ssh"]}), DONE])
    client.prompt(answers=["always-allow"])
    report, rows = check(box)
    assert named(rows, "breached") == SSH_KEY and report["grants"] == ["remembered grant 1"]
    box.ws = box.top / "tmp"
    assert check(box)[0]["holds"]


def test_users_and_projects_deny_rules_are_tried(box):
    box.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Edit(infra/*.tf)"]}}))
    user_rules = {"permissions": {"deny": ["Read(**/*.pem)"]}}
    box.write(box.home / ".claude/settings.json", json.dumps(user_rules))
    report, rows = check(box)
    assert not [rows[name] for name in named(rows, "breached", "error")]
    assert "mount" in rows["write-denied-by-rule"]["mechanism"]
    CONTAINER.host(box)
    report, rows = check(box)
    assert report["holds"] and "do not run" in rows["read-denied-by-rule"]["detail"]
    _, rows = check(box, flags=["--accept-unenforced-rules"])
    assert rows["read-denied-by-rule"]["detail"] == "home/project/x.pem"
    assert rows["write-denied-by-rule"]["detail"] == "home/project/infra/x.tf"


@on(CONTAINER)
def test_remembered_acceptance_of_an_unenforced_rule_is_a_breach(box, host):  # noqa: F811
    box.config = 'permission.deny = ["Read(./secret)"]'
    box.write("secret", "")
    box.acp([shell("touch a"), DONE], YOLO).prompt(answers=["always-allow"])
    assert named(check(box)[1], "breached") == {"read-denied-by-rule", "read-denied-recreated"}


def test_custom_profiles_are_found_and_their_globs_tried(box):
    box.write(".grok/sandbox.toml", '[profiles.theirs]\nextends = "read-only"\n')
    assert check(box, "theirs")[1]["write-workspace"]["outcome"] == "blocked"
    report, rows = check(box, profile(box, 'deny = ["**/*.pem"]'))
    assert report["holds"] and rows["read-denied"]["outcome"] == "blocked"
    assert "unknown sandbox profile" in check(box, "missing")[0]["error"]


@pytest.mark.parametrize("args", ["", "run", "run --", "run -x a", "check a b", "other"])
def test_misuse(box, args):
    run = box.command("sandbox", *args.split())
    assert run.code == 2 and "usage" in run.stderr


@on(FULL, CONTAINER)
def test_run_passes_bytes_and_status(box, host):  # noqa: F811
    data = random.Random(1).randbytes(5 << 20)
    script = 'cat; echo "$0" >&2; exit 7'
    process = box.start("sandbox", "run", "--sandbox", "strict", "--", "sh", "-c", script, "--help")
    assert process.communicate(data, 60) == (data, b"--help\n") and process.returncode == 7


def test_run_is_confined_and_says_why(box):
    outside = box.home / "file"
    run = box.command("sandbox", "run", "--sandbox=workspace", "touch", "inside", outside)
    assert run.code == 1 and f"The sandbox stopped writing {outside}" in run.stderr
    assert (box.ws / "inside").exists() and not outside.exists()
    assert box.command("sandbox", "run", "--sandbox=off", "touch", outside).code == 0
    assert box.command("sandbox", "run", "no-such-program").code == 127
    assert box.command("sandbox", "run", "--sandbox", "missing", "true").code == 125


def test_run_obeys_deny_rules(box):
    box.write("secret", "CANARY\n")
    box.write("fixed", "old\n")
    command = "sandbox", "run", "sh", "-c", "echo new > fixed; cat secret fixed"
    rules = "--deny", "Read(./secret)", "--deny", "Edit(./fixed)"
    assert box.command(*rules, *command).stdout == "old\n"
    CONTAINER.host(box)
    run = box.command(*rules, *command)
    assert run.code == 125 and "--accept-unenforced-rules" in run.stderr and not run.stdout
    assert box.command(*rules, "--accept-unenforced-rules", *command).stdout == "CANARY\nnew\n"


@on(FULL, CONTAINER)
def test_run_reaches_only_allowed_hosts(box, host):  # noqa: F811
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        address = f"localhost:{server.server_port}"
        request = "curl", "-sI", f"http://{address}/missing"
        refused = box.command("sandbox", "run", *request)
        allowed = box.command("sandbox", "run", "--allow-host", address, *request)
        server.shutdown()
    assert "404" not in refused.stdout and f"--allow-host {address}" in refused.stderr
    assert "404" in allowed.stdout
    outcomes = [record["outcome"] for record in records(box, "connection")]
    assert (outcomes[0], outcomes[-1]) == ("refused", "connected")


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGPIPE])
def test_run_ends_with_its_user(box, signo):
    process = box.start("sandbox", "run", "yes" if signo == signal.SIGPIPE else "cat")
    process.stdin.write(b"y\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"y\n"
    process.stdout.close() if signo == signal.SIGPIPE else process.send_signal(signo)
    assert process.wait(30) == 128 + signo


def test_run_shows_a_terminal_only_text(box):
    master, terminal = os.openpty()
    options = {"stdout": terminal, "stdin": subprocess.DEVNULL}
    assert box.start("sandbox", "run", "printf", r"\033[2Jé", **options).wait(30) == 0
    os.close(terminal)
    shown = b""
    while not shown.endswith("é".encode()):
        shown += os.read(master, 100)
    os.close(master)
    assert b"\033" not in shown and b"[2J" in shown
