# SPDX-License-Identifier: MIT
"""Servers and their requests. The extension implements the methods that run for each request."""

from __future__ import annotations

import errno
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

from . import _native
from ._array_loans import ArrayLoanMixin
from ._async_mixin import AsyncMixin
from ._options import resolve_service_options
from ._service_types import ServiceType

if TYPE_CHECKING:
    from ._native import Duration
    from ._options import ServerOptions

# The errors of a reply. The caller has been told the cause, and the server can continue.
_REPLY_ERRNOS = (errno.EMSGSIZE, errno.EBADMSG, errno.EDQUOT, errno.ENOMEM)


class Request(_native.Request, ArrayLoanMixin):
    """A call that a Server has taken. It is also a read-only buffer of its payload.

    A request is open until reply(), reply_error() or drop(). It is dropped when it is garbage
    collected, or when its server is closed. A with statement drops it at the end of the block, or
    sends the exception that ended the block as its error.

    The payload remains valid while the request or any view of it exists, even after the reply.
    """

    __slots__ = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _class: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception):
            _send_exception(self, error)
        self.drop()

    def __repr__(self) -> str:
        return f"<topicdev.Request of {self.size} bytes from process {self.pid}>"

    def _retain_mapping(self) -> Callable[[], object]:
        return lambda: self


class Server(_native.Server, AsyncMixin):
    """Answers the calls of a service, and creates the service if necessary. It is thread-safe.

    Several servers may share a service. `for` and `async for` yield requests until the server is
    shut down or closed.

    Args:
        service: The service name. Services and topics share one name space.
        options: The keywords below.

    Keyword Args:
        type: A ServiceType, a tuple of the request type and the reply type, or one type for both.
            Each is a Type, a protobuf class, a name or None. The default is the type of an
            existing service, and otherwise untyped.
        max_size: The maximum size of a request and of a reply in bytes.
        group: The group of the service, by name or id.
        mode: The permissions of the service. Read allows calling and write allows serving.
        replace: Whether to replace a conflicting service of this user that has no server.
        weak: Whether another server may replace the service in spite of this one.
        withheld: Whether to start as if set_offered(False) had been called.
        domain: The domain of the service. The default is $TOPIC_DOMAIN.
        name: The endpoint name in listings. The default is the process name.
        node: The node name in listings.

    Attributes:
        service: The service name, without leading slashes.
        type: The ServiceType.

    Raises:
        TypeError: An option is unknown or has the wrong type.
        ValueError: An option is out of range.
        OSError: With EPROTOTYPE if the service has other types or the name is that of a topic,
            EEXIST if another option conflicts, or EACCES.
    """

    def __init__(self, service: str, **options: Unpack[ServerOptions]) -> None:
        self.type = ServiceType(*self._open(service, *resolve_service_options(options), Request))
        self.service = _native.get_canonical_name(service)

    def serve(self, handler: Callable[[Request], Any]) -> None:
        """Call `handler` for each request, until the server is shut down or closed.

        A result other than None is the reply. An Exception becomes the caller's ServerError, and
        is logged to the logger "topicdev". A request that is still open afterwards is dropped,
        unless the handler has called its defer().

        Raises:
            OSError: As for receive().
        """
        from inspect import iscoroutinefunction

        check_handler(handler)
        if iscoroutinefunction(handler):
            raise TypeError(f"handler {handler!r} is a coroutine function: use serve_async()")
        request: Request | None = None
        with suppress(EOFError):
            while True:
                request = run_handler(
                    handler, request or self.receive(), self.service, Request.reply_and_receive
                )

    async def serve_async(self, handler: Callable[[Request], Awaitable[Any]]) -> None:
        """As serve(), but await `handler`, in a new task for each request.

        After shutdown(), it waits for those tasks. Cancelling it cancels them.
        """
        import asyncio

        async def run_coroutine(request: Request) -> None:
            try:
                value = await handler(request)
            except Exception as error:
                _report_exception(request, self.service, error)
            else:
                run_handler(lambda _: value, request, self.service)

        def finish_task(request: Request, task: asyncio.Task[None]) -> None:
            if task.cancelled():
                request.drop()
            free_slots.release()

        check_handler(handler)
        # At the library's limit of open requests, further requests must stay queued.
        free_slots = asyncio.Semaphore(_native.MAX_CALLS // 2)
        try:
            async with asyncio.TaskGroup() as tasks:
                async for request in self:
                    task = tasks.create_task(run_coroutine(request))
                    task.add_done_callback(partial(finish_task, request))
                    del request, task
                    await free_slots.acquire()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def receive_async(self, timeout: Duration | None = None) -> Request:
        """Return the next Request, waiting in the running event loop.

        `timeout` and the exceptions are those of receive(). A cancelled call takes no request.
        """
        return await self._waiter.retry_call(self, self.try_receive, timeout)

    def __aiter__(self) -> Self:
        return self.__iter__()

    async def __anext__(self) -> Request:
        try:
            return await self.receive_async()
        except EOFError:
            raise StopAsyncIteration from None


def run_handler(
    handler: Callable[[Request], Any],
    request: Request,
    service: str,
    reply: Callable[[Request, Any], Any] = Request.reply,
) -> Any:
    """End `request` as Server.serve() documents. Return the result of `reply`, or else None."""
    try:
        try:
            value = handler(request)
        except Exception as error:
            _report_exception(request, service, error)
            return None
        if value is None or not request.is_open:
            return None
        try:
            return reply(request, value)
        except Exception as error:
            if not request.is_open and getattr(error, "errno", 0) not in _REPLY_ERRNOS:
                raise
            _report_exception(request, service, error)
            return None
    finally:
        if not request._is_deferred:
            request.drop()


def check_handler(handler: object) -> None:
    if not callable(handler):
        raise TypeError(f"handler must be callable, not {handler!r}")


def _send_exception(request: Request, error: Exception) -> None:
    import traceback

    # Unlike str(), this cannot raise an exception.
    text = "".join(traceback.format_exception_only(error)).rstrip()
    with suppress(_native.ClosedError):
        request.reply_error(text.replace("\0", "\\x00"))


def _report_exception(request: Request, service: str, error: Exception) -> None:
    import logging

    _send_exception(request, error)
    logging.getLogger("topicdev").error("the handler of %r failed", service, exc_info=error)
