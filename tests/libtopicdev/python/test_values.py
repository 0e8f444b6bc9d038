# SPDX-License-Identifier: MIT
"""Values of .msg types without a fixed size. These tests do not need the kernel module."""

import array
import copy
import gc
import multiprocessing
import pickle
import random
import struct
import sys

import numpy
import pytest

import topicdev
from topicdev import parse_msg

POINT_TEXT = "float32 x\nfloat32 y 2\n"
SCAN_TEXT = f"""uint8 FAST=2
builtin_interfaces/Time stamp
string frame "map"
string<=3 label
float64 gain 1
int16[2] pair [1, -1]
float64[] ranges
uint8[] data
int32[<=2] codes
string[] names ["a"]
Point origin
Point[] points
===
MSG: local/Point
{POINT_TEXT}"""
Scan = parse_msg("Scan", SCAN_TEXT)
Point = parse_msg("Point", POINT_TEXT)


def create_scan():
    return Scan(
        stamp={"sec": 7}, ranges=[1.5, 2.5], data=b"abc", names=["é", ""], points=[{"x": 0.1}, {}]
    )


def test_omitted_fields_have_their_defaults():
    scan = Scan()
    assert isinstance(scan, topicdev.Value) and Scan.FAST == scan.FAST == 2
    assert scan._asdict() == {
        "stamp": {"sec": 0, "nanosec": 0},
        "frame": "map",
        "label": "",
        "gain": 1.0,
        "pair": [1, -1],
        "ranges": [],
        "data": [],
        "codes": [],
        "names": ["a"],
        "origin": {"x": 0.0, "y": 2.0},
        "points": [],
    }
    scan.pair[0], scan.origin.y = 9, 9
    scan.names.append("b")
    assert (Scan().pair[0], Scan().origin.y, Scan().names) == (1, 2, ["a"])


def test_a_value_round_trips_and_compares_by_field():
    scan = create_scan()
    decoded = Scan.decode(Scan.encode(scan))
    assert decoded == scan == Scan.decode(Scan.encode(scan._asdict())) != Scan()
    assert decoded.points[0].x == scan.points[0].x == numpy.float32(0.1)
    decoded.points[1].y = 3
    assert decoded != scan and scan != scan._asdict()


def test_repr_shows_the_fields_and_abbreviates_large_arrays():
    Blob = parse_msg("Blob", "string name\nuint8[] data\n")
    assert repr(Blob(name="a", data=b"\1\2")) == "Blob(name='a', data=[1, 2])"
    assert repr(Blob(data=bytes(1000))) == "Blob(name='', data=[0, 0, 0, ... 1000 items])"


def test_decoded_arrays_are_read_only_views_that_keep_the_payload():
    payload = bytes(Scan.encode(create_scan()))
    ranges = numpy.asarray(Scan.decode(payload).ranges)
    assert numpy.shares_memory(ranges, numpy.frombuffer(payload, "u1"))
    assert ranges.dtype == "f8" and not ranges.flags.writeable
    del payload
    gc.collect()
    assert ranges.tolist() == [1.5, 2.5]


def test_a_matching_buffer_is_shared_and_any_other_is_converted():
    grid = numpy.arange(6.0).reshape(2, 3)
    scan = Scan(ranges=grid)
    grid[0, 0] = 9
    assert scan.ranges.tolist() == [9, 1, 2, 3, 4, 5]
    for source, expected in [
        (grid.T, [9, 3, 1, 4, 2, 5]),
        (grid[0].astype("f4"), [9, 1, 2]),
        (grid[0].astype(">f8"), [9, 1, 2]),
        (array.array("i", [1, 2]), [1, 2]),
        (range(3), [0, 1, 2]),
    ]:
        scan.ranges = source
        assert Scan.decode(Scan.encode(scan)).ranges.tolist() == expected


def test_structs_and_values_of_one_definition_are_interchangeable():
    scan = Scan(origin=Point(x=1), points=[Point(x=2)])
    assert scan.origin == Point(x=1) == scan.origin != Point(x=2)
    assert bytes(Point.encode(scan.points[0])) == bytes(Point(x=2))
    Line = parse_msg("Line", f"Point start\n===\nMSG: local/Point\n{POINT_TEXT}")
    assert Line(start=scan.origin).start.x == 1
    with pytest.raises(TypeError, match="field 'origin'"):
        scan.origin = scan.stamp


