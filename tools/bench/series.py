# SPDX-License-Identifier: MIT
"""The series of the growth and sweep groups."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from cases import FANOUT, KIB, MIB, STREAM, Job


@dataclass(frozen=True)
class Point:
    """One job of a series."""

    label: str
    job: Job
    units_per_round: int = 1
    work: int = 1  # the relative amount of work, to which the cost may be proportional


@dataclass(frozen=True)
class Check:
    """An upper limit on a figure that is computed from the costs of a series."""

    description: str
    limit: float
    compute_figure: Callable[[Sequence[Point], Sequence[float]], float]
    needs_counts: bool = False


@dataclass(frozen=True)
class Series:
    """A workload that only topicdev runs, with one parameter varied."""

    name: str
    unit: str
    points: Sequence[Point]
    check: Check | None = None
    counts_syscalls: bool = False

    def get_jobs(self) -> dict[str, Job]:
        """Return each point's job."""
        return {point.label: {"peer": "topicdev", **point.job} for point in self.points}


def compute_slopes(points: Sequence[Point], costs: Sequence[float]) -> list[float]:
    """Return the cost of one more unit of work between each point and the next."""
    steps = zip(pairwise(points), pairwise(costs), strict=True)
    return [(high - low) / (after.work - before.work) for (before, after), (low, high) in steps]


def compute_worst_step(points: Sequence[Point], costs: Sequence[float]) -> float:
    """Return the largest ratio of cost / work between consecutive points."""
    return max(
        high / low for low, high in pairwise(c / p.work for p, c in zip(points, costs, strict=True))
    )


LINEAR_GROWTH = Check(
    "cost of a subscriber in the last step, relative to the step before",
    1.25,
    lambda points, costs: compute_slopes(points, costs)[-1] / compute_slopes(points, costs)[-2],
)
STALLED_SUBSCRIBER_COST = Check(
    "instructions for each stalled subscriber",
    100,
    lambda points, costs: compute_slopes(points, costs)[0],
    needs_counts=True,
)
CONSTANT_COST = Check("cost at 10,000 topics, relative to 10", 1.25, compute_worst_step)
BOUNDED_STEP = Check(
    "worst step between neighbours, beyond the growth in work", 2, compute_worst_step
)
OBSERVER_OVERHEAD = Check(
    "the publisher's cost with the worst observer, relative to none",
    1.5,
    lambda _, costs: max(costs[1:]) / costs[0],
)

OBSERVERS = ("stalled", "stalled-keep-latest", "keep-latest", "recorder")
GROWTH_SIZES = (64, 81, 200, 700, 1500, 5000)
QUEUE_DEPTH = 256
# Enough for the messages to outweigh the noise in the machine's memory use.
MEMORY_TOPICS = 32
POLICIES = ("reject-newest", "drop-oldest", "keep-latest", "block")
ABI_HEADER = (Path(__file__).resolve().parents[2] / "uapi/linux/topic.h").read_text()
INLINE_LIMIT = int(re.findall(r"#define TOPIC_INLINE_SIZE (\d+)", ABI_HEADER)[0])
PAGE_SIZE = 4 * KIB


def make_growth_job(variant: str, **job: int | str) -> Job:
    """Return a job that times one call in a process that holds every handle itself."""
    return {"workload": "growth", "variant": variant, "max_samples": 200, **job}


def make_size_point(size: int) -> Point:
    """Return a point that copies `size` bytes to one subscriber, in bursts that fit any queue."""
    burst = 16 if size <= 64 * KIB else 1
    job = {"size": size, "burst": burst, "stride": PAGE_SIZE}
    return Point(f"{size} B", job, units_per_round=burst, work=max(size, 64))


SIZES = (
    *(0, 1, 64, INLINE_LIMIT - 1, INLINE_LIMIT, INLINE_LIMIT + 1, KIB, PAGE_SIZE, PAGE_SIZE + 1),
    *(16 * KIB, 64 * KIB, 256 * KIB, MIB, 8 * MIB, 64 * MIB),
)

