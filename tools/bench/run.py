# SPDX-License-Identifier: MIT
"""Run the benchmarks, print their figures and save them in the results file."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cases import CASES, PEERS, Case, Job
from plan import Task, can_count_instructions, list_repeated_tasks, list_syscall_tasks, list_tasks
from report import format_report
from results import Row, Samples, build_case_row, build_failed_row, build_series_row, decide_verdict
from series import SERIES, Series

VM = Path(__file__).resolve().parents[2] / "tools/vm"
PASSES = ("times", "syscalls", "counts")
COUNTING_GUEST_COUNT = 2
# In a counting guest a millisecond is a million instructions, and the rounds vary little.
COUNTING_OVERRIDES: Job = {"duration_ms": 2, "min_samples": 3, "max_samples": 50}


@dataclass
class PlanOutput:
    """The driver's output for one plan."""

    environment: Row
    results: list[tuple[Task, Row]]


def parse_arguments() -> argparse.Namespace:
    """Return the options, which `make bench` takes from its variables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--cases", nargs="*", default=[], help="cases, 'growth' or 'sweep'")
    parser.add_argument("--peers", nargs="*", default=[])
    parser.add_argument("--programs", nargs="*", default=[], metavar="CASE=PROGRAM")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="*", choices=PASSES, default=[])
    parser.add_argument("--kernel", help="use a guest with this kernel")
    args = parser.parse_args()

    args.programs = dict(program.split("=", 1) for program in args.programs)
    names = [*(case.name for case in CASES), *args.programs, *(series.name for series in SERIES)]
    for names_given, valid_names in (
        (args.cases, [*names, "growth", "sweep"]),
        (args.peers, PEERS),
    ):
        if unknown := set(names_given) - set(valid_names):
            parser.error(f"'{unknown.pop()}' is not one of: {' '.join(valid_names)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    args.all_cases = names
    args.only = args.only or PASSES
    args.peers = args.peers or PEERS
    groups = tuple(f"{name}-" for name in args.cases if name in ("growth", "sweep"))
    args.cases = [n for n in names if not args.cases or n in args.cases or n.startswith(groups)]
    return args


def get_command_prefix(args: argparse.Namespace, *options: str) -> list[str]:
    """Return the prefix that runs a command in a guest, or [] if the host can run it."""
    if Path("/dev/topic").exists() and not args.kernel and "--icount" not in options:
        return []
    kernel = ["--kernel", args.kernel] if args.kernel else []
    return [str(VM), "--timeout", "1800", "--no-build", *kernel, *options, "--"]


def run_plan(command: Sequence[str], tasks: Sequence[Task], overrides: Job) -> PlanOutput:
    """Run the driver on `tasks` and parse its output."""
    plan = "".join(
        " ".join(f"{key}={value}" for key, value in {**task.job, **overrides}.items()) + "\n"
        for task in tasks
    )
    # The last newline makes an empty plan valid: the driver still describes the machine.
    plan += "\n"
    process = subprocess.run(command, input=plan, stdout=subprocess.PIPE, text=True, check=False)
    lines = [json.loads(line) for line in process.stdout.splitlines() if line.startswith("{")]
    if process.returncode not in (0, 1) or len(lines) != 1 + len(tasks):
        sys.exit(f"the driver stopped with status {process.returncode}")
    environment, *results = lines
    return PlanOutput(environment, list(zip(tasks, results, strict=True)))


def measure_times(args: argparse.Namespace, tasks: Sequence[Task]) -> list[PlanOutput]:
    """Time every task once, then repeat the cases, then count system calls.

    System calls are counted on the same CPUs as the times, so that subscribers sleep as often.
    """
    command = [*get_command_prefix(args), args.driver]
    outputs = []
    plan = list(tasks) if "times" in args.only else []
    # The first run decides which peers are repeated, unless there are too few to omit one.
    if plan and args.runs > 1 and len(set(args.peers) - {"topicdev", "floor"}) > 2:
        with report_duration("the first timed run"):
            outputs.append(run_plan(command, plan, {}))
        plan = []
    repeated = list_repeated_tasks(tasks, collect_samples(outputs, []))
    if "times" in args.only:
        plan += repeated * (args.runs - 1)
    if "syscalls" in args.only:
        # A slow peer's robot run takes as long as all of its other cases together.
        plan += list_syscall_tasks([t for t in tasks if t.case != "robot" or t in repeated])
    if plan or not outputs:
        with report_duration("timed runs and system calls"):
            outputs.append(run_plan(command, plan, {}))
    report_case_durations(outputs)
    return outputs


def count_instructions(args: argparse.Namespace, tasks: Sequence[Task]) -> list[PlanOutput]:
    """Count instructions. Load does not change a count, so guests run in parallel."""
    tasks = [task for task in tasks if can_count_instructions(task.job)]
    partitions = [
        tasks[first::COUNTING_GUEST_COUNT] for first in range(min(COUNTING_GUEST_COUNT, len(tasks)))
    ]
    command = [*get_command_prefix(args, "--icount"), args.driver]
    with ThreadPoolExecutor() as pool:
        return list(
            pool.map(lambda partition: run_plan(command, partition, COUNTING_OVERRIDES), partitions)
        )


def run_program(args: argparse.Namespace, name: str) -> Row:
    """Return the row of a case that is a separate program."""
    settings = [f"RUNS={args.runs}", f"PEERS={' '.join(args.peers)}"]
    command = [*get_command_prefix(args), "env", *settings, args.programs[name]]
    with report_duration(name):
        process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode:
        return build_failed_row(name, [args.programs[name]])
    row = json.loads(process.stdout)
    return {"case": name, "verdict": decide_verdict(row), **row}


def save_rows(path: Path, rows: Sequence[Row], order: Sequence[str]) -> None:
    """Replace the file's rows for these cases on this kernel, and keep the others."""
    old_rows = json.loads(path.read_text()) if path.exists() else []
    merged = {(row["case"], row["kernel"]): row for row in (*old_rows, *rows)}
    ordered = [row for case in order for row in merged.values() if row["case"] == case]
    path.write_text(json.dumps(ordered, indent=1) + "\n")


