# SPDX-License-Identifier: MIT
"""The `stream` and `frame` workloads in Python, measured as in burst.c and rounds.c."""

import mmap
import multiprocessing
import os
import random
import struct
from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic_ns

from cases import Job
from python_transports import (
    EndpointFactories,
    MessageMismatchError,
    RunConfig,
    get_endpoint_factories,
)

FactoryLookup = Callable[[str, RunConfig], EndpointFactories]

FORK_CONTEXT = multiprocessing.get_context("fork")
TIMEOUT_S = 120
MEASURE_NS = 200_000_000
# The interpreter specialises a function after its first few calls.
WARM_UP_ROUNDS = 12
MIN_SAMPLES, MAX_SAMPLES = 5, 4000
STAMP_SIZE = 64
# The stamps repeat with this period. Losing exactly one period ends the run with a timeout.
STAMP_COUNT = 1024

# Indexes into Run.shared_state. The process ids of the subscribers start at FIRST_PID.
RECEIVED_NS, LAST_ROUND, SAMPLE_COUNT, FIRST_PID = range(4)


def create_shared_array(length: int) -> memoryview:
    return memoryview(mmap.mmap(-1, 8 * length)).cast("q")


@cache
def generate_random_bytes(size: int) -> bytes:
    return random.Random(size).randbytes(size)


def generate_bursts(burst_length: int) -> list[list[bytes]]:
    """Return the messages of successive bursts, all of which are distinct."""
    data = generate_random_bytes(STAMP_COUNT * STAMP_SIZE)
    stamps = [data[start : start + STAMP_SIZE] for start in range(0, len(data), STAMP_SIZE)]
    return [stamps[start : start + burst_length] for start in range(0, STAMP_COUNT, burst_length)]


def wait_until_sleeping(pid: int) -> None:
    while b") S " not in Path(f"/proc/{pid}/task/{pid}/stat").read_bytes():
        os.sched_yield()


