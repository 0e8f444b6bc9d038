# SPDX-License-Identifier: MIT
"""Listing topics and following changes to them."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Unpack

from . import _native
from ._async_mixin import AsyncMixin
from ._subscriber import Subscriber

if TYPE_CHECKING:
    from ._native import Duration
    from ._options import SubscriberOptions
    from ._records import Event, Status, Topic


def topics(
    prefix: str = "", *, domain: str | None = None, all_domains: bool = False
) -> list[Topic]:
    """Return a Topic for each existing topic, and for each name that a subscriber waits for.

    The types in the result have no schema. Use describe() to get one.

    Args:
        prefix: Only names that start with this string are listed.
        domain: The domain to list. The default is $TOPIC_DOMAIN.
        all_domains: Whether to list every domain instead.

    Raises:
        OSError: /dev/topic is not accessible, or prefix or domain is invalid.
    """
    return _native.list_topics(prefix, domain, all_domains)


def describe(topic: str, *, domain: str | None = None) -> Topic:
    """Return the Topic for one name, including its schema.

    Args:
        topic: The topic name.
        domain: The domain of the topic. The default is $TOPIC_DOMAIN.

    Raises:
        FileNotFoundError: The topic does not exist.
    """
    return _native.describe_topic(topic, domain)


def endpoints(topic: str, *, domain: str | None = None) -> list[Status]:
    """Return the Status of every publisher and subscriber of a name, in any state.

    Args:
        topic: The topic name.
        domain: The domain of the topic. The default is $TOPIC_DOMAIN.

    Raises:
        OSError: /dev/topic is not accessible, or topic or domain is invalid.
    """
    return _native.list_endpoints(topic, domain)


def wait_topic(topic: str, timeout: Duration | None = None, *, domain: str | None = None) -> None:
    """Wait until a topic exists.

    Args:
        topic: The topic name.
        timeout: The maximum wait, in seconds or as a timedelta. None has no limit.
        domain: The domain of the topic. The default is $TOPIC_DOMAIN.

    Raises:
        TimeoutError: The topic was not created in time.
    """
    _native.wait_for_topic((topic, domain), timeout)


class Watch(_native.Watch, AsyncMixin):
    """A stream of Events about a set of topics. Open it before topics() to miss no change.

    `for` and `async for` yield events until the watch is closed.

    Args:
        prefix: Only topics whose names start with this string are watched.
        domain: The domain to watch. The default is $TOPIC_DOMAIN.
        all_domains: Whether to watch every domain instead.

    Raises:
        OSError: /dev/topic is not accessible, or the user has too many watches.
    """

    _needs_polling = True

    def __init__(
        self, prefix: str = "", *, domain: str | None = None, all_domains: bool = False
    ) -> None:
        self._open(prefix, domain, all_domains)

    async def receive_async(self, timeout: Duration | None = None) -> Event:
        """Return the next Event, waiting in the running event loop.

        `timeout` and the exceptions are those of receive().
        """
        return await self._waiter.retry_call(self, lambda: self.receive(0), timeout)

    def __iter__(self) -> Iterator[Event]:
        with suppress(_native.ClosedError):
            while True:
                yield self.receive()

    async def __aiter__(self) -> AsyncIterator[Event]:
        with suppress(_native.ClosedError):
            while True:
                yield await self.receive_async()


class Listener(_native.Listener, AsyncMixin):
    """Subscribes to every topic of a set, including new topics from their first message.

    Args:
        prefix: Only topics whose names start with this string are subscribed to.
        all_domains: Whether to cover every domain instead of the one in `options`.
        backlog: The number of new topics that may wait for accept(). 0 selects the default.
        options: The options of Subscriber, except type, owner and follow.

    Raises:
        TypeError: `options` has a type or an unknown keyword.
        OSError: An option is invalid, or the queues exceed the user's quota.
    """

    _needs_polling = True

    def __init__(
        self,
        prefix: str = "",
        *,
        all_domains: bool = False,
        backlog: int = 0,
        **options: Unpack[SubscriberOptions],
    ) -> None:
        if options.get("type") is not None:
            raise TypeError("a Listener has no type option: it accepts topics of any type")
        self._open((prefix, options.pop("domain", None), all_domains), backlog, options)

    def accept(self, timeout: Duration | None = None) -> Subscriber:
        """Return a Subscriber for the next topic. The caller must close it.

        Args:
            timeout: The maximum wait, in seconds or as a timedelta. None has no limit.

        Raises:
            TimeoutError: No topic appeared in time.
            OSError: With EOVERFLOW, once, after a full backlog caused topics to be missed.
            ClosedError: The listener was closed before or during the call.
        """
        subscriber = Subscriber.__new__(Subscriber)
        self._accept_into(subscriber, timeout)
        subscriber.topic = subscriber.describe().name
        return subscriber

    async def accept_async(self, timeout: Duration | None = None) -> Subscriber:
        """Return a Subscriber for the next topic, waiting in the running event loop.

        `timeout` and the exceptions are those of accept().
        """
        return await self._waiter.retry_call(self, lambda: self.accept(0), timeout)
