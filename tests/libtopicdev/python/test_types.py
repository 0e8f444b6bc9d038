# SPDX-License-Identifier: MIT
"""Typed topics, NumPy, and interoperation with the C programs and topicctl."""

import errno
import json
import os
import subprocess
from pathlib import Path

import numpy
import pytest
from google.protobuf.duration_pb2 import Duration
from google.protobuf.empty_pb2 import Empty
from waiting import TIMEOUT_S

import topicdev
from topicdev import Publisher, Subscriber

EXAMPLE_DIRECTORY = "libtopicdev/examples/typed"
PROGRAM_DIRECTORY = Path(os.environ["TOPICDEV_BUILD"], EXAMPLE_DIRECTORY)
POSE_FILE = Path(__file__).parents[3] / EXAMPLE_DIRECTORY / "Pose.msg"
Pose = topicdev.load_msg(POSE_FILE)


def receive_from_program(program, topic, **options):
    with Subscriber(topic, **options) as sub:
        subprocess.run([PROGRAM_DIRECTORY / program], check=True, timeout=TIMEOUT_S)
        return list(sub)


def test_a_struct_from_c_is_a_value_and_a_record():
    messages = receive_from_program("struct_talker", "pose", type=Pose)
    assert [msg.value.position.x for msg in messages] == [0.5, 1, 1.5]
    record = messages[0].array()
    assert (record["frame"], record["position"]["x"], record.shape) == (b"map", 0.5, ())
    assert not record.flags.writeable


def test_c_reads_a_struct_from_python():
    with Publisher("pose", type=Pose) as pub:
        listener = subprocess.Popen(
            [PROGRAM_DIRECTORY / "struct_listener"], stdout=subprocess.PIPE, text=True
        )
        pub.wait_subscribers(1, TIMEOUT_S)
        pub.publish(Pose(state=Pose.DRIVING, position={"x": 1, "y": 2}))
        with pub.loan_array() as pose:
            pose["state"], pose["position"] = Pose.PARKED, (3, 4)
        pub.close_topic()
    assert listener.communicate(timeout=TIMEOUT_S)[0] == "driving at 1, 2\nparked at 3, 4\n"


def test_protobuf_from_c_is_decoded_by_the_schema_on_the_topic():
    values = [msg.value for msg in receive_from_program("protobuf_talker", "status")]
    assert [(value.name, value.cycle) for value in values] == [("rover", n) for n in (1, 2, 3)]


def test_a_protobuf_class_is_kept_and_checked():
    with Publisher("t", type=Duration) as pub, Subscriber("t", type=Duration) as sub:
        pub.publish(Duration(seconds=3))
        assert sub.receive(0).value == Duration(seconds=3)
        with pytest.raises(TypeError, match="Empty"):
            pub.publish(Empty())
        with pytest.raises(OSError, match="Empty"):
            Subscriber("t", type=Empty)


def test_topicctl_decodes_cdr_from_python():
    message_type = topicdev.load_msg(POSE_FILE, encoding="cdr")
    with Publisher("t", type=message_type, history=1) as pub, Subscriber("t") as sub:
        pub.publish(Pose(heading=0.5))
        assert sub.receive(0).value == Pose(heading=0.5)
        command = ["topicctl", "echo", "t", "--json", "--history=1", "--count=1"]
        line = json.loads(subprocess.check_output(command, timeout=TIMEOUT_S))
    assert Pose(heading=0.5)._asdict() in line.values()


def test_the_same_name_with_other_fields_is_refused():
    with Publisher("t", type="Point", schema="float32 x\nfloat32 y\n") as pub:
        other = topicdev.parse_msg("Point", "float32 y\nfloat32 x\n")
        with pytest.raises(TypeError):
            pub.publish(other())
    with Publisher("t", type=topicdev.parse_msg("Point", "float32 x\nfloat32 y\n")):
        with pytest.raises(OSError, match="hash") as caught:
            Subscriber("t", type=other)
        assert caught.value.errno == errno.EPROTOTYPE


def test_any_schema_is_stored_with_the_topic():
    with Publisher("t", type="Scan", schema=("flatbuffer", "lidar.Scan", b"\0\1")):
        message_type = topicdev.describe("t").type
    assert (message_type.encoding, message_type.schema_name, message_type.schema) == (
        "flatbuffer",
        "lidar.Scan",
        b"\0\1",
    )


def test_an_array_is_a_view_of_the_message(pub, sub):
    sent = numpy.arange(6000, dtype="f4").reshape(60, 100)
    pub.publish(sent.T)
    msg = sub.receive(0)
    array = msg.array((100, 60), "f4")
    assert msg.in_place and numpy.shares_memory(array, numpy.frombuffer(msg.data))
    del msg
    assert sub.status().held == 1 and (array == sent.T).all()
    del array
    assert sub.status().held == 0


def test_addresses_of_objects_are_not_published(pub):
    for dtype in ("O", [("id", "u1"), ("label", "O")]):
        with pytest.raises(TypeError, match="objects"):
            pub.publish(numpy.zeros(2, dtype))
    pub.publish(numpy.zeros(2, [("Odometer", "u1")]))


def test_a_loaned_array_is_published_in_place_unless_a_view_remains(pub, sub):
    with pub.loan_array((64, 64), "u2") as image:
        image[:] = 7
    assert image.size == 0 and pub.status().held == 0
    with pub.loan_array((64, 64), "u2") as image:
        image[:] = 8
        row = image[0]
    row[:] = 9
    assert pub.status().held == 1
    assert [set(sub.receive(0).array(dtype="u2").tolist()) for _ in range(2)] == [{7}, {8}]


def test_a_loaned_array_can_be_committed_with_a_source_time(pub, sub):
    array_loan = pub.loan_array(5000)
    with array_loan as image:
        image[:] = 7
        array_loan.loan.commit(source_time_ns=42)
        assert image.size == 0 and pub.status().held == 0
    (msg,) = sub.receive_batch()
    assert (msg.source_time_ns, set(msg.data), array_loan.loan.result.delivered) == (42, {7}, 1)


# These views hold a plain reference, so no count of buffer exports would include them.
@pytest.mark.parametrize("create_view", [memoryview, lambda array: array.flat])
def test_a_reference_to_a_loaned_array_cannot_change_the_message(pub, sub, create_view):
    with pub.loan_array(5000) as image:
        image[:] = 7
        view = create_view(image)
    view[0] = 9
    assert (view[0], sub.receive(0).data[0]) == (9, 7)


def test_an_array_without_a_buffer_export_cannot_change_the_message(pub, sub):
    with pub.loan(5000) as data:
        array = numpy.ndarray(5000, "u1", buffer=data)
        array[:] = 7
    array[0] = 9
    assert sub.receive(0).data[0] == 7
