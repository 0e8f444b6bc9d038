# SPDX-License-Identifier: MIT
"""Publishes a buffer of the system's dma-heap, and reads it through its dma-buf."""

import fcntl
import os
import struct

import topicdev

FRAME_SIZE = 640 * 480
DMA_HEAP_IOCTL_ALLOC = 0xC0184800


def allocate_dmabuf() -> int:
    """Return the descriptor of a zeroed buffer. A camera or a GPU would export its own."""
    request = bytearray(struct.pack("QIIQ", FRAME_SIZE, 0, os.O_RDWR | os.O_CLOEXEC, 0))
    with open("/dev/dma_heap/system", "rb") as heap:
        fcntl.ioctl(heap, DMA_HEAP_IOCTL_ALLOC, request)
    return int(struct.unpack("QIIQ", request)[1])


fd = allocate_dmabuf()

with (
    topicdev.Publisher("frames", type=topicdev.JSON) as pub,
    topicdev.Subscriber("frames", dmabufs=True) as sub,
):
    buffer = pub.register_dmabuf(fd)
    pub.publish({"width": 640, "height": 480}, dmabufs=[buffer])

    msg = sub.receive()
    print(msg.value["width"], msg.dmabufs[0].size, msg.dmabufs[0].data[0])
    del msg

    print(pub.reclaim_dmabufs() == [buffer])

os.close(fd)
