# SPDX-License-Identifier: MIT
"""Publishing and receiving dma-bufs."""

import asyncio
import errno
import fcntl
import mmap
import os
import pickle
import select
import struct
import threading
from contextlib import ExitStack

import numpy
import pytest
from concurrency import run_in_child, start_blocking_call, start_thread
from waiting import TIMEOUT_S

import topicdev
from topicdev import Publisher, Subscriber

BUFFER_SIZE = 4 * mmap.PAGESIZE
DMA_HEAP_IOCTL_ALLOC = 0xC0184800


@pytest.fixture
def create_dmabuf():
    """Returns a function that gives the descriptor of a new dma-buf, filled with one byte value."""
    if not os.path.exists("/dev/dma_heap/system"):
        pytest.skip("the kernel has no system dma-heap")

    with ExitStack() as stack, open("/dev/dma_heap/system", "rb") as heap:

        def create(byte_value):
            request = bytearray(struct.pack("QIIQ", BUFFER_SIZE, 0, os.O_RDWR | os.O_CLOEXEC, 0))
            fcntl.ioctl(heap, DMA_HEAP_IOCTL_ALLOC, request)
            fd = struct.unpack("QIIQ", request)[1]
            stack.callback(os.close, fd)
            with mmap.mmap(fd, BUFFER_SIZE) as memory:
                memory[:] = bytes([byte_value]) * BUFFER_SIZE
            return fd

        yield create


def test_a_view_of_a_plane_holds_its_buffers(pub, sub, create_dmabuf):
    fds = [create_dmabuf(1), create_dmabuf(2)]
    first, second = map(pub.register_dmabuf, fds)
    assert pub.publish(b"meta", source_time_ns=5, dmabufs=[first, (second, 100, 50)]).delivered == 1
    msg = sub.receive(0)
    assert (msg.data, msg.source_time_ns) == (b"meta", 5)
    assert [(plane.index, plane.offset, plane.size) for plane in msg.dmabufs] == [
        (0, 0, BUFFER_SIZE),
        (1, 100, 50),
    ]
    assert os.path.sameopenfile(msg.dmabufs[1].fileno(), fds[1])
    assert msg.dmabufs[0].wait(0) is None
    with pytest.raises(TypeError, match="dma-bufs"):
        pickle.dumps(msg)

    array = numpy.frombuffer(msg.dmabufs[1], "u1")
    del msg
    sub.close()
    assert array.tolist() == [2] * 50 and not array.flags.writeable
    assert run_in_child(array.sum) == 0
    with pytest.raises(TimeoutError):
        pub.reclaim_dmabufs(0)
    waiting = start_blocking_call(pub.reclaim_dmabufs)
    del array
    assert waiting.result(TIMEOUT_S) == [first, second]
    assert not select.select([pub], [], [], 0)[0]


def test_an_image_is_complete_unless_the_subscriber_handles_dmabufs(create_dmabuf):
    image_type = topicdev.parse_msg("Image", "string frame_id\nuint8[] data\nuint32 step")
    with (
        Publisher("t", type=image_type) as pub,
        Subscriber("t") as ordinary,
        Subscriber("t", dmabufs=True, max_frames=2) as direct,
    ):
        buffer = pub.register_dmabuf(create_dmabuf(7))
        pub.publish(image_type(frame_id="left", step=3), dmabufs=[(buffer, 0, 10001)])
        msg = ordinary.receive(0)
        expected = image_type(frame_id="left", data=b"\7" * 10001, step=3)
        assert msg.value == pickle.loads(pickle.dumps(msg)).value == expected
        assert run_in_child(msg.tobytes) == 0
        assert msg.dmabufs[0].data == expected.data
        msg = direct.receive(0)
        assert len(msg.value.data) == 0 and msg.dmabufs[0].size == 10001
        pub.publish(expected)
        assert direct.receive(0).dmabufs == ()


def test_invalid_planes_are_refused(pub, create_dmabuf):
    fd = create_dmabuf(0)
    stale = pub.register_dmabuf(fd)
    pub.unregister_dmabuf(stale)
    buffer = pub.register_dmabuf(fd)
    for planes in [], [buffer] * 5, [stale], [(buffer, -1, 1)], [(buffer, 0, 0)]:
        with pytest.raises(ValueError):
            pub.publish(b"", dmabufs=planes)
    for arguments in {"dmabufs": [fd]}, {"dmabufs": buffer}, {"array": "data"}:
        with pytest.raises(TypeError):
            pub.publish(b"", **arguments)
    with pytest.raises(OSError) as raised:
        pub.publish(b"", dmabufs=[(buffer, 1, BUFFER_SIZE)])
    assert raised.value.errno == errno.ERANGE
    with open(os.devnull) as file, pytest.raises(OSError, match="dma-buf"):
        pub.register_dmabuf(file)
    with pytest.raises(ValueError, match="max_frames"):
        Subscriber("t", max_frames=256)


def test_asyncio_waits_for_an_idle_buffer(pub, sub, create_dmabuf):
    async def run_test():
        buffer = pub.register_dmabuf(create_dmabuf(0))
        await pub.publish_async(b"", dmabufs=[buffer])
        reclaiming = asyncio.create_task(pub.reclaim_dmabufs_async())
        await asyncio.sleep(0)
        assert not reclaiming.done() and len(sub.receive(0).dmabufs) == 1
        assert await reclaiming == [buffer]

        reclaiming = asyncio.create_task(pub.reclaim_dmabufs_async())
        await asyncio.sleep(0)
        pub.close()
        with pytest.raises(topicdev.ClosedError):
            await reclaiming

    asyncio.run(asyncio.wait_for(run_test(), TIMEOUT_S))


@pytest.mark.filterwarnings("error")
def test_a_receive_that_held_frames_starve_gives_a_warning(pub, sub, create_dmabuf):
    first, second = (pub.register_dmabuf(create_dmabuf(0)) for _ in range(2))
    is_finished = threading.Event()

    def publish_frames():
        while not is_finished.wait(0.05):
            pub.publish(b"", dmabufs=[second])
            pub.reclaim_dmabufs(TIMEOUT_S)

    pub.publish(b"", dmabufs=[first])
    held = sub.receive(0)
    publishing = start_thread(publish_frames)
    try:
        with pytest.raises(RuntimeWarning, match="holds 1"):
            sub.receive(TIMEOUT_S)
    finally:
        is_finished.set()
    publishing.result(TIMEOUT_S)
    assert held.dmabufs[0].index == first.index
