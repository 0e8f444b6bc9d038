# SPDX-License-Identifier: MIT
"""Subscribers. The extension implements the methods that run for each message."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self, Unpack

from . import _native
from ._async_mixin import AsyncMixin
from ._options import resolve_subscriber_options

if TYPE_CHECKING:
    from ._native import Duration, Message
    from ._options import SubscriberOptions


class Subscriber(_native.Subscriber, AsyncMixin):
    """Receives from a topic, which need not exist yet. Only one thread at a time may receive.

    `for` and `async for` yield messages until the stream ends or the subscriber is closed.
    They raise the other exceptions of receive(), after which iteration can be resumed.

    Args:
        topic: The topic name. Leading slashes are ignored.
        options: The keywords below.

    Keyword Args:
        type: The required type: a type name, a Type or a protobuf class.
        convert: Whether to accept another definition with the name of `type`, which must be a .msg
            type. Messages are converted by field name, and missing fields have their defaults.
        qos: A QoS, or one of the presets "latest", "sensor", "reliable" and "latched".
        depth: The capacity of the queue in messages.
        policy: The action on a full queue: "reject-newest", "drop-oldest", "keep-latest" or
            "block".
        history: The maximum number of each publisher's earlier messages to receive.
        max_bytes: The limit on queued messages plus those read in place, or FAIR_SHARE.
        min_depth: Replaces depth once the queues of the process use an eighth of the quota.
        max_held: One more than the number of messages that can be read in place at a time.
        owner: The required owner of the topic, by name or id.
        spin: The time for which a receive call busy-polls before it sleeps.
        passive: Whether to neither keep the topic alive nor be counted by publishers.
        weak: Whether to be counted by publishers without keeping the topic alive.
        one_shot: Whether to be offered only one message after each arm().
        follow: Whether to wait for the next topic of this name when the topic is closed.
        queue_group: The name of a group whose members share one queue, so that each message goes
            to exactly one of them. policy, depth and max_bytes then describe that queue.
        dmabufs: Whether the payload of a message with dma-bufs is always only its metadata, so
            that receiving never reads the planes.
        append_planes: Whether the planes follow the metadata in the payload, if the type has no
            array for them.
        max_frames: The limit on queued and held messages with dma-bufs. The default is half of the
            publisher's frames.
        domain: The domain of the topic. The default is $TOPIC_DOMAIN.
        name: The endpoint name in listings. The default is the process name.
        node: The node name in listings.

    Attributes:
        topic: The topic name, without leading slashes.

    Raises:
        TypeError: An option is unknown or has the wrong type.
        ValueError: An option is out of range.
        OSError: The existing topic refuses the subscriber, with EPROTOTYPE (type), EACCES (mode),
            EPERM (owner or policy) or ENOSPC (depth). A later topic refuses in a receive call.
    """

    def __init__(self, topic: str, **options: Unpack[SubscriberOptions]) -> None:
        self._open(topic, *resolve_subscriber_options(options))
        self.topic = _native.get_canonical_name(topic)

    async def receive_async(self, timeout: Duration | None = None) -> Message:
        """Return the next Message, waiting in the running event loop.

        `timeout` and the exceptions are those of receive(). A cancelled call consumes no message.
        """
        return await self._waiter.retry_call(self, self.try_receive, timeout)

    def __aiter__(self) -> Self:
        return self.__iter__()

    async def __anext__(self) -> Message:
        try:
            return await self._waiter.retry_call(self, self.try_receive)
        except EOFError:
            raise StopAsyncIteration from None
