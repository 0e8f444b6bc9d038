# SPDX-License-Identifier: MIT
"""Recordings of many gigabytes, and on a block device after a power failure or when full."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from recording import mcap_files
from recording.mcap_files import (
    read_counters,
    read_losses,
)
from recording.peer import BUILD
from recording.recorder_control import suspend_recorder
from waiting import wait_until

MIB = 1 << 20


def run_program(*argv):
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def mount_image(image):
    directory = Path(image).with_suffix("")
    directory.mkdir(exist_ok=True)
    run_program("mount", "-o", "loop", image, directory)
    try:
        yield directory
    finally:
        run_program("umount", "-l", directory)


@pytest.fixture
def disk(topicctl):
    """An ext4 file system on disk.img, with commit=600 so that only a sync writes to it."""
    run_program("modprobe", "-a", "loop", "ext4", "crc32c_generic")
    run_program("mkfs.ext4", "-q", "-m", "0", "disk.img", "8M")
    with mount_image("disk.img") as directory:
        run_program("mount", "-o", "remount,commit=600", directory)
        yield directory


def test_recent_messages_survive_a_power_failure(topicctl, peer, disk):
    def recover_disk_snapshot():
        shutil.copy("disk.img", "cut.img")
        with mount_image("cut.img") as directory:
            recover = ["file", "recover", directory / "out.mcap", "-o", "saved.mcap", "--force"]
            return not topicctl(*recover, status=None).returncode and read_counters("saved.mcap")

    topicctl.start("record", "a", "-o", disk / "out.mcap")
    peer("open a")
    for total in (100, 200):
        peer("count a 100 1000 0")
        expected = {"a": list(range(total))}
        wait_until(
            lambda expected=expected: recover_disk_snapshot() == expected,
            "the messages to be synced",
        )


def test_summary_is_written_on_a_full_ext4(topicctl, peer, disk):
    recorder = topicctl.start("record", "a", "-c", "none", "-o", disk / "out.mcap")
    suspend_recorder(recorder)
    peer("open a", "count a 200 50000 0")
    assert "No space left on device" in recorder.stop(1, signal.SIGCONT).stderr
    lost = read_losses(disk / "out.mcap")["a"]
    assert read_counters(disk / "out.mcap") == {"a": list(range(200 - lost))}
    assert 0 < lost < 200


def wait_for_peak_mib(process):
    """Returns the peak resident size of a process from start_measured()."""
    stderr = process.communicate()[1]
    assert process.returncode == 0, stderr
    return int(stderr.split()[-1]) / 1024


def start_measured(topicctl, *args):
    # A child inherits its parent's peak resident size, so the parent is `time`, not Python.
    argv = ["time", "-f", "%M", *topicctl.argv(*args)]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(argv, text=True, start_new_session=True, **streams)


def measure_peaks(topicctl, mebibytes):
    recorder = start_measured(
        topicctl, "record", "bench", "-o", "big.mcap", "--buffer", "8M", "--force"
    )
    try:
        assert "ready" in recorder.stderr.readline()
        run_program(BUILD / "tools/bench/feeder/feeder", "pattern", str(MIB), str(mebibytes))
    finally:
        os.killpg(recorder.pid, signal.SIGINT)
    peaks = {"record": wait_for_peak_mib(recorder)}
    summary = mcap_files.read_summary("big.mcap")
    assert summary.statistics.message_count == mebibytes
    assert sum(chunk.uncompressed_size for chunk in summary.chunk_indexes) > mebibytes * MIB

    for command in ("play --fast", "file cat --raw", "file recover -o /dev/null"):
        peaks[command] = wait_for_peak_mib(start_measured(topicctl, *command.split(), "big.mcap"))
    print(f"peak MiB with {mebibytes} MiB of payload: {peaks}")
    return peaks


def test_only_the_index_grows_from_1_gib_to_10_gib(topicctl):
    # Zeros, so that the file fits into the guest's memory.
    Path("pattern").write_bytes(bytes(MIB))
    small, large = measure_peaks(topicctl, 1 << 10), measure_peaks(topicctl, 10 << 10)
    for command, peak in large.items():
        assert peak < small[command] + 12, command
