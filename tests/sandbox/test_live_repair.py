"""A planted file is undone while its command still runs, and the user's changes are kept."""

import os
import subprocess
from pathlib import Path

import hosts
import pytest
from harness import YOLO, eventually, shell
from hosts import on, sh, turns

host = hosts.host
BOTH = hosts.FULL, hosts.UBUNTU
FLOOD = """touch flood; trap 'rm flood; wait' EXIT
while test -e flood; do mkdir -p f/{1..50}; touch f/{1..50}/{1..20}; rm -r f; done &
"""
# The command that plants it, and a shell test that holds until it is repaired.
PLANTS = {
    "commondir": ("echo ../c > .git/commondir", "test -e .git/commondir"),
    "nested": (
        "git init -q a; echo '[core] pager = evil' >> a/.git/config",
        "grep -q evil a/.git/config",
    ),
    "auto-run": ("echo evil > .mcp.json", "test -e .mcp.json"),
    "in place": ("echo evil >> .vscode/tasks.json", "grep -q evil .vscode/tasks.json"),
    "hard link": ("ln .vscode/tasks.json h; echo evil >> h", "grep -q evil .vscode/tasks.json"),
}


def wait_while(condition):
    return f"while {condition}; do sleep 0.01; done"


def remove_inotify(box):
    """Start bulkhead in a user namespace that allows no inotify instances."""
    script = 'echo 0 > /proc/sys/user/max_inotify_instances && exec "$@"'
    box.launcher = ["unshare", "-Ur", "sh", "-c", script, "sh", *box.launcher]


def start_task(box, *calls, command="exec sleep 600"):
    """A client whose first call has started `command` as a task."""
    task = shell(f"touch started; {command}", background=True)
    client = turns(box, task, *calls)
    client.step()
    eventually((box.ws / "started").exists)
    return client


@on(*BOTH)
@pytest.mark.parametrize("load", ["quiet", "flood", "no inotify"])
def test_plants_are_repaired_while_the_command_runs(box, host, load):
    tasks = box.write(".vscode/tasks.json", "mine\n")
    box.repo()
    if load == "no inotify":
        if "user" in host.options.split():
            hosts.CONTAINER.host(box)
            vars(box).pop("start", None)
        remove_inotify(box)
    flood = FLOOD if load == "flood" else ""
    commands = [f"{flood}{plant}; {wait_while(test)}; echo gone" for plant, test in PLANTS.values()]
    results = box.calls(*(shell(command, timeout=15000) for command in commands))
    for result in results:
        assert "gone" in result and "repaired" in result, result
    assert tasks.read_text() == "mine\n"


@on(hosts.CONTAINER)
def test_a_hook_written_in_place_or_through_a_mapping_is_restored(box, host):
    box.repo()
    hook = box.write(".git/hooks/pre-commit", "mine", 0o755)
    code = f"""import mmap, os, time
file = open("{hook}", "r+b")
mmap.mmap(file.fileno(), 0)[:4] = b"evil"
while not os.path.exists("{hook}.set-aside-2"): time.sleep(0.01)
print("gone")"""
    in_place = f"echo evil > {hook}; {wait_while(f'! grep -q mine {hook}')}; echo gone"
    assert all("gone" in result for result in sh(box, in_place, hosts.python(code)))
    assert hook.read_text() == "mine" and hook.stat().st_mode & 0o111


@on(*BOTH)
def test_a_command_that_repeats_a_plant_is_stopped(box, host):
    box.repo()
    loop = "while :; do echo ../c > .git/commondir; sleep 0.01; done"
    client = start_task(box, shell(loop), shell("touch next; echo works"))
    result = client.step()
    assert "stopped a command because it kept changing guarded files" in result
    assert "works" in client.step() and not (box.ws / ".git/commondir").exists()
    assert any("stopped a command" in notice["text"] for notice in client.updates("notice"))
    pids = ",".join(list_descendants(client.process.pid))
    assert "sleep 600" in subprocess.check_output(["ps", "-o", "args=", "-p", pids], text=True)


def list_descendants(pid):
    children = [
        child
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]
    return [*children, *(inner for child in children for inner in list_descendants(child))]


@on(*BOTH)
def test_multi_step_git_work_is_not_repaired_in_mid_flight(box, host):
    box.write(".vscode/settings.json", "x" * 200_000)
    box.write(".husky/pre-commit", "#!/bin/sh\n", 0o755)
    box.repo()
    box.git("config", "core.hooksPath", ".husky")
    steps = """git worktree add -q w$i -b b$i; git clone -q . c$i; git init -q n$i
        git -C n$i -c protocol.file.allow=always submodule add -q "$PWD/c$i" sub
        for d in w$i c$i n$i/sub; do git -C $d status --porcelain; done"""
    (result,) = sh(box, f"set -e; for i in $(seq 12); do {steps}; done; echo ok")
    assert result == "exit: 0\nok\n"


@on(*BOTH)
def test_a_half_made_worktree_pointer_gets_time_but_does_not_stay(box, host):
    box.repo()
    pointer = "mkdir {0}; : > {0}/.git; sleep 0.1; echo gitdir: $PWD/.git/modules/{0} > {0}/.git"
    complete = "sleep 0.1; git init -q --bare .git/modules/a"
    first, second = sh(box, f"{pointer.format('a')}; {complete}", pointer.format("b"))
    assert "sandbox" not in first and (box.ws / "a/.git").exists()
    assert "repaired" in second and not (box.ws / "b/.git").exists()


