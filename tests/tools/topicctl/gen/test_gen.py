# SPDX-License-Identifier: MIT
"""topicctl gen: the generated headers, the type hash and the search for nested types."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from rosbags.typesys import get_types_from_msg

INCLUDE = Path(__file__).resolve().parents[4] / "libtopicdev/include"
COMPILERS = [["gcc", "-std=c11"], ["gcc", "-std=c23"], ["g++", "-xc++", "-std=c++23"]]
COMPILERS.append(["clang++-22", "-xc++", "-std=c++23"])
if platform.machine() == "x86_64":
    COMPILERS.append(["gcc-12", "-std=gnu11", "-m32"])

NAV_STATE = """# A comment.
int8 NO_FIX=-1
int64 LEAST=-9223372036854775808
uint64 MOST=18446744073709551615
float32 TENTH=0.1
float64 WHOLE=3
string NOTE="*/ ??/ \\" é"
bool ok true
Point[2] ends
uint8 class 200
float64[<=2] samples [-0.5]
uint8[<=3] flags
string<=4[2] names ["four", ""]
builtin_interfaces/Time stamp
Nothing nothing
"""

PROGRAM = """
#include <stdio.h>
#include "nav_state.h"
#include "nav_state.h"
#include "nav_state_cdr.h"
#include "point.h"
#ifdef __cplusplus
#include <new>
#endif

