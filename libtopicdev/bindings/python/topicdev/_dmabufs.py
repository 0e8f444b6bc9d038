# SPDX-License-Identifier: MIT
"""The dma-bufs that a publisher has registered."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class DmaBuffer:
    """A dma-buf that Publisher.register_dmabuf() has registered.

    Attributes:
        index: Its number in the publisher, which was the lowest unused one.
    """

    index: int


def check_registered(buffers: dict[int, DmaBuffer], buffer: object) -> int:
    """Return the index of `buffer`. An index alone could be another publisher's, or reused."""
    if not isinstance(buffer, DmaBuffer):
        raise TypeError(f"expected a DmaBuffer from register_dmabuf(), not {buffer!r}")
    if buffers.get(buffer.index) is not buffer:
        raise ValueError(f"{buffer} is not registered with this publisher")
    return buffer.index


def resolve_planes(
    buffers: dict[int, DmaBuffer], planes: Iterable[DmaBuffer | tuple[DmaBuffer, int, int]]
) -> list[tuple[int, int, int]]:
    """Return the index, the offset and the size of each plane, as the library takes them."""
    resolved = []
    for plane in planes:
        if isinstance(plane, tuple):
            buffer, offset, size = plane
            if offset < 0 or size <= 0:
                raise ValueError(f"a plane cannot have the offset {offset} and the size {size}")
        else:
            buffer, offset, size = plane, 0, 0
        resolved.append((check_registered(buffers, buffer), offset, size))
    return resolved
