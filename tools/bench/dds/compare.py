# SPDX-License-Identifier: MIT
"""Compares throughput through two bridges with Cyclone DDS used directly, for one message size.

Prints a row for "make bench". Cyclone uses its default configuration on both paths.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from network import create_linked_namespaces

BUILD = Path(__file__).resolve().parents[3] / os.environ.get("B", "build")
BRIDGE_OPTIONS = ("--out=throughput", "--in=throughput")
DURATION_S = 1.5
RESULT_NAMES = {"bridged": "topicdev", "direct": "cyclone", "direct-batched": "cyclone-batched"}


def measure_message_ns(namespaces: tuple[str, str], mode: str, size: int) -> float:
    """Returns the nanoseconds per message of one run."""
    namespace_paths = [f"/run/netns/{name}" for name in namespaces]
    sender, receiver = (f"{name}-bench" for name in namespaces)
    environment = os.environ | {
        "SENDER_DOMAIN": sender,
        "RECEIVER_DOMAIN": receiver,
        "CYCLONEDDS_URI": "",
    }
    bridges = []
    try:
        if mode == "bridged":
            for path, domain, option in zip(
                namespace_paths, (sender, receiver), BRIDGE_OPTIONS, strict=True
            ):
                command = [f"{BUILD}/bin/topicctl", "bridge", "dds", "--domain", domain, option]
                argv = ["nsenter", f"--net={path}", *command]
                bridges.append(subprocess.Popen(argv, env=environment, stdout=sys.stderr))
        argv = [
            f"{BUILD}/tools/bench/dds/throughput",
            mode,
            str(size),
            str(DURATION_S),
            *namespace_paths,
        ]
        return float(subprocess.check_output(argv, env=environment, timeout=300))
    finally:
        for bridge in bridges:
            bridge.terminate()
            bridge.wait()


def main() -> None:
    size = int(sys.argv[1])
    times: dict[str, list[float]] = {name: [] for name in RESULT_NAMES.values()}
    with create_linked_namespaces() as namespaces:
        for _ in range(int(os.environ.get("RUNS", "5"))):
            for mode, name in RESULT_NAMES.items():
                times[name].append(measure_message_ns(namespaces, mode, size))
    print(times, file=sys.stderr)

    medians = {name: statistics.median(runs) for name, runs in times.items()}
    fastest = min(("cyclone", "cyclone-batched"), key=medians.__getitem__)
    row = {
        "ratio": medians[fastest] / medians["topicdev"],
        "against": fastest,
        "target": 0.8,
        "unit": "message",
        "results": {name: {"median_ns": median} for name, median in medians.items()},
    }
    print(json.dumps(row))


if __name__ == "__main__":
    main()
