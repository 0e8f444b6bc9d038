# SPDX-License-Identifier: MIT
"""topicctl file filter, and the output handling that it shares with file recover."""

import os
import resource
from pathlib import Path

import pytest
from file.samples import make_messages, read_with_cat, write_raw
from mcap.records import MessageIndex
from mcap.stream_reader import StreamReader
from mcap.writer import Writer
from recording import mcap_files
from recording.mcap_files import EPOCH_NS, SECOND_NS, read_tuples, write_file


def make_rlimit_setter(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


@pytest.mark.parametrize("compression", ["zstd", "lz4", "none"])
def test_output_is_readable_by_the_mcap_package(topicctl, compression):
    sizes = [0, 1, 3 << 20, *[900] * 5000]
    messages = [
        ("ab"[i % 2], EPOCH_NS + i, bytes([i % 251]) * size) for i, size in enumerate(sizes)
    ]
    write_raw("in.mcap", messages)
    topicctl("file", "filter", "in.mcap", "-o", "out.mcap", "-c", compression)
    assert read_tuples("out.mcap") == messages

    chunks = mcap_files.read_summary("out.mcap").chunk_indexes
    assert len(chunks) > 3
    assert {index.compression or "none" for index in chunks[1:]} == {compression}
    with open("out.mcap", "rb") as file:
        records = list(StreamReader(file, emit_chunks=True).records)
    entries = [entry for r in records if isinstance(r, MessageIndex) for entry in r.records]
    assert sorted(time for time, _ in entries) == [time for _, time, _ in messages]
    assert entries[:2] == [(EPOCH_NS, 0), (EPOCH_NS + 1, 31)]


def test_large_uncompressed_messages_have_valid_checksums(topicctl):
    messages = [("a", i, bytes([i]) * size) for i, size in enumerate([9, 3_000_001, 9, 2 << 20])]
    mcap_files.write_file("in.mcap", messages)
    topicctl("file", "filter", "--ros2", "in.mcap", "-c", "none", "-o", "out.mcap")
    assert mcap_files.read_tuples("out.mcap") == messages


def test_filter_selects_topics_and_a_time_range(topicctl):
    names = ["camera/left", "camera/right", "imu", "imu_raw"]
    messages = [(names[i % 4], EPOCH_NS + i * SECOND_NS, b"%d" % i) for i in range(100)]
    write_file("in.mcap", messages)
    selection = ["-t", "imu", "-e", "^camera/", "-x", "right$", "--start", "10", "--end", "1m2s"]
    topicctl("file", "filter", "in.mcap", "-o", "out.mcap", *selection)
    assert read_tuples("out.mcap") == [m for m in messages[10:63] if m[0] in ("imu", "camera/left")]


def test_filter_output_starts_with_latched_messages(topicctl):
    messages = [("map", EPOCH_NS, b"old"), ("map", EPOCH_NS + 1, b"new"), *make_messages()[1:]]
    write_file("in.mcap", messages, {"map": {"latching": "1"}}, chunk_size=100)
    topicctl("file", "filter", "in.mcap", "-o", "out.mcap", "--start", "58")
    assert read_tuples("out.mcap") == [("map", EPOCH_NS + 58 * SECOND_NS, b"new"), *messages[-2:]]


def test_filter_merges_files_by_time(topicctl):
    messages = make_messages()
    os.mkdir("bag")
    write_raw("one.mcap", messages[::3])
    write_raw("bag/two.mcap", messages[1::3])
    write_raw("bag/three.mcap", messages[2::3])
    assert [info["messages"] for info in topicctl.json_lines("file", "info", "bag/")] == [20, 20]
    topicctl("file", "filter", "one.mcap", "bag", "-o", "out.mcap")
    assert read_tuples("out.mcap") == messages
    assert len(mcap_files.read_summary("out.mcap").channels) == 3


def test_losses_are_shown_by_info_and_filtered_by_topic(topicctl):
    with open("in.mcap", "wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_message(writer.register_channel("a", "text", 0), 1, b"x", 1)
        writer.add_metadata("topicdev.lost", {"a": "2", "b": "10"})
        writer.add_metadata("topicdev.lost", {"a": "3"})
        writer.add_metadata("topicdev.unreadable", {"c": "not permitted"})
        writer.finish()
    text = topicctl("file", "info", "in.mcap").stdout
    assert "1, 15 lost" in text
    assert "unreadable: not permitted" in text
    topicctl("file", "filter", "in.mcap", "-o", "out.mcap", "-t", "a")
    (topic,) = topicctl.json("file", "info", "out.mcap")["topics"]
    assert (topic["topic"], topic["messages"], topic["lost"]) == ("a", 1, 5)


def test_existing_file_is_overwritten_only_with_force(topicctl):
    write_raw("in.mcap", make_messages())
    Path("out.mcap").write_text("existing data")
    os.link("in.mcap", "same.mcap")
    assert "--force" in topicctl("file", "filter", "in.mcap", "-o", "out.mcap", status=1).stderr
    assert Path("out.mcap").read_text() == "existing data"
    result = topicctl("file", "recover", "in.mcap", "-o", "same.mcap", "--force", status=1)
    assert "also an input" in result.stderr
    topicctl("file", "filter", "in.mcap", "-o", "out.mcap", "--force")
    assert read_tuples("out.mcap") == read_with_cat(topicctl, "in.mcap") == make_messages()


def test_a_full_disk_leaves_a_readable_file(topicctl):
    messages = make_messages(3000, 2000)
    write_raw("in.mcap", messages)
    limit_file_size = make_rlimit_setter(resource.RLIMIT_FSIZE, 2_500_000)
    result = topicctl(
        "file", "filter", "in.mcap", "-o", "out.mcap", preexec_fn=limit_file_size, status=1
    )
    assert "write out.mcap: File too large" in result.stderr
    written = read_tuples("out.mcap")
    assert len(written) > 1000
    assert written == messages[: len(written)]


def test_latched_history_is_shared_by_both_spellings_of_a_name(topicctl):
    messages = [("/map", EPOCH_NS, b"old"), ("map", EPOCH_NS + 1, b"new"), ("a", EPOCH_NS + 2, b"")]
    write_file("in.mcap", messages, {name: {"latching": "1"} for name in ("/map", "map")})
    topicctl("file", "filter", "in.mcap", "-o", "out.mcap", "--start", "2ns")
    assert mcap_files.read_payloads("out.mcap") == {"map": [b"new"], "a": [b""]}
