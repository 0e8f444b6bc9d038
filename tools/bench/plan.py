# SPDX-License-Identifier: MIT
"""Which jobs run in each pass of the benchmark, and in which order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from cases import CASES, SLEEPING_PEERS, Case, Job
from results import Samples
from series import SERIES, Series

# Runs differ by far less, so a peer this much slower than the best cannot decide a ratio.
SLOW_PEER_FACTOR = 3
ALWAYS_REPEATED_PEER_COUNT = 2
CASE_NAMES = {case.name for case in CASES}


@dataclass(frozen=True)
class Task:
    """One run of one peer in a case, or of one point in a series."""

    case: str
    label: str
    job: Job


def list_tasks(cases: Sequence[Case | Series], peers: Sequence[str]) -> list[Task]:
    """Return one task for each job, grouped by case."""
    return [
        Task(case.name, label, job)
        for case in cases
        for label, job in case.get_jobs().items()
        if str(job["peer"]).removesuffix("-file") in peers
    ]


def list_syscall_tasks(tasks: Sequence[Task]) -> list[Task]:
    """Return the runs that count system calls."""
    # The calls of a join cannot be distinguished from those that start and end its process.
    names = CASE_NAMES - {"join"} | {series.name for series in SERIES if series.counts_syscalls}
    return [replace(t, job={**t.job, "count_syscalls": 1}) for t in tasks if t.case in names]


def can_count_instructions(job: Job) -> bool:
    """Return whether the job's instructions can be counted.

    The counting guest has no second CPU for spinning, and it would count the idle time of the
    timers that the peers use to join.
    """
    workload = job.get("workload")
    if job.get("spin") or workload == "memory":
        return False
    return workload != "join" or job["peer"] == "topicdev"


def find_slow_peers(samples: Mapping[str, Samples]) -> set[str]:
    """Return the peers that one run of a case shows to be far slower than the best peer."""
    times = {label: median(entry.runs[0]) for label, entry in samples.items() if entry.runs}
    ranked = sorted(times.keys() & SLEEPING_PEERS, key=times.__getitem__)
    if not ranked:
        return set()
    candidates = [*ranked[ALWAYS_REPEATED_PEER_COUNT:], *times.keys() & {"aeron"}]
    return {peer for peer in candidates if times[peer] > SLOW_PEER_FACTOR * times[ranked[0]]}


def list_repeated_tasks(
    tasks: Sequence[Task], samples: Mapping[str, Mapping[str, Samples]]
) -> list[Task]:
    """Return the tasks that are timed again after the first run, which gave `samples`."""
    slow_peers = {name: find_slow_peers(samples.get(name, {})) for name in CASE_NAMES}
    return [
        task
        for task in tasks
        if task.case in slow_peers and task.label not in slow_peers[task.case]
    ]
