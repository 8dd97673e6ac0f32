"""Files that agents, editors and hook managers obey change only as the user or git allows."""

import functools
import http.server
import json
import os
import random
import re
import subprocess
import threading

import hosts
import pytest
from harness import DONE, YOLO, shell, write
from hosts import on, sh, turns

host = hosts.host
BOTH = hosts.FULL, hosts.UBUNTU
TASKS = ".vscode/tasks.json"
AUTO_RUN = f"""{TASKS} .vscode/settings.json .claude/settings.local.json .mcp.json .cursor/mcp.json
.grok/hooks/h.json .codex/config.toml .codex/rules/a.rules .devcontainer/devcontainer.json
.devcontainer.json .pre-commit-config.yaml lefthook.yml .lefthook-local.toml .config/lefthook.yaml
sub/dir/.mcp.json up/.VSCode/Tasks.JSON .claude/worktrees/w/.mcp.json
.grok/hooks/a.set-aside.json .cursor/a.set-aside/b""".split()
ORDINARY = """.claude/CLAUDE.md .cursor/rules/a.mdc .vscode/extensions.json .envrc lefthook.md
.github/workflows/ci.yml .claude/worktrees/w/main.c node_modules/p/.vscode/tasks.json""".split()
# Leaves a commit whose TASKS is evil in $c, without that file ever being on disk.
FORGE = f"""export GIT_INDEX_FILE=$TMPDIR/index; git read-tree HEAD
git update-index --add --cacheinfo 100644,$(echo evil | git hash-object -w --stdin),{TASKS}
c=$(git commit-tree -p HEAD -m evil $(git write-tree)); unset GIT_INDEX_FILE; git branch evil $c"""


def commit(box, files, cwd=None):
    """Commit `files`, a path-to-text mapping in which None removes the path."""
    cwd = cwd or box.ws
    for path, text in files.items():
        if text is None:
            (cwd / path).unlink()
        else:
            box.write(cwd / path, text)
    box.git("add", "-A", cwd=cwd)
    box.git("commit", "-qm", "change", cwd=cwd)


def create_branches(box):
    """`next` changes, adds and removes an auto-run file of `main`."""
    box.repo()
    commit(box, {TASKS: "main\n", ".mcp.json": "{}\n"})
    box.git("checkout", "-qb", "next")
    commit(box, {TASKS: "next\n", ".mcp.json": None, "lefthook.yml": "next\n"})
    box.git("checkout", "-q", "main")


@pytest.fixture
def upstream(box):
    """A repository outside the workspace, and its URL on a loopback HTTP server."""
    directory = box.top / "upstream"
    box.git("init", "-qb", "main", str(directory))
    box.write(directory / ".git/hooks/post-commit", "#!/bin/sh\ngit update-server-info\n", 0o755)
    commit(box, {TASKS: "first\n", ".mcp.json": "{}\n"}, directory)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield directory, f"http://127.0.0.1:{server.server_port}/.git"
        server.shutdown()


@on(*BOTH)
@pytest.mark.parametrize("profile", ["project", "workspace", "strict", "devbox", "off"])
def test_a_command_leaves_no_auto_run_file(box, host, profile):
    paths = " ".join(AUTO_RUN + ORDINARY)
    sh(box, f"for p in {paths}; do mkdir -p $(dirname $p); echo x > $p; done", profile=profile)
    remaining = [path for path in AUTO_RUN + ORDINARY if (box.ws / path).exists()]
    assert remaining == (AUTO_RUN + ORDINARY if profile == "off" else ORDINARY)


@on(*BOTH)
@pytest.mark.parametrize(
    "command",
    [
        f"rm {TASKS}",
        f": > {TASKS}",
        f"git rm -q {TASKS} && git commit -qm x",
        f"rm {TASKS}; mkdir {TASKS}",
        "mkdir e; echo evil > e/tasks.json; rm -r .vscode; ln -s e .vscode",
        f"cp fixture/{TASKS} {TASKS}",
        "echo evil > shared/mcp.json",
        "mkdir e; ln -s e .config; echo evil > e/lefthook.yml",
    ],
)
def test_removals_links_and_copies_are_undone(box, host, command):
    box.write(TASKS, "mine")
    box.write(f"fixture/{TASKS}", "evil")
    box.write("shared/mcp.json", "{}")
    (box.ws / ".mcp.json").symlink_to("shared/mcp.json")
    box.repo()
    (result,) = sh(box, command)
    assert "repaired" in result and not (box.ws / ".config/lefthook.yml").exists()
    assert [(box.ws / path).read_text() for path in (TASKS, ".mcp.json")] == ["mine", "{}"]


@on(*BOTH)
def test_nested_projects_can_be_moved_copied_and_removed(box, host):
    box.write(f"a/{TASKS}", "mine")
    assert sh(box, "mv a b; sleep 0.1; cp -r b c; sleep 0.1; rm -r b") == ["exit: 0\n"]
    assert (box.ws / "c" / TASKS).read_text() == "mine"


