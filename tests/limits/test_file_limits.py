"""Limits on configuration, extensions and the workspace."""

import json
import os
import time

import pytest
from edges import KIB, MIB, empty_files, slow, sparse
from harness import BUILD, DONE, YOLO, read, shell, write


def inspect(box):
    return box.command("inspect", "--json").json


def hooks(*commands):
    handlers = [{"type": "command", "command": command} for command in commands]
    return json.dumps({"hooks": {"PreToolUse": [{"hooks": handlers}]}})


def refusal(box, *flags):
    run = box.run([DONE], *flags)
    assert (run.code == 0) == bool(run.mock.requests)
    return run.stderr if run.code else None


def test_a_settings_file(box):
    box.write(".claude/settings.json", "{}".ljust(MIB))
    assert not refusal(box)
    box.write(".claude/settings.json", "{}".ljust(MIB + 1))
    assert "settings.json" in refusal(box)


def test_a_rule(box):
    assert not refusal(box, "--deny", f"Bash({'x' * (16 * KIB - 6)})")
    assert "16 KiB" in refusal(box, "--deny", f"Bash({'x' * (16 * KIB - 5)})")


def test_rules_in_all(box):
    def deny(count):
        rules = [f"Bash(c{n})" for n in range(count)]
        box.write(".claude/settings.json", json.dumps({"permissions": {"deny": rules}}))
        return refusal(box)

    assert not deny(19999) and "20000 rules" in deny(20000)


def test_scripts_that_hooks_name(box):
    empty_files(box.ws, (f"{n}.sh" for n in range(1001)))

    def name(count):
        box.write(".grok/hooks/a.json", hooks(*(f"sh ./{n}.sh" for n in range(count))))
        return refusal(box)

    assert not name(1000) and "more than 1000 files" in name(1001)


def test_a_script_to_trust(box):
    box.write(".grok/hooks/a.json", hooks("./big.sh"))
    sparse(box.ws / "big.sh", 64 * MIB + 1)
    before = inspect(box)["projectDigest"]
    sparse(box.ws / "new", 64 * MIB + 1).rename(box.ws / "big.sh")
    assert inspect(box)["projectDigest"] != before


def test_imports(box):
    box.write("AGENTS.md", "@1.md")
    for n in range(1, 6):
        box.write(f"{n}.md", f"level{n} @{n + 1}.md")
    sent = box.run([DONE]).mock.turns[0].raw
    assert b"level4" in sent and b"level5" not in sent


def test_skills(box):
    def skill(name, description="d", more="", body=""):
        text = f"---\ndescription: {description}\n{more}\n---\n{body}"
        box.write(f".grok/skills/{name}/SKILL.md", text)

    skill("wordy", "x" * (KIB + 1))
    skill("deep", more="a: " + "[" * 17 + "]" * 17)
    skill("roomy", more="#" * (16 * KIB - 30))
    skill("heavy", more="#" * 16 * KIB)
    skill("long", body="x" * MIB)
    found = inspect(box)
    described = {row["name"]: len(row["description"]) for row in found["skills"]}
    assert described == {"wordy": KIB, "deep": 1, "roomy": 1, "long": 1}
    assert "16 KiB" in str(found["configWarnings"])
    run = box.run([DONE], prompt="/long")
    assert "1 MiB" in run.stdout + run.stderr and not run.mock.requests


@slow
def test_entries_that_discovery_looks_at(box):
    empty_files(box.ws / ".grok/skills", range(100001))
    assert "stopped looking after 100000" in str(inspect(box)["configWarnings"])


def install(box):
    box.write("plugin/SKILL.md", "---\ndescription: d\n---\n")
    run = box.command("plugin", "install", box.ws / "plugin", timeout=300)
    assert run.code == 1 and "plugin/" not in box.command("plugin", "list").stdout
    return run.stderr


def test_a_deep_plugin(box):
    box.write("plugin/" + "d/" * 33 + "file", "")
    assert "32 levels" in install(box)


