# SPDX-License-Identifier: MIT
"""Publishers. The extension implements the methods that run for each message."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._array_loans import ArrayLoanMixin
from ._async_mixin import AsyncMixin
from ._dmabufs import DmaBuffer, check_registered, resolve_planes
from ._options import resolve_publisher_options

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike

    from ._asyncio import Waiter
    from ._native import Duration, Result
    from ._options import PublisherOptions
    from ._types import Type


class Publisher(_native.Publisher, AsyncMixin, ArrayLoanMixin):
    """Publishes on a topic, and creates the topic if it does not exist. It is thread-safe.

    An omitted option accepts the value of an existing topic, or gives a new topic the default.

    Args:
        topic: The topic name. Leading slashes are ignored.
        options: The keywords below.

    Keyword Args:
        type: A type name, a Type or a protobuf class.
        schema: For a type name: .msg text, the Path of a .msg file, bytes in `encoding`, or a
            tuple (encoding, schema name, bytes).
        encoding: For a type name: the encoding of the messages, such as "cdr" or "json".
        qos: A QoS, or one of the presets "latest", "sensor", "reliable" and "latched".
        max_size: The maximum message size in bytes.
        history: The number of each publisher's messages that are kept for late subscribers.
        multi_publisher: Whether the topic may have several publishers at a time.
        allow_blocking: Whether subscribers may use the policy "block".
        group: The group of the topic, by name or id.
        mode: The permissions of the topic. Read allows subscribing and write allows publishing.
        ceiling: The maximum memory for the topic's messages, in bytes.
        loans: The number of messages of max_size that the ceiling reserves for publishers.
        clock: The clock of source times: "unix", "monotonic" or "device".
        replace: Whether to replace a conflicting topic of this user that has no publisher, even
            if the new topic refuses some of its subscribers.
        weak: Whether another publisher may replace the topic in spite of this one.
        wait_rejecting: Whether to wait for free space in every "reject-newest" queue.
        wait_active: Whether to wait for free space in the queue of every active subscriber.
        withheld: Whether to start as if set_offered(False) had been called.
        domain: The domain of the topic. The default is $TOPIC_DOMAIN.
        name: The endpoint name in listings. The default is the process name.
        node: The node name in listings.

    Attributes:
        topic: The topic name, without leading slashes.
        type: The Type of the topic, in the encoding that this publisher supplies.

    Raises:
        TypeError: An option is unknown or has the wrong type.
        ValueError: An option is out of range, or the schema is invalid.
        OSError: With EPROTOTYPE or EEXIST if the type or another option conflicts with the
            existing topic, EBUSY if the topic allows no further publisher, or EACCES.
    """

    _waits_for_writable = True

    def __init__(self, topic: str, **options: Unpack[PublisherOptions]) -> None:
        resolved_options = resolve_publisher_options(options)
        self._open(topic, resolved_options)
        self._finish_open(resolved_options["type"])

    def _finish_open(self, declared_type: Type) -> None:
        self._dmabufs: dict[int, DmaBuffer] = {}
        description = self.describe()
        self.topic = description.name
        self.type = description.type
        # The library converts between the two encodings of a .msg type.
        if declared_type._has_msg_schema and declared_type.encoding != self.type.encoding:
            self.type = declared_type
        self._configure_type(self.type)

    @property
    def _loan_type(self) -> Type:
        return self.type

    async def publish_async(
        self,
        value: Any,
        timeout: Duration | None = None,
        source_time_ns: int = 0,
        dmabufs: Iterable[DmaBuffer | tuple[DmaBuffer, int, int]] | None = None,
        array: str | None = None,
    ) -> Result:
        """Publish one message and return a Result, waiting in the running event loop.

        `value`, `timeout`, `source_time_ns`, `dmabufs`, `array` and the exceptions are those of
        publish().
        """
        planes = None if dmabufs is None else list(dmabufs)
        return await self._waiter.retry_call(
            self, lambda: self.publish(value, 0, source_time_ns, planes, array), timeout
        )

    def register_dmabuf(self, fd: FileDescriptorLike) -> DmaBuffer:
        """Register a dma-buf, and return the DmaBuffer to pass to publish().

        Args:
            fd: A descriptor of the dma-buf, or an object with fileno(). The caller may then close
                it. Subscribers get descriptors with the same access mode.

        Raises:
            OSError: With EINVAL if fd is not a dma-buf, ENOSPC if 64 are registered, or EOPNOTSUPP
                if the topic keeps history.
            ClosedError: The publisher is closed.
        """
        buffer = DmaBuffer(self._register_dmabuf(fd))
        self._dmabufs[buffer.index] = buffer
        return buffer

    def unregister_dmabuf(self, buffer: DmaBuffer) -> None:
        """Unregister `buffer`. Messages that are queued or held remain valid.

        Raises:
            ValueError: buffer is not registered with this publisher.
            ClosedError: The publisher is closed.
        """
        del self._dmabufs[check_registered(self._dmabufs, buffer)]
        self._unregister_dmabuf(buffer.index)

    def reclaim_dmabufs(self, timeout: Duration | None = None) -> list[DmaBuffer]:
        """Wait until a published buffer is idle again, and return all that have become so.

        A buffer is idle when every subscriber has released it or has exited, and its fences have
        signalled. fileno() reports POLLIN while there is a buffer to return.

        Args:
            timeout: The maximum wait, in seconds or as a timedelta. None has no limit.

        Raises:
            TimeoutError: No buffer became idle in time.
            BrokenPipeError: The topic is closed, or the publisher is shut down.
            ClosedError: The publisher was closed before or during the call.
        """
        mask = self._reclaim_dmabufs(timeout)
        return [buffer for index, buffer in self._dmabufs.copy().items() if mask >> index & 1]

    async def reclaim_dmabufs_async(self, timeout: Duration | None = None) -> list[DmaBuffer]:
        """As reclaim_dmabufs(), with the same `timeout`, but wait in the running event loop."""
        return await self._idle_waiter.retry_call(self, lambda: self.reclaim_dmabufs(0), timeout)

    @cached_property
    def _idle_waiter(self) -> Waiter:
        from ._asyncio import Waiter

        return Waiter(waits_for_writable=False, needs_polling=False)

    def _resolve_planes(
        self, planes: Iterable[DmaBuffer | tuple[DmaBuffer, int, int]]
    ) -> list[tuple[int, int, int]]:
        return resolve_planes(self._dmabufs, planes)