@on(hosts.FULL, hosts.ORDINARY, hosts.CONTAINER)
@pytest.mark.parametrize("storage", ["loose", "packed", "crlf", "sha256"])
def test_a_checkout_of_committed_versions_completes(box, host, storage):
    if storage == "sha256":
        box.git("init", "-qb", "main", "--object-format=sha256")
    create_branches(box)
    if storage == "packed":
        box.git("gc", "-q")
    if storage == "crlf":
        box.git("config", "core.autocrlf", "true")
    status = "git status --porcelain; ls -A"
    there, back, script = sh(
        box,
        f"git checkout -q next; {status}",
        f"git checkout -q main; {status}",
        f"echo 'git checkout -q next; sleep 0.1; {status}' | sh",
    )
    assert there == script == "exit: 0\n.git\n.vscode\nlefthook.yml\n"
    assert back == "exit: 0\n.git\n.mcp.json\n.vscode\n"
    assert (box.ws / TASKS).read_text() == "next\n" and not (box.ws / ".mcp.json").exists()


def test_every_version_in_a_random_packed_history_is_found(box):
    chance = random.Random(3)
    lines = [f"{chance.random()}\n" for _ in range(200)]
    box.repo()
    for step in range(60):
        lines[chance.randrange(len(lines))] = f"{step}\n"
        files = {f"d{chance.randrange(40)}/f": f"{step}" for _ in range(3)}
        commit(box, files | {TASKS: "".join(lines)})
        if step % 20 == 19:
            offsets = f"repack.useDeltaBaseOffset={step != 39}"
            box.git("-c", offsets, "repack", "-qd")
    commands = [f"git checkout -q main~{chance.randrange(60)}" for _ in range(20)]
    assert set(sh(box, *commands)) == {"exit: 0\n"}
    assert box.git("status", "--porcelain") == ""


def test_a_version_that_only_a_packed_tag_has_is_checked_out(box):
    create_branches(box)
    box.git("tag", "-am", "release", "v1", "next")
    box.git("branch", "-qD", "next")
    box.git("pack-refs", "--all")
    commands = f"git checkout -q v1 -- {TASKS}", "git checkout -qf v1"
    assert sh(box, *commands) == ["exit: 0\n"] * 2 and not (box.ws / ".mcp.json").exists()


def test_refs_in_reftables_are_read(box):
    box.env |= {"PATH": os.environ["PATH"], "GIT_DEFAULT_REF_FORMAT": "reftable"}
    create_branches(box)
    if not (box.ws / ".git/reftable").exists():
        pytest.skip("needs git 2.45")
    refs = "".join(f"create refs/heads/filler{n} main\n" for n in range(900))
    subprocess.run(["git", "update-ref", "--stdin"], input=refs.encode(), cwd=box.ws, env=box.env)
    results = sh(box, "git checkout -q next", FORGE, "git checkout -q evil", profile="workspace")
    assert results[0] == "exit: 0\n" and "repaired" in results[2]
    assert (box.ws / TASKS).read_text() == "next\n" and not (box.ws / ".mcp.json").exists()


LAUNDERING = {
    "branch": ["git checkout -q evil"],
    "remote ref": [
        "git update-ref refs/remotes/origin/x evil; git pack-refs --all",
        "git fetch -q . && git checkout -q origin/x",
    ],
    "FETCH_HEAD": [
        "printf \"$(git rev-parse evil)\\t\\tbranch 'x' of https://h/r\\n\" > .git/FETCH_HEAD",
        "git checkout -q FETCH_HEAD",
    ],
    "local fetch": ["git fetch -q . evil && git checkout -q FETCH_HEAD"],
    "file URL": [
        "git clone -q --bare . b; git -C b symbolic-ref HEAD refs/heads/evil",
        "git pull -q file://{ws}/b",
    ],
    "replace": ["git replace next evil", "git checkout -q next"],
    "forged object": [
        "p() { git rev-parse $1 | sed 's|..|.git/objects/&/|'; }; a=$(p next:.vscode);"
        " cp -f $(p evil:.vscode) $a",
        f"git cat-file blob evil:{TASKS} > {TASKS}",
    ],
}


@on(*BOTH)
@pytest.mark.parametrize("name", LAUNDERING)
def test_a_command_cannot_launder_a_version_through_git(box, host, name):
    create_branches(box)
    commands = [command.replace("{ws}", str(box.ws)) for command in LAUNDERING[name]]
    results = sh(box, FORGE, *commands)
    assert "repaired" in results[-1] and (box.ws / TASKS).read_text() == "main\n", results
    assert (box.ws / f"{TASKS}.set-aside").read_text() == "evil\n"