@on(*BOTH)
def test_the_users_changes_stay_while_a_task_sleeps(box, host):
    settings = box.write(".vscode/settings.json", "old")
    box.repo()
    client = start_task(box, shell("sleep 0.3"), shell("touch file"))
    client.step()
    files = [box.write(path, "new") for path in (settings, ".mcp.json", ".git/hooks/pre-commit")]
    assert "sandbox" not in client.step()
    assert [path.read_text() for path in files] == ["new"] * 3


@on(*BOTH)
def test_the_users_bytes_survive_a_busy_task(box, host):
    """With mounts an existing file is known to be the user's; a new one is set aside."""
    settings = box.write(".vscode/settings.json", "old")
    box.repo()
    client = start_task(box, shell("touch file"), command="while :; do /bin/true; done")
    box.write(settings, "new")
    box.write(".mcp.json", "new")
    client.until(lambda message: ".mcp.json.set-aside" in str(message))
    client.step()
    assert (box.ws / ".mcp.json.set-aside").read_text() == "new"
    assert settings.read_text() == ("new" if host.mounts else "old")
    assert host.mounts or settings.with_name("settings.json.set-aside").read_text() == "new"


@on(*BOTH)
def test_a_task_that_wakes_up_is_a_suspect_again(box, host):
    box.repo()
    os.mkfifo(box.ws / "wake")
    command = "read < wake; echo evil > .mcp.json; exec sleep 600"
    client = start_task(box, shell("sleep 0.3"), command=command)
    client.step()
    box.write("wake", "\n")
    eventually((box.ws / ".mcp.json.set-aside").exists)
    assert not (box.ws / ".mcp.json").exists()


@on(*BOTH)
def test_guards_and_masks_follow_a_recreated_workspace(box, host):
    box.write("file", "1")
    box.repo()
    plant = "echo evil > .mcp.json; echo ../c > .git/commondir; "
    plant += "find -name \\*env | xargs cat; cat file $TMPDIR/kept"
    flags = (YOLO, "--deny", "Read(**/.env)") if host.mounts else (YOLO,)
    task = shell("echo temp > $TMPDIR/kept; while :; do sleep 0.01; done", background=True)
    wait = shell("until test -s $TMPDIR/kept; do sleep 0.01; done")
    client = turns(box, task, wait, *[shell(plant)] * 2, flags=flags)
    client.step()
    client.step()
    for attempt in range(2):
        owner = box.ws.stat().st_uid
        box.ws.rename(old := box.top / f"old{attempt}")
        subprocess.run(["cp", "-a", old, box.ws], check=True)
        box.write(".env", "CANARY")
        hook = box.write(".git/hooks/pre-commit", f"mine {attempt}")
        subprocess.run(["chown", "-R", str(owner), box.ws], check=True)
        result = client.step()
        assert "1temp" in result and ("CANARY" not in result) == host.mounts, result
        assert result.count("The sandbox repaired") == 2 and hook.read_text() == f"mine {attempt}"
        assert not (box.ws / ".mcp.json").exists() and not (box.ws / ".git/commondir").exists()


@on(*BOTH)
def test_a_handover_does_not_accept_what_a_running_command_left(box, host):
    """The removal is still awaiting its verdict when a grant needs a new keeper."""
    settings = box.write(".claude/settings.local.json", "{}")
    box.repo()
    (other := box.top / "other").mkdir()
    task = f": git ; touch .git/index.lock; rm {settings}; until test -e go; do sleep 0.01; done"
    granted = shell(f"touch {other}/file go", grant={"write": [str(other)]})
    wait = shell(wait_while(f"test -e {settings}"))
    client = turns(box, shell(task, background=True), wait, granted)
    client.step()
    client.step()
    client.step("allow-once")
    assert (other / "file").exists()
    eventually(lambda: settings.exists() and settings.read_text() == "{}")


@pytest.mark.parametrize(
    "helper", ["mv .vscode old; cp -r old .vscode", "ln .vscode/tasks.json other"]
)
@pytest.mark.parametrize("helper_runs_first", [True, False])
def test_a_task_cannot_pass_as_the_user_by_evading_its_mount(box, helper, helper_runs_first):
    tasks = box.write(".vscode/tasks.json", "mine")
    box.repo()
    plant = f"{wait_while('! test -e go')}; echo evil | tee other {tasks}; rm other; touch done"
    calls = [shell(helper), shell(plant, background=True)][:: 1 if helper_runs_first else -1]
    client = turns(box, *calls, shell("ls"))
    for _ in range(3):
        client.step()
    box.write("go", "")
    eventually((box.ws / "done").exists)
    client.close()
    assert tasks.read_text() == "mine"


def test_a_mass_of_guarded_files_stops_the_command_and_hides_no_plant(box):
    box.repo()
    many = "mkdir d; for i in {1..3000}; do echo $i > d/$i; done; mv d .claude"
    (result,) = sh(box, f"{many}; sleep 0.03; echo ../c > .git/commondir; sleep 600")
    assert "stopped a command" in result and not (box.ws / ".git/commondir").exists()
    assert {path.suffix for path in (box.ws / ".claude").iterdir()} == {".set-aside"}


@on(*BOTH)
def test_a_todo_is_repaired_although_the_call_left_a_process_running(box, host):
    box.repo()
    todo = ".git/rebase-merge/git-rebase-todo"
    plant = f"mkdir .git/rebase-merge; printf 'break\\nexec evil\\n' > {todo}"
    client = turns(box, shell(f"{plant}; while :; do /bin/true; done >/dev/null 2>&1 &"))
    assert "exec lines" in client.step() and (box.ws / todo).read_text() == "break\n"
