"""Measure how long a planted file stays while its command runs.

usage: BULKHEAD_BUILD=build python3 contrib/bench/repair.py
"""

import importlib
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parents[2] / "tests"
sys.path += [str(TESTS), str(TESTS / "sandbox")]
importlib.import_module("conftest")  # enters a network namespace with only loopback
harness = importlib.import_module("harness")
live_repair = importlib.import_module("test_live_repair")

RUN_COUNT = 20
DIRECTORY_COUNT = 2000


def create_workspace(top: Path) -> Any:
    box = harness.Box(top)
    box.write(".vscode/tasks.json", "mine\n")
    box.repo()
    for index in range(DIRECTORY_COUNT):
        box.write(f"src/{index // 50}/{index}/file", "")
    return box


def measure_latency(box: Any, load: str, name: str) -> list[float]:
    """Milliseconds from the end of the write until the command sees it undone."""
    plant, test = live_repair.PLANTS[name]
    flood = f"{live_repair.FLOOD}sleep 0.1; " if load == "flood" else ""
    command = f"""rm -rf a h; {flood}sleep 0.0$((RANDOM % 10)); {plant}; start=$EPOCHREALTIME
        while {test}; do sleep 0.001; done; echo times $start $EPOCHREALTIME"""
    shutil.rmtree(box.ws / "a", ignore_errors=True)
    results = box.calls(*[harness.shell(command)] * RUN_COUNT)
    times = [result.partition("times ")[2].split()[:2] for result in results]
    return [1000 * (float(end) - float(start)) for start, end in times]


def main() -> None:
    for load in "quiet", "flood", "no inotify":
        top = Path(tempfile.mkdtemp(prefix="bh-")).resolve()
        box = create_workspace(top)
        if load == "no inotify":
            live_repair.remove_inotify(box)
        for name in live_repair.PLANTS:
            times = measure_latency(box, load, name)
            print(f"{load:11}{name:10} median {statistics.median(times):4.0f} ms", end="")
            print(f"  max {max(times):4.0f} ms", flush=True)
        box.close()
        shutil.rmtree(top)


if __name__ == "__main__":
    main()
