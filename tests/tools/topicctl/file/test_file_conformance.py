# SPDX-License-Identifier: MIT
"""The file commands on the conformance data of the MCAP repository."""

import io
import json
import os
from pathlib import Path

import pytest
from mcap.reader import make_reader

CONFORMANCE_DIRECTORY = os.environ.get("MCAP_CONFORMANCE")


def load_expected_records(path):
    by_type = {}
    for entry in json.loads(path.with_suffix(".json").read_text())["records"]:
        fields = {
            key: bytes(map(int, value)) if key == "data" else value
            for key, value in entry["fields"]
        }
        if fields not in by_type.setdefault(entry["type"], []):
            by_type[entry["type"]].append(fields)
    return lambda name: by_type.get(name, [])


def check_conformance(topicctl, path):
    records = load_expected_records(path)
    messages = sorted(records("Message"), key=lambda message: int(message["log_time"]))
    raw = io.BytesIO(topicctl("file", "cat", "--raw", path, text=False).stdout)
    assert [
        {
            "channel_id": str(line["channel"]),
            "data": raw.read(line["size"]),
            **{key: str(line[key]) for key in ("log_time", "publish_time", "sequence")},
        }
        for line in topicctl.json_lines("file", "cat", path)
    ] == messages

    info = topicctl.json("file", "info", "--check", path)
    assert info == topicctl.json("file", "info", path)
    assert [{"library": info["library"], "profile": info["profile"]}] == records("Header")
    assert info["messages"] == len(messages)
    assert [
        {
            "id": str(channel["id"]),
            "message_encoding": channel["encoding"],
            "metadata": channel["metadata"],
            "schema_id": str(channel["schema"]["id"] if channel["schema"] else 0),
            "topic": channel["topic"],
        }
        for channel in info["channels"]
    ] == records("Channel")

    # `file info` does not print the data of schemas and attachments, so check it in a copy.
    topicctl("file", "filter", path, "-o", "copy.mcap", "--force")
    with open("copy.mcap", "rb") as file:
        reader = make_reader(file, validate_crcs=True)
        copied = {
            "Schema": list(reader.get_summary().schemas.values()),
            "Attachment": list(reader.iter_attachments()),
            "Metadata": list(reader.iter_metadata()),
        }
    for name, actual in copied.items():
        assert [
            {key: str(value) if isinstance(value, int) else value for key, value in vars(r).items()}
            for r in actual
        ] == records(name)


@pytest.mark.skipif(not CONFORMANCE_DIRECTORY, reason="MCAP_CONFORMANCE is not set")
def test_the_official_conformance_set(topicctl):
    paths = sorted(Path(CONFORMANCE_DIRECTORY).glob("*/*.mcap"))
    assert len(paths) == 416
    for path in paths:
        print(path.name)
        check_conformance(topicctl, path)
