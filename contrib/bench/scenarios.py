"""What is measured on every agent, side by side."""

from __future__ import annotations

import http.client
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

from agents import MODULES, PEERS, Agent, Bulkhead, Codex, Grok, Run, descendants, execute, reap
from mockmodel import Call, MockModel, Request, Text

CALLS, LONG_CALLS, CHUNKS, IDLE_SECONDS = 50, 500, 20_000, 5
PATTERN = "SandboxProfile"  # 16 lines of the Grok Build source tree
RG_ARGS = "-n", f"{PATTERN}|needle_0_", "."
FIXTURES = "bench_files"
OVER_RG = "grep, time over bare rg (%)"

Figures = Iterator[tuple[str, float]]


class Invalid(Exception):
    """The agent did not do what the script asked."""


def require(ok: object, why: str) -> None:
    if not ok:
        raise Invalid(why)


def fixture(i: int) -> str:
    return f"{FIXTURES}/f{i}.txt"


def plant(workspace: Path) -> None:
    """One 100-line file per call, so that no agent can skip a call as a repeat."""
    (workspace / FIXTURES).mkdir(exist_ok=True)
    filler = "".join(f"line {n}: the quick brown fox jumps over the lazy dog\n" for n in range(99))
    for i in range(LONG_CALLS):
        (workspace / fixture(i)).write_text(f"needle_{i}_found\n{filler}")


def play(agent: Agent, calls: Sequence[Call], watch: Callable[[], None] | None = None) -> Run:
    run = agent.run([*calls, Text("all-done")], watch=watch)
    require(run.code == 0, f"exit {run.code}: {run.stderr[-300:]}")
    require("all-done" in run.stdout, "the answer was not printed")
    require(len(run.mock.turns) == len(calls) + 1, "the script was not played to its end")
    return run


def require_needles(results: Sequence[str], count: int) -> None:
    found = sum(f"needle_{i}_found" in result for i, result in enumerate(results))
    require(found == count, f"only {found} of {count} results held the expected text")


def memory(pids: Sequence[int]) -> tuple[float, float]:
    """Summed (PSS, RSS) in MiB."""
    kib = {"Pss:": 0, "Rss:": 0}
    for pid in pids:
        with suppress(OSError):
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
                key, value, *_ = line.split()
                if key in kib:
                    kib[key] += int(value)
    return kib["Pss:"] / 1024, kib["Rss:"] / 1024


def cpu_seconds(pids: Sequence[int]) -> float:
    total = 0.0
    for pid in pids:
        with suppress(OSError):
            total += time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns
    return total


def scenario_turn(agent: Agent) -> Figures:
    yield "one turn, first ever launch (ms)", play(agent, []).wall * 1e3
    for _ in range(3):
        run = play(agent, [])
        yield "launch to first request (ms)", (run.mock.turns[0].arrived - run.started) * 1e3
        yield "one turn, wall (ms)", run.wall * 1e3
        yield "one turn, CPU (ms)", run.cpu * 1e3
    yield "first request (bytes)", len(run.mock.turns[0].raw)
    yield "first request (tokens, bytes/4)", len(run.mock.turns[0].raw) / 4
    yield "model requests in one turn", sum(r.method == "POST" for r in run.mock.requests)


def scenario_version(agent: Agent) -> Figures:
    for _ in range(5):
        done = agent.command("--version")
        require(done.code == 0, done.stderr)
        yield "--version (ms)", done.wall * 1e3
    yield "installed (MiB)", sum(path.stat().st_size for path in agent.installed()) / 2**20


def scenario_shell(agent: Agent) -> Figures:
    calls = [agent.shell(f"true {i}") for i in range(CALLS)]
    run = play(agent, [*calls, agent.shell("grep NoNewPrivs /proc/self/status | tr -d '\\t'")])
    result = run.mock.results()[-1]  # Landlock, seccomp and bwrap sandboxes all set this flag
    expected = "NoNewPrivs:" if agent.sandbox == "off" else "NoNewPrivs:1"
    require(expected in result, f"no shell, or no sandbox: {result!r}")
    yield "shell true (ms/call)", median(run.mock.gaps()[:CALLS]) * 1e3
    yield "shell true, first call (ms)", run.mock.gaps()[0] * 1e3
    try:  # `true` is on every read-only list; this is not
        run = play(agent, [agent.shell(f"echo written >{fixture(i)}") for i in range(CALLS)])
        texts = {(agent.workspace / fixture(i)).read_text() for i in range(CALLS)}
    finally:
        plant(agent.workspace)
    require(texts == {"written\n"}, "a file was not written")
    yield "shell that writes (ms/call)", median(run.mock.gaps()) * 1e3
    yield "shell that writes, first call (ms)", run.mock.gaps()[0] * 1e3


