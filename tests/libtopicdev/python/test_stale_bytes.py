# SPDX-License-Identifier: MIT
"""Typed publishing sends no earlier data in padding or in unwritten fields."""

import ctypes
import struct

import numpy
import pytest

import topicdev
from topicdev import Publisher, Subscriber

Sample = topicdev.parse_msg("Sample", "uint8 flag\nuint32 count 5\nuint8[5000] data\n")
PAIR_DTYPE = numpy.dtype([("flag", "u1"), ("count", "u4"), ("tail", "u1")], align=True)
CLEARED_PAIR = b"\xff\0\0\0\xff\xff\xff\xff\xff\0\0\0"


class PairHead(ctypes.Structure):
    _fields_ = (("flag", ctypes.c_uint8), ("count", ctypes.c_uint32))


class Pair(PairHead):
    _fields_ = (("tail", ctypes.c_uint8),)


class NestedPairs(ctypes.Structure):
    _fields_ = (("pairs", Pair * 2),)


@pytest.mark.parametrize(
    ("create_value", "pair_count"),
    [
        (lambda data: numpy.frombuffer(data, PAIR_DTYPE), 4),
        (lambda data: numpy.frombuffer(data, PAIR_DTYPE)[::2], 2),
        (lambda data: numpy.frombuffer(data, PAIR_DTYPE)[0], 1),
        (lambda data: memoryview(numpy.frombuffer(data, [("pairs", PAIR_DTYPE, 2)])), 4),
        (Pair.from_buffer, 1),
        ((Pair * 3).from_buffer, 3),
        (NestedPairs.from_buffer, 2),
    ],
)
def test_a_record_is_published_with_zeros_in_its_padding(pub, sub, create_value, pair_count):
    data = bytearray(b"\xff" * 48)
    pub.publish(create_value(data))
    assert sub.receive(0).tobytes() == CLEARED_PAIR * pair_count
    assert data == b"\xff" * 48


def fill_next_loan(pub, size):
    """Leaves 0xff in the pool buffer that the next loan of `size` bytes gets."""
    loan = pub.loan(size, initialize=False)
    loan.data[:] = b"\xff" * size
    loan.cancel()


def test_a_typed_loan_starts_with_zeros_and_defaults():
    with Publisher("t", type=Sample) as pub, Subscriber("t") as sub:
        fill_next_loan(pub, Sample.size)
        with pub.loan_array() as sample:
            sample["flag"] = 1
        assert sub.receive(0).tobytes() == struct.pack("BI5000x", 1, 5)
        fill_next_loan(pub, Sample.size)
        assert set(pub.loan(initialize=False).data) == {0xFF}


def test_an_untyped_loan_is_initialized_on_request_or_for_a_structured_dtype(pub):
    fill_next_loan(pub, 6000)
    assert set(pub.loan(6000).data) == {0xFF}
    assert set(pub.loan(6000, initialize=True).data) == {0}
    fill_next_loan(pub, 6000)
    with pub.loan_array(500, PAIR_DTYPE) as pairs:
        assert set(pairs.view("u1").tolist()) == {0}
