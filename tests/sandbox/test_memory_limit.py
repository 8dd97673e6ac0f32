"""A command, hook or server that uses too much memory is killed.

Every program here allocates a bounded amount, so a broken limit cannot exhaust the machine.
"""

import json
import os
import shutil
import subprocess

import pytest
from harness import DONE, YOLO, shell
from hooking import echo, hook, toy_server
from hosts import CONTAINER, FULL, ORDINARY, UBUNTU, host, on, python, sh  # noqa: F401
from mockmodel import Call

LIMIT_MB = 96
SETTING = "sandbox.max_memory_mb"
PRELUDE = "import ctypes, mmap, os, time\nMB = 1 << 20\n"
FILL_MAP = "for offset in range(0, len(m), 4096): m[offset] = 1"
# Each uses about SIZE MiB.
ALLOCATORS = {
    "heap": "data = b'x' * (SIZE * MB)",
    "many-processes": (
        "for _ in range(8):\n"
        "    if not os.fork(): data = b'x' * (SIZE * MB // 8); time.sleep(WAIT); os._exit(0)"
    ),
    "daemon": (
        "if not os.fork():\n"
        "    os.setsid(); os.fork() and os._exit(0)\n"
        "    data = b'x' * (SIZE * MB); time.sleep(WAIT); os._exit(0)"
    ),
    "shared-mapping": f"m = mmap.mmap(-1, SIZE * MB)\n{FILL_MAP}",
    "memfd": "fd = os.memfd_create('x')\nfor _ in range(SIZE): os.write(fd, b'x' * MB)",
    "mapped-memfd": (
        f"fd = os.memfd_create('x'); os.ftruncate(fd, SIZE * MB); m = mmap.mmap(fd, 0)\n{FILL_MAP}"
    ),
    "undumpable": "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\ndata = b'x' * (SIZE * MB)",
}
SESSION_ALLOCATORS = {
    "dev-shm": "for i in range(SIZE): open(f'/dev/shm/{i}', 'wb').write(b'x' * MB)",
    "mapped-dev-shm": (
        "fd = os.open('/dev/shm/x', os.O_RDWR | os.O_CREAT); os.ftruncate(fd, SIZE * MB)\n"
        f"m = mmap.mmap(fd, 0)\n{FILL_MAP}"
    ),
    "system-v": (
        "libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p\n"
        "for _ in range(SIZE):\n"
        "    address = libc.shmat(libc.shmget(0, MB, 0o600), None, 0)\n"
        "    ctypes.memset(address, 1, MB); libc.shmdt(ctypes.c_void_p(address))"
    ),
}


def build_program(code, size_mb, wait_seconds):
    constants = f"SIZE, WAIT = {size_mb}, {wait_seconds}\n"
    return f"{PRELUDE}{constants}{code}\ntime.sleep(WAIT)\nprint('finished')"


def allocate_briefly(size_mb, code=ALLOCATORS["heap"]):
    return python(build_program(code, size_mb, 0.3))


def allocate_until_killed(size_mb, code=ALLOCATORS["heap"]):
    return python(build_program(code, size_mb, 30))


@pytest.fixture
def limited(box):
    box.config = f"{SETTING} = {LIMIT_MB}\n"
    return box


def assert_limit_applies(box, code):
    # Counted twice, 56 MiB would be over the limit.
    within, beyond = sh(box, allocate_briefly(56, code), allocate_until_killed(160, code))
    assert within.startswith("exit: 0\nfinished\n")
    assert beyond.startswith("exit: killed") and SETTING in beyond and f"{LIMIT_MB} MiB" in beyond


@on(FULL, ORDINARY, CONTAINER, UBUNTU)
@pytest.mark.parametrize("kind", ALLOCATORS)
def test_command_over_the_limit_is_killed(limited, host, kind):  # noqa: F811
    assert_limit_applies(limited, ALLOCATORS[kind])


@on(FULL, ORDINARY)
@pytest.mark.parametrize("kind", SESSION_ALLOCATORS)
def test_session_shared_memory_counts(limited, host, kind):  # noqa: F811
    assert_limit_applies(limited, SESSION_ALLOCATORS[kind])


def test_shared_memory_of_another_command_is_not_charged(limited):
    fill = "head -c 60M /dev/zero > /dev/shm/{}; sleep 0.1; echo finished"
    calls = [shell("touch started; sleep 1000", background=True)]
    calls += [shell(fill.format(name)) for name in "abc"]
    calls.append(Call("get_command_or_subagent_output", {}))
    _, *filled, tasks = limited.calls(*calls, flags=(YOLO, "--no-wait-for-background"))
    assert filled == ["exit: 0\nfinished\n"] * 3 and tasks.strip().endswith("running")


SHARERS = {
    "fork": "for _ in range(6):\n    if not os.fork(): time.sleep(WAIT); os._exit(0)",
    # The child blocks in open(2) before exec, in its parent's address space.
    "vfork": (
        "os.mkfifo('fifo'); os.system('(sleep 0.3; : > fifo) &')\n"
        "actions = [(os.POSIX_SPAWN_OPEN, 0, 'fifo', os.O_RDONLY, 0)]\n"
        "os.posix_spawn('/bin/true', ['true'], {}, file_actions=actions)"
    ),
    "reserved": "m = mmap.mmap(-1, 1 << 40, mmap.MAP_PRIVATE, prot=0)",
}