def log_progress(text: str) -> None:
    """Print a progress message with the time on standard error."""
    print(f"bench: {time.strftime('%T')} {text}", file=sys.stderr, flush=True)


@contextmanager
def report_duration(part: str) -> Iterator[None]:
    """Report the start of a part of the benchmark, and how long it took."""
    log_progress(f"{part} ...")
    start = time.monotonic()
    yield
    log_progress(f"{part} took {time.monotonic() - start:.0f} s")


def collect_samples(
    timed: Sequence[PlanOutput], counted: Sequence[PlanOutput]
) -> dict[str, dict[str, Samples]]:
    """Return the samples of the runs that succeeded, by case and label."""
    samples: dict[str, dict[str, Samples]] = defaultdict(lambda: defaultdict(Samples))
    for task, result in (pair for output in timed for pair in output.results if pair[1]["ok"]):
        entry = samples[task.case][task.label]
        if task.job.get("count_syscalls"):
            entry.syscalls = result.get("syscalls")
            continue
        if result["samples"]:
            entry.runs.append(result["samples"])
        if "memory_bytes" in result:
            entry.memory_bytes.append(result["memory_bytes"])
        entry.latencies_ns += result["latencies_ns"]
    for task, result in (pair for output in counted for pair in output.results if pair[1]["ok"]):
        samples[task.case][task.label].instruction_counts = result["samples"]
    return samples


def report_case_durations(outputs: Sequence[PlanOutput]) -> None:
    """Report the seconds that each case took in a guest with a real clock."""
    seconds: dict[str, float] = defaultdict(float)
    for task, result in (pair for output in outputs for pair in output.results):
        seconds[task.case] += result["duration_ns"] / 1e9
    log_progress(", ".join(f"{case} {total:.0f} s" for case, total in seconds.items()))


def build_rows(
    cases: Sequence[Case | Series], timed: Sequence[PlanOutput], counted: Sequence[PlanOutput]
) -> list[Row]:
    """Return a row for each of `cases` that ran."""
    samples = collect_samples(timed, counted)
    failed = [
        task for output in (*timed, *counted) for task, result in output.results if not result["ok"]
    ]

    rows = []
    for case in cases:
        row = {}
        if case.name in samples:
            case_samples = samples[case.name]
            row = (
                build_case_row(case, case_samples)
                if isinstance(case, Case)
                else build_series_row(case, case_samples)
            )
        if labels := sorted({task.label for task in failed if task.case == case.name}):
            row |= build_failed_row(case.name, labels)
        if row:
            rows.append(row | [*timed, *counted][0].environment)
    return rows


def main() -> int:
    """Return 1 if a run failed. A missed target is a result, not a failure."""
    args = parse_arguments()
    args.driver = str(args.build.resolve() / "tools/bench/bench")
    os.environ["B"] = str(args.build)
    all_cases: list[Case | Series] = [*CASES, *SERIES]
    cases = [case for case in all_cases if case.name in args.cases]
    tasks = list_tasks(cases, args.peers)

    timed, counted = [], []
    if "times" in args.only or "syscalls" in args.only:
        timed = measure_times(args, tasks)
        # The times take minutes, so save them before a later pass can fail.
        save_rows(args.build / "bench.json", build_rows(cases, timed, []), args.all_cases)
    if "counts" in args.only:
        with report_duration("counting instructions"):
            counted = count_instructions(args, tasks)

    rows = build_rows(cases, timed, counted)
    if "times" in args.only:
        names = [name for name in args.programs if name in args.cases]
        rows += [run_program(args, name) | timed[0].environment for name in names]
    if not rows:
        sys.exit("none of these peers does any of these cases")

    save_rows(args.build / "bench.json", rows, args.all_cases)
    print("\n".join(format_report(rows)))
    log_progress(f"wrote {args.build / 'bench.json'}")
    return int(any("failed" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
