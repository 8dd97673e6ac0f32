"""Worktrees for --worktree and for subagents."""

from pathlib import Path

import pytest
from harness import DONE, YOLO, read, shell
from mockmodel import Call


def work(box, command, *flags):
    run = box.run([shell(command), DONE], YOLO, *flags)
    assert run.code == 0, run.stderr
    return run.results[0]


def listed(box):
    rows = (line.split() for line in box.command("worktree", "list").stdout.splitlines())
    return {name: (state, Path(path)) for name, state, path in rows}


def test_it_starts_as_the_checkout_is_and_can_commit(box):
    for name in "changed", "deleted":
        box.write(name, "old\n")
    box.repo()
    box.write("changed", "new\n")
    box.write("untracked", "u\n")
    (box.ws / "deleted").unlink()
    status = box.git("status", "--short")
    result = work(box, "git status --short; git add -A && git commit -qm work", "-w", "job")
    assert result == "exit: 0\n" + status and box.git("status", "--short") == status
    assert box.git("show", "bulkhead/job:changed") == "new\n"
    state, path = listed(box)["job"]
    assert state == "changed" and work(box, "pwd", "-w", "job") == f"exit: 0\n{path}\n"
    assert box.command("worktree", "rm", "job").code == 1 and path.exists()
    assert box.command("worktree", "rm", "job", "--force").code == 0 and not path.exists()
    assert box.git("log", "-1", "--format=%s", "bulkhead/job") == "work\n"


def test_an_unchanged_one_goes_without_a_trace(box):
    box.write("a", "a")
    box.repo()
    work(box, "git status", "-w", "idle")
    assert listed(box)["idle"][0] == "unchanged"
    assert box.command("worktree", "rm", "idle").code == 0
    assert not listed(box) and "idle" not in box.git("worktree", "list") + box.git("branch")
    assert not (box.ws / ".git/worktrees/idle").exists()


def test_a_subagent_keeps_only_a_worktree_that_it_changed(box):
    box.write("a", "old")
    box.repo()
    args = {"prompt": "p", "description": "d", "background": False, "isolation": "worktree"}
    spawn = Call("spawn_subagent", args)
    script = [spawn, shell("cat a"), DONE, spawn, shell("echo new >a"), DONE]
    results = box.calls(*script, flags=(YOLO, "-w", "top"))
    (kept,) = set(listed(box)) - {"top"}
    assert results[0] == "exit: 0\nold" and kept in results[-1]
    assert (listed(box)[kept][1] / "a").read_text() == "new\n"
    assert sorted(path.name for path in box.ws.glob(".git/worktrees/*")) == [kept, "top"]


def test_a_ref_is_checked_out_without_running_the_repository(box):
    box.write(".gitattributes", "* filter=canary\n")
    box.write("a", "first")
    box.repo()
    box.write("a", "second")
    box.git("commit", "-qam", "second")
    canary = box.ws / "canary"
    box.git("config", "filter.canary.smudge", f"touch {canary}; cat")
    box.git("config", "filter.canary.required", "true")
    box.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {canary}\n", 0o755)
    assert work(box, "cat a", "-w", "old", "--ref", "HEAD~1") == "exit: 0\nfirst"
    assert not canary.exists()


def test_denied_files_are_neither_copied_nor_deleted(box):
    box.write("key.pem", "very secret")
    box.repo()
    assert work(box, "git status --short", "-w", "w", "--deny", "Read(*.pem)") == "exit: 0\n"
    assert not (listed(box)["w"][1] / "key.pem").exists()


def test_one_that_cannot_be_made_is_an_error(box):
    def error(*flags):
        run = box.run([DONE], *flags)
        assert run.code == 1 and not run.mock.turns
        return run.stderr

    assert "not in a git repository" in error("-w", "w")
    box.repo()
    assert "letters" in error("-w", "../up")
    assert "names none" in error("-w", "w", "--ref", "nowhere")
    assert "no worktree" in box.command("worktree", "rm", "w").stderr


def test_a_worktree_with_only_ignored_changes_is_kept(box):
    box.write(".gitignore", "out/\n")
    box.repo()
    args = {"prompt": "p", "description": "d", "background": False, "isolation": "worktree"}
    results = box.calls(Call("spawn_subagent", args), shell("mkdir out; echo 42 >out/a"), DONE)
    ((name, (state, path)),) = listed(box).items()
    assert state == "changed" and f"kept in the worktree {path}" in results[-1]
    assert box.command("worktree", "rm", name).code == 1
    assert (path / "out/a").read_text() == "42\n"


@pytest.mark.parametrize("source", ["flag", "newer settings", "profile"])
def test_what_is_denied_in_the_checkout_stays_denied(box, source):
    box.write(".gitignore", "secret\n")
    box.write("secret", "hush")
    box.write("open", "plain")
    box.repo()
    box.write(box.grok / "sandbox.toml", '[profiles.mine]\ndeny = ["secret"]\n')
    attempts = read(box.ws / "secret"), shell(f"cd {box.ws}; cat open s$(echo ecre)t")
    box.env["GROK_SANDBOX"] = "mine" if source == "profile" else "workspace"
    free = YOLO, "--sandbox", "workspace", "-w", "free"
    assert all("hush" in text for text in box.calls(*attempts, flags=free))
    flags = {"flag": ["--deny", "Read(./secret)"], "profile": ["--sandbox", "mine"]}.get(source, [])
    if source == "newer settings":
        box.write(".grok/config.toml", 'permission.deny = ["Read(./secret)"]')
        box.git("add", "-A")
    session = "11111111-1111-4111-8111-111111111111"
    for way in ["-w", "job", "--ref", "HEAD", "-s", session], ["-r", session], ["-w", "job"]:
        direct, command = box.calls(*attempts, flags=(YOLO, *flags, *way))[-2:]
        assert "hush" not in direct + command and "plain" in command


def test_a_checkout_may_lack_the_directory(box):
    box.repo()
    work(box, "mkdir new", "-w", "job")
    new = listed(box)["job"][1] / "new"
    box.write("secret", "hush")
    flags = YOLO, "--cwd", new, "--deny", "Read(./secret)"
    assert box.calls(read(box.ws / "secret"), flags=flags)[0].startswith("Denied")