def scenario_files(agent: Agent) -> Figures:
    reads = [agent.read(fixture(i)) for i in range(CALLS)]
    edits = [agent.edit(fixture(i), f"needle_{i}_found", "edited") for i in range(CALLS)]
    try:  # each edit follows its read, which some agents insist on
        run = play(agent, [call for pair in zip(reads, edits) for call in pair])
        texts = [(agent.workspace / fixture(i)).read_text() for i in range(CALLS)]
    finally:
        plant(agent.workspace)
    require_needles(run.mock.results()[::2], CALLS)
    require(all(text.startswith("edited\n") for text in texts), "an edit was not made")
    yield "read (ms/call)", median(run.mock.gaps()[::2]) * 1e3
    yield "edit (ms/call)", median(run.mock.gaps()[1::2]) * 1e3


def grep_over_rg(agent: Agent, calls: Sequence[Call]) -> float:
    """A host's speed drifts by more than the difference, so bare rg runs before every call."""
    bare = []

    class Interleaved(MockModel):
        def answer(self, request: Request) -> list[bytes]:
            began = time.monotonic()
            subprocess.check_output(["rg", *RG_ARGS], cwd=agent.workspace, env=agent.env)
            bare.append(time.monotonic() - began)
            return super().answer(request)

    with Interleaved([*calls, Text("ok")], agent.marker) as mock:
        agent.configure(mock.url)
        agent.command(*agent.headless("go"))
    require_needles(mock.results(), len(calls))
    return (median(ours / rg for ours, rg in zip(mock.gaps(), bare)) - 1) * 100


def scenario_grep(agent: Agent) -> Figures:
    calls = [agent.grep(f"{PATTERN}|needle_{i}_") for i in range(CALLS)]
    run = play(agent, calls)
    require_needles(run.mock.results(), CALLS)
    yield "grep (ms/call)", median(run.mock.gaps()) * 1e3
    if isinstance(agent, Bulkhead):
        yield OVER_RG, grep_over_rg(agent, calls)


def scenario_stream(agent: Agent) -> Figures:
    base, run = play(agent, []), agent.run([Text("word ", CHUNKS)])
    require(run.code == 0 and run.stdout.count("word") == CHUNKS, "the answer was cut short")
    yield "20k chunks, CPU (ms)", run.cpu * 1e3
    yield "20k chunks, CPU above one turn (ms)", (run.cpu - base.cpu) * 1e3


def scenario_memory(agent: Agent) -> Figures:
    calls = []
    for i in range(12):
        calls += [agent.shell(f"true {i}"), agent.read(fixture(i))]
        calls += [agent.edit(fixture(i), f"needle_{i}_found", "edited")]
        calls += [agent.grep(f"{PATTERN}|needle_{i + 12}_")]
        calls += [agent.shell(f"echo written >{fixture(i)}")]  # which needs a snapshot
    calls += [agent.shell("sleep 0.2"), agent.shell("true")]  # even a fast agent gets sampled
    samples: list[tuple[float, float]] = []
    try:
        play(agent, calls, lambda: samples.append(memory(descendants(os.getpid()))))
    finally:
        plant(agent.workspace)
    yield "peak tree PSS (MiB)", max(pss for pss, _ in samples)
    yield "peak tree summed RSS (MiB)", max(rss for _, rss in samples)


def scenario_long(agent: Agent) -> Figures:
    if not isinstance(agent, Grok):
        return
    run = play(agent, [agent.read(fixture(i)) for i in range(LONG_CALLS)])
    require_needles(run.mock.results(), LONG_CALLS)
    yield "500 reads, calls 1-50 (ms/call)", median(run.mock.gaps()[:50]) * 1e3
    yield "500 reads, calls 451-500 (ms/call)", median(run.mock.gaps()[-50:]) * 1e3
    yield "500 reads, CPU (ms)", run.cpu * 1e3
    yield "500 reads, last request (KiB)", len(run.mock.turns[-1].raw) / 1024


