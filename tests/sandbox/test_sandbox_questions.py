"""Questions that the sandbox adds to the rules and the mode, and those that it spares."""

import json
import os
import shutil
import subprocess

import hosts
import pytest
import web_server
from harness import DONE, YOLO, edit, read, shell, write
from hosts import on, sh, turns
from web_server import PAGE

host, site = hosts.host, web_server.site
CANARY = "canary-content"
AUTO = "--permission-mode", "auto"


def get_verdict(box, call, *flags):
    return json.loads(box.command(*flags, "policy", "check", call, "--json").stdout)["verdict"]


def test_a_new_host_asks_once_for_concurrent_connections_and_names_the_command(box, site):
    command = f"for i in 1 2 3 4; do curl -s http://{site}/ & done; wait"
    client = turns(box, shell(command), shell(command))
    assert client.step("allow-once").count(PAGE) == client.step().count(PAGE) == 4
    (question,) = client.asked
    assert site in question["toolCall"]["title"] and command in str(question["toolCall"])
    assert f"connections to {site}" in json.dumps(client.mock.turns[-1].body)
    assert PAGE not in box.calls(shell(command))[0]


@pytest.mark.parametrize("answer, elsewhere", [("always-allow", False), ("allow-everywhere", True)])
def test_a_host_is_remembered_for_the_project_or_everywhere(box, site, answer, elsewhere):
    fetch = shell(f"curl -s http://{site}/")
    client = turns(box, fetch, fetch)
    assert PAGE in client.step(answer)
    workspace, box.ws = box.ws, box.write(box.top / "other/file", "").parent
    assert (PAGE in box.calls(fetch)[0]) == elsewhere
    box.ws = workspace
    assert PAGE in box.calls(fetch)[0]
    assert box.command("grants", "revoke", "--all").code == 0
    assert PAGE not in client.step("reject-once") and len(client.asked) == 2


def test_unattended_a_host_needs_the_flag_and_a_deny_rule_beats_it(box, site):
    fetch = shell(f"curl -s http://{site}/")
    run = box.run([fetch, DONE], YOLO, "--allow", "WebFetch(127.0.0.2)", "--allow-host", "*")
    assert PAGE not in run.results[0]
    assert f"--allow-host {site}" in run.results[0] and f"--allow-host {site}" in run.stderr
    assert PAGE in box.calls(fetch, flags=(YOLO, "--allow-host", site))[0]
    box.config = 'network.allowed_hosts = ["127.0.0.2"]'
    assert PAGE in box.calls(fetch)[0]
    assert PAGE not in box.calls(fetch, flags=(YOLO, "--deny", "WebFetch(127.0.0.2)"))[0]
    assert PAGE not in box.calls(fetch, flags=(YOLO, "--sandbox", "strict"))[0]


def test_revocation_binds_a_running_task(box, site):
    os.mkfifo(box.ws / "cue")
    fetch = f"curl -s http://{site}/ >> pages"
    client = box.acp([shell(f"{fetch}; cat cue; {fetch}"), DONE], YOLO)
    client.answers = ["always-allow", "reject-once"]
    prompt = client.begin("go")
    client.until(lambda message: message.get("method") == "session/request_permission")
    with (box.ws / "cue").open("w"):
        assert box.command("grants", "revoke", "--all").code == 0
    client.wait(prompt)
    assert (box.ws / "pages").read_text().count(PAGE) == 1 and len(client.asked) == 2


@pytest.mark.parametrize("denied", ["127.0.0.1", "localhost", "example.com"])
def test_a_deny_rule_covers_every_spelling_of_loopback(box, denied):
    with web_server.serve_directory("127.0.0.1", box.write("index.html", PAGE).parent) as address:
        flags = YOLO, "--allow-host", address, "--deny", f"WebFetch(domain:{denied})"
        (result,) = box.calls(shell(f"curl -s http://{address}/"), flags=flags)
    assert (PAGE in result) == (denied == "example.com")


def test_a_bad_or_useless_allow_host_is_an_error(box):
    for flags, cause in [
        (["--allow-host", "https://example.com/"], "is not HOST"),
        (["--allow-host", "example.com", "--sandbox", "strict"], "blocks the network"),
    ]:
        run = box.run([DONE], *flags)
        assert run.code == 1 and cause in run.stderr


