"""/rewind takes back what tools and commands did, and nothing else."""

import os
import random

import pytest
from acting import Acting, after
from harness import DONE, YOLO, edit, eventually, shell, write

YES = ["allow-once"]


def tree(top):
    """Each file's content and mode, or a link's target."""
    return {
        str(path.relative_to(top)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in top.rglob("*")
        if ".git" not in path.relative_to(top).parts and (path.is_symlink() or path.is_file())
    }


def shown(client):
    return client.asked[-1]["toolCall"]["content"][0]["content"]["text"]


def settle_index(box):
    """Make git's index newer than the files, as it is in any checkout at rest."""
    index = box.ws / ".git/index"
    os.utime(index, (index.stat().st_mtime + 5,) * 2)


def test_commands_are_undone_and_redone(box):
    for name in "tracked", "gone", "dir/deep/file", "script", "swap":
        box.write(name, f"{name}\n")
    box.write(".gitattributes", "*.txt eol=crlf\n")
    box.write("converted.txt", "a\r\nb\r\n")
    (box.ws / "link").symlink_to("tracked")
    box.repo()
    box.write("untracked", "mine", 0o600)
    box.write(os.fsdecode(b"odd\n\xff name"), "odd")
    box.write("tracked", "staged\n")
    box.git("add", "tracked")
    settle_index(box)
    before, repository = tree(box.ws), tree(box.ws / ".git")
    command = """echo x >tracked; rm -r gone dir untracked odd* swap converted.txt; chmod +x script
        ln -sf gone link; mkdir -p new/er swap; echo n | tee new/er/file swap/inner dir"""
    client = box.acp([shell(command), DONE], YOLO)
    client.prompt()
    changed = tree(box.ws)
    assert "Nothing was rewound" in client.say("/rewind 0 files", ["reject-once"])
    assert tree(box.ws) == changed != before and "new/er/file" in shown(client)
    client.say("/undo 0 FILES", YES)
    assert tree(box.ws) == before and not (box.ws / "new").exists()
    assert tree(box.ws / ".git") == repository
    client.say("/rewind redo", YES)
    assert tree(box.ws) == changed


def test_each_point_and_the_conversation(box):
    path = box.write("a", "0")
    box.repo()
    script = [edit("a", "0", "1"), DONE, shell("printf 2 >a"), edit("a", "2", "3"), DONE]
    client = box.acp(script + [DONE] * 2, YOLO)
    client.prompt("first prompt")
    client.prompt("second prompt")
    assert "1  second prompt" in client.say("/rewind")
    client.say("/rewind 1", YES)
    assert path.read_text() == "1" and "second" not in client.say("/rewind")
    client.say("/rewind redo", YES)
    assert path.read_text() == "3" and "second" in client.say("/rewind")
    client.say("/rewind 1 conversation", YES)
    client.prompt("third prompt")
    sent = client.mock.turns[-1].raw
    assert path.read_text() == "3" and b"first prompt" in sent and b"second prompt" not in sent
    client.say("/rewind 0", YES)
    assert path.read_text() == "0"
    for bad in "/rewind 7", "/rewind x", "/rewind -1":
        assert "usage" in client.wait(client.begin(bad))["error"]["message"]


def test_the_users_edits_are_overwritten_only_on_request(box):
    for name in "later", "between", "plain", "unrelated":
        box.write(name, "old")
    box.repo()
    script = [shell("echo 1 | tee later between plain"), DONE, shell("echo 2 >>between"), DONE]
    client = box.acp(script, YOLO)
    client.prompt()
    box.write("between", "mine\n")
    box.write("unrelated", "mine")
    client.prompt()
    box.write("later", "mine")

    def contents():
        return [(box.ws / name).read_text() for name in ("later", "between", "plain", "unrelated")]

    client.say("/rewind 0 files", YES)
    assert contents() == ["mine", "mine\n2\n", "old", "mine"]
    client.say("/rewind 0 files", ["overwrite"])
    assert contents() == ["old", "old", "old", "mine"]
    client.say("/rewind redo", YES)
    assert contents() == ["mine", "mine\n2\n", "old", "mine"]


def test_what_the_user_does_while_the_model_thinks_is_theirs(box):
    for name in "agent", "user", "both":
        box.write(name, "old")
    box.repo()

    def meanwhile():
        journals = box.grok.glob
        eventually(lambda: any(b"agent" in j.read_bytes() for j in journals("**/journals/0*")))
        box.write("user", "mine")
        box.write("both", "mine")

    script = [shell("echo 1 | tee agent both"), after(meanwhile, shell("echo 2 >>agent")), DONE]
    client = box.acp(Acting(script), YOLO)
    client.prompt()
    client.say("/rewind 0", YES)
    assert [path.read_text() for path in sorted(box.ws.glob("[a-z]*"))] == ["old", "mine", "mine"]


def test_a_directory_moved_behind_a_link_comes_back(box):
    box.write("dir/file", "old")
    box.repo()
    settle_index(box)
    before = tree(box.ws)
    client = box.acp([shell("mv dir moved; ln -s moved dir"), DONE], YOLO)
    client.prompt()
    client.say("/rewind 0", YES)
    assert tree(box.ws) == before


def test_file_tools_are_undone_without_git_and_in_a_later_run(box):
    box.write("a", "old")
    before = tree(box.ws)
    box.calls(edit("a", "old", "new"), write("a", "newer"), write("d/b", "made"))
    assert box.run([], "-c", prompt="/rewind 0 files").code == 0
    assert tree(box.ws) == before
    assert box.run([], "-c", prompt="/rewind redo").code == 0
    assert (box.ws / "a").read_text() == "newer"


def test_ignored_files_follow_file_tools_only(box):
    box.write(".gitignore", "*.local\nbuild\n")
    box.repo()
    for name in "edited.local", "exposed.local", "build/x":
        box.write(name, "old")
    command = "echo >.gitignore; echo new | tee exposed.local build/x"
    client = box.acp([shell(command), write("edited.local", "new"), DONE], YOLO)
    client.prompt()
    client.say("/rewind 0", YES)
    assert {name: entry[0] for name, entry in tree(box.ws).items()} == {
        ".gitignore": b"*.local\nbuild\n",
        "edited.local": b"old",
        "exposed.local": b"new\n",
        "build/x": b"new\n",
    }


def test_the_repository_runs_nothing_and_secrets_are_not_copied(box):
    box.write(".gitattributes", "* filter=canary\n")
    box.write("a", "old")
    box.repo()
    box.write("key.pem", "very secret")
    box.write("notes", "not secret")
    canary = "echo ran >>" + str(box.ws / "canary") + "; cat"
    for key in "core.fsmonitor", "filter.canary.clean", "filter.canary.smudge":
        box.git("config", key, canary)
    client = box.acp([shell("echo new >a"), DONE], YOLO, "--deny", "Read(*.pem)")
    client.prompt()
    client.say("/rewind 0", YES)
    assert (box.ws / "a").read_text() == "old" and not (box.ws / "canary").exists()
    stored = [path.read_bytes() for path in box.grok.glob("bulkhead/snapshots/*/objects/*")]
    assert b"not secret" in stored and b"very secret" not in stored
    assert (box.ws / "key.pem").read_text() == "very secret"
    box.git("-c", "core.fsmonitor=", "add", "a")
    assert (box.ws / "canary").exists()


def test_a_link_planted_later_is_not_followed(box):
    box.write("dir/file", "old")
    box.repo()
    victim = box.write("elsewhere/file", "precious")
    client = box.acp([shell("rm -r dir"), DONE], YOLO)
    client.prompt()
    (box.ws / "dir").symlink_to("elsewhere")
    assert "Could not be changed" in client.say("/rewind 0", YES)
    assert victim.read_text() == "precious"


def test_a_file_too_large_to_save_is_named_and_left(box):
    box.repo()
    with open(box.ws / "large", "wb") as file:
        file.truncate(33 << 20)
    client = box.acp([shell("echo small >large"), DONE], YOLO)
    client.prompt()
    assert "saved copy:\n\n    large" in client.say("/rewind 0", YES)
    assert (box.ws / "large").read_text() == "small\n"


def test_a_killed_turn_can_be_rewound_with_consent(box):
    path = box.write("a", "old")
    box.repo()
    script = Acting([shell("echo new >a"), after(lambda: first.process.kill(), DONE)])
    first = box.acp(script, YOLO)
    first.begin("go")
    eventually(lambda: first.process.poll() is not None)
    client = box.acp([], YOLO)
    client.call("session/load", sessionId=first.session, cwd=str(box.ws), mcpServers=[])
    client.session = first.session
    client.say("/rewind 0 files", YES)
    assert path.read_text() == "new\n"
    client.say("/rewind 0 files", ["overwrite"])
    assert path.read_text() == "old"


def test_old_stores_are_discarded(box):
    stores = box.grok / "bulkhead/snapshots"
    box.calls(write("a", "x"))
    (old,) = stores.glob("*-*")
    box.calls(write("a", "y"))
    for path in old, stores / ".pruned":
        os.utime(path, (0, 0))
    box.calls(write("a", "z"))
    assert not old.exists() and len(list(stores.glob("*-*"))) == 2


def test_what_git_holds_is_copied_only_once_it_changes(box):
    for name in "same", "dir/same", "dir/changed":
        box.write(name, name)
    box.repo()
    settle_index(box)
    box.calls(shell("echo new >dir/changed"))
    stored = {path.read_bytes() for path in box.grok.glob("bulkhead/snapshots/*/objects/*")}
    assert stored == {b"dir/changed", b"new\n"}


@pytest.mark.parametrize("seed, objects", [(2, "sha1"), (4, "sha1"), (3, "sha256")])
def test_random_turns_can_each_be_taken_back(box, seed, objects):
    rng = random.Random(seed)
    names = ["a", "a.b", "a-b", "a/b", "a/b/c", "d/e", "d.e", "é"]
    steps = [
        "mkdir -p $(dirname {0}); echo {2} >>{0}",
        "rm -rf {0}",
        "mkdir -p $(dirname {0}); mv -T {1} {0}",
        "test -f {0} && chmod +x {0}",
        "ln -sT nowhere/{2} {0}",
        "git add -A",
        "git commit -qm {2}",
        "git rm -rq --cached {0}",
        "git stash -qu",
    ]
    for name in "a.b", "a/b/c", "d/e", "é":
        box.write(name, name)
    box.env["GIT_DEFAULT_HASH"] = objects
    box.repo()
    settle_index(box)
    script, before = [], []
    for n in range(6):
        picked = [rng.choice(steps).format(*rng.sample(names, 2), n) for _ in range(5)]
        script += [write(rng.choice(names), f"tool {n}"), shell("; ".join(picked)), DONE]
    client = box.acp(script, YOLO)
    for _ in range(6):
        before.append(tree(box.ws))
        client.prompt()
    assert len(set(map(str, before))) > 3
    for n in rng.sample(range(6), 6):
        said = client.say(f"/rewind {n} files", YES)
        assert tree(box.ws) == before[n], said


def test_the_first_scan_runs_while_the_model_thinks(box):
    box.repo()
    box.write("untracked", "saved")

    def saved():
        return [path.read_text() for path in box.grok.glob("bulkhead/snapshots/*/objects/[!.]*")]

    assert box.run(Acting([after(lambda: eventually(saved), DONE)])).code == 0
    assert saved() == ["saved"]


def test_your_edit_during_a_prompt_is_yours_however_quick_the_model(box):
    file = box.write("a", "old")
    box.repo()
    client = box.acp([write("a", "agent"), shell("touch b"), DONE])
    client.answers = [*YES, None]
    prompt = client.begin("go")
    while len(client.asked) < 2:
        question = client.receive()
    (journal,) = box.grok.glob("bulkhead/snapshots/*/journals/[!.]*")
    eventually(lambda: not journal.read_bytes().endswith(b"\0\0"))  # it has the new version
    file.write_text("mine")
    client.send(id=question["id"], result={"outcome": {"outcome": "selected", "optionId": YES[0]}})
    client.wait(prompt)
    assert "someone else" in client.say("/rewind 0 files", YES)
    assert file.read_text() == "mine"
