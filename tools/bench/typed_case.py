#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints the result row of the `typed` case: the worst ratio of three messages in two languages."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from functools import partial

from cases import PEERS, Case
from python_case import BUILD_DIRECTORY, add_python_packages, build_worst_row
from python_typed import get_typed_factories
from python_workloads import measure_run
from results import Samples

TARGET_RATIO = 2
CXX_PROGRAM = BUILD_DIRECTORY / "tools/bench/typed/typed"
BURST_LENGTHS = {"Imu": 128, "Image": 1, "PointCloud2": 1}
PEER_BY_LANGUAGE = {"C++": "iceoryx2", "Python": "zeromq"}
WORKLOADS = [
    Case(
        f"{language} {message}",
        TARGET_RATIO,
        "message",
        {"language": language, "message": message, "subscribers": 1, "burst": burst_length},
        units_per_round=burst_length,
        peers=("topicdev", peer),
    )
    for language, peer in PEER_BY_LANGUAGE.items()
    for message, burst_length in BURST_LENGTHS.items()
]


def measure_workload(case: Case, peer: str) -> list[int]:
    """Return the duration of each timed round of one run, in nanoseconds."""
    message = str(case.job["message"])
    if case.job["language"] == "Python":
        return measure_run(case.job, peer, partial(get_typed_factories, message))
    output = subprocess.check_output([CXX_PROGRAM, peer, message, str(case.job["burst"])])
    return list(map(int, output.split()))


def main() -> None:
    """Arguments select the workloads whose names contain one of them, such as Python or Imu."""
    add_python_packages()
    peers = os.environ.get("PEERS", "").split() or PEERS
    workloads = [
        case for case in WORKLOADS if any(word in case.name for word in sys.argv[1:] or [""])
    ]
    plan = [(case, peer) for case in workloads for peer in case.peers if peer in peers]
    samples: dict[str, dict[str, Samples]] = defaultdict(lambda: defaultdict(Samples))
    for case, peer in plan * int(os.environ.get("RUNS", "5")):
        samples[case.name][peer].runs.append(measure_workload(case, peer))
    print(json.dumps(build_worst_row("typed", workloads, samples)))


if __name__ == "__main__":
    main()