@pytest.mark.parametrize("mode", ["acceptEdits", "auto", "bypassPermissions"])
def test_an_auto_run_file_needs_approval_in_every_mode(box, mode):
    (box.ws / "docs").symlink_to(".claude")
    names = [".mcp.json", "app/.VSCode/tasks.json", "docs/settings.json", "lefthook.yml"]
    flags = "--permission-mode", mode, "--allow", "Edit,Edit(**/*.json)"
    results = box.calls(*(write(name, "{}") for name in [*names, "a.json"]), flags=flags)
    assert all("needs approval in every mode" in result for result in results[:-1])
    assert sorted(os.listdir(box.ws)) == ["a.json", "docs"]
    box.calls(write(names[0], "{}"), flags=("--allow", "Edit(.mcp.json)"))
    turns(box, write(names[3], "{}"), flags=flags).step("allow-once")
    assert (box.ws / names[0]).exists() and (box.ws / names[3]).exists()


def test_no_edit_removes_a_deny_rule_unasked(box):
    settings = box.write(".grok/config.toml", 'permission.deny = ["Read(secret)"]')
    box.calls(read(settings), edit(settings, "secret", "other"), write(settings, ""))
    assert "secret" in settings.read_text()


PRINT_HISTORY = """git log -p|git show|git show HEAD:.env|git diff HEAD~|git cat-file -p HEAD:.env
git grep A HEAD|git --no-pager log --stat -u|git log -L1,1:.env|git archive HEAD|git stash show -p
git show --stat HEAD:.env|timeout 9 git format-patch --stdout -1|git log $OPTIONS
git clone . copy|git worktree add copy|git checkout-index -a --prefix=copy/"""
PRINT_NAMES = "git status|git log --oneline -5|git log --stat|git show --stat|git diff --name-only"


def test_git_commands_that_would_print_denied_history_ask(box):
    box.write("a", "1")
    box.repo()
    secret = box.write(".env", f"A={CANARY}")
    flags = *AUTO, "--deny", "Read(.env)"
    assert get_verdict(box, "Bash(git log -p)", *flags) == "allow"
    assert get_verdict(box, "Bash(git -C ../other log -p)", *flags) == "ask"
    for _ in range(2):
        box.git("add", "-A")
        box.git("commit", "-qm", "change")
        secret.unlink(missing_ok=True)
    for command in PRINT_HISTORY.replace("\n", "|").split("|"):
        assert get_verdict(box, f"Bash({command})", *flags) != "allow", command
    for command in PRINT_NAMES.split("|"):
        assert get_verdict(box, f"Bash({command})", *flags) == "allow", command
    assert CANARY not in box.calls(shell("git log -p"), flags=flags[2:])[0]
    assert CANARY in box.calls(shell("git log -p"), flags=())[0]


@on(hosts.CONTAINER, hosts.UBUNTU)
@pytest.mark.parametrize("rule", ["Read(secret)", "Edit(secret)"])
def test_commands_wait_until_an_unenforced_rule_is_accepted(box, host, rule):
    flags = YOLO, "--deny", rule
    box.write("secret", CANARY)
    command = shell("touch made && echo ran")
    refused, listed = box.calls(command, shell("grep -r canary .; ls"), flags=flags)
    assert "--accept-unenforced-rules" in refused and not (box.ws / "made").exists()
    assert "secret" in listed and (CANARY in listed) == rule.startswith("Edit")
    assert "ran" in box.calls(command, flags=(*flags, "--accept-unenforced-rules"))[0]
    client = turns(box, command, command, command, flags=flags)
    assert "rejected" in client.step("reject-once")
    assert "ran" in client.step("always-allow") and "ran" in client.step()
    assert len(client.asked) == 2 and "ran" in box.calls(command, flags=flags)[0]


