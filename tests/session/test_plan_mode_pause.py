"""Plan mode pauses what was started earlier and can write the workspace."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness import DONE, YOLO, eventually, shell
from hooking import hook, serve_toy, toy_server
from hosts import CONTAINER, FULL, ORDINARY, Host, host, on, profile, python  # noqa: F401
from mockmodel import Call
from parent_and_child import ParentAndChild

USER_CONTAINER = Host("user-container", "nouserns nogetfd user")
HOSTS = FULL, ORDINARY, CONTAINER, USER_CONTAINER
ENTER = Call("enter_plan_mode", {})
LIST_TASKS = Call("get_command_or_subagent_output", {})
APPEND_FOREVER = "while :; do echo x >> log; sleep 0.01; done"
WRITERS = {
    "loop": APPEND_FOREVER,
    "daemon": f"setsid -f sh -c '{APPEND_FOREVER}'; sleep 1000",
    "threads": python(
        "import threading, time\n"
        "def append():\n"
        "    while True: open('log', 'a').write('x'); time.sleep(0.01)\n"
        "for _ in range(20): threading.Thread(target=append).start()"
    ),
    "vfork": python(
        "import os\n"
        "while True: os.waitpid(os.posix_spawn('/bin/sh', ['sh', '-c', 'echo x >> log'], {}), 0)"
    ),
    "sigcont-timer": python(
        "import ctypes, signal, time\n"
        "libc, timer = ctypes.CDLL(None), ctypes.c_void_p()\n"
        "event = (ctypes.c_int * 16)(0, 0, signal.SIGCONT)\n"
        "assert libc.timer_create(1, event, ctypes.byref(timer)) == 0\n"
        "delay = (ctypes.c_long * 4)(0, 0, 0, 50_000_000)\n"
        "while libc.timer_settime(timer, 0, delay, None) == 0:\n"
        "    open('log', 'a').write('x'); time.sleep(0.01)"
    ),
}


def get_log_size(box):
    log = box.ws / "log"
    return log.stat().st_size if log.exists() else 0


def wait_for_write(box):
    size = get_log_size(box)
    eventually(lambda: get_log_size(box) > size)


def set_mode(client, mode):
    client.call("session/set_mode", sessionId=client.session, modeId=mode)


def get_notices(client):
    return "\n".join(notice["text"] for notice in client.updates("notice"))


def assert_no_write(box, client, script):
    """Run a command that lasts many of the writer's periods, and compare the log around it."""
    size = get_log_size(box)
    script += [shell("sleep 0.3; echo finished"), DONE]
    client.prompt()
    assert "finished" in client.results[-1] and get_log_size(box) == size


def start_task(box, command, *flags, **arguments):
    script = [shell(command, background=True, **arguments), DONE]
    client = box.acp(script, YOLO, *flags)
    client.prompt()
    wait_for_write(box)
    return client, script


def list_descendants(pid):
    children = [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]
    return children + [below for child in children for below in list_descendants(child)]


