# SPDX-License-Identifier: MIT
"""Definitions are read as rosidl reads them: .msg, .srv and .idl, their search and ROS 2's hash.

Set ROS2_INTERFACES to a directory of ROS 2 packages to check all of their definitions too.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

TOPICCTL = Path(os.environ.get("TOPICDEV_BUILD", "build")).absolute() / "bin/topicctl"
SEPARATOR = "=" * 80

IDL = r"""// A comment.
#include "geo/msg/Point.idl"

module demo {
  module msg {
    typedef double double__2[2];
    typedef geo::msg::Point geo__msg__Point;
    typedef geo__msg__Point geo__msg__Point__3[3];
    module Sample_Constants {
      const short LOW = -023;
      const unsigned long long LENGTH = 0x4;
      @verbatim (language="comment", text="a ) comment" "\n" "in two lines")
      const string TEXT = "say \"a\"" "\n\u00e9";
      const octet FLAG = 1;
    };
    /* Another
       comment. */
    @verbatim (language="comment", text="The type.")
    struct Sample {
      @key long first, second[LENGTH];
      @default (value=TRUE) boolean ok;
      @default (value=1.5d) @range (min=-10, max=10) float ratio;
      @default (value="(1.0, -2e-3)") double__2 pair;
      @default (value="('a', \"b's\")") sequence<string<3>, 2> words;
      @default (value=L"wide") wstring<LENGTH> label;
      @optional sequence<unsigned short> counts;
      @default (value='A') char letter;
      geo__msg__Point__3 corners;
    };
  };
};
"""
POINT_IDL = "module geo { module msg { struct Point { int8 x; }; }; };"
IDL_AS_MSG = rf"""int16 LOW=-19
uint64 LENGTH=4
string TEXT="say \"a\"\né"
byte FLAG=1
int32 first
int32[4] second
bool ok true
float32 ratio 1.5
float64[2] pair [1.0, -2e-3]
string<=3[<=2] words ["a", "b's"]
wstring<=4 label "wide"
@optional
uint16[] counts
char letter 65 # IDL char
geo/Point[3] corners
{SEPARATOR}
MSG: geo/Point
int8 x
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    # Two levels down, so that the search of a surrounding checkout stays within tmp_path.
    (tmp_path / "home/work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "home/work")
    monkeypatch.setenv("AMENT_PREFIX_PATH", "")


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def format_manifest(package):
    return f"<package><!-- <name>other</name> -->\n<name>\n{package}</name></package>"


def run_gen(*arguments):
    command = [TOPICCTL, "gen", "--json", "--encoding", "cdr", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def describe_type(*arguments):
    result = run_gen(*arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def get_error(*arguments):
    result = run_gen(*arguments)
    assert result.returncode == 1
    return result.stderr


def compute_rosbags_hash(name, types):
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store.hash_rihs01(name)


@pytest.mark.parametrize(
    ("line", "normalised"),
    [
        ("byte[2] b [0x1_0, 1_0]\nchar C=7", "byte[2] b [16, 10]\nchar C=7"),
        (
            "@optional int8 a\n@optional\n# why\nint8 b",
            "@optional\nint8 a\n# why\n@optional\nint8 b",
        ),
        ("@optional int8 A=1\nfloat64 a 1_0.5", "@optional\nint8 A=1\nfloat64 a 10.5"),
        ("wstring<=2[1] w ['😀']\nwstring W=é", 'wstring<=2[1] w ["😀"]\nwstring W="é"'),
        ("string s 'tis # a comment", 'string s "\'tis"  # a comment'),
        ("string s \"a\" or 'b'", 'string s "\\"a\\" or \'b\'"'),
        ('string s "a\\tb\\nc"\nstring EMPTY=', 'string s "a\tb\\nc"\nstring EMPTY=""'),
        ("string[] s [a b, 'c,d']", 'string[] s ["a b", "c,d"]'),
    ],
)
def test_msg_forms(line, normalised):
    write_files({"A.msg": line})
    assert describe_type("A.msg")["schema"] == normalised + "\n"


def test_comments_are_kept_and_change_no_hash():
    write_files({"plain/A.msg": "char c\nint8 N=1\nstring S=a\nB b", "plain/B.msg": "int8 x"})
    write_files({"B.msg": "int8 x # in µm"})
    Path("A.msg").write_bytes(
        b"\xef\xbb\xbf\r\n  # caf\xe9 \x1b[2J\r\n\r\n\r\nchar c\t# IDL char \r\n"
        b"int8 N = 1#n\r\nstring S=a # s\r\nB b\r\n\r\n"
    )
    plain, commented = describe_type("plain/A.msg"), describe_type("A.msg")
    text = commented["schema"]
    assert text == (
        '# caf? ?[2J\n\nchar c  # IDL char\nint8 N=1  #n\n# s\nstring S="a"\nlocal/B b\n'
        f"{SEPARATOR}\nMSG: local/B\nint8 x  # in µm\n"
    )
    assert all(commented[key] == plain[key] for key in ("type_hash", "ros_hash"))
    assert get_types_from_msg(text, "local/msg/A").keys() == {"local/msg/A", "local/msg/B"}


def test_idl_is_equivalent_to_its_msg_text():
    write_files({"demo/msg/Sample.idl": IDL, "geo/msg/Point.idl": POINT_IDL})
    description = describe_type("demo/msg/Sample.idl")
    assert (description["type"], description["schema"]) == ("demo/msg/Sample", IDL_AS_MSG)

    ros2idl = (
        f"{SEPARATOR}\nIDL: demo/msg/Sample\n{IDL}{SEPARATOR}\nIDL: geo/msg/Point\n{POINT_IDL}"
    )
    for text in (IDL_AS_MSG, ros2idl):
        write_files({"saved/Sample.msg": text})
        assert describe_type("saved/Sample.msg", "--package", "demo") == description


def test_the_placeholder_of_an_empty_idl_struct_is_not_a_field():
    body = "struct Empty { uint8 structure_needs_at_least_one_member; };"
    write_files({"Empty.idl": f"module a {{ module msg {{ {body} }}; }};", "a/msg/Empty.msg": ""})
    assert describe_type("Empty.idl") == describe_type("a/msg/Empty.msg")


@pytest.mark.parametrize(
    ("name", "text", "expected_error"),
    [
        ("A.msg", "@optional\n@optional int8 a", "line 2: duplicate @optional"),
        ("A.msg", "wstring<=1 w 😀", "longer than 1 code units"),
        ("A.srv", "int8 a\n---\nint8 b\n---\n", "line 4: '---' is valid in a service, once"),
        ("A.idl", "struct A {\n int8 a\n};", "line 3: expected ';', at '}'"),
        ("A.idl", "struct A {\n\n @default(value=300) int8 a; };", "line 3: invalid value '300'"),
        ("A.idl", "struct A { int8 a;\n\n long a; };", "line 3: 'a' is already defined on line 1"),
        ("A.idl", "struct A { long double a; };", "long double and wchar are not supported"),
        ("A.idl", "struct A { int8 a[2][2]; };", "nested arrays"),
        ("A.idl", "struct A { int8 a[0]; };", "expected a length"),
        ("A.idl", 'struct A { @default(value="(1,\\n)") int8 a[1]; };', "must be a list"),
        ("A.idl", "enum A { B };", "expected module, struct, typedef or const, at 'enum'"),
        ("A.idl", "module a { /* unterminated", "at the end of the text"),
        ("A.idl", "struct B { int8 a; };", "does not define local/msg/A"),
    ],
)
def test_errors_give_the_source_line(name, text, expected_error):
    write_files({name: text})
    assert expected_error in get_error(name)


def test_idl_cannot_expand_beyond_the_limit():
    names = ", ".join(f"a{i}" for i in range(9))
    write_files({"A.idl": f'struct A {{ @default(value="{"x" * 200_000}") string {names}; }};'})
    assert "at most 1048576 bytes" in get_error("A.idl")


def test_a_service_has_the_hash_that_ros_publishes():
    """The hash covers the request, the response, the event and ServiceEventInfo."""
    parts = "struct AddTwoInts_Request { int64 a, b; }; struct AddTwoInts_Response { int64 sum; };"
    write_files(
        {
            "example_interfaces/srv/AddTwoInts.srv": "int64 a\nint64 b\n---\nint64 sum\n",
            "AddTwoInts.idl": f"module example_interfaces {{ module srv {{ {parts} }}; }};",
        }
    )
    description = describe_type("example_interfaces/srv/AddTwoInts.srv")
    digest = "e118de6bf5eeb66a2491b5bda11202e7b68f198d6f67922cf30364858239c81a"
    assert description["ros_hash"] == f"RIHS01_{digest}"
    assert describe_type("AddTwoInts.idl") == description
    assert describe_type("example_interfaces/srv/AddTwoInts_Response")["schema"] == "int64 sum\n"


def test_the_header_of_a_service_has_the_types_of_its_parts():
    write_files({"a/srv/Plan.srv": "int8 N=1\nint8 goal\n---\nstring text\n"})
    subprocess.run([TOPICCTL, "gen", "a/Plan", "-o", "plan.h"], check=True)
    source = """#include "plan.h"
        const struct topicdev_type *types[] = { &a_srv_plan_request_type,
                                                &a_srv_plan_response_cdr_type };
    """
    library = Path(__file__).parents[3] / "libtopicdev"
    options = ["-fsyntax-only", f"-I{library}/include", f"-I{library}/bindings/cxx", "-Werror", "-"]
    for compiler in (["cc", "-xc"], ["c++", "-xc++", "-std=c++23"]):
        subprocess.run(compiler + options, input=source, text=True, check=True)


def test_a_service_can_use_a_message_of_its_own_name():
    write_files({"a/srv/Plan.srv": "Plan plan\n---\n", "a/msg/Plan.msg": "int8 x"})
    request = describe_type("a/srv/Plan_Request")
    assert request["type"] == "a/srv/Plan_Request"
    assert request["schema"] == f"a/Plan plan\n{SEPARATOR}\nMSG: a/Plan\nint8 x\n"


def test_the_ros_hash_agrees_with_rosbags():
    text = f"byte[3] b\nstring<=4[] s\nZ[<=2] z\nE e\n{SEPARATOR}\nMSG: a/Z\nbool ok\nfloat32 f\n"
    text += f"{SEPARATOR}\nMSG: a/E\n"
    # The lengths cover every position of the end of the input in a block of SHA-256.
    for length in range(1, 65):
        name = f"a/msg/{'T' * length}"
        write_files({f"{name}.msg": text})
        expected = compute_rosbags_hash(name, get_types_from_msg(text, name))
        assert describe_type(name)["ros_hash"] == expected
    idl = "module a { module msg { struct C { char c; }; }; };"
    write_files({"C.idl": idl})
    expected = compute_rosbags_hash("a/msg/C", get_types_from_idl(idl))
    assert describe_type("C.idl")["ros_hash"] == expected


@pytest.mark.parametrize(
    ("directory", "options"),
    [
        ("geo", []),
        ("src/repository-main/geometry", []),
        ("../other/src/repository/geometry", ["-I", "../other"]),
        ("../ros/share/geo", []),
    ],
)
@pytest.mark.parametrize("name", ["geo/msg/Point", "geo/msg/Point.msg", "geo/Point"])
def test_a_type_is_found_by_name(monkeypatch, directory, options, name):
    monkeypatch.setenv("AMENT_PREFIX_PATH", "../ros")
    write_files(
        {
            f"{directory}/msg/Point.msg": "int8 x",
            f"{directory}/package.xml": format_manifest("geo"),
            "build/COLCON_IGNORE": "",
            "build/geo/msg/Point.msg": "int8 stale",
            "build/geo/package.xml": format_manifest("geo"),
        }
    )
    description = describe_type(name, *options)
    assert (description["type"], description["schema"]) == ("geo/msg/Point", "int8 x\n")


def test_package_names_come_from_the_manifests_of_a_checkout():
    write_files(
        {
            "first/nav-main/package.xml": format_manifest("nav"),
            "first/nav-main/msg/Goal.msg": "geo/Point point",
            "second/geo-main/package.xml": format_manifest("geo"),
            "second/geo-main/msg/Point.msg": "int8 x",
        }
    )
    assert describe_type("first/nav-main/msg/Goal.msg")["type"] == "nav/msg/Goal"


def test_a_missing_type_is_reported_with_its_package(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    write_files({"A.msg": "\nsensor_msgs/Image image"})
    nested_error = get_error("A.msg")
    assert "line 2: unknown type 'sensor_msgs/Image'" in nested_error
    for error in (nested_error, get_error("sensor_msgs/msg/Image")):
        assert "ros-jazzy-sensor-msgs" in error
        assert "https://index.ros.org/p/sensor_msgs" in error


@pytest.mark.parametrize("directory", ["../ros/share/geo_msgs", "src/checkout"])
def test_a_misspelled_type_is_reported_with_the_nearest_name(monkeypatch, directory):
    monkeypatch.setenv("AMENT_PREFIX_PATH", "../ros")
    write_files(
        {
            f"{directory}/package.xml": format_manifest("geo_msgs"),
            f"{directory}/msg/Point.msg": "int8 x",
            f"{directory}/msg/Point32.msg": "int8 x",
            f"{directory}/srv/Plan.srv": "int8 x\n---\n",
            "A.msg": "geo_msgs/Piont point",
        }
    )
    for arguments in (["geo_msgs/msg/point"], ["geo_msg/Point"], ["A.msg", "-I", "src"]):
        assert get_error(*arguments).endswith("did you mean geo_msgs/msg/Point?\n")
    assert "mean geo_msgs/srv/Plan_Request?" in get_error("geo_msgs/Plann_Request")
    assert describe_type("geo_msgs/Plan_Request")["type"] == "geo_msgs/srv/Plan_Request"
    assert get_error("geo_msgs/Polygon").endswith("was found, but has no msg/Polygon\n")
    assert "No such file" in get_error("msg/Missing.msg")


def read_rosbags_types(path, name):
    """Returns the types of one file as rosbags parses it, or {} if it cannot hash them."""
    text = path.read_text()
    if re.search(r"(?m)^wstring", text):
        return {}
    if path.suffix == ".idl":
        return get_types_from_idl(re.sub(r"(?m)^#include.*", "", text))
    # rosidl converts char to uint8 before it computes the hash, and rosbags does not.
    lines = [f"uint8{line[4:]}" if line.startswith("char") else line for line in text.splitlines()]
    return get_types_from_msg("\n".join(lines) + "\n", name)


if INTERFACES := os.environ.get("ROS2_INTERFACES"):

    def test_real_definitions():
        paths = {
            f"{path.parts[-3]}/{path.parts[-2]}/{path.stem}": path
            for path in Path(INTERFACES).glob("*/*/*")
            if path.suffix in (".msg", ".srv", ".idl")
        }
        assert paths
        messages = {name: path for name, path in paths.items() if "/msg/" in name}
        types = {}
        for name, path in messages.items():
            types |= read_rosbags_types(path, name)
        store = get_typestore(Stores.EMPTY)
        store.register(types)
        for name in paths:
            description = describe_type(name, "-I", INTERFACES)
            assert description["type"] == name
            if name in types:
                assert description["ros_hash"] == store.hash_rihs01(name), name
