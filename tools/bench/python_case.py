#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints the result row of the `python` case: the worse of the `stream` and `frame` workloads."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cases import CASES, PEERS, Case
from python_transports import LIBRARIES
from python_workloads import measure_run
from results import VERDICTS, Row, Samples, build_case_row

BUILD_DIRECTORY = Path(os.environ.get("TOPICDEV_BUILD") or os.environ.get("B", "build")).resolve()
TARGET_RATIO = 2
WORKLOADS = [
    replace(case, target=TARGET_RATIO, conditions=())
    for case in CASES
    if case.name in ("stream", "frame")
]


def build_worst_row(
    name: str, workloads: Sequence[Case], samples: Mapping[str, Mapping[str, Samples]]
) -> Row:
    """Return the row of the workload with the lowest ratio, plus the results of the others."""
    rows = [build_case_row(case, samples[case.name]) for case in workloads]
    worst, *others = sorted(rows, key=lambda row: row["ratio"] or 0)
    verdicts = [row["verdict"] for row in rows]
    other_results = {
        f"{other['case']}, a {other['unit']}: {peer}": result
        for other in others
        for peer, result in other["results"].items()
    }
    return worst | {
        "case": name,
        "verdict": max(verdicts, key=VERDICTS.index) if all(verdicts) else None,
        "ratios": {row["case"]: row["ratio"] for row in rows},
        "results": worst["results"] | other_results,
    }


def add_python_packages() -> None:
    """Make the built topicdev package and the bindings of the peers importable."""
    sys.path[1:1] = [
        str(BUILD_DIRECTORY / "python"),
        str(BUILD_DIRECTORY / "tools/bench/python-peers"),
    ]


def main() -> None:
    """Interleave the runs, so that a change in machine load affects all peers equally."""
    add_python_packages()
    peers = os.environ.get("PEERS", "").split() or PEERS
    plan = [
        (case, peer)
        for case in WORKLOADS
        for peer in peers
        if peer in LIBRARIES or (peer == "floor" and case.name == "frame")
    ]
    samples: dict[str, dict[str, Samples]] = defaultdict(lambda: defaultdict(Samples))
    for case, peer in plan * int(os.environ.get("RUNS", "5")):
        samples[case.name][peer].runs.append(measure_run(case.job, peer))
    print(json.dumps(build_worst_row("python", WORKLOADS, samples)))


if __name__ == "__main__":
    main()