@pytest.mark.parametrize(
    "values",
    [
        {"label": "abcd"},
        {"frame": b"map"},
        {"gain": "1"},
        {"pair": [1]},
        {"pair": [1, 1 << 15]},
        {"codes": [0] * 3},
        {"data": "text"},
        {"data": numpy.zeros((2, 2))},
        {"names": "abc"},
        {"points": [{"z": 1}]},
        {"stamp": {"nanosec": -1}},
        {"unknown": 1},
    ],
)
def test_an_invalid_value_names_its_field_and_changes_nothing(values):
    ((name, invalid),) = values.items()
    with pytest.raises((TypeError, ValueError), match=name):
        Scan(**values)
    scan = create_scan()
    with pytest.raises((TypeError, ValueError, AttributeError), match=name):
        setattr(scan, name, invalid)
    assert scan == create_scan()


def test_encoding_checks_what_was_modified_without_an_assignment():
    scan = Scan()
    scan.points.append({"x": 1})
    assert Scan.decode(Scan.encode(scan)).points == [Point(x=1)]
    scan.points.append(None)
    with pytest.raises(TypeError, match="field 'points'"):
        Scan.encode(scan)
    scan = create_scan()
    scan.data.release()
    with pytest.raises(ValueError, match="field 'data'"):
        Scan.encode(scan)


def test_a_wstring_has_utf_16_code_units():
    Wide = parse_msg("Wide", "wstring<=3 text\n")
    payload = Wide.encode(Wide(text="é😀"))
    assert bytes(payload)[4:] == struct.pack("=4I", 3, 0xE9, 0xD83D, 0xDE00)
    assert Wide.decode(payload).text == "é😀"
    with pytest.raises(ValueError, match="field 'text'"):
        Wide.encode(Wide(text="😀😀"))


@pytest.mark.parametrize("value", [create_scan(), create_scan().origin, Point(x=1)])
def test_copies_and_pickles_are_equal_and_independent(value):
    for duplicate in copy.copy(value), copy.deepcopy(value), pickle.loads(pickle.dumps(value)):
        assert duplicate == value and type(duplicate) is type(value)
        if hasattr(value, "data"):
            duplicate.data[0] = 0
        else:
            duplicate.x = 5
        assert duplicate != value


def test_replace_changes_only_the_named_fields():
    assert copy.replace(Scan(gain=2), frame="odom") == Scan(gain=2, frame="odom")
    assert copy.replace(Point(x=1), y=3) == Point(x=1, y=3)


def test_values_pass_through_a_process_that_has_not_loaded_their_type():
    values = [Scan.decode(Scan.encode(create_scan())), Point(x=1)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(copy.copy, values) == values


def test_a_malformed_payload_raises_value_error():
    payload = bytes(Scan.encode(create_scan()))
    for size in range(len(payload)):
        with pytest.raises(ValueError):
            Scan.decode(payload[:size])
    with pytest.raises(ValueError, match="field 'points': field 'y'"):
        Scan.decode(payload[:-1])
    assert Scan.decode(payload + b"trailing bytes") == create_scan()

    rng = random.Random(1)
    for _ in range(2000):
        corrupted = bytearray(payload)
        corrupted[rng.randrange(len(payload))] = rng.choice([0, 1, 0x7F, 0xFF])
        try:
            value = Scan.decode(corrupted)
        except ValueError:
            continue
        Scan.encode(value)


def test_values_do_not_leak():
    def use_values(count):
        for _ in range(count):
            pickle.loads(pickle.dumps(Scan(origin=Point(), points=create_scan().points)))
            with pytest.raises(ValueError):
                Scan.decode(Scan.encode(create_scan())[:-1])
        sys._clear_internal_caches()
        gc.collect()
        return sys.getallocatedblocks()

    block_count = use_values(20)
    assert use_values(300) < block_count + 100


@pytest.mark.parametrize("shape", [(4,), (2, 2)])
def test_wider_items_are_not_narrowed_to_bytes(shape):
    depth = numpy.ones(shape, numpy.uint16)
    with pytest.raises(TypeError, match=r"data.*view\('uint8'\)"):
        Scan(data=depth)
    assert bytes(Scan(data=depth.view("uint8")).data) == depth.tobytes()


@pytest.mark.parametrize("name", ["geo/msg/Path", "geo/Path"])
def test_a_type_is_loaded_by_name(name, tmp_path, monkeypatch):
    (tmp_path / "share/geo/msg").mkdir(parents=True)
    (tmp_path / "share/geo/msg/Path.msg").write_text("Point[] points  # in order\n")
    (tmp_path / "share/geo/msg/Point.msg").write_text(POINT_TEXT)
    monkeypatch.setenv("AMENT_PREFIX_PATH", "")
    included = topicdev.load_msg(name, include=[tmp_path / "share"])
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert topicdev.load_msg(name) == included
    assert included.name == "geo/msg/Path" and b"# in order" in included.schema
    assert included(points=[{}]).points[0].y == 2
    with pytest.raises(FileNotFoundError, match="did you mean geo/msg/Path"):
        topicdev.load_msg(name + "s")
