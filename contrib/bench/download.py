#!/usr/bin/env python3
"""Measure a command's download rate through netproxy, against direct loopback.

It measures $BULKHEAD, or build/bin/bulkhead, and needs Linux, unshare, ip and curl.
A download that is incomplete is an error, never a figure.
"""

from __future__ import annotations

import argparse
import os
import socket
import sys
import tempfile
import threading
from pathlib import Path
from statistics import median

from agents import Bulkhead, isolate
from mockmodel import Text

ADDRESS = "127.0.0.2"  # commands' no_proxy does not list it
BLOCK = bytes(1 << 20)
DIRECT = "direct loopback"
ROUTES = {  # the profile and curl's options
    DIRECT: ("workspace", ""),
    "HTTP proxy request": ("project", ""),
    "CONNECT tunnel": ("project", "--proxytunnel"),
    "proxy variables ignored": ("project", "--noproxy '*'"),
}
GOAL_BYTES_PER_SECOND, GOAL_FRACTION = 1e9, 0.5


def serve_downloads(listener: socket.socket, block_count: int) -> None:
    while True:
        with listener.accept()[0] as client:
            client.recv(1 << 16)
            length = block_count * len(BLOCK)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % length)
            for _ in range(block_count):
                client.sendall(BLOCK)


def measure_rate(scratch: Path, route: str, host: str, expected_size: int) -> float:
    """Bytes per second, as curl reports them."""
    profile, options = ROUTES[route]
    agent = Bulkhead(scratch / "home", scratch / "workspace", profile)
    report = "'%{size_download} %{speed_download}'"
    call = agent.shell(f"curl -sS {options} -o /dev/null -w {report} http://{host}/")
    run = agent.run([call, Text("done")], [*agent.approve, "--allow-host", host])
    output = "".join(run.mock.results())
    if not output.startswith(f"exit: 0\n{expected_size} "):
        sys.exit(f"{route}: the download failed: {output or run.stderr}")
    return float(output.split()[3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="size of each download")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    isolate()

    listener = socket.create_server((ADDRESS, 0))
    host = f"{ADDRESS}:{listener.getsockname()[1]}"
    threading.Thread(target=serve_downloads, args=(listener, args.mib), daemon=True).start()
    samples: dict[str, list[float]] = {route: [] for route in ROUTES}
    with tempfile.TemporaryDirectory(prefix="bench") as scratch:
        Path(scratch, "workspace").mkdir()
        for number in range(args.rounds):
            print(f"round {number + 1}, load {os.getloadavg()[0]:.2f}", file=sys.stderr)
            for route, rates in samples.items():
                rates.append(measure_rate(Path(scratch), route, host, args.mib * len(BLOCK)))

    print("| median | GB/s | of direct | goal met |\n|---|--:|--:|---|")
    for route, rates in samples.items():
        rate = median(rates)
        fraction = rate / median(samples[DIRECT])
        is_met = rate >= GOAL_BYTES_PER_SECOND or fraction >= GOAL_FRACTION
        verdict = "" if route == DIRECT else "yes" if is_met else "no"
        print(f"| {route} | {rate / 1e9:.2f} | {fraction:.0%} | {verdict} |")


if __name__ == "__main__":
    main()
