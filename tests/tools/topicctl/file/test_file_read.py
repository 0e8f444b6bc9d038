# SPDX-License-Identifier: MIT
"""topicctl file cat and file info, and argument errors. These need no kernel module."""

import os
import random
import signal
import subprocess

import pytest
from file.samples import make_messages, measure_peak_kib, read_with_cat, write_raw
from mcap.writer import CompressionType, IndexType
from recording.mcap_files import EPOCH_NS, write_file


@pytest.mark.parametrize(
    "options",
    [
        {"compression": CompressionType.ZSTD},
        {"compression": CompressionType.LZ4},
        {"compression": CompressionType.NONE, "enable_crcs": False},
        {"use_chunking": False, "enable_data_crcs": True},
        {"index_types": IndexType.NONE},
        {"index_types": IndexType.CHUNK},
        {"use_statistics": False},
        {"repeat_channels": False, "repeat_schemas": False},
    ],
    ids=str,
)
def test_any_layout_is_read_in_log_time_order(topicctl, options):
    rng = random.Random(1)
    messages = [(rng.choice("abc"), rng.randrange(200), rng.randbytes(i % 50)) for i in range(600)]
    write_raw("in.mcap", messages, chunk_size=700, **options)
    ordered = sorted(messages, key=lambda message: message[1])
    assert read_with_cat(topicctl, "in.mcap") == ordered
    first = ordered[0][1]
    assert read_with_cat(topicctl, "in.mcap", "-t", "b", "--start", "50ns", "--end", "90ns") == [
        m for m in ordered if m[0] == "b" and 50 <= m[1] - first <= 90
    ]


def test_a_newer_format_is_read_but_not_played(topicctl):
    write_raw("in.mcap", make_messages(), metadata={"a": {"topicdev.format": "3"}})
    assert read_with_cat(topicctl, "in.mcap") == make_messages()
    assert "play a: the recording format is newer" in topicctl("play", "in.mcap", status=1).stderr


def test_memory_does_not_grow_with_the_payload(topicctl):
    def measure_peak(count, *args):
        write_raw("in.mcap", [("a", i, block) for i in range(count)])
        return measure_peak_kib(topicctl, *args, "in.mcap")

    block = bytes(1 << 19)
    for args in (["cat", "--raw"], ["recover", "-o", "/dev/null"]):
        assert measure_peak(600, *args) < measure_peak(60, *args) + (16 << 10)


def test_each_open_file_uses_little_memory(topicctl):
    os.mkdir("parts")
    for number in range(1000):
        write_raw(f"parts/{number}.mcap", [("a", number, bytes(1000))])
    single_file_kib = measure_peak_kib(topicctl, "cat", "parts/0.mcap")
    assert measure_peak_kib(topicctl, "cat", "parts") < single_file_kib + 1000 * 4


def test_cat_decodes_and_escapes_control_characters(topicctl):
    write_file("in.mcap", [("a\x1b[2J\x9b", EPOCH_NS, "é\x1b]0;x\x07\x7f".encode())])
    for args in (["cat"], ["cat", "--json", "--data"], ["info"], ["info", "--json"]):
        text = topicctl("file", *args, "in.mcap").stdout
        assert text.replace("\n", "").isprintable()
    (line,) = topicctl.json_lines("file", "cat", "--data", "in.mcap")
    assert (line["topic"], line["data"]) == ("a\x1b[2J\x9b", "é\x1b]0;x\x07\x7f")


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["file", "cat", "in.mcap", "-t", "z"], 1, "select z: the recording has no such topic"),
        (["file", "cat", "in.mcap", "--start", "1h"], 1, "the recording lasts 59.0 s"),
        (["file", "cat", "in.mcap", "--start", "2", "--end", "1"], 2, "--end is before --start"),
        (["file", "cat", "in.mcap", "--start", "1h30"], 2, "not a duration"),
        (["file", "cat", "in.mcap", "-n", "-1"], 2, "not a whole number"),
        (["file", "cat", "in.mcap", "-x", "("], 2, "not a regular expression"),
        (["file", "cat", "absent.mcap"], 1, "No such file"),
        (["file", "cat", "/proc"], 1, "the directory has no .mcap file"),
        (["file", "filter", "in.mcap"], 2, "expected -o OUT"),
        (["file", "filter", "in.mcap", "-o", "x", "-c", "gzip"], 2, "zstd, lz4 or none"),
        (["file", "filter", "in.mcap", "-o", "-", "--force"], 2, "cannot be combined with --force"),
        (["file", "filter", "in.mcap", "-o", "./"], 1, "the directory is also an input"),
        (["file", "cat", "in.mcap", "--domain", "d"], 2, "a file has no domain"),
        (["file", "info", "in.mcap", "--domain", "d"], 2, "a file has no domain"),
        (["file", "recover", "in.mcap", "-o", "x", "--domain", "d"], 2, "a file has no domain"),
        (["record", "-a", "-o", "-", "--force"], 2, "cannot be combined with --force"),
        (["record", "-a", "--duration", "0"], 2, "--duration must be above zero"),
        (["record", "-a", "--split-time", "0"], 2, "--split-time must be above zero"),
        (["record"], 2, "expected TOPIC"),
        (["record", "-a", "imu"], 2, "--all cannot be combined"),
        (["record", "-a", "--split-size", "1.5kB"], 2, "below the minimum"),
        (["record", "-a", "--buffer", "1 parsec"], 2, "not a size"),
        (["play"], 2, "expected files"),
        (["play", "in.mcap", "--rate", "0"], 2, "not a number above zero"),
        (["play", "in.mcap", "--remap", "a"], 2, "not FROM=TO"),
        (["play", "in.mcap", "--remap", "z=y"], 1, "no such topic"),
        (["play", "in.mcap", "-x", "."], 1, "no message is selected"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_invalid_arguments_are_reported(topicctl, args, status, cause):
    write_raw("in.mcap", make_messages())
    assert cause in topicctl(*args, status=status).stderr


def test_names_that_differ_in_the_leading_slash_are_one_topic(topicctl):
    messages = [
        (name, i, b"") for i, name in enumerate(["/odom", "odom", "/cam/left", "cam/right"])
    ]
    write_raw("in.mcap", messages)
    topics = topicctl.json("file", "info", "in.mcap")["topics"]
    assert {t["topic"]: t["messages"] for t in topics} == {
        "/odom": 2,
        "/cam/left": 1,
        "cam/right": 1,
    }
    for selection in (
        ["-t", "odom"],
        ["-t", "/odom"],
        ["-x", "^cam/"],
        ["-x", "^/cam/"],
        ["-e", "^[^c]"],
    ):
        assert read_with_cat(topicctl, "in.mcap", *selection) == messages[:2]


def test_sigterm_ends_cat_on_a_full_pipe(topicctl):
    write_raw("in.mcap", make_messages(100, 10_000))
    cat = topicctl.start("file", "cat", "--raw", "in.mcap", ready=None, stdout=subprocess.PIPE)
    with cat.process.stdout as pipe:
        assert pipe.read(1)
        stderr = cat.stop(1, signal.SIGTERM).stderr
    assert "the remaining messages were not written" in stderr
