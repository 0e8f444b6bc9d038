# SPDX-License-Identifier: MIT
"""Compute the rows of the results file from samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, inf
from statistics import median
from typing import Any

from cases import SLEEPING_PEERS, Case
from conditions import SMALL_LABEL, Condition
from series import Series

Row = dict[str, Any]

MAX_FLOOR_RATIO = 1.1
MET, AT_THE_FLOOR, SHORT = VERDICTS = ("met", "at the floor", "short")  # from best to worst
# The figures that have a ratio besides time, by the prefix of that ratio's keys in a row.
OTHER_RATIOS = {
    "instruction": "instructions",
    "latency": "latency_p99_ns",
    "memory": "memory_bytes",
}


def get_percentile(ordered: Sequence[int], fraction: float) -> int:
    """Return the nearest-rank percentile of values in ascending order."""
    return ordered[ceil(fraction * len(ordered)) - 1]


@dataclass
class Samples:
    """The measurements of one job. `runs` has the nanoseconds of each round, for each run."""

    runs: list[list[int]] = field(default_factory=list)
    instruction_counts: list[int] = field(default_factory=list)
    syscalls: float | None = None  # the mean of a round
    latencies_ns: list[int] = field(default_factory=list)  # of single messages, from all runs
    memory_bytes: list[int] = field(default_factory=list)  # for each run

    def summarize(self, units_per_round: int) -> Row:
        """Return the figures for each unit of work, such as one delivery."""
        figures: Row = {}
        if self.runs:
            medians = [median(run) for run in self.runs]
            pooled = sorted(sample for run in self.runs for sample in run)
            times = {
                "median_ns": median(medians),
                "p99_ns": get_percentile(pooled, 0.99),
                "p999_ns": get_percentile(pooled, 0.999),
                "fastest_run_ns": min(medians),
                "slowest_run_ns": max(medians),
            }
            figures = {key: round(time / units_per_round, 2) for key, time in times.items()}
            figures |= {"runs": len(self.runs), "samples": len(pooled)}
        if self.instruction_counts:
            figures["instructions"] = round(median(self.instruction_counts) / units_per_round, 1)
        if self.syscalls is not None:
            figures["syscalls"] = self.syscalls / units_per_round
        if self.latencies_ns:
            figures["latency_median_ns"] = median(self.latencies_ns)
            figures["latency_p99_ns"] = get_percentile(sorted(self.latencies_ns), 0.99)
        if self.memory_bytes:
            figures["memory_bytes"] = round(median(self.memory_bytes) / units_per_round)
        return figures


def get_costs(results: Mapping[str, Row], key: str) -> dict[str, float]:
    """Return one figure for each label that has it."""
    return {name: figures[key] for name, figures in results.items() if key in figures}


def get_topicdev_cost(costs: Mapping[str, float]) -> float | None:
    """Return the cost of topicdev's slowest variant."""
    topicdev_cost = [
        cost for name, cost in costs.items() if name.startswith("topicdev") and name != SMALL_LABEL
    ]
    return max(topicdev_cost, default=None)


def compare_costs(costs: Mapping[str, float]) -> tuple[float | None, str | None]:
    """Return how many times cheaper topicdev is than the best sleeping peer, and that peer."""
    topicdev_cost = get_topicdev_cost(costs)
    best = min(
        (name for name in SLEEPING_PEERS if name in costs), key=costs.__getitem__, default=None
    )
    return (costs[best] / topicdev_cost, best) if topicdev_cost and best else (None, None)


def evaluate_condition(condition: Condition, results: Mapping[str, Row]) -> Row:
    """Return a condition's entry in a row. `value` and `holds` are None if it was not measured."""
    costs = get_costs(results, condition.key)
    value = get_topicdev_cost(costs)
    if value is not None and condition.relative_to:
        reference = costs.get(condition.relative_to)
        value = value / reference if reference else None
    return {
        "description": condition.description,
        "value": value,
        "limit": condition.limit,
        "holds": None if value is None else condition.is_satisfied_by(value),
    }


def decide_verdict(row: Row) -> str | None:
    """Return the verdict for a row's ratio, target, conditions and distance from the floor."""
    if row["ratio"] is None:
        return None
    if any(condition["holds"] is False for condition in row.get("conditions", ())):
        return SHORT
    if row["ratio"] >= row["target"]:
        return MET
    near_floor = row.get("of_floor", inf) <= MAX_FLOOR_RATIO
    return AT_THE_FLOOR if near_floor and row["ratio"] > 1 else SHORT


def compare_results(case: Case, results: Mapping[str, Row]) -> Row:
    """Return the ratios and the verdict from the figures of each label."""
    times = get_costs(results, "median_ns")
    ratio, against = compare_costs(times)
    row: Row = {"ratio": ratio, "against": against, "target": case.target}
    topicdev_cost = get_topicdev_cost(times)
    if topicdev_cost and "floor" in times:
        row["of_floor"] = topicdev_cost / times["floor"]
    if topicdev_cost and "aeron" in times:
        row["aeron_ratio"] = times["aeron"] / topicdev_cost
    for prefix, key in OTHER_RATIOS.items():
        if costs := get_costs(results, key):
            row[f"{prefix}_ratio"], row[f"{prefix}_against"] = compare_costs(costs)
    row["conditions"] = [evaluate_condition(condition, results) for condition in case.conditions]
    return row | {"verdict": decide_verdict(row)}


def build_case_row(case: Case, samples: Mapping[str, Samples]) -> Row:
    """Return the row of a case."""
    results = {
        name: samples[name].summarize(case.units_per_round)
        for name in case.get_jobs()
        if name in samples
    }
    row = compare_results(case, results)
    return {"case": case.name, **row, "unit": case.unit, "results": results}


def build_series_row(series: Series, samples: Mapping[str, Samples]) -> Row:
    """Return the row of a series. The verdict uses instruction counts if there are any."""
    results = {
        point.label: samples[point.label].summarize(point.units_per_round)
        for point in series.points
    }
    row: Row = {"case": series.name, "ratio": None, "against": None, "verdict": None}
    if check := series.check:
        keys = ["instructions"] + ([] if check.needs_counts else ["median_ns", "memory_bytes"])
        figures = {
            key: check.compute_figure(series.points, list(costs.values()))
            for key in keys
            if len(costs := get_costs(results, key)) == len(results)
        }
        if figures:
            key = next(iter(figures))
            row |= {"check": check.description, "judged_by": key, "figure": figures[key]}
            row |= {"figures": figures, "limit": check.limit}
            row["verdict"] = MET if figures[key] <= check.limit else SHORT
    return row | {"unit": series.unit, "results": results}


def build_failed_row(case: str, labels: Sequence[str]) -> Row:
    """Return the keys that mark a case in which a run failed for each of `labels`."""
    return {"case": case, "ratio": None, "against": None, "verdict": None, "failed": labels}
