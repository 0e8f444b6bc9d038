# SPDX-License-Identifier: MIT
"""What a case requires of topicdev in addition to its target ratio."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Condition:
    """An upper limit on a topicdev figure, or on its ratio to the figure of another label."""

    description: str
    key: str
    limit: float
    relative_to: str | None = None
    exclusive: bool = False  # the value must be less than the limit

    def is_satisfied_by(self, value: float) -> bool:
        """Return whether `value` is within the limit."""
        return value < self.limit if self.exclusive else value <= self.limit


def limit_instructions(count: int) -> Condition:
    """Return the condition that topicdev executes at most `count` instructions."""
    return Condition(f"at most {count:,} instructions", "instructions", count)


SMALL_LABEL = "topicdev/small"

FEWER_INSTRUCTIONS_THAN_AERON = Condition(
    "fewer instructions than Aeron", "instructions", 1, "aeron", exclusive=True
)
FAR_FEWER_INSTRUCTIONS_THAN_AERON = Condition(
    "1.4x fewer instructions than Aeron", "instructions", 1 / 1.4, "aeron"
)
FASTER_THAN_AERON = Condition("less time than Aeron", "median_ns", 1, "aeron", exclusive=True)
FEW_SYSCALLS = Condition("under 0.1 system calls a message", "syscalls", 0.1, exclusive=True)
NO_SYSCALLS = Condition("no system call in a round trip", "syscalls", 0)
INDEPENDENT_OF_SIZE = Condition("at most 1.2x the time for 64 B", "median_ns", 1.2, SMALL_LABEL)
