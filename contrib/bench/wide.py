"""What is measured on bulkhead alone: other interfaces, other hosts, and sizes beyond real use."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from agents import Bulkhead, Run, descendants, execute, reap
from mockmodel import Call, MockModel, Step, Text
from scenarios import (
    CALLS,
    CHUNKS,
    Figures,
    Screen,
    cpu_seconds,
    fixture,
    memory,
    play,
    require,
    require_needles,
)

Json = dict[str, Any]
REPEATS = 5
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n WHERE i < ?)"

# The least that speaks MCP, cheap enough that twenty of them measure us and not them.
MCP_SERVER = r"""while read -r line; do
    id=${line#*\"id\":}; id=${id%%[,\}]*}
    case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"ping","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) result='{"content":[{"type":"text","text":"pong"}]}' ;;
    *'"id"'*) echo '{"jsonrpc":"2.0","id":'"$id"',"error":{"code":-32601,"message":""}}'
        continue ;;
    *) continue ;;
    esac
    echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
"""


class Acp:
    """Just enough of a client to time requests."""

    def __init__(self, agent: Bulkhead) -> None:
        argv: list[str | Path] = [agent.binary(), "agent", "stdio", "--always-approve"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(argv, env=agent.env, stdin=pipe, stdout=pipe, text=True)
        self.cwd = str(agent.workspace)
        self.call("initialize", protocolVersion=1)

    def calls(self, method: str, each: Sequence[Json]) -> list[Json]:
        """Send all the requests at once and wait for their results."""
        assert self.process.stdin and self.process.stdout
        for n, params in enumerate(each):
            message = {"jsonrpc": "2.0", "id": n, "method": method, "params": params}
            print(json.dumps(message), file=self.process.stdin, flush=True)
        results: list[Json] = []
        while len(results) < len(each):
            reply = json.loads(self.process.stdout.readline() or '{"error": "it left"}')
            require("error" not in reply, f"{method}: {reply}")
            results += [reply["result"]] if "result" in reply else []
        return results

    def call(self, method: str, **params: Any) -> Json:
        return self.calls(method, [params])[0]

    def new(self, count: int = 1) -> list[str]:
        opened = self.calls("session/new", [{"cwd": self.cwd, "mcpServers": []}] * count)
        return [session["sessionId"] for session in opened]

    def prompt(self, sessions: Sequence[str]) -> None:
        prompt = [{"type": "text", "text": "go"}]
        self.calls("session/prompt", [{"sessionId": id_, "prompt": prompt} for id_ in sessions])


@contextmanager
def acp(agent: Bulkhead, script: Sequence[Step]) -> Iterator[tuple[Acp, MockModel]]:
    with MockModel(script, agent.marker) as mock:
        agent.configure(mock.url)
        try:
            yield Acp(agent), mock
        finally:
            reap()


def timed(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return (time.monotonic() - started) * 1e3


def launch_ms(run: Run) -> float:
    return (run.mock.turns[0].arrived - run.started) * 1e3


def tree_memory() -> float:
    return memory(descendants(os.getpid()))[0]


def eventually(check: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 20
    while not check():
        require(time.monotonic() < deadline, "timed out")
        time.sleep(0.1)


def store(agent: Bulkhead) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(agent.home / ".grok/bulkhead/store.db"))


def lengthen(db: sqlite3.Connection, size: int) -> None:
    """Repeat the latest session's first turn, four items with one call, to `size` items."""
    with db:
        (row,) = db.execute("SELECT row FROM sessions ORDER BY updated DESC LIMIT 1").fetchone()
        db.execute("DELETE FROM items WHERE session = ? AND seq > 4", [row])
        db.execute(
            f"{NUMBERS} INSERT INTO items (session, seq, type, body, view) SELECT ?3, i * 4 + seq,"
            " type, replace(iif(type = 'result', json_set(body, '$.text', printf('%.400c', 'x')),"
            " body), 'call_0_0', 'call_' || i), view FROM n, items WHERE session = ?3",
            (1, size // 4 - 1, row),
        )


def basics(agent: Bulkhead, label: str) -> Figures:
    play(agent, [])
    for _ in range(REPEATS):
        yield f"{label}: one turn (ms)", play(agent, []).wall * 1e3
    run = play(agent, [agent.shell(f"echo needle_{i}_found") for i in range(CALLS)])
    require_needles(run.mock.results(), CALLS)
    yield f"{label}: first shell call (ms)", run.mock.gaps()[0] * 1e3
    yield f"{label}: shell (ms/call)", median(run.mock.gaps()) * 1e3
    run = play(agent, [agent.shell(f"echo needle_{i}_found; : >made") for i in range(CALLS)])
    require_needles(run.mock.results(), CALLS)
    yield f"{label}: shell that writes (ms/call)", median(run.mock.gaps()) * 1e3
    run = play(agent, [agent.read(fixture(i)) for i in range(CALLS)])
    require_needles(run.mock.results(), CALLS)
    yield f"{label}: read (ms/call)", median(run.mock.gaps()) * 1e3


def deny_globs(agent: Bulkhead) -> None:
    settings = 'extends = "project"\ndeny = ["**/*.pem", "**/.env"]\n'
    agent.write(".grok/sandbox.toml", f"[profiles.globs]\n{settings}")
    agent.sandbox = "globs"


def wide_profiles(agent: Bulkhead) -> Figures:
    agent.sandbox = "strict"
    yield from basics(agent, "strict")
    deny_globs(agent)
    yield from basics(agent, "deny globs")


def wide_bare(agent: Bulkhead) -> Figures:
    """The launcher comes from `make test-programs`."""
    options = ["nouserns"]
    if os.geteuid() == 0:
        agent.home.parents[1].chmod(0o755)
        subprocess.run(["chown", "-R", "54321:54321", agent.home.parent], check=True)
        options.append("user=54321")
    agent.launcher = [agent.binary().parents[1] / "tests/sandbox/lesser", *options, "--"]
    yield from basics(agent, "ordinary user, no namespaces")


def wide_screen(agent: Bulkhead) -> Figures:
    @contextmanager
    def showing(script: Sequence[Step], *flags: str) -> Iterator[tuple[Screen, MockModel]]:
        with MockModel(script, agent.marker) as mock:
            agent.configure(mock.url)
            try:
                yield Screen(agent, *agent.approve, *flags), mock
            finally:
                reap()

    calls = [agent.shell(f"true {i}") for i in range(CALLS)]
    with showing([*calls, Text("all-done")], "go") as (screen, mock):
        eventually(lambda: len(mock.turns) > CALLS)  # looking at the screen would disturb it
        screen.wait_for("all-done")
        yield "screen: shell (ms/call)", median(mock.gaps()) * 1e3
    for chunks in CHUNKS, 10 * CHUNKS:
        script = [Text("word ", chunks), Text("all-done")]
        with showing(script, "go") as (screen, mock):
            screen.wait_for("word")
            screen.tmux("send-keys", "more", "Enter")
            screen.wait_for("all-done")
            yield f"screen: {chunks} chunks, CPU (ms)", cpu_seconds(screen.pids()) * 1e3
    agent.window = 100_000_000
    play(agent, [agent.read(fixture(0))])
    with store(agent) as db:
        lengthen(db, 10_000)
    for _ in range(REPEATS):
        with showing([], "-c") as (screen, _):
            yield "screen: resume 10000 items (ms)", screen.wait_for("all-done")


def wide_https(agent: Bulkhead) -> Figures:
    key, cert = agent.home / "key.pem", agent.home / "cert.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(key), "-out", str(cert)]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    agent.extra_config = f'ca_file = "{cert}"\n'
    for calls in [0] * REPEATS + [CALLS]:
        reads = [agent.read(fixture(i)) for i in range(calls)]
        mock = MockModel([*reads, Text("ok")], agent.marker)
        mock.socket = context.wrap_socket(mock.socket, server_side=True)
        with mock:
            agent.configure(mock.url.replace("http:", "https:"))
            done = agent.command("-p", "go")
        require(done.stdout == "ok\n", done.stderr)
        if calls:
            yield "HTTPS: read (ms/call)", median(mock.gaps()) * 1e3
        else:
            yield "HTTPS: one turn (ms)", done.wall * 1e3


def wide_hooks(agent: Bulkhead) -> Figures:
    hook = {"type": "command", "command": "sh -c 'exit 0'"}
    agent.write(".grok/hooks/a.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    yield from basics(agent, "one PreToolUse hook")


def wide_extensions(agent: Bulkhead) -> Figures:
    def start(label: str) -> Figures:
        for _ in range(REPEATS):
            yield f"{label}: to first request (ms)", launch_ms(play(agent, []))

    play(agent, [])
    yield from start("no extensions")
    (agent.workspace / "mcp.sh").write_text(MCP_SERVER)
    for skills, servers in (500, 20), (5000, 200):
        for i in range(skills):
            text = f"---\nname: s{i}\ndescription: Use for task number {i}.\n---\nDo task {i}.\n"
            agent.write(f".grok/skills/s{i}/SKILL.md", text)
        entry = '[mcp_servers.m{}]\ncommand = "sh"\nargs = ["mcp.sh"]\n'
        agent.extra_config = "".join(map(entry.format, range(servers)))
        yield from start(f"{skills} skills, {servers} MCP servers")
    agent.extra_config = entry.format(0)
    run = play(agent, [Call("use_tool", {"tool_name": "m0__ping", "tool_input": {}})] * CALLS)
    require(all("pong" in result for result in run.mock.results()), "the server did not answer")
    yield "MCP (ms/call)", median(run.mock.gaps()) * 1e3


def wide_acp(agent: Bulkhead) -> Figures:
    with acp(agent, [agent.shell(f"true {i}") for i in range(CALLS)]) as (client, mock):
        (session,) = client.new()
        client.prompt([session])
        yield "ACP: shell (ms/call)", median(mock.gaps()) * 1e3
        for _ in range(REPEATS):
            yield "ACP: a further turn (ms)", timed(lambda: client.prompt([session]))
        yield "ACP: open and prompt 50 sessions (ms)", timed(lambda: client.prompt(client.new(50)))
        yield "ACP: 51 open sessions, PSS (MiB)", tree_memory()


def wide_subagents(agent: Bulkhead) -> Figures:
    child = Call("spawn_subagent", {"prompt": "work", "description": "child", "background": False})
    samples: list[float] = []
    script: list[Step] = [[child] * 16, *[agent.shell("sleep 1")] * 16]
    run = agent.run(script, watch=lambda: samples.append(tree_memory()))
    require(run.mock.requests[-1].raw.count(b": completed") == 16, "a child did not finish")
    yield "16 subagents, peak PSS (MiB)", max(samples)


def wide_store(agent: Bulkhead) -> Figures:
    """A real session's rows, multiplied in SQL."""
    play(agent, [agent.read(fixture(0))])
    agent.window = 100_000_000
    with store(agent) as db:
        for low, high in (2, 10_000), (10_001, 100_000):
            with db:
                db.execute(
                    f"{NUMBERS} INSERT INTO sessions (row, id, cwd, title, created, updated, state)"
                    " SELECT i, 's' || i, cwd, 'task ' || i, i, i, state FROM n, sessions"
                    " WHERE row = 1",
                    (low, high),
                )
                db.execute(
                    f"{NUMBERS} INSERT INTO items (session, seq, type, body, view) SELECT i, seq,"
                    " type, replace(body, 'all-done', 'word' || i || ' common'), view"
                    " FROM n, items WHERE session = 1 AND type != 'result'",
                    (low, high),
                )
            indexing = agent.command("sessions", "search", "x")
            yield f"{high} sessions: build the index (ms)", indexing.wall * 1e3
            for args in [["list"], ["search", "word9999"], ["search", "common"]] * REPEATS:
                done = agent.command("sessions", *args)
                require("task " in done.stdout, done.stdout + done.stderr)
                yield f"{high} sessions: {' '.join(args)} (ms)", done.wall * 1e3
        for size in 5_000, 50_000:
            lengthen(db, size)
            for _ in range(REPEATS):
                run = agent.run([Text("ok")], ["-c"])
                require(len(run.mock.turns[0].raw) > size * 100, run.stderr)
                yield f"resume {size} items, to first request (ms)", launch_ms(run)


def wide_repository(agent: Bulkhead) -> Figures:
    for i in range(100_000):
        path = agent.workspace / f"src/d{i // 2500}/e{i // 50 % 50}/file{i}.c"
        if i % 50 == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"int f{i}(void);\n")

    def git(args: str) -> None:
        subprocess.run(["git", *args.split()], cwd=agent.workspace, env=agent.env, check=True)
        os.sync()

    git("add -A")
    git("-c user.name=b -c user.email=b@b.invalid -c gc.auto=0 commit -qm all")
    run = play(agent, [agent.shell("touch made")])
    yield "100,000 files, all objects loose: first write (ms)", run.mock.gaps()[0] * 1e3
    git("gc -q")  # a clone's objects are packed
    yield from basics(agent, "100,000 files")
    for _ in range(REPEATS):
        calls = [agent.shell("touch made"), Call("list_dir", {"target_directory": "."})]
        run = play(agent, calls)
        require("100000 files" in run.mock.results()[1], run.mock.results()[1][:200])
        yield "100,000 files: first write with its snapshot (ms)", run.mock.gaps()[0] * 1e3
        yield "100,000 files: list_dir (ms)", run.mock.gaps()[1] * 1e3
    with acp(agent, []) as (client, _):
        (session,) = client.new()
        for query in "f", "fi", "file9", "file99", "file999", "file9999":
            took = timed(lambda: client.call("_bulkhead/complete", sessionId=session, query=query))
            yield f"100,000 files: {'first ' * (query == 'f')}@ completion (ms)", took
    deny_globs(agent)
    yield from basics(agent, "100,000 files, deny globs")


def wide_bulk(agent: Bulkhead) -> Figures:
    with (agent.workspace / "big.txt").open("w") as big:
        big.writelines(["the quick brown fox jumps over the lazy dog again\n" * 20_000] * 100)
        big.write("needle_0_found\n")
    calls = {
        "100 MB file: read its end": Call("read_file", {"target_file": "big.txt", "offset": -1}),
        "100 MB file: edit": agent.edit("big.txt", "needle_0_found", "needle_1_found"),
        "1 GB of command output": agent.shell("yes | head -c 1000000000; tail -1 big.txt"),
    }
    for name, call in calls.items():
        samples: list[float] = []
        run = play(agent, [agent.shell("touch x"), call], lambda: samples.append(tree_memory()))
        require("edit" in name or "_found" in run.mock.results()[1], run.mock.results()[1][-200:])
        yield f"{name} (ms)", run.mock.gaps()[1] * 1e3
        yield f"{name}, peak PSS (MiB)", max(samples)


def wide_build(agent: Bulkhead) -> Figures:
    shutil.copytree(Path(__file__).resolve().parents[2] / "lib", agent.workspace / "lib")
    (agent.workspace / "build-config.h").write_text('#define PACKAGE_VERSION ""\n')
    flags = "-O2 -D_GNU_SOURCE -I. $(pkg-config --cflags libcjson)"
    cc = shutil.which("cc")  # the agents' own PATH may lead to an older one
    command = f"for f in lib/*.c; do {cc} {flags} -c $f -o out.o || exit; done; echo built"
    play(agent, [agent.shell(command)])
    for _ in range(REPEATS):
        run = play(agent, [agent.shell("touch x"), agent.shell(command)])
        require("built" in run.mock.results()[1], run.mock.results()[1])
        yield "a C build, in the sandbox (ms)", run.mock.gaps()[1] * 1e3
        bare = execute(["bash", "-c", command], agent.env, agent.workspace)
        yield "a C build, outside (ms)", bare.wall * 1e3


def wide_marathon(agent: Bulkhead) -> Figures:
    script: list[Step] = []
    for _ in range(5):
        script += [agent.shell(f"echo {i}") for i in range(1000)] + [Text("ok")]
    with acp(agent, script) as (client, mock):
        session = client.new()
        for thousand in range(1, 6):
            client.prompt(session)
            size, gaps = len(mock.requests[-1].raw), mock.gaps()[-200:]
            mock.requests.clear()
            if thousand in (1, 5):
                label = f"after {thousand},000 calls"
                descriptors = os.listdir(f"/proc/{client.process.pid}/fd")
                yield f"{label}: the monitor's descriptors", len(descriptors)
                yield f"{label}: PSS (MiB)", tree_memory()
                yield f"{label}: request (KiB)", size / 1024
                yield f"{label}: shell (ms/call)", median(gaps) * 1e3


WIDE: dict[str, Callable[[Bulkhead], Figures]] = {
    name.removeprefix("wide_"): function
    for name, function in list(globals().items())
    if name.startswith("wide_")
}
