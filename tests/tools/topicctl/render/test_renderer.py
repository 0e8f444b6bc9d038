# SPDX-License-Identifier: MIT
"""The formatting of payloads, as topicctl echo prints them."""

import json
import os
import pty
from pathlib import Path

import pytest

SCAN_DEFINITION = """builtin_interfaces/Time stamp
string<=8 frame
float32[40] ranges
builtin_interfaces/Time[<=2] marks
"""


@pytest.mark.parametrize("encoding", ["cdr", "struct"])
def test_typed_messages_are_decoded_and_truncated(topicctl, encoding):
    Path("Scan.msg").write_text(SCAN_DEFINITION)
    text = '{"stamp": {"sec": 7}, "frame": "a\\u001bb", "marks": [{"nanosec": 1}]}'
    args = ["--schema", "Scan.msg", "--encoding", encoding, "--latch"]
    topicctl.start("pub", "t", text, *args)
    echo_latest = ["echo", "t", "--history", 1, "--count", 1]
    assert topicctl(*echo_latest, "--max-items", 2).stdout.splitlines() == [
        "stamp:",
        "  sec: 7",
        "  nanosec: 0",
        'frame: "a\\u001bb"',
        'ranges: [0, 0, "... 38 more"]',
        "marks:",
        "  - sec: 0",
        "    nanosec: 1",
        "---",
    ]
    assert topicctl.json(*echo_latest)["data"]["ranges"] == 40 * [0]
    assert topicctl(*echo_latest, "--field", "stamp.sec").stdout == "7\n"
    assert "no field 'stamp.x'" in topicctl(*echo_latest, "--field", "stamp.x", status=1).stderr


def test_field_selection_ignores_json_syntax_in_strings(run_pipeline):
    Path("Leg.msg").write_text("string name\nint8[] path\n")
    Path("Robot.msg").write_text("string note\nLeg[] legs\n")
    legs = [{"name": '"}],\\', "path": []}, {"name": "[{", "path": [1, 2]}]
    pub_args = [json.dumps({"note": '"legs":', "legs": legs}), "--schema", "Robot.msg"]
    assert run_pipeline([], pub_args).stdout.splitlines() == [
        r'note: "\"legs\":"',
        "legs:",
        r'  - name: "\"}],\\"',
        "    path: []",
        '  - name: "[{"',
        "    path: [1, 2]",
        "---",
    ]
    assert run_pipeline(["--field", "legs[1].path[1]"], pub_args).stdout == "2\n"
    [line] = run_pipeline(["--json", "--field", "legs[0]"], pub_args).json_lines()
    assert line["data"] == legs[0]


def test_protobuf_is_decoded(run_pipeline):
    # A FileDescriptorSet for: message M { optional int32 n = 1; }
    field = b"\x0a\x01n\x18\x01\x20\x01\x28\x05"
    file = b"\x0a\x01f\x22\x0e\x0a\x01M\x12\x09" + field
    Path("m.desc").write_bytes(b"\x0a\x13" + file)
    args = ["--schema", "m.desc", "--encoding", "protobuf", "--type", "M"]
    assert run_pipeline([], ['{"n": 150}', *args]).stdout == "n: 150\n---\n"


def test_binary_payload_is_printed_as_hex(run_pipeline):
    echo = run_pipeline(["--max-items", 1], [], input="\0AB" + 20 * "\1")
    hex_bytes = "00 41 42" + 13 * " 01"
    assert echo.stdout == f"00000000  {hex_bytes}  |.AB.............|\n... 7 more bytes\n---\n"


@pytest.mark.parametrize("echo_args", [[], ["--raw"]])
def test_control_characters_are_escaped_on_a_terminal(topicctl, echo_args):
    master, terminal = pty.openpty()
    echo = topicctl.start("echo", "t", "--count", 1, *echo_args, stdout=terminal)
    topicctl("pub", "t", "\x1b[2J\x07")
    echo.wait()
    assert os.read(master, 100).rstrip() == rb"\x1b[2J\x07"
    os.close(master)
    os.close(terminal)