class Run:
    """One publisher and its subscribers. A frame is a stamp, random bytes and the same stamp."""

    def __init__(self, job: Job, peer: str, directory: Path, get_factories: FactoryLookup) -> None:
        size, burst_length = int(job.get("size", STAMP_SIZE)), int(job.get("burst", 1))
        self.config = RunConfig(size, int(job["subscribers"]), burst_length, directory)
        self.open_sender, self.open_receiver = get_factories(peer, self.config)
        self.bursts = generate_bursts(burst_length)
        self.uses_loans = bool(job.get("loan"))
        self.body = generate_random_bytes(size - 2 * STAMP_SIZE) if self.uses_loans else b""
        self.shared_state = create_shared_array(FIRST_PID + self.config.subscriber_count)
        self.samples = create_shared_array(MAX_SAMPLES)
        self.advertised, self.subscribed = FORK_CONTEXT.Semaphore(0), FORK_CONTEXT.Semaphore(0)
        # In each round, every subscriber except the last to finish can acquire `not_last`.
        self.not_last, self.round_done = FORK_CONTEXT.Semaphore(0), FORK_CONTEXT.Semaphore(0)

    def generate_rounds(self) -> Iterator[bool]:
        """Yield whether each round is timed. The first and last rounds verify every byte."""
        yield from [False] * WARM_UP_ROUNDS
        end_ns = monotonic_ns() + MEASURE_NS
        for round_index in range(MAX_SAMPLES):
            if round_index >= MIN_SAMPLES and monotonic_ns() >= end_ns:
                break
            yield True
        self.shared_state[LAST_ROUND] = 1
        yield False

    def run_publisher(self) -> None:
        sender, shared_state = self.open_sender(), self.shared_state
        for _ in range(self.config.subscriber_count):
            self.advertised.release()
            self.subscribed.acquire()
        sender.wait_for_subscribers()

        for round_index, timed in enumerate(self.generate_rounds()):
            burst = self.bursts[round_index % len(self.bursts)]
            for _ in range(self.config.subscriber_count - 1):
                self.not_last.release()
            if self.uses_loans:
                frame, commit = sender.loan_frame()
                frame[:STAMP_SIZE] = frame[-STAMP_SIZE:] = burst[0]
                if not round_index or shared_state[LAST_ROUND]:
                    frame[STAMP_SIZE:-STAMP_SIZE] = self.body
                for pid in shared_state[FIRST_PID:]:
                    wait_until_sleeping(pid)
                start_ns = monotonic_ns()
                commit()
            else:
                start_ns = monotonic_ns()
                sender.publish_messages(burst)
            self.round_done.acquire()
            if timed:
                self.samples[shared_state[SAMPLE_COUNT]] = shared_state[RECEIVED_NS] - start_ns
                shared_state[SAMPLE_COUNT] += 1

    def run_subscriber(self, index: int) -> None:
        self.advertised.acquire()
        receiver, shared_state = self.open_receiver(), self.shared_state
        shared_state[FIRST_PID + index] = os.getpid()
        self.subscribed.release()
        unpack_stamps = struct.Struct(f"{STAMP_SIZE}s{len(self.body)}x{STAMP_SIZE}s").unpack
        receive, uses_loans, others_remain = (
            receiver.receive_frame,
            self.uses_loans,
            self.not_last.acquire,
        )
        expected_bursts = [(burst[0], burst[0]) if uses_loans else burst for burst in self.bursts]
        is_first = True

        # Keep this loop short: its work delays the other subscribers on the same CPU.
        for expected in cycle(expected_bursts):
            if uses_loans:
                frame = receive()
                is_last = shared_state[LAST_ROUND]
                if unpack_stamps(frame) != expected:
                    raise MessageMismatchError
                if (is_first or is_last) and bytes(frame)[STAMP_SIZE:-STAMP_SIZE] != self.body:
                    raise MessageMismatchError
            else:
                receiver.verify_messages(expected)
                is_last = shared_state[LAST_ROUND]
            # Take the time before waking the publisher, to exclude flow control from the sample.
            if not others_remain(False):
                shared_state[RECEIVED_NS] = monotonic_ns()
                self.round_done.release()
            if is_last:
                return
            frame, is_first = None, False


def run_on_cpu(cpu: int, function: Callable[..., None], *arguments: int) -> None:
    os.sched_setaffinity(0, {cpu})
    function(*arguments)


def measure_run(
    job: Job, peer: str, get_factories: FactoryLookup = get_endpoint_factories
) -> list[int]:
    """Run `job` once in new processes, and return the duration of each timed round in ns."""
    publisher_cpu, *subscriber_cpus = sorted(os.sched_getaffinity(0))
    if not subscriber_cpus:
        # A woken subscriber must not run inside the call whose instructions are being counted.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        subscriber_cpus = [publisher_cpu]
    with TemporaryDirectory(prefix="bench") as directory:
        run = Run(job, peer, Path(directory), get_factories)
        subscribers = [
            (subscriber_cpus[index % len(subscriber_cpus)], run.run_subscriber, index)
            for index in range(run.config.subscriber_count)
        ]
        running = {}
        try:
            for arguments in [(publisher_cpu, run.run_publisher), *subscribers]:
                process = FORK_CONTEXT.Process(target=run_on_cpu, args=arguments)
                process.start()
                running[process.sentinel] = process
            while running:
                if not wait(running, TIMEOUT_S):
                    raise TimeoutError(
                        f"no exit within {TIMEOUT_S} s: a message was lost or a process hangs"
                    )
                process = running.pop(next(sentinel for sentinel in running if wait([sentinel], 0)))
                process.join()
                if process.exitcode:
                    raise ChildProcessError(f"a process ended with status {process.exitcode}")
        finally:
            for process in running.values():
                process.kill()
                process.join()
    return run.samples[: run.shared_state[SAMPLE_COUNT]].tolist()