int main(void)
{
	static struct nav_nav_state state;

	memset((void *)&state, 0xff, sizeof(state));
#ifdef __cplusplus
	static_assert(__is_trivially_copyable(nav_nav_state) && __is_aggregate(nav_nav_state), "");
	new (&state) nav_nav_state;
#else
	nav_nav_state_set_defaults(&state);
#endif
	assert(state.ok && state.class_ == 200 && state.ends[1].tag == -3 && state.ends[1].x == 0);
	assert(state.samples.count == 1 && state.samples.items[0] == -0.5 && !state.flags.count);
	assert(!strcmp(state.names[0], "four") && !*state.names[1] && !state.stamp.nanosec);

	state.ends[1].x = state.samples.items[1] = state.class_ = state.names[1][4];
	assert(sizeof(state) == nav_nav_state_type.size && !nav_nav_state_cdr_type.size);
	assert(__alignof__(struct nav_point) == 8 && nav_point_type.alignment == 8);
	assert(NAV_NAV_STATE_NO_FIX == -1 && NAV_NAV_STATE_LEAST == INT64_MIN);
	assert(NAV_NAV_STATE_MOST == UINT64_MAX && NAV_NAV_STATE_TENTH == 0.1f);
	assert(NAV_NAV_STATE_WHOLE / 2 == 1.5);
#ifdef __cplusplus
	assert(topicdev_type_of(&state) == &nav_nav_state_type);
#endif
	printf("0x%016llx %s\\n", (unsigned long long)nav_nav_state_type.hash, NAV_NAV_STATE_NOTE);
	return !fwrite(nav_nav_state_type.schema, nav_nav_state_type.schema_size, 1, stdout);
}
"""


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)


def compute_fnv1a(text):
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


@pytest.mark.parametrize("compiler", COMPILERS, ids=" ".join)
def test_headers_compile_and_match_the_type(topicctl, compiler):
    write_files(
        {
            "nav/msg/NavState.msg": NAV_STATE,
            "nav/msg/Point.msg": "int8 tag -3\nfloat64 x\n",
            "nav/msg/Nothing.msg": "",
            "main.c": PROGRAM,
        }
    )
    topicctl("gen", "nav/msg/NavState.msg", "-o", "nav_state.h")
    topicctl("gen", "nav/msg/NavState.msg", "-o", "nav_state_cdr.h", "--encoding", "cdr")
    topicctl("gen", "nav/msg/Point.msg", "-o", "point.h")
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{INCLUDE}"]
    subprocess.run([*compiler, *flags, "main.c"], check=True)
    description = topicctl.json("gen", "nav/msg/NavState.msg")
    expected = f'0x{description["type_hash"]} */ ??/ " é\n{description["schema"]}'
    assert subprocess.check_output(["./a.out"], text=True) == expected
    assert (description["type"], description["fixed_size"]) == ("nav/msg/NavState", 104)


def test_the_hash_is_as_documented(topicctl):
    write_files(
        {"Path.msg": "byte A=1\nPoint[<=4] points\nstring<=8 id 'x'", "Point.msg": "char[2] c"}
    )
    digest = compute_fnv1a(compute_fnv1a("uint8[2] c\n") + "[<=4] points\nstring<=8 id\n")
    for encoding in ("struct", "cdr"):
        description = topicctl.json("gen", "Path.msg", "--encoding", encoding)
        assert description["type_hash"] == compute_fnv1a(f"{encoding}\n{digest}")
    assert (description["type"], description["schema_name"]) == ("Path", "local/msg/Path")


def test_only_protobuf_needs_the_plug_in(topicctl):
    write_files({"a.proto": 'syntax = "proto3"; message M {}', "A.msg": "bool b"})
    subprocess.run(["protoc", "-oa.desc", "a.proto"], check=True)
    assert "m_type" in topicctl("gen", "--protobuf", "M", "a.desc").stdout
    copy_without_plugin = shutil.copy(topicctl.path, "topicctl-copy")
    assert b"protobuf" not in subprocess.check_output(["ldd", copy_without_plugin])
    subprocess.run([f"./{copy_without_plugin}", "gen", "A.msg", "-o", "a.h"], check=True)
    argv = [f"./{copy_without_plugin}", "gen", "--protobuf", "M", "a.desc"]
    result = subprocess.run(argv, capture_output=True, check=False)
    assert (result.returncode, b"topicctl-protobuf.so" in result.stderr) == (1, True)


def test_rosbags_parses_the_normalised_schema(topicctl):
    write_files(
        {
            "A.msg": "\ufeffint8\tX = 0x10\r\n\r\n float64 [ 2 ] x # x\r\ntime t\rB b",
            "B.msg": "bool b",
        }
    )
    description = topicctl.json("gen", "A.msg")
    types = get_types_from_msg(description["schema"], description["schema_name"])
    assert set(types) == {"local/msg/A", "local/msg/B", "builtin_interfaces/msg/Time"}
    constants, fields = types["local/msg/A"]
    assert (constants, [name for name, _ in fields]) == ([("X", "int8", 16)], ["x", "t", "b"])


@pytest.mark.parametrize(
    ("root_path", "nested_path", "options"),
    [
        ("src/nav/msg/Goal.msg", "src/geo/msg/Point.msg", []),
        ("flat/Goal.msg", "flat/Point.msg", []),
        ("flat/Goal.msg", "flat/geo/Point.msg", []),
        ("nav/msg/Goal.msg", "other/geo/msg/Point.msg", ["-I", "absent", "-I", "other"]),
        ("nav/msg/Goal.msg", "other/geo/msg/Point.msg", ["-I", "other/geo/msg"]),
        ("nav/msg/Goal.msg", "ros/share/geo/msg/Point.msg", []),
    ],
)
def test_nested_types_are_found(topicctl, root_path, nested_path, options):
    write_files({root_path: "geo/Point p", nested_path: "int16[3] x"})
    environment = os.environ | {"AMENT_PREFIX_PATH": ":absent:ros"}
    assert topicctl.json("gen", root_path, *options, env=environment)["fixed_size"] == 6


@pytest.mark.parametrize(
    ("files", "expected_error"),
    [
        ({}, "cannot open nav/msg/A.msg"),
        ({"A": "B b", "B": "# fine\r\n\r\nint8"}, "nav/msg/B.msg: line 3: expected a name"),
        ({"A": "geo/Point p", "Point": "int8 x"}, "A.msg: line 1: unknown type 'geo/Point'"),
        ({"A": "B b", "B": "string id"}, "'id' of nav/msg/B needs a bound"),
        ({"A": "B b", "B": "A a"}, "contains itself"),
        ({"A": "int8 a".encode("utf-16")}, "UTF-16"),
        ({"A": "#" * (2 << 20)}, "at most 1048576 bytes"),
        ({"A": "\x1b[2J a"}, "line 1: expected a type"),
    ],
)
def test_an_invalid_file_is_reported_and_leaves_the_output_unchanged(
    topicctl, files, expected_error
):
    write_files({"out.h": "old"} | {f"nav/msg/{name}.msg": text for name, text in files.items()})
    error = topicctl("gen", "nav/msg/A.msg", "--encoding=struct", "-o", "out.h", status=1).stderr
    assert expected_error in error
    assert "\x1b" not in error
    assert Path("out.h").read_text() == "old"


def test_a_full_disk_is_an_error(topicctl):
    write_files({"A.msg": "int8 a"})
    assert "No space" in topicctl("gen", "A.msg", "-o", "/dev/full", status=1).stderr