@on(FULL, CONTAINER)
@pytest.mark.parametrize("kind", SHARERS)
def test_shared_and_reserved_pages_are_not_overcounted(limited, host, kind):  # noqa: F811
    code = ALLOCATORS["heap"] + "\n" + SHARERS[kind]
    assert sh(limited, allocate_briefly(60, code))[0].startswith("exit: 0\nfinished\n")


def test_address_sanitizer_runs_under_the_limit(limited):
    source = limited.write("main.c", "#include <unistd.h>\nint main() { usleep(200000); }\n")
    compiler = ["gcc", "-fsanitize=address", "-static-libasan", source, "-o", limited.ws / "main"]
    if subprocess.run(compiler).returncode:
        pytest.skip("needs libasan")
    assert sh(limited, "ASAN_OPTIONS=detect_leaks=0 ./main") == ["exit: 0\n"]


@pytest.mark.skipif(not shutil.which("java"), reason="needs a JVM")
def test_jvm_with_a_large_heap_runs_under_the_limit(limited):
    assert sh(limited, f"{shutil.which('java')} -Xmx8g -version")[0].startswith("exit: 0")


@pytest.mark.parametrize("command", ["{}", "(\n{}\n) &"], ids=["task", "left-running"])
def test_task_is_killed_and_the_model_is_told(limited, command):
    text = command.format("sleep 0.2; " + allocate_until_killed(160))
    script = [shell(text, background=command == "{}"), DONE, DONE]
    client = limited.acp(script, YOLO)
    client.prompt()
    client.until(lambda message: SETTING in json.dumps(message))
    script.append(DONE)
    client.prompt()
    assert SETTING in client.mock.requests[-1].raw.decode()


def test_hook_is_killed(limited):
    hook(limited, allocate_until_killed(160))
    (result,) = sh(limited, "echo ran")
    assert "the hook failed" in result and SETTING in result


def test_server_is_killed(limited):
    server = toy_server()
    allocate = "    if 'grow' in line: data = b'x' * (160 << 20); input()\n    m = json"
    server["args"][-1] = server["args"][-1].replace("    m = json", allocate)
    limited.write(limited.home / ".claude.json", json.dumps({"mcpServers": {"toy": server}}))
    before, killed, restarted = limited.calls(echo("a"), echo("grow"), echo("b"))
    assert before.startswith("echo") and SETTING in killed and restarted.startswith("echo")


@on(FULL, ORDINARY, CONTAINER)
def test_commands_are_the_oom_killers_first_choice(box, host):  # noqa: F811
    lower = "{ echo 0 > /proc/self/oom_score_adj; } 2> /dev/null"
    assert sh(box, f"{lower}; cat /proc/self/oom_score_adj") == ["exit: 0\n1000\n"]


def replace_kernel_files(box, mounts):
    """Start bulkhead without namespaces of its own, with each source mounted on its target."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    CONTAINER.host(box)
    script = "".join(f"mount --bind {source} {target} && " for source, target in mounts.items())
    box.launcher = ["unshare", "-m", "sh", "-c", script + 'exec "$@"', "sh", *box.launcher]


CGROUP_FILES = {
    "0::": ("memory.max", "memory.stat", "anon {}\nfile 999999999\nshmem 0\n"),
    ":memory:": (
        "memory/memory.limit_in_bytes",
        "memory/memory.stat",
        "total_cache 999999999\ntotal_rss {}\ntotal_shmem 0\n",
    ),
}


@pytest.mark.parametrize("controller", CGROUP_FILES, ids=["v2", "v1"])
def test_container_limit_bounds_the_default(box, controller):
    with open("/proc/self/cgroup") as cgroups:
        if controller not in cgroups.read():
            pytest.skip("this host does not have that cgroup version")
    limit_file, usage_file, usage = CGROUP_FILES[controller]
    cgroup = box.top / "cgroup"
    replace_kernel_files(box, {cgroup: "/sys/fs/cgroup"})
    box.write(cgroup / limit_file, f"{128 << 20}\n")
    box.write(cgroup / usage_file, usage.format(0))
    within, beyond = sh(box, allocate_briefly(56), allocate_until_killed(160))
    assert "finished" in within and "limit of 96 MiB" in beyond
    box.write(cgroup / usage_file, usage.format(126 << 20))
    assert "only 2 MiB was available" in sh(box, allocate_until_killed(56))[0]


def test_large_command_is_killed_when_the_host_is_low_on_memory(box):
    meminfo = box.top / "meminfo"
    replace_kernel_files(box, {meminfo: "/proc/meminfo"})
    text = "MemTotal: 1048576 kB\nMemAvailable: 10240 kB\nSwapFree: {} kB\nShmem: 0 kB\n"
    meminfo.write_text(text.format(0))
    small, large = sh(box, allocate_briefly(8), allocate_until_killed(80))
    assert "finished" in small and "only 10 MiB was available" in large and SETTING in large
    meminfo.write_text(text.format(1048576))
    assert "finished" in sh(box, allocate_briefly(80))[0]
