"""Loss of trust, a reload and a new session drop no protection."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import DONE, YOLO, eventually, read, shell
from hooking import echo, hook, records, toy_server
from mockmodel import Call
from parent_and_child import ParentAndChild

SCRIPT = "#!/bin/sh\ntrue\n"
SETTINGS = ".claude/settings.json"
DENY_SECRET = json.dumps({"permissions": {"deny": ["Read(**/secret)"]}})
RETAINED = "stay in force until you run /drop-removed-rules"


def play(client, script, *calls):
    script += [*calls, DONE]
    client.prompt()
    return client.results[-1]


def create_trusted_project(box):
    box.write("run.sh", SCRIPT, 0o755)
    box.write(".gitignore", "secret\n")
    box.write("secret", "CANARY")
    box.write("public", "VISIBLE")
    hook(box, "./run.sh", "Stop", under=box.ws)


def test_worktree_keeps_the_checkouts_deny_rules_when_trust_is_lost(box):
    create_trusted_project(box)
    box.repo()
    box.run([DONE], "--trust", "-w", "w")
    script = []
    client = box.acp(script, "--trust", "--sandbox", "workspace", "--deny", "Read(./secret)")
    client.cwd = Path(box.git("worktree", "list").splitlines()[1].split()[0])
    assert "Denied" in play(client, script, read(box.ws / "secret"))
    box.write(client.cwd / "run.sh", SCRIPT + "# edited\n")
    assert "Denied" in play(client, script, read(box.ws / "secret"))
    assert "VISIBLE" in play(client, script, read(box.ws / "public"))
    assert "run.sh has changed" in json.dumps(client.updates("notice"))


def test_subagent_in_a_worktree_loses_trust_with_its_parent(box):
    create_trusted_project(box)
    permissions = {"allow": ["Bash", "MCPTool"], "deny": ["Read(./secret)"]}
    box.write(SETTINGS, json.dumps({"permissions": permissions}))
    box.write(".mcp.json", json.dumps({"mcpServers": {"toy": toy_server()}}))
    box.write("wait.sh", "touch waiting; until [ -e go ]; do sleep 0.01; done")
    box.repo()
    child_script = [echo("a"), shell("sh wait.sh")]
    child_script += [echo("b"), shell("touch unapproved"), read(box.ws / "secret"), DONE]
    spawn = Call("spawn_subagent", {"prompt": "work", "description": "x", "isolation": "worktree"})
    model = ParentAndChild([spawn, DONE, DONE, DONE], child_script)
    client = box.acp(model, "--trust", "--sandbox", "workspace")
    client.prompt("PARENT")
    worktree = eventually(lambda: next(box.top.rglob("waiting"), None)).parent
    assert not client.asked and "no longer" in client.say("/hooks-untrust")
    box.write(worktree / "go", "")
    client.until(lambda message: '\\": completed' in json.dumps(message))
    before, _, after, rejected, denied = model.child.results()
    assert before.startswith("echo") and "no MCP server" in after
    assert "rejected" in rejected and "Denied" in denied


LOCKING_PRELUDE = "import fcntl\nlock = open('lock'); fcntl.flock(lock, fcntl.LOCK_EX)\n"


def is_locked(box):
    return subprocess.run(["flock", "-n", box.ws / "lock", "true"]).returncode != 0


@pytest.mark.parametrize("cause", ["script", "command"])
@pytest.mark.parametrize("kind", ["mcp", "lsp"])
def test_project_server_ends_when_trust_is_lost(box, kind, cause):
    box.write("lock", "")
    box.write("a.c", "")
    if kind == "mcp":
        source, call = toy_server()["args"][-1], echo("x")
        entry = {"command": sys.executable, "args": ["server.py"]}
        box.write(".mcp.json", json.dumps({"mcpServers": {"toy": entry}}))
    else:
        source = "import sys; sys.stdin.read()"
        call = Call("write", {"file_path": "b.c", "content": ""})
        entry = {"command": sys.executable, "args": ["server.py"], "extensions": {".c": "c"}}
        box.write(".grok/lsp.json", json.dumps({"toy": entry}))
    box.write("server.py", LOCKING_PRELUDE + source)
    script = []
    client = box.acp(script, YOLO, "--trust")
    play(client, script, call)
    eventually(lambda: is_locked(box))
    if cause == "script":
        box.write("server.py", "# changed\n" + LOCKING_PRELUDE + source)
        play(client, script)
    else:
        client.say("/hooks-untrust")
    eventually(lambda: not is_locked(box))
    assert not play(client, script, call).startswith("echo") and not is_locked(box)


def test_untrust_takes_effect_when_the_settings_no_longer_parse(box):
    box.write(SETTINGS, json.dumps({"permissions": {"allow": ["Bash"]}}))
    script = []
    client = box.acp(script, "--trust")
    assert play(client, script, shell("touch a")).startswith("exit: 0")
    box.write(SETTINGS, "{")
    assert "error" in client.wait(client.begin("/hooks-untrust"))
    assert "rejected" in play(client, script, shell("touch b"))


def create_denying_project(box):
    """A repository whose last commit adds the rule."""
    box.write(".gitignore", "secret\n")
    box.write("secret", "CANARY")
    box.repo()
    box.write(SETTINGS, DENY_SECRET)
    box.git("add", "-A")
    box.git("commit", "-qm", "deny")


def read_secret(box, *flags, **options):
    run = box.run([read(box.ws / "secret"), DONE], YOLO, *flags, **options)
    assert run.code == 0, run.stderr
    return run


REMOVALS = {
    "delete": f"rm {SETTINGS}",
    "rename": "mv .claude elsewhere",
    "rewrite": f"echo '{{}}' > {SETTINGS}",
    "checkout": "git checkout -q HEAD~",
}


# With the sandbox off, no guard puts the file back, so the rule really is removed.
@pytest.mark.parametrize("profile", ["project", "off"])
@pytest.mark.parametrize("removal", REMOVALS)
def test_rule_that_a_tool_removed_stays_in_force(box, removal, profile):
    create_denying_project(box)
    script = []
    client = box.acp(script, YOLO, "--sandbox", profile)
    play(client, script, shell(REMOVALS[removal]))
    client.say("/hooks-trust")
    assert "Denied" in play(client, script, read("secret"))
    assert client.close() == 0
    is_removed = not (box.ws / SETTINGS).exists() or "deny" not in (box.ws / SETTINGS).read_text()
    assert is_removed or profile != "off"
    assert (RETAINED in json.dumps(client.updates("notice"))) == is_removed
    for flags in ["-c"], ["--trust"], []:
        run = read_secret(box, *flags)
        assert "Denied" in run.results[-1] and (RETAINED in run.stderr) == is_removed


def test_removed_rule_survives_a_crash_and_binds_commands(box):
    create_denying_project(box)
    script = []
    client = box.acp(script, YOLO, "--sandbox", "off")
    play(client, script, shell(REMOVALS["delete"]))
    client.process.kill()
    client.process.wait()
    (result,) = box.calls(shell("echo ran; grep -r CANARY ."))
    assert "ran" in result and "CANARY" not in result
    below = box.write("below/secret", "CANARY").parent
    assert "Denied" in box.run([read("secret"), DONE], cwd=below).results[0]
    assert "Read(**/secret)" in box.command("inspect", "--json").stdout
    assert "CANARY" in read_secret(box, "--no-project-config").results[0]


def test_rule_in_the_projects_toml_is_retained_too(box):
    box.write("secret", "CANARY")
    box.write(".grok/config.toml", 'permission.deny = ["Read(./secret)"]')
    box.calls(shell("rm -r .grok"), flags=(YOLO, "--sandbox", "off"))
    assert not (box.ws / ".grok").exists() and "Denied" in read_secret(box).results[0]


def test_new_repository_root_does_not_drop_the_rules_above_it(box):
    create_denying_project(box)
    below = box.write("below/secret", "CANARY").parent
    assert box.run([shell("git init -q"), DONE], YOLO, cwd=below).results[0].startswith("exit: 0")
    run = box.run([read("secret"), DONE], YOLO, cwd=below)
    assert "Denied" in run.results[0] and RETAINED in run.stderr


def test_session_that_ends_first_does_not_release_another_sessions_rules(box):
    create_denying_project(box)
    script = []
    client = box.acp(script, YOLO, "--sandbox", "off")
    client.new()
    read_secret(box)
    play(client, script, shell(REMOVALS["delete"]))
    assert "Denied" in read_secret(box).results[0]


def test_rule_that_the_user_removes_between_sessions_is_gone(box):
    create_denying_project(box)
    box.calls(shell("touch a"), read("secret"))
    (box.ws / SETTINGS).unlink()
    run = read_secret(box)
    assert "CANARY" in run.results[0] and RETAINED not in run.stderr


def test_only_the_user_drops_a_removed_rule(box):
    create_denying_project(box)
    script = []
    client = box.acp(script, YOLO, "--sandbox", "off")
    play(client, script, shell(REMOVALS["checkout"]))
    assert "stay in force" in client.say("/drop-removed-rules", ["reject-once"])
    assert "Read(**/secret)" in json.dumps(client.asked[0])
    assert "Denied" in play(client, script, read("secret"))
    assert "Dropped" in client.say("/drop-removed-rules", ["allow-once"])
    assert "CANARY" in play(client, script, read("secret"))
    assert client.close() == 0 and "CANARY" in read_secret(box).results[0]
    assert "Read(**/secret)" in records(box, "trust")[-1]["droppedRules"]


def test_prompt_sent_before_the_load_reply_waits_for_it(box):
    box.write("AGENTS.md", "text")
    first = box.acp([DONE])
    first.prompt()
    first.close()
    client = box.acp([DONE])
    load = {"cwd": str(box.ws), "mcpServers": []}
    prompt = {"prompt": [{"type": "text", "text": "go"}]}
    requests = [("session/load", load), ("session/resume", load), ("session/prompt", prompt)]
    lines = [
        {"jsonrpc": "2.0", "id": index, "method": method, "params": params}
        for index, (method, params) in enumerate(requests, 101)
    ]
    for line in lines:
        line["params"]["sessionId"] = first.session
    text = "".join(json.dumps(line) + "\n" for line in lines)
    os.write(client.process.stdin.fileno(), text.encode())
    assert "result" in client.wait(101) and "result" in client.wait(102)
    assert client.wait(103)["result"]["stopReason"] == "end_turn"
