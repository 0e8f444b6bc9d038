# SPDX-License-Identifier: MIT
"""The benchmark cases and their targets. A job's keys are those of `struct job` in transport.h."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from conditions import (
    FAR_FEWER_INSTRUCTIONS_THAN_AERON,
    FASTER_THAN_AERON,
    FEW_SYSCALLS,
    FEWER_INSTRUCTIONS_THAN_AERON,
    INDEPENDENT_OF_SIZE,
    NO_SYSCALLS,
    SMALL_LABEL,
    Condition,
    limit_instructions,
)

Job = Mapping[str, int | str]

KIB = 1 << 10
MIB = 1 << 20
FRAME_SIZE = 1920 * 1080 * 3

# A case's ratio is against the best of these. Aeron's subscribers poll, so its ratio is separate.
SLEEPING_PEERS = ("iceoryx2", "iceoryx", "zeromq", "cyclone", "zenoh", "unix")
PEERS = ("topicdev", *SLEEPING_PEERS, "aeron", "floor")
PUB_SUB = tuple(peer for peer in PEERS if peer not in ("unix", "floor"))
CALL_PEERS = ("topicdev", "iceoryx2", "zeromq", "unix", "floor")


@dataclass(frozen=True)
class Case:
    """A workload that topicdev and its peers all run."""

    name: str
    target: float
    unit: str
    job: Job
    units_per_round: int = 1
    peers: Sequence[str] = PEERS
    variants: Sequence[str] = ()  # topicdev runs each, and the slowest counts
    peer_variants: Mapping[str, str] = field(default_factory=dict)
    conditions: Sequence[Condition] = ()
    small_size: int = 0  # if set, topicdev also runs with this size, as SMALL_LABEL

    def get_jobs(self) -> dict[str, Job]:
        """Return the job for each label: a peer, or a variant of topicdev."""
        jobs: dict[str, Job] = {}
        for peer in self.peers:
            job = {**self.job, "peer": peer, "variant": self.peer_variants.get(peer, "")}
            if peer == "topicdev" and self.variants:
                jobs |= {
                    f"{peer}/{variant}": {**job, "variant": variant} for variant in self.variants
                }
            else:
                jobs[peer] = job
            if peer == "topicdev" and self.small_size:
                jobs[SMALL_LABEL] = {**job, "size": self.small_size}
        return jobs


FANOUT: Job = {"subscribers": 8, "burst": 128}
STREAM: Job = {"subscribers": 1, "burst": 128}
# For the cases in which Cyclone DDS is faster over loopback than through its shared memory.
UDP = {"cyclone": "udp"}
# For round trips, where Zenoh has nothing to batch. With shared memory, a burst can stall.
LOW_LATENCY = {"zenoh": "lowlatency"}

CASES = (
    Case(
        "fanout",
        4,
        "delivery",
        FANOUT,
        units_per_round=8 * 128,
        peer_variants=UDP,
        conditions=[FAR_FEWER_INSTRUCTIONS_THAN_AERON],
    ),
    Case("fanout-batch", 4, "delivery", {**FANOUT, "batch": 1}, 8 * 128, peer_variants=UDP),
    Case(
        "stream",
        4,
        "delivery",
        STREAM,
        units_per_round=128,
        conditions=[FEWER_INSTRUCTIONS_THAN_AERON, FEW_SYSCALLS],
    ),
    Case(
        "stream-324",
        4,
        "delivery",
        {**STREAM, "size": 324},
        units_per_round=128,
        conditions=[FEWER_INSTRUCTIONS_THAN_AERON],
    ),
    Case("stream-batch", 5, "delivery", {**STREAM, "batch": 1}, 128, peer_variants=UDP),
    Case(
        "publish-cost",
        3,
        "publish",
        {"workload": "publish", "subscribers": 8, "asleep": 1},
        conditions=[limit_instructions(18_594)],
    ),
    Case(
        "wake",
        2,
        "round trip",
        {"workload": "round-trip"},
        peer_variants=LOW_LATENCY,
        conditions=[limit_instructions(11_785)],
    ),
    Case("call", 2, "call", {"workload": "call"}, peers=CALL_PEERS),
    Case("call-unpinned", 2, "call", {"workload": "call", "unpinned": 1}, peers=CALL_PEERS),
    Case(
        "spin",
        2.5,
        "round trip",
        {"workload": "round-trip", "spin": 1},
        peer_variants=LOW_LATENCY,
        conditions=[NO_SYSCALLS, FASTER_THAN_AERON],
    ),
    Case(
        "frame",
        2,
        "frame",
        {"size": FRAME_SIZE, "stride": FRAME_SIZE, "subscribers": 4, "loan": 1, "asleep": 1},
        conditions=[INDEPENDENT_OF_SIZE],
        small_size=64,
    ),
    Case(
        "dmabuf",
        2,
        "frame",
        {"workload": "dmabuf", "size": 4 * FRAME_SIZE, "stride": 64 * KIB, "subscribers": 4},
        peers=("topicdev", "unix", "floor"),
        conditions=[INDEPENDENT_OF_SIZE],
        small_size=64,
    ),
    Case(
        "copy",
        2,
        "delivery",
        {"min_size": KIB, "size": 256 * KIB, "subscribers": 4, "burst": 16},
        units_per_round=4 * 16,
    ),
    Case(
        "evict",
        4,
        "delivery",
        {**FANOUT, "policy": "drop-oldest"},
        units_per_round=8 * 128,
        peer_variants=UDP,
    ),
    Case(
        "many-topics",
        2,
        "delivery",
        {"topics": 100, "burst": 100},
        units_per_round=100,
        variants=("epoll", "io_uring"),
        conditions=[limit_instructions(1_732)],
    ),
    Case("join", 10, "join", {"workload": "join"}, peers=PUB_SUB, peer_variants=UDP),
    # The driver divides a round's CPU time by its deliveries, which robot_graph.c determines.
    Case(
        "robot",
        2,
        "delivery, CPU time",
        {"workload": "robot", "stride": 64 * KIB},
        peers=[peer for peer in PEERS if peer != "floor"],
        peer_variants={"topicdev": "epoll"},
    ),
)