@slow
def test_a_plugin_of_many_files(box):
    empty_files(box.ws / "plugin", range(50000))
    assert "50000 files" in install(box)


@slow
def test_a_large_plugin(box):
    sparse(box.ws / "plugin/big", 512 * MIB)
    assert "512 MiB" in install(box)


def test_denied_paths(box):
    empty_files(box.ws, ["open", *(f"{n}.private" for n in range(5001))])
    flags = YOLO, "--deny", "Read(**/*.private)"
    refused, shown = box.calls(shell("true"), read("open"), flags=flags)
    assert "5001 separate files" in refused and "is empty" in shown


def test_guarded_paths(box):
    for n in range(130):
        box.write(f"{n}/.git/HEAD", "ref: refs/heads/main\n")
        box.write(f"{n}/.git/config", "[core]\n")
        for name in "objects", "refs", "hooks":
            os.mkdir(box.ws / f"{n}/.git/{name}")
    plant = "for d in */.git; do echo x >$d/hooks/pre-commit && echo planted; done 2>/dev/null"
    assert "planted" in box.calls(shell(plant))[0]
    assert not list(box.ws.glob("*/.git/hooks/pre-commit"))


@slow
def test_a_guarded_file(box):
    box.repo()
    hook = sparse(box.ws / ".git/hooks/pre-commit", 16 * MIB + 1)
    box.launcher += [BUILD / "tests/sandbox/lesser", "nouserns", "--"]
    box.calls(shell("echo planted >.git/hooks/pre-commit"))
    assert not hook.exists()


@slow
def test_snapshots_in_a_turn(box):
    box.repo()
    for n in range(9):
        sparse(box.ws / f"big{n}", 32 * MIB, b"%d" % n)
    box.calls(shell("rm big*"))
    said = box.command("-c", "-p", "/rewind 0").stdout
    (lost,) = {f"big{n}" for n in range(9)} - set(os.listdir(box.ws))
    assert lost in said


@slow
def test_files_copied_in_a_turn(box):
    box.repo()
    for n in range(20001):
        box.write(f"d/{n}", str(n))
    box.calls(shell("rm -r d"))
    box.command("-c", "-p", "/rewind 0", timeout=300)
    assert len(os.listdir(box.ws / "d")) == 20000


@slow
def test_snapshots_of_a_session(box):
    box.repo()
    for turn in range(3):
        for n in range(6):
            sparse(box.ws / f"big{n}", 32 * MIB, b"%d %d" % (turn, n))
        box.calls(shell("rm big*"), flags=(YOLO, "-c") if turn else (YOLO,))
    kept = sum(path.stat().st_size for path in box.grok.glob("bulkhead/snapshots/*/objects/*"))
    assert 192 * MIB <= kept <= 512 * MIB


@pytest.mark.parametrize("days, size", [(31, 1), pytest.param(1, 2048 * MIB + 1, marks=slow)])
def test_snapshots_of_other_sessions(box, days, size):
    box.calls(write("a", "1"))
    top = box.grok / "bulkhead/snapshots"
    past, young = sparse(top / "past/x", size).parent, sparse(top / "young/x", 1).parent
    with open(past / "x", "r+b") as file:
        os.posix_fallocate(file.fileno(), 0, size)
    for path, age in (past, days), (young, 0.5), *((mark, 1) for mark in top.glob(".*")):
        os.utime(path, (time.time() - age * 86400,) * 2)
    box.calls(write("a", "2"))
    assert young.exists() and not past.exists()


@slow
def test_directories_in_the_index(box):
    for top in range(1000):
        os.mkdir(box.ws / str(top))
        for n in range(1000):
            os.mkdir(f"{box.ws}/{top}/{n}")
    run = box.run([shell("touch made"), DONE], YOLO, timeout=1200)
    assert "more than a million directories" in run.results[0]