class Screen:
    """An agent's own screen, in tmux. End it with `reap()`."""

    def __init__(self, agent: Grok, *flags: str) -> None:
        self.agent = agent
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", "cat")
        self.started = time.monotonic()
        self.tmux("respawn-pane", "-k", "env", agent.binary(), *agent.sandbox_flags(), *flags)

    def tmux(self, *args: str | Path) -> str:
        socket = self.agent.home / "tmux"
        argv: list[str | Path] = ["tmux", "-u", "-f", os.devnull, "-S", socket, *args]
        return subprocess.check_output(
            argv, env=self.agent.env, cwd=self.agent.workspace, text=True
        )

    def wait_for(self, text: str) -> float:
        """Milliseconds from the launch until `text` was seen."""
        deadline = time.monotonic() + 20
        while text not in self.tmux("capture-pane", "-p"):
            require(time.monotonic() < deadline, f"{text!r} never appeared")
            time.sleep(0.005)
        return (time.monotonic() - self.started) * 1e3

    def pids(self) -> list[int]:
        return descendants(int(self.tmux("display-message", "-p", "#{pid}")))


def scenario_tui(agent: Agent) -> Figures:
    if not isinstance(agent, Grok):
        return

    def idle(when: str) -> Figures:
        time.sleep(2)
        pids = screen.pids()
        before = cpu_seconds(pids)
        time.sleep(IDLE_SECONDS)
        yield f"TUI idle {when}, CPU (%)", (cpu_seconds(pids) - before) / IDLE_SECONDS * 100
        yield f"TUI idle {when}, summed RSS (MiB)", memory(pids)[1]

    with MockModel([Text("all-done")], agent.marker) as mock:
        agent.configure(mock.url)
        try:
            screen = Screen(agent)
            yield "TUI prompt drawn (ms)", screen.wait_for("mock")  # the model's name
            screen.tmux("send-keys", "-l", "zq")
            yield "TUI echoes typing (ms)", screen.wait_for("zq")
            yield from idle("at start")
            screen.tmux("send-keys", "Enter")
            screen.wait_for("all-done")
            yield from idle("after a turn")
        finally:
            reap()


SCENARIOS: dict[str, Callable[[Agent], Figures]] = {
    name.removeprefix("scenario_"): function
    for name, function in list(globals().items())
    if name.startswith("scenario_")
}


def floors(home: Path, workspace: Path) -> Figures:
    """What the same work costs with no agent around it."""
    codex = Codex(home, workspace, "workspace-write")
    settings = {
        "network": {"allowedDomains": [], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    }
    codex.write(".srt-settings.json", json.dumps(settings))
    node = shutil.which("node", path=PEERS / "node/bin") or shutil.which("node") or "node"
    bwrap = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent".split()
    commands: dict[str, list[str | Path]] = {
        "true": ["true"],
        "bash -c true": ["bash", "-c", "true"],
        "bwrap true": [*bwrap, "--bind", workspace, workspace, "true"],
        "codex sandbox true": [codex.binary(), "sandbox", "--", "true"],
        "srt true": [node, MODULES / "@anthropic-ai/sandbox-runtime/dist/cli.js", "true"],
        "rg, system": ["rg", *RG_ARGS],
        "rg, codex's copy": [codex.binary().parents[1] / "codex-path/rg", *RG_ARGS],
    }
    with MockModel([Call("x", {})] * CALLS, "x") as mock:
        client = http.client.HTTPConnection("127.0.0.1", mock.server_port)
        for _ in range(CALLS):
            client.request("POST", "/v1/chat/completions", json.dumps(["x", "." * 60_000]).encode())
            client.getresponse().read()
        yield "mock round trip, 60 kB (ms)", median(mock.gaps()) * 1e3
    for name, argv in commands.items():
        for _ in range(5):
            done = execute(argv, codex.env, workspace)
            require(done.code == 0, f"{name}: {done.stderr[-300:]}")
            yield f"{name} (ms)", done.wall * 1e3
