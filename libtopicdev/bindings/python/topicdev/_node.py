# SPDX-License-Identifier: MIT
"""Nodes, which run callbacks and timers on the library's dispatcher."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

from . import _native
from ._async_mixin import AsyncMixin
from ._client import Client
from ._options import resolve_publisher_options, resolve_subscriber_options
from ._publisher import Publisher
from ._server import Request, Server, check_handler, run_handler
from ._subscriber import Subscriber

if TYPE_CHECKING:
    from ._native import Duration, Message
    from ._options import (
        ClientOptions,
        PublisherOptions,
        ServerOptions,
        ServiceOptions,
        SubscriberOptions,
    )

PeerCallback = Callable[[Literal["joined", "left", "died"], int], object]


class Task:
    """A source of callbacks, such as a timer, that a Node runs until remove() or close()."""

    def __init__(
        self, node: Node, native_task: _native.Task, endpoint: _native.Handle | None = None
    ) -> None:
        self._node_tasks = node._tasks
        self._native_task = native_task
        self._endpoint = endpoint
        self._node_tasks.add(self)

    def remove(self) -> None:
        """Remove the task from its node and close its endpoints.

        Unless it is called from a callback, this waits for a running callback of the task.
        """
        self._node_tasks.discard(self)
        self._native_task.remove()
        if self._endpoint:
            _native.Handle.close(self._endpoint)


class Subscription(Task):
    """The Task that Node.subscribe() returns.

    Attributes:
        subscriber: The Subscriber, for calls such as status() and arm(). Only the node may
            receive from it.
    """

    def __init__(self, node: Node, native_task: _native.Task, subscriber: Subscriber) -> None:
        super().__init__(node, native_task, subscriber)
        self.subscriber = subscriber


class Fusion(Task):
    """The Task that Node.fuse() returns."""

    def get_skip_count(self) -> int:
        """Return the number of messages of the first input that had no usable combination."""
        return self._native_task.get_skip_count()


class InputStats(NamedTuple):
    """The message counts of one input of a Synchronizer.

    Attributes:
        matched: Delivered in a set.
        unmatched: Discarded because they had no partners, or another message was nearer to them.
        unstamped: Discarded because they had no source time.
        clock_mismatched: Discarded because the topics had different clocks.
        lost: Lost by the input's queue.
        pending: Waiting for partners.
        time_reversals: Earlier than their predecessor. Each is also in one of the other counts.
    """

    matched: int
    unmatched: int
    unstamped: int
    clock_mismatched: int
    lost: int
    pending: int
    time_reversals: int


class Synchronizer(Task):
    """The Task that Node.synchronize() returns."""

    def get_input_stats(self) -> list[InputStats]:
        """Return the message counts of each input."""
        return [InputStats(*counts) for counts in self._native_task.get_input_stats()]


class _TaskOwner:
    """Makes close() of an endpoint also remove its task from the node."""

    _task: Task

    def close(self) -> None:
        self._task.remove()


class _NodePublisher(_TaskOwner, Publisher):
    pass


class _NodeServer(_TaskOwner, Server):
    pass


class _NodeClient(_TaskOwner, Client):
    def _deliver_outcome(self, outcome: tuple[int, Message | Exception]) -> None:
        if not self.closed:
            self._finish_call(outcome)


class Input:
    """One input of Node.fuse() or Node.synchronize().

    Args:
        topic: The topic name.
        max_age: The maximum time by which a message may precede that of the first input. For the
            first input, the maximum age of its message at the callback. 0 has no limit.
            Only fuse() accepts it.
        options: The options of Subscriber.

    Raises:
        TypeError: The type in `options` is invalid.
    """

    def __init__(
        self, topic: str, *, max_age: Duration = 0, **options: Unpack[SubscriberOptions]
    ) -> None:
        self._arguments = (topic, *resolve_subscriber_options(options), max_age)


class Node(_native.Node, AsyncMixin):
    """A dispatcher for callbacks, which also names and owns the endpoints that it opens.

    Callbacks run in the threads that call spin() or spin_once(). The callbacks of one task run in
    order and never overlap. An exception in a callback stops the node and propagates from spin().

    Args:
        name: The node name in listings, of 1 to 63 bytes.
        domain: The default domain of the node's endpoints. The default is $TOPIC_DOMAIN.
        stop_on_signal: Whether SIGINT and SIGTERM stop the node instead of running Python's
            signal handlers.

    Raises:
        OSError: name or domain is invalid.
    """

    def __init__(
        self, name: str, *, domain: str | None = None, stop_on_signal: bool = False
    ) -> None:
        self._open(name, domain, stop_on_signal)
        self.name = name
        self.domain = domain
        self._tasks: set[Task] = set()

    def advertise(
        self,
        topic: str,
        *,
        on_peer: PeerCallback | None = None,
        **options: Unpack[PublisherOptions],
    ) -> Publisher:
        """Return a new Publisher, which is closed with the node.

        Args:
            topic: The topic name.
            on_peer: Called as on_peer(change, present) when a subscriber joins, leaves or dies.
            options: The options of Publisher.

        Raises:
            TypeError, ValueError, OSError: As for Publisher.
            ClosedError: The node is closed.
        """
        publisher = _NodePublisher.__new__(_NodePublisher)
        resolved_options = resolve_publisher_options(options)
        with _close_on_error(publisher):
            native_task = self._add_publisher(
                publisher, topic, resolved_options, {"on_peer": on_peer}
            )
            publisher._task = Task(self, native_task, publisher)
            publisher._finish_open(resolved_options["type"])
        return publisher

    def subscribe(
        self,
        topic: str,
        on_message: Callable[[Message], object] | None,
        *,
        on_lost: Callable[[int], object] | None = None,
        on_peer: PeerCallback | None = None,
        on_end: Callable[[], object] | None = None,
        on_error: Callable[[OSError], object] | None = None,
        on_deadline: Callable[[], object] | None = None,
        deadline: Duration | None = None,
        **options: Unpack[SubscriberOptions],
    ) -> Subscription:
        """Subscribe to a topic with callbacks, and return the Subscription.

        Args:
            topic: The topic name.
            on_message: Called with each Message, which it may keep.
            on_lost: Called with the number of lost messages, at their position in the stream.
            on_peer: Called as on_peer(change, present) when a publisher joins, leaves or dies.
            on_end: Called at the end of the stream. Without it, the option follow defaults to True.
            on_error: Called with an OSError if a topic refuses the subscriber, or the subscription
                fails. Without it, a refusal is printed to standard error and the node keeps
                running, and a failure is raised by spin().
            on_deadline: Called each time that `deadline` passes without a message.
            deadline: The maximum expected time between messages.
            options: The options of Subscriber.

        Raises:
            TypeError, ValueError, OSError: As for Subscriber.
            ClosedError: The node is closed.
        """
        callbacks = {
            "on_message": on_message,
            "on_lost": on_lost,
            "on_peer": on_peer,
            "on_end": on_end,
            "on_error": on_error,
            "on_deadline": on_deadline,
            "deadline": deadline,
        }
        subscriber = Subscriber.__new__(Subscriber)
        subscriber.topic = _native.get_canonical_name(topic)
        with _close_on_error(subscriber):
            native_task = self._add_subscriber(
                subscriber, topic, *resolve_subscriber_options(options), callbacks
            )
        return Subscription(self, native_task, subscriber)

    def serve(
        self,
        service: str,
        handler: Callable[[Request], Any],
        *,
        on_peer: PeerCallback | None = None,
        on_end: Callable[[], object] | None = None,
        on_error: Callable[[OSError], object] | None = None,
        **options: Unpack[ServerOptions],
    ) -> Server:
        """Answer a service with a callback. Return the Server, which is closed with the node.

        Args:
            service: The service name.
            handler: Called with each Request, as in Server.serve(). Its exceptions go to the
                caller, and do not stop the node.
            on_peer: Called as on_peer(change, present) when a client joins, leaves or dies.
            on_end: Called when the server was shut down, or its service was replaced.
            on_error: Called with an OSError if receiving fails. Without it, spin() raises it.
            options: The options of Server.

        Raises:
            TypeError, ValueError, OSError: As for Server.
            ClosedError: The node is closed.
        """
        check_handler(handler)
        self._apply_defaults(options)
        server = _NodeServer(service, **options)
        callbacks = {
            "on_request": partial(run_handler, handler, service=server.service),
            "on_peer": on_peer,
            "on_end": on_end,
            "on_error": on_error,
        }
        with _close_on_error(server):
            server._task = Task(self, self._add_service_endpoint(server, callbacks), server)
        return server

    def connect(
        self,
        service: str,
        *,
        on_peer: PeerCallback | None = None,
        on_error: Callable[[OSError], object] | None = None,
        **options: Unpack[ClientOptions],
    ) -> Client:
        """Return a new Client, which is closed with the node. The node runs its calls' on_done.

        Args:
            service: The service name.
            on_peer: Called as on_peer(change, present) when a server joins, leaves or dies.
            on_error: Called with an OSError if receiving fails. Without it, spin() raises it. The
                failure of a call is its outcome, and not such an error.
            options: The options of Client.

        Raises:
            TypeError, ValueError, OSError: As for Client.
            ClosedError: The node is closed.
        """
        self._apply_defaults(options)
        client = _NodeClient(service, **options)
        callbacks = {
            "on_outcome": client._deliver_outcome,
            "on_peer": on_peer,
            "on_error": on_error,
        }
        with _close_on_error(client):
            client._task = Task(self, self._add_service_endpoint(client, callbacks), client)
        return client

    def timer(
        self,
        period: Duration,
        on_tick: Callable[[], object],
        *,
        on_missed: Callable[[int], object] | None = None,
    ) -> Task:
        """Start a periodic timer and return its Task.

        Args:
            period: The time between ticks, in seconds or as a timedelta.
            on_tick: Called at each multiple of `period` from now.
            on_missed: Called before a late on_tick(), with the number of skipped ticks.

        Raises:
            TypeError: A callback is not callable.
            ValueError, OSError: period is negative or zero, respectively.
            ClosedError: The node is closed.
        """
        if not callable(on_tick) or not (on_missed is None or callable(on_missed)):
            raise TypeError("on_tick and on_missed must be callable")

        def handle_tick(missed_count: int) -> None:
            if missed_count and on_missed:
                on_missed(missed_count)
            on_tick()

        return Task(self, self._add_timer(period, {"on_tick": handle_tick}))

    def fuse(
        self,
        inputs: Iterable[str | Input],
        on_fused: Callable[..., object],
        *,
        on_stale: Callable[[int], object] | None = None,
        on_lost: Callable[[int], object] | None = None,
        on_peer: PeerCallback | None = None,
        on_end: Callable[[], object] | None = None,
        on_error: Callable[[OSError], object] | None = None,
        on_deadline: Callable[[], object] | None = None,
        deadline: Duration | None = None,
    ) -> Fusion:
        """Combine several topics in one callback, and return the Fusion.

        Each message of the first input is combined with the newest message that each other input
        had when it was published.

        Args:
            inputs: From 2 to 8 topic names or Input objects.
            on_fused: Called with one Message argument for each input. It may keep the messages.
            on_stale: Called instead of on_fused, with the index of an input whose message is
                missing, is older than its max_age, or may have been lost from a full queue.
            on_lost, on_peer, on_end, on_deadline, deadline: As in subscribe(), for the first input.
            on_error: As in subscribe(), for any input.

        Raises:
            OSError: The number of inputs is out of range, or a topic refuses an input.
            TypeError, ValueError: As for Subscriber.
            ClosedError: The node is closed.
        """
        callbacks = {
            "on_fused": on_fused,
            "on_stale": on_stale,
            "on_lost": on_lost,
            "on_peer": on_peer,
            "on_end": on_end,
            "on_error": on_error,
            "on_deadline": on_deadline,
            "deadline": deadline,
        }
        return Fusion(self, self._add_fusion(_resolve_inputs(inputs), callbacks))

    def synchronize(
        self,
        inputs: Iterable[str | Input],
        callback: Callable[..., object],
        *,
        tolerance: Duration = 0,
        max_wait: Duration | None = 1,
        on_stale: Callable[[int], object] | None = None,
        on_lost: Callable[[int], object] | None = None,
        on_end: Callable[[], object] | None = None,
        on_error: Callable[[OSError], object] | None = None,
    ) -> Synchronizer:
        """Join several topics by source time, and return the Synchronizer.

        Args:
            inputs: From 2 to 8 topic names or Input objects.
            callback: Called with one Message argument for each input. It may keep the messages.
            tolerance: The maximum difference between the source times of a set.
            max_wait: How long a set that is within the tolerance waits for a message that may be
                nearer. None has no limit.
            on_stale: Called with the index of the input for each discarded message.
            on_lost: Called with the number of messages that any input's queue lost.
            on_end: Called when an input has ended and has no message left.
            on_error: As in subscribe(), for any input. It is also called once if an input has no
                source times, and if the topics have different clocks.

        Raises:
            OSError: The number of inputs is out of range, or a topic refuses an input.
            TypeError, ValueError: As for Subscriber, or a duration is invalid.
            ClosedError: The node is closed.
        """
        callbacks = {
            "on_fused": callback,
            "on_stale": on_stale,
            "on_lost": on_lost,
            "on_end": on_end,
            "on_error": on_error,
        }
        return Synchronizer(
            self, self._add_synchronizer(_resolve_inputs(inputs), callbacks, tolerance, max_wait)
        )

    def spin(self) -> None:
        """Run callbacks until the node is stopped or closed.

        Raises:
            Exception: A callback raised it.
            OSError: A task without on_error failed permanently.
        """
        while self._run_iteration(None):
            pass

    async def spin_async(self) -> None:
        """Run callbacks in the running event loop. It ends and raises as spin() does."""
        while self._run_iteration(0):
            await self._waiter.wait_until_ready(self, None)

    def close(self) -> None:
        """Stop the node, remove its tasks and close its endpoints.

        A callback that is running in another thread may finish after this returns.
        """
        super().close()
        for task in self._tasks.copy():
            task.remove()

    def _apply_defaults(self, options: ServiceOptions) -> None:
        if options.get("node") is None:
            options["node"] = self.name
        if options.get("domain") is None:
            options["domain"] = self.domain

    def _run_iteration(self, timeout: float | None) -> bool:
        """Call spin_once(), and return whether the node is still running."""
        try:
            self.spin_once(timeout)
        except _native.ClosedError:
            # Closing the node also closes its publishers, which a callback may be using.
            if not self.closed:
                raise
        return self.ok()


def _resolve_inputs(inputs: Iterable[str | Input]) -> tuple[tuple[Any, ...], ...]:
    if isinstance(inputs, str):
        raise TypeError(f"inputs must be a list of topics, not the string {inputs!r}")
    return tuple((Input(item) if isinstance(item, str) else item)._arguments for item in inputs)


@contextmanager
def _close_on_error(endpoint: _native.Handle) -> Iterator[None]:
    """Close `endpoint` on an exception, whose traceback would otherwise keep it open."""
    try:
        yield
    except BaseException:
        _native.Handle.close(endpoint)
        raise