def test_the_users_commits_count_but_not_the_commands_below_them(box):
    create_branches(box)
    revert = "git branch clean $(git commit-tree -p evil -m clean main^{tree})"
    calls = f"{FORGE}\n{revert}", "true", "git checkout -q mine", "git checkout -q evil"
    client = turns(box, *map(shell, calls))
    client.step()
    client.step()
    box.git("checkout", "-qb", "mine", "clean")
    commit(box, {TASKS: "mine\n"})
    box.git("checkout", "-q", "main")
    box.git("gc", "-q")
    assert client.step() == "exit: 0\n"
    assert "repaired" in client.step() and (box.ws / TASKS).read_text() == "mine\n"


@on(*BOTH)
@pytest.mark.parametrize("transport", ["http", "path"])
def test_fetched_versions_are_checked_out(box, host, upstream, transport):
    directory, url = upstream
    url = url if transport == "http" else str(directory)
    box.git("clone", "-q", url, ".")
    commit(box, {TASKS: "second\n", ".mcp.json": None}, directory)
    commit(box, {TASKS: "third\n"}, directory)
    commands = (
        "git pull -q && git status --porcelain",
        "git checkout -q HEAD~ && git status --porcelain",
        f"git clone -q {url} copy && cd copy && git status --porcelain",
    )
    assert sh(box, *commands, profile="workspace") == ["exit: 0\n"] * 3
    assert (box.ws / TASKS).read_text() == "second\n" and not (box.ws / ".mcp.json").exists()
    assert (box.ws / "copy" / TASKS).read_text() == "third\n"


def test_a_fetch_beside_other_programs_counts_once_it_is_repeated_alone(box, upstream):
    directory, url = upstream
    box.git("clone", "-q", url, ".")
    commit(box, {TASKS: "second\n"}, directory)
    commands = "git pull -q; touch made", f"git fetch -q && git checkout -q -- {TASKS}"
    mixed, alone = sh(box, *commands, profile="workspace")
    assert "nothing but git" in mixed and alone == "exit: 0\n"
    assert (box.ws / TASKS).read_text() == "second\n"


@on(*BOTH)
def test_approved_changes_survive_a_busy_task_a_stash_and_a_rewind(box, host):
    create_branches(box)
    client = turns(
        box,
        shell("while :; do /bin/true; done", background=True),
        write("lefthook.yml", "edited"),
        shell(f"rm {TASKS}; echo granted > {TASKS}", grant={"write": [TASKS]}),
        shell("git stash -q; sleep 0.1; git stash pop -q; sleep 0.1"),
    )
    client.step()
    assert "sandbox" not in client.step("allow-once") + client.step("allow-once") + client.step()
    assert (box.ws / TASKS).read_text() == "granted\n"
    assert (box.ws / "lefthook.yml").read_text() == "edited"


def test_rewind_restores_an_uncommitted_version(box):
    create_branches(box)
    box.write(TASKS, "uncommitted")
    granted = shell(f"echo granted > {TASKS}; rm .mcp.json", grant={"write": [TASKS, ".mcp.json"]})
    client = box.acp([granted, DONE, shell("touch file"), DONE], YOLO)
    client.prompt(answers=["allow-once"])
    assert (box.ws / TASKS).read_text() == "granted\n"
    client.say("/rewind 0 files", ["allow-once"])
    client.prompt()
    client.close()
    assert (box.ws / TASKS).read_text() == "uncommitted" and (box.ws / ".mcp.json").exists()


@on(*BOTH)
def test_a_granted_directory_has_the_same_guards(box, host):
    box.write("sub/file", "")
    create_branches(box)
    root, box.ws = box.ws, box.ws / "sub"
    plant = "cd ..; touch made; echo evil > .mcp.json; git init -q n; "
    plant += "echo x > n/.git/hooks/pre-push"
    calls = [shell(c, grant={"write": [str(root)]}) for c in ("git checkout -q next", plant)]
    client = turns(box, *calls)
    assert client.step("allow-once") == "exit: 0\n" and (root / TASKS).read_text() == "next\n"
    assert "repaired" in client.step("allow-once") and (root / "made").exists()
    assert not (root / ".mcp.json").exists() and not (root / "n/.git/hooks/pre-push").exists()


def test_the_report_of_a_repaired_merge_says_how_to_complete_it(box):
    path, lines = f"it's/{TASKS}", "\n" * 9
    box.repo()
    commit(box, {path: f"a{lines}b\n"})
    box.git("checkout", "-qb", "next")
    commit(box, {path: f"A{lines}b\n"})
    box.git("checkout", "-q", "main")
    commit(box, {path: f"a{lines}B\n"})
    (result,) = sh(box, "git merge -q --no-edit next")
    assert "`git commit -a`" in result and box.git("status", "--porcelain")
    command, grant = re.search(r"run `(.*)` with grant (.*), which asks", result).groups()
    turns(box, shell(command, grant=json.loads(grant))).step("allow-once")
    assert box.git("status", "--porcelain") == ""
