#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The `record` case: from the first publish until the finished file, against other writers.

topicdev's time covers a publisher, the kernel, `topicctl record` and its exit. The Python writer's
payloads are already in memory, and `cp` and `zstd` read theirs from a cached file.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from cases import FRAME_SIZE
from mcap.writer import Writer
from results import Samples

BUILD = Path(os.environ.get("TOPICDEV_BUILD") or os.environ.get("B", "build")).resolve()
TOPICCTL = str(BUILD / "bin/topicctl")
FEEDER = str(BUILD / "tools/bench/feeder/feeder")

SMALL_SIZE = 64
SMALL_COUNT = 500_000
PYTHON_COUNT = 25_000
FRAME_COUNT = 20
TARGET = 10
LARGE_TARGET = 0.8


def make_payloads(pattern: bytes, size: int, count: int) -> list[bytes]:
    """Return the messages that the feeder publishes: numbered chunks of `pattern`."""
    chunks = [pattern[start + 8 : start + size] for start in range(0, len(pattern), size)]
    return [i.to_bytes(8, sys.byteorder) + chunks[i % len(chunks)] for i in range(count)]


def make_noise(size: int, levels: int) -> bytes:
    """Return bytes that compress about as well as sensor data does."""
    return random.Random(size).randbytes(size).translate(bytes(i % levels for i in range(256)))


def time_recorder(pattern: str, size: int, count: int, compression: str) -> int:
    """Return the nanoseconds that recording took, having checked every byte of the file."""
    command = [TOPICCTL, "record", "bench", "-o", "out", "-c", compression]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        assert recorder.stderr
        recorder.stderr.readline()
        feeder_command = [FEEDER, pattern, str(size), str(count)]
        with subprocess.Popen(feeder_command, stdout=subprocess.PIPE) as feeder:
            assert feeder.stdout
            start = feeder.stdout.readline()
            recorder.send_signal(signal.SIGINT)
            errors = recorder.stderr.read()
            end = time.monotonic_ns()
    if recorder.returncode or feeder.returncode:
        sys.exit(f"recording failed: {errors}")

    with open("decoded", "wb") as decoded:
        subprocess.run([TOPICCTL, "file", "cat", "--raw", "out"], stdout=decoded, check=True)
    subprocess.run(["cmp", "decoded", f"{pattern}.all"], stdout=sys.stderr, check=True)
    os.unlink("decoded")
    return end - int(start)


def time_python_writer(payloads: list[bytes]) -> int:
    """Return the nanoseconds that PyPI's writer took, with its defaults: zstd, indexes, CRCs."""
    start = time.monotonic_ns()
    with open("out", "wb") as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel("bench", "raw", 0)
        add = writer.add_message
        for sequence, payload in enumerate(payloads):
            add(channel, start + sequence, payload, start + sequence, sequence)
        writer.finish()  # type: ignore[no-untyped-call]
    return time.monotonic_ns() - start


def time_command(*command: str) -> int:
    """Return the nanoseconds that a command took."""
    start = time.monotonic_ns()
    subprocess.run(command, check=True)
    return time.monotonic_ns() - start


def write_input_files(name: str, pattern: bytes, size: int, count: int) -> list[bytes]:
    """Write the pattern for the feeder, and all payloads for the checks and the other tools."""
    payloads = make_payloads(pattern, size, count)
    Path(name).write_bytes(pattern)
    with open(f"{name}.all", "wb") as file:
        file.writelines(payloads)
    return payloads[:PYTHON_COUNT] if size == SMALL_SIZE else []


def measure_writers(runs: int) -> dict[str, dict[str, float]]:
    """Return each writer's figures for one message, from interleaved runs."""
    small = write_input_files("small", make_noise(4 << 20, 16), SMALL_SIZE, SMALL_COUNT)
    write_input_files("frame", make_noise(FRAME_SIZE, 16), FRAME_SIZE, FRAME_COUNT)
    writers: dict[str, tuple[int, Callable[[], int]]] = {
        "topicdev": (SMALL_COUNT, lambda: time_recorder("small", SMALL_SIZE, SMALL_COUNT, "zstd")),
        "mcap": (PYTHON_COUNT, lambda: time_python_writer(small)),
        "topicdev/frames": (
            FRAME_COUNT,
            lambda: time_recorder("frame", FRAME_SIZE, FRAME_COUNT, "none"),
        ),
        "cp": (FRAME_COUNT, lambda: time_command("cp", "--reflink=never", "frame.all", "out")),
        "topicdev/frames-zstd": (
            FRAME_COUNT,
            lambda: time_recorder("frame", FRAME_SIZE, FRAME_COUNT, "zstd"),
        ),
        "zstd": (
            FRAME_COUNT,
            lambda: time_command("zstd", "-1", "-T0", "-q", "frame.all", "-o", "out"),
        ),
    }
    samples: dict[str, Samples] = defaultdict(Samples)
    # A virtual machine's first use of its memory is slow, so the first round is a warm-up.
    for number in range(runs + 1):
        for name, (_, run) in writers.items():
            elapsed = run()
            os.unlink("out")
            if number:
                samples[name].runs.append([elapsed])
    return {name: samples[name].summarize(count) for name, (count, _) in writers.items()}


def main() -> None:
    """Print the row."""
    os.environ["TOPIC_DOMAIN"] = f"bench-{os.getpid()}"
    # Use tmpfs, because only the recorder would wait for its data to reach a disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        os.chdir(directory)
        results = measure_writers(int(os.environ.get("RUNS", "5")))
    cost = {name: figures["median_ns"] for name, figures in results.items()}
    ratio = cost["mcap"] / cost["topicdev"]
    large = {
        "of_cp": cost["cp"] / cost["topicdev/frames"],
        "of_zstd": cost["zstd"] / cost["topicdev/frames-zstd"],
    }
    row = {"ratio": ratio, "against": "mcap", "target": TARGET, **large, "results": results}
    row["conditions"] = [
        {
            "description": f"frames at {LARGE_TARGET}x or more of the speed of {program}",
            "value": 1 / speed,
            "limit": 1 / LARGE_TARGET,
            "holds": speed >= LARGE_TARGET,
        }
        for program, speed in (("cp", large["of_cp"]), ("zstd", large["of_zstd"]))
    ]
    print(json.dumps(row))


if __name__ == "__main__":
    main()
