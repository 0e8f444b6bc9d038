# SPDX-License-Identifier: MIT
"""Publishing and receiving values of .msg types without a fixed size, and converting messages."""

import errno
import pickle

import numpy
import pytest

import topicdev
from topicdev import Publisher, Subscriber, parse_msg

Frame = parse_msg(
    "Frame",
    "string name\nBlob blob\nfloat64[] weights\nuint32 trailer 9\n"
    "===\nMSG: local/Blob\nuint8[] data\n",
)
POINT_DTYPE = numpy.dtype([("x", "f4"), ("ring", "u1")], align=True)


@pytest.fixture
def pub(domain):
    with Publisher("t", type=Frame, max_size=1 << 20, allow_blocking=True) as publisher:
        yield publisher


@pytest.mark.parametrize("size", [0, 4000, 4100, (1 << 20) - 24])
def test_a_value_of_any_size_arrives_intact(pub, sub, size):
    frame = Frame(name="a", blob={"data": numpy.arange(size).astype("u1")})
    pub.publish(frame, source_time_ns=7)
    pub.publish_batch([frame])
    pub.publish({"name": "a", "blob": frame.blob})
    messages = sub.receive_batch()
    assert [msg.value == frame for msg in messages] == [True] * 3
    assert messages[0].source_time_ns == 7 and pub.status().held == 0


def test_a_failed_publish_of_a_large_value_keeps_no_loan(pub):
    with pytest.raises(OSError) as caught:
        pub.publish(Frame(blob={"data": bytes(1 << 20)}))
    assert caught.value.errno == errno.EMSGSIZE
    with Subscriber("t", depth=1, policy="block"):
        pub.publish(Frame())
        with pytest.raises(TimeoutError):
            pub.publish(Frame(blob={"data": bytes(5000)}), timeout=0)
    with pytest.raises(TypeError, match="Frame"):
        pub.publish(parse_msg("Frame", "string other")())
    assert pub.status().held == 0


def test_an_array_is_a_view_that_keeps_its_message(pub, sub):
    pub.publish(Frame(blob={"data": b"\7" * 50000}))
    msg = sub.receive(0)
    data = numpy.asarray(msg.value.blob.data)
    assert msg.in_place and numpy.shares_memory(data, msg.array())
    del msg
    assert sub.status().held == 1 and set(data.tolist()) == {7}
    del data
    assert sub.status().held == 0


def test_a_message_can_be_pickled(pub, sub):
    pub.publish(Frame(name="a", weights=[0.5] * 1000), source_time_ns=7)
    msg = sub.receive(0)
    restored = pickle.loads(pickle.dumps(msg))
    assert (restored.value, restored.type, restored.in_place) == (msg.value, msg.type, False)
    for name in "sequence", "lost", "publish_time_ns", "source_time_ns", "publisher":
        assert getattr(restored, name) == getattr(msg, name)


def test_loan_field_fills_an_array_in_place(pub, sub):
    template = Frame(name="camera", weights=[0.5])
    with pub.loan_field(template, "blob.data", (50, 101)) as pixels:
        pixels[:] = 7
    assert pixels.size == 0 and pub.status().held == 0
    expected = Frame(name="camera", weights=[0.5], blob={"data": b"\7" * 5050})
    assert sub.receive(0).tobytes() == Frame.encode(expected)
    assert len(template.blob.data) == 0

    with pub.loan_field(template, "blob.data", 631, POINT_DTYPE) as points:
        points["ring"] = 1
    assert sub.receive(0).value.blob.data == b"\0\0\0\0\1\0\0\0" * 631
    with pub.loan_field(template, "weights", 3) as weights:
        weights[:] = (1, 2, 3)
    assert sub.receive(0).value == Frame(name="camera", weights=[1, 2, 3])


def test_loan_field_rejects_invalid_arguments(pub, sub):
    for arguments, exception_class in [
        ((Frame(), "name", 1), TypeError),
        ((Frame(), "absent", 1), AttributeError),
        ((Frame().blob, "data", 1), TypeError),
        ((Frame(), "weights", -1), ValueError),
        ((Frame(), "weights", 3, "u1"), ValueError),
    ]:
        with pytest.raises(exception_class):
            pub.loan_field(*arguments)
        assert pub.status().held == 0
    assert sub.try_receive() is None


def test_an_invalid_schema_does_not_prevent_publishing_bytes():
    message_type = topicdev.Type("Odd", "cdr", b"not a definition !", hash=1)
    with Publisher("t", type=message_type) as pub, Subscriber("t") as sub:
        pub.publish(b"raw")
        assert sub.receive(0).data == b"raw"


@pytest.mark.parametrize("encodings", [("struct", "cdr"), ("cdr", "struct")])
def test_both_encodings_of_one_definition_reach_each_other(encodings):
    First, Second = (parse_msg("P", "uint8 a\nfloat64 b", encoding=name) for name in encodings)
    with (
        Publisher("t", type=First, multi_publisher=True) as first_pub,
        Publisher("t", type=Second) as second_pub,
        Subscriber("t", type=Second) as typed_sub,
        Subscriber("t") as untyped_sub,
    ):
        first_pub.publish(First(a=1))
        second_pub.publish(Second(b=2))
        for sub in typed_sub, untyped_sub:
            assert [msg.value for msg in sub.receive_batch()] == [First(a=1), First(b=2)]


def test_convert_reads_another_definition_by_field_name():
    Old = parse_msg("Battery", "string serial\nint32 cells\nfloat32 voltage\n")
    New = parse_msg("Battery", 'float64 voltage\nuint8 cells\nstring vendor "none"\n')
    with Publisher("t", type=Old) as pub, Subscriber("t", type=New, convert=True) as sub:
        with pytest.raises(OSError) as caught:
            Subscriber("t", type=New)
        assert caught.value.errno == errno.EPROTOTYPE
        pub.publish_batch([Old(cells=3, voltage=1.5), Old(cells=300), Old(cells=4)])
        assert [msg.value for msg in sub.receive_batch()] == [New(cells=3, voltage=1.5)]
        with pytest.raises(OSError, match="cells"):
            sub.receive(0)
        assert sub.receive(0).value == New(cells=4)
