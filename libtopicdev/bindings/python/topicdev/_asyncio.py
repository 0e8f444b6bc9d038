# SPDX-License-Identifier: MIT
"""Waiting for a handle in an event loop. Imported lazily, because asyncio is slow to import."""

from __future__ import annotations

import asyncio
import errno
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ._native import convert_to_seconds

if TYPE_CHECKING:
    from ._native import Duration, Handle

T = TypeVar("T")

# A coroutine that never has to wait yields to the event loop after this many calls.
CALLS_PER_YIELD = 64
# The interval for checking a handle whose descriptor does not become ready on close().
POLL_INTERVAL_S = 0.1


class Waiter:
    """Retries a non-blocking call each time that the descriptor of a handle becomes ready."""

    def __init__(self, *, waits_for_writable: bool, needs_polling: bool) -> None:
        self.waits_for_writable = waits_for_writable
        self.needs_polling = needs_polling
        self.call_count = 0
        self.futures_by_loop: dict[asyncio.AbstractEventLoop, set[asyncio.Future[None]]] = {}

    async def retry_call(
        self, handle: Handle, function: Callable[[], T | None], timeout: Duration | None = None
    ) -> T:
        """Call `function` until it neither returns None nor raises TimeoutError.

        There is no suspension point after a successful call, so a cancellation loses no result.
        """
        self.call_count += 1
        if self.call_count % CALLS_PER_YIELD == 0:
            await asyncio.sleep(0)
        if (result := _try_call(function)) is not None:
            return result

        loop = asyncio.get_running_loop()
        deadline = None if timeout is None else loop.time() + convert_to_seconds(timeout)
        while result is None:
            wait_s = None if deadline is None else deadline - loop.time()
            if wait_s is not None and wait_s <= 0:
                raise TimeoutError(errno.ETIMEDOUT, "timed out")
            if self.needs_polling:
                wait_s = min(wait_s or POLL_INTERVAL_S, POLL_INTERVAL_S)
            await self.wait_until_ready(handle, wait_s)
            result = _try_call(function)
        return result

    async def wait_until_ready(self, handle: Handle, timeout_s: float | None) -> None:
        """Wait for the descriptor of `handle`, or until `timeout_s` has passed.

        An event loop has one callback for each descriptor, so all waiting coroutines share it.
        """
        loop = asyncio.get_running_loop()
        register = loop.add_writer if self.waits_for_writable else loop.add_reader
        unregister = loop.remove_writer if self.waits_for_writable else loop.remove_reader

        # The descriptor must stay open while it is registered, even if `handle` is closed.
        with handle._borrow_handle() as borrowed:
            fd = borrowed.fileno()
            futures = self.futures_by_loop.setdefault(loop, set())
            if not futures:
                register(fd, _complete_futures, futures)
            future = loop.create_future()
            futures.add(future)
            timer = None
            if timeout_s is not None:
                timer = loop.call_later(timeout_s, _complete_futures, {future})
            try:
                await future
            finally:
                futures.remove(future)
                if timer:
                    timer.cancel()
                if not futures:
                    del self.futures_by_loop[loop]
                    unregister(fd)


def _complete_futures(futures: set[asyncio.Future[None]]) -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)


def _try_call(function: Callable[[], T | None]) -> T | None:
    try:
        return function()
    except TimeoutError:
        return None