def read_process_file(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def list_traced_processes(client):
    pids = list_descendants(client.process.pid)
    return [pid for pid in pids if "State:\tt" in read_process_file(pid, "status")]


@on(*HOSTS)
@pytest.mark.parametrize("writer", WRITERS)
def test_task_is_paused_and_resumed(box, host, writer):  # noqa: F811
    client, script = start_task(box, WRITERS[writer])
    for _ in range(2):
        set_mode(client, "plan")
        assert_no_write(box, client, script)
        set_mode(client, "bypassPermissions")
        wait_for_write(box)
    assert get_notices(client).count("Paused until plan mode ends") == 2


@pytest.mark.parametrize("profile_name", ["workspace", "off"])
def test_sigcont_from_outside_does_not_resume_a_task(box, profile_name):
    client, script = start_task(box, APPEND_FOREVER, "--sandbox", profile_name)
    set_mode(client, "plan")
    paused = list_traced_processes(client)
    assert paused
    for pid in paused:
        os.kill(pid, signal.SIGCONT)
    assert_no_write(box, client, script)
    set_mode(client, "default")
    wait_for_write(box)


def test_model_and_user_are_told_and_waiting_returns(box):
    client, script = start_task(box, "echo started; " + APPEND_FOREVER)
    task_id = re.search(r"task-\w+", client.results[0]).group()
    wait = Call("wait_commands_or_subagents", {"task_ids": [task_id], "timeout_ms": 3_600_000})
    script += [ENTER, wait, DONE]
    client.prompt()
    assert "paused until plan mode ends\nstarted" in client.results[-1]
    assert "are paused until plan mode ends" in client.mock.requests[-1].raw.decode()
    assert "Paused until plan mode ends: echo started" in get_notices(client)
    set_mode(client, "default")
    client.until(lambda message: "Resumed: echo started" in json.dumps(message))


def test_timeout_excludes_the_pause(box):
    command = "until [ -e stop ]; do echo x >> log; sleep 0.01; done"
    client, script = start_task(box, command, timeout=3000)
    set_mode(client, "plan")
    box.write("stop", "")
    script += [shell("sleep 3.1"), LIST_TASKS, DONE, DONE]
    client.prompt()
    assert "paused" in client.results[-1]
    set_mode(client, "default")
    client.until(lambda message: ": exit 0" in json.dumps(message))


@on(FULL, CONTAINER)
@pytest.mark.parametrize("ending", ["kill", "quit", "SIGKILL"])
def test_paused_task_ends_without_running_again(box, host, ending):  # noqa: F811
    command = "trap 'echo x >> log' TERM HUP EXIT; " + WRITERS["threads"]
    client, _ = start_task(box, command)
    set_mode(client, "plan")
    size, paused = get_log_size(box), list_traced_processes(client)
    assert paused
    if ending == "kill":
        task_id = re.search(r"task-\w+", client.results[0]).group()
        assert "killed" in client.say(f"/kill {task_id}")
    elif ending == "quit":
        assert client.close() == 0
    else:
        client.process.kill()
    eventually(lambda: not any(read_process_file(pid, "cmdline") for pid in paused))
    assert get_log_size(box) == size


@on(FULL, USER_CONTAINER)
def test_task_that_cannot_be_paused_is_killed(box, host):  # noqa: F811
    traced_writer = python(
        "import ctypes, os, time\n"
        "if os.fork(): time.sleep(1000)\n"
        "assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0  # PTRACE_TRACEME\n"
        "while True: open('log', 'a').write('x'); time.sleep(0.01)"
    )
    client, script = start_task(box, traced_writer)
    set_mode(client, "plan")
    assert "Killed, since plan mode could not pause it" in get_notices(client)
    size = get_log_size(box)
    script.append(DONE)
    client.until(lambda message: "could not be paused for plan mode" in json.dumps(message))
    assert get_log_size(box) == size


def test_foreground_command_is_paused_and_finishes_afterwards(box):
    client = box.acp([shell(f"({APPEND_FOREVER}) & until [ -e stop ]; do :; done"), DONE], YOLO)
    turn = client.begin("go")
    wait_for_write(box)
    set_mode(client, "plan")
    assert len(list_traced_processes(client)) >= 2
    box.write("stop", "")
    set_mode(client, "bypassPermissions")
    client.wait(turn)
    assert client.results[0].startswith("exit: 0")


def test_read_only_task_keeps_running(box):
    box.write("input", "")
    script = [shell("tail -f input", background=True), ENTER, LIST_TASKS, DONE]
    client = box.acp(script, YOLO)
    client.prompt()
    assert client.results[-1].strip().endswith("running") and not list_traced_processes(client)


def test_async_hook_is_paused(box):
    hook(box, f"[ -e log ] || {APPEND_FOREVER}", "SessionStart", **{"async": True})
    script = []
    client = box.acp(script, YOLO)
    client.new()
    wait_for_write(box)
    set_mode(client, "plan")
    assert "Paused until plan mode ends: hook " in get_notices(client)
    assert_no_write(box, client, script)
    set_mode(client, "default")
    wait_for_write(box)
    assert client.close() == 0


def configure_writing_server(box):
    server = toy_server()
    server["args"][-1] = f"import os\nos.system('({APPEND_FOREVER}) &')\n" + server["args"][-1]
    box.write(box.home / ".claude.json", json.dumps({"mcpServers": {"toy": server}}))


ECHO = Call("use_tool", {"tool_name": "toy__echo", "tool_input": {}})
SEARCH = Call("search_tool", {"query": "echo"})


@on(FULL, CONTAINER)
def test_stdio_server_is_paused(box, host):  # noqa: F811
    configure_writing_server(box)
    script = [ECHO, ENTER, SEARCH, ECHO, DONE]
    client = box.acp(script, YOLO)
    client.prompt()
    echoed, _, searched, refused = client.results
    assert echoed.startswith("echo") and "unavailable" in searched and "Denied" in refused
    assert_no_write(box, client, script)
    set_mode(client, "bypassPermissions")
    wait_for_write(box)
    script += [ECHO, DONE]
    client.prompt()
    assert client.results[-1].startswith("echo")


@pytest.mark.parametrize("flags", [("--permission-mode", "plan"), ("--agent", "reader")])
def test_stdio_server_does_not_start_in_a_read_only_session(box, flags):
    box.config = '[subagents.roles.reader]\ndefault_capability_mode = "read-only"\n'
    configure_writing_server(box)
    outlast_server_start = shell("tail -f /dev/null", timeout=400)
    searched, refused, _ = box.calls(SEARCH, ECHO, outlast_server_start, flags=flags)
    assert "unavailable" in searched and "Denied" in refused and not get_log_size(box)
    assert box.calls(ECHO, shell("until [ -s log ]; do :; done"))[0].startswith("echo")
    assert get_log_size(box)


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_subagent_command_is_paused(box, isolation):
    box.repo()
    arguments = {"prompt": "work", "description": "helper", "isolation": isolation}
    script = [Call("spawn_subagent", arguments), DONE]
    client = box.acp(ParentAndChild(script, [shell(APPEND_FOREVER), DONE]), YOLO)
    client.prompt("PARENT")
    box.ws = eventually(lambda: next(box.top.rglob("log"), None)).parent
    script += [ENTER, LIST_TASKS, DONE]
    client.prompt()
    assert "paused" in client.results[-1] and "Paused until" in get_notices(client)
    assert_no_write(box, client, script)
    set_mode(client, "bypassPermissions")
    wait_for_write(box)


def test_headless_run_does_not_wait_for_a_paused_task(box):
    script = [shell(APPEND_FOREVER, background=True), ENTER, DONE]
    run = box.run(script, YOLO)
    assert run.code == 0 and "Paused until plan mode ends" in run.stderr


def test_rapid_mode_changes_leave_the_last_one_in_force(box):
    client, script = start_task(box, WRITERS["vfork"])
    modes = ["plan", "default"] * 20 + ["plan"]
    requests = [client.start("session/set_mode", sessionId=client.session, modeId=m) for m in modes]
    assert all("result" in client.wait(request) for request in requests)
    assert_no_write(box, client, script)
    set_mode(client, "default")
    wait_for_write(box)


@pytest.mark.parametrize("update", ["tool_call", "tool_call_update"])
def test_command_that_is_starting_when_plan_mode_begins_does_not_write(box, update):
    """Depending on the race, the command is read-only, refused or paused."""
    for index in range(500):
        box.write(f"files/{index}", "the first snapshot and index delay the start")
    box.repo()
    script = [shell(APPEND_FOREVER, background=True), DONE]
    client = box.acp(script, YOLO)
    turn = client.begin("go")
    client.until(lambda message: f'"sessionUpdate": "{update}"' in json.dumps(message))
    set_mode(client, "plan")
    client.wait(turn)
    assert_no_write(box, client, script)


def test_server_that_can_write_only_a_subdirectory_is_paused_or_not_started(box):
    (box.ws / "build").mkdir()
    flags = YOLO, "--sandbox", profile(box, 'extends = "read-only"\nread_write = ["build"]')
    serve_toy(box)
    before, _, paused = box.calls(ECHO, ENTER, ECHO, flags=flags)
    assert before.startswith("echo") and "paused until plan mode ends" in paused
    assert "Not started" in box.calls(ECHO, flags=("-c", *flags))[-1]