@on(hosts.CONTAINER)
def test_an_administrators_rule_cannot_be_accepted_as_unenforced(box, host):
    box.write("secret", CANARY)
    box.write(box.grok / "requirements.toml", 'permission.deny = ["Read(secret)"]')
    flags = YOLO, "--accept-unenforced-rules", "--deny", "Read(secret)"
    client = turns(box, shell("sh -c 'cat s*; touch made'"), flags=flags)
    assert "administrator requires" in client.step("allow-once") and not client.asked
    (box.ws / "secret").unlink()
    box.calls(shell("touch made"))
    assert (box.ws / "made").exists()


def test_probes_run_unasked_and_cannot_write(box):
    box.write(box.home / "bin/node", "#!/bin/sh\ntouch made; echo v26", 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    box.write("a.json", '{"name": "value"}')
    version, value = box.calls(shell("node --version"), shell("cat a.json | jq .name"), flags=())
    assert "v26" in version and '"value"' in value and not (box.ws / "made").exists()
    for command in "python3 -V", "go version", "java -version", "command -v make", "sha256sum a":
        assert get_verdict(box, f"Bash({command})") == "allow", command
    for command in "./build --version", "node -v a.js", "make version", "pytest -v", "jq . a > b":
        assert get_verdict(box, f"Bash({command})") == "ask", command


def get_advised_grant(result):
    return json.JSONDecoder().raw_decode(result.partition("with grant ")[2])[0]


@on(hosts.FULL, hosts.CONTAINER)
@pytest.mark.parametrize("command", ["git checkout next 2>/dev/null", "g=git; $g switch next"])
def test_a_checkout_from_a_subdirectory_names_the_grant_that_completes_it(box, host, command):
    for name in "app/f", "lib/f":
        box.write(name, "old")
    box.repo()
    box.git("checkout", "-qb", "next")
    library = box.write("lib/f", "new")
    box.git("commit", "-qam", "new")
    box.git("checkout", "-q", "main")
    root, box.ws = box.ws, box.ws / "app"
    (result,) = sh(box, command)
    assert get_advised_grant(result) == {"write": [str(root)]} and "Do not commit" in result
    turns(box, shell("git restore -- :/lib/f", grant=get_advised_grant(result))).step("allow-once")
    assert library.read_text() == "new" and not box.git("status", "--short")
    library.write_text("the user's change")
    assert sh(box, "git checkout -qb other") == ["exit: 0\n"]


def test_a_checkout_that_an_edit_rule_stops_warns_against_committing(box):
    box.write("app.lock", "old")
    box.repo()
    box.write("app.lock", "new")
    box.repo()
    (result,) = box.calls(shell("git checkout HEAD~ &>out"), flags=(YOLO, "--deny", "Edit(*.lock)"))
    assert "deny rule" in result and "would revert them" in result
    assert (box.ws / "app.lock").read_text() == "new"


@pytest.mark.skipif(not shutil.which("gpg"), reason="needs gpg")
@on(hosts.FULL, hosts.CONTAINER)
def test_a_signed_commit_names_the_grant_that_signs_it(box, host):
    box.repo()
    generate = "gpg -q --batch --passphrase '' --quick-gen-key test@example.invalid ed25519"
    subprocess.run(f"{generate}; gpgconf --kill gpg-agent", shell=True, env=box.env, check=True)
    box.git("config", "--global", "commit.gpgsign", "true")
    box.git("config", "--global", "user.signingkey", "test@example.invalid")
    command = "git commit --allow-empty -m signed"
    grant = get_advised_grant(sh(box, command)[0])
    result = turns(box, shell(command, grant=grant)).step("allow-once")
    assert "gpgsig" in box.git("cat-file", "commit", "HEAD"), result


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signing_with_an_ssh_key_and_no_agent_names_each_grant(box):
    box.repo()
    key = box.write(box.home / ".ssh/config", "").with_name("key")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    command = f"git -c gpg.format=ssh commit -S{key}.pub --allow-empty -m signed"
    paths = get_advised_grant(sh(box, command)[0])["read"]
    for _ in range(2):
        result = turns(box, shell(command, grant={"read": paths})).step("allow-once")
        paths += [] if result.startswith("exit: 0") else get_advised_grant(result)["read"]
    assert paths == [f"{key}.pub", str(key)] and "gpgsig" in box.git("cat-file", "commit", "HEAD")