SERIES = (
    Series(
        "growth-subscribers",
        "publish",
        [
            Point(f"{n}", make_growth_job("publish", subscribers=n), work=n)
            for n in (1, 10, 100, 1000)
        ],
        LINEAR_GROWTH,
    ),
    Series(
        "growth-stalled",
        "publish",
        [Point(f"{n} stalled", make_growth_job("publish", stalled=n), work=n) for n in (0, 63)],
        STALLED_SUBSCRIBER_COST,
    ),
    Series(
        "growth-observers",
        "publish",
        [
            Point(observer or "none", {**STREAM, "workload": "publish", "observer": observer}, 128)
            for observer in ("", *OBSERVERS)
        ],
        OBSERVER_OVERHEAD,
        counts_syscalls=True,
    ),
    Series(
        "growth-sizes-time",
        "delivery",
        [Point(f"{n} B", {**STREAM, "size": n}, units_per_round=128, work=n) for n in GROWTH_SIZES],
        BOUNDED_STEP,
        counts_syscalls=True,
    ),
    Series(
        "growth-sizes-memory",
        "queued message",
        [
            Point(
                f"{n} B",
                {"workload": "memory", "size": n, "topics": MEMORY_TOPICS},
                units_per_round=MEMORY_TOPICS * QUEUE_DEPTH,
                work=n,
            )
            for n in GROWTH_SIZES
        ],
        BOUNDED_STEP,
    ),
    *(
        Series(
            f"growth-topics-{variant}",
            unit,
            [
                Point(
                    f"{n} topics",
                    make_growth_job(variant, topics=n),
                    units_per_round=n if variant == "list" else 1,
                )
                for n in (10, 10_000)
            ],
            CONSTANT_COST,
        )
        for variant, unit in (
            ("lookup", "look-up"),
            ("publish", "publish"),
            ("list", "listed topic"),
        )
    ),
    Series("sweep-sizes", "delivery", [make_size_point(size) for size in SIZES], BOUNDED_STEP),
    Series(
        "sweep-subscribers",
        "delivery",
        [
            Point(f"{n}", {"subscribers": n, "burst": 32}, units_per_round=n * 32)
            for n in (1, 8, 64, 256, 1000)
        ],
        BOUNDED_STEP,
    ),
    Series(
        "sweep-publishers",
        "delivery",
        [Point(f"{n}", {**FANOUT, "publishers": n}, units_per_round=8 * 128) for n in (1, 4)],
        BOUNDED_STEP,
    ),
    Series(
        "sweep-policies",
        "delivery",
        [
            Point(policy, {**FANOUT, "policy": policy}, units_per_round=8 * 128)
            for policy in POLICIES
        ],
    ),
    Series(
        "sweep-ways",
        "delivery",
        [
            Point("library", STREAM, units_per_round=128),
            Point("write and read", {**STREAM, "peer": "topicdev-file"}, units_per_round=128),
            *(
                Point(variant, {**STREAM, "variant": variant}, units_per_round=128)
                for variant in ("epoll", "io_uring")
            ),
        ],
    ),
    Series(
        "sweep-hold",
        "hold, at most",
        [
            Point("64 subscribers", make_growth_job("hold", subscribers=64)),
            Point("64, a batch", make_growth_job("hold", subscribers=64, burst=128)),
            Point("64, from the pool", make_growth_job("hold", subscribers=64, size=PAGE_SIZE)),
            Point("64 backlogs dropped", make_growth_job("hold", stalled=64, policy="keep-latest")),
            Point("1000 subscribers", make_growth_job("hold", subscribers=1000)),
        ],
    ),
    Series(
        "sweep-tail",
        "publish",
        [Point("64 subscribers", {"workload": "publish", "subscribers": 64, "min_samples": 1000})],
    ),
)
