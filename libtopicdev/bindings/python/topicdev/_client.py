# SPDX-License-Identifier: MIT
"""Clients and their asynchronous calls. The extension implements the synchronous call."""

from __future__ import annotations

import errno
import itertools
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._array_loans import ArrayLoanMixin
from ._options import resolve_service_options
from ._service_types import ServiceType
from ._types import Type

if TYPE_CHECKING:
    from ._asyncio_client import AsyncCaller
    from ._native import Duration, Message
    from ._options import ClientOptions

DEFAULT_MAX_CALLS = 64
# Call.result() checks at this interval whether a node or an event loop has received its outcome.
RESULT_POLL_INTERVAL_S = 0.1


class Call:
    """A call that Client.start_call() has started.

    Attributes:
        id: The id of the call, which is also the `sequence` of its reply.
    """

    def __init__(self, client: Client, on_done: Callable[[Call], object] | None) -> None:
        self._client = client
        self._on_done = on_done
        self._outcome: Message | Exception | None = None
        self.id = 0

    def done(self) -> bool:
        """Return whether the client has received the outcome. This does not receive it."""
        return self._outcome is not None

    def result(self) -> Message:
        """Return the reply, waiting for the outcome if necessary. It raises as Client.call() does.

        While it waits, it receives the outcomes of other calls too, and runs their on_done.
        """
        while self._outcome is None:
            self._client._advance_calls(self)
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def cancel(self) -> None:
        """Give the call the outcome OSError with ECANCELED, unless it already has another.

        No server takes the request afterwards. One that has taken it sees is_awaited() turn False.
        """
        self._client._cancel_call(self.id)


class Client(_native.Client, ArrayLoanMixin):
    """Calls a service, which need not exist yet. It is thread-safe.

    Args:
        service: The service name. Services and topics share one name space.
        options: The keywords below.

    Keyword Args:
        type: The required types, as for Server. The default accepts any service, and uses its
            types to encode requests and to decode replies.
        max_calls: The maximum number of loans and of calls in flight, up to 1024. The default
            is 64.
        max_held: One more than the number of replies that can be read in place at a time.
        max_size: The required max_size of the service. It reserves memory for each call.
        owner: The required owner of the service, by name or id.
        weak: Whether to never keep the service alive.
        domain: The domain of the service. The default is $TOPIC_DOMAIN.
        name: The endpoint name in listings. The default is the process name.
        node: The node name in listings.

    Attributes:
        service: The service name, without leading slashes.

    Raises:
        TypeError: An option is unknown or has the wrong type.
        ValueError: An option is out of range.
        OSError: The existing service refuses the client, with EPROTOTYPE (type, or the name is that
            of a topic), EACCES (mode) or EPERM (owner). A later service refuses each call.
    """

    def __init__(self, service: str, **options: Unpack[ClientOptions]) -> None:
        resolved_options, types = resolve_service_options(options)
        self._max_calls = options.get("max_calls") or DEFAULT_MAX_CALLS
        resolved_options["max_calls"] = self._max_calls
        self._open(service, resolved_options, types or (Type(), Type()), types is not None)
        self.service = _native.get_canonical_name(service)
        self._calls_by_token: dict[int, Call] = {}
        self._tokens = itertools.count()
        self._outcome_received = threading.Condition()
        self._has_receiving_thread = False

    @property
    def type(self) -> ServiceType:
        """The declared ServiceType, or else that of the service, which is empty until it exists."""
        return ServiceType(*self._get_types())

    def start_call(
        self,
        value: Any,
        timeout: Duration | None = None,
        *,
        on_done: Callable[[Call], object] | None = None,
    ) -> Call:
        """Send a request without waiting, and return its Call.

        Args:
            value, timeout: As for call().
            on_done: Called with the Call by whatever receives its outcome: the client's node,
                receive(), Call.result() or call_async(). It is not called after close().

        Raises:
            TypeError, OSError, ClosedError: As for call(). No server has seen the request.
            ConnectionRefusedError: value needs the service's type, and no server has existed yet.
        """
        if not (on_done is None or callable(on_done)):
            raise TypeError(f"on_done must be callable, not {on_done!r}")
        call = Call(self, on_done)
        token = next(self._tokens) & sys.maxsize
        # Another thread may receive the outcome before _start_call() returns.
        self._calls_by_token[token] = call
        try:
            call.id = self._start_call(value, timeout, token)
        except BaseException:
            del self._calls_by_token[token]
            raise
        return call

    def receive(self, timeout: Duration | None = None) -> Call:
        """Wait until any call of start_call() ends, run its on_done, and return its Call.

        Args:
            timeout: The maximum wait, in seconds or as a timedelta. None has no limit.

        Raises:
            TimeoutError: No call ended in time.
            EOFError: The client is shut down, and all outcomes have been received.
            ClosedError: The client was closed before or during the call.
        """
        outcome = self._receive_outcome(timeout)
        if outcome is None:
            raise TimeoutError(errno.ETIMEDOUT, "no call has ended")
        return self._finish_call(outcome)

    def try_receive(self) -> Call | None:
        """As receive(), but return None if no call has ended. Use it when fileno() is readable."""
        outcome = self._receive_outcome(0)
        return outcome and self._finish_call(outcome)

    async def call_async(self, value: Any, timeout: Duration | None = None) -> Message:
        """Send a request and return its reply, waiting in the running event loop.

        `value`, `timeout` and the exceptions are those of call(). Cancelling the task cancels the
        call. Calls beyond max_calls wait for earlier ones, within their timeout.
        """
        return await self._async_caller.call(self, value, timeout)

    async def wait_server_async(self, timeout: Duration | None = None) -> int:
        """As wait_server(), with the same `timeout`, but wait in the running event loop."""
        from ._asyncio_client import wait_for_server

        return await wait_for_server(self, timeout)

    def close(self) -> None:
        """Cancel all calls and close the client. Calls that are blocked on it raise ClosedError.

        Closing a closed client has no effect. Received replies remain valid.
        """
        super().close()
        self._calls_by_token.clear()

    @property
    def _loan_type(self) -> Type:
        return self._get_types()[0]

    @cached_property
    def _async_caller(self) -> AsyncCaller:
        from ._asyncio_client import AsyncCaller

        return AsyncCaller(self._max_calls)

    def _finish_call(self, outcome: tuple[int, Message | Exception]) -> Call:
        call = self._store_outcome(outcome)
        if call._on_done:
            call._on_done(call)
        return call

    def _store_outcome(self, outcome: tuple[int, Message | Exception]) -> Call:
        token, result = outcome
        call = self._calls_by_token.pop(token, None)
        if call is None:
            raise _native.ClosedError("the handle is closed")
        call._outcome = result
        if self._has_receiving_thread:
            with self._outcome_received:
                self._outcome_received.notify_all()
        return call

    def _advance_calls(self, awaited: Call) -> None:
        """Receive one outcome, or wait for the thread that does so, unless `awaited` has ended."""
        call = None
        with self._outcome_received:
            if awaited.done():
                return
            if self._has_receiving_thread:
                self._outcome_received.wait(RESULT_POLL_INTERVAL_S)
                return
            self._has_receiving_thread = True
        try:
            with suppress(TimeoutError):
                if outcome := self._receive_outcome(RESULT_POLL_INTERVAL_S):
                    call = self._store_outcome(outcome)
        except EOFError:
            # After shutdown(), another receiver may have taken the last outcome.
            if self.closed:
                raise
        finally:
            with self._outcome_received:
                self._has_receiving_thread = False
                self._outcome_received.notify_all()
        if call and call._on_done:
            call._on_done(call)
