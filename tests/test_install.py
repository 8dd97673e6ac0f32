"""What `make install` leaves, used from somewhere else."""

import re
import subprocess

import harness
import pytest
from harness import BUILD, edit, shell


def make(*args):
    subprocess.run(["make", "-s", "-C", BUILD, *args], check=True, stdout=subprocess.DEVNULL)


def files(top):
    return [path for path in top.rglob("*") if not path.is_dir()]


def test_a_moved_install_works_and_uninstall_leaves_nothing(box, monkeypatch):
    stage, moved = box.top / "stage", box.top / "moved"
    where = f"DESTDIR={stage}", "prefix=/usr"
    make("install", *where)
    make("install-grok-link", *where)
    assert {"bulkhead.1", "_bulkhead", "grok-build.md"} <= {path.name for path in files(stage)}
    stage.rename(moved)
    monkeypatch.setattr(harness, "BULKHEAD", moved / "usr/bin/grok")
    box.write("a", "old\n")
    assert box.calls(edit("a", "old", "new"), shell("cat a"))[1] == "exit: 0\nnew\n"
    moved.rename(stage)
    make("uninstall", *where)
    assert files(stage) == []


def test_the_programs_take_under_2560_kib(tmp_path):
    if not re.search(r"^CFLAGS = -g -Os$", (BUILD / "Makefile").read_text(), re.M):
        pytest.skip("not built with the default flags")
    make("install-strip", f"DESTDIR={tmp_path}")
    programs = [path for path in files(tmp_path) if path.stat().st_mode & 0o100]
    assert len(programs) > 10 and sum(path.stat().st_size for path in programs) < 2560 << 10
