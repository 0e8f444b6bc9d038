# SPDX-License-Identifier: MIT
"""The coroutines of a Client. Imported lazily, because asyncio is slow to import."""

from __future__ import annotations

import asyncio
import errno
import math
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from ._asyncio import POLL_INTERVAL_S
from ._native import convert_to_seconds

if TYPE_CHECKING:
    from ._native import Client, Duration, Handle, Message

# The library rejects a timeout of 0.
MIN_TIMEOUT_S = 1e-9


class LoopState:
    """The calls of one client in one event loop, which share a reader of its descriptor."""

    def __init__(self, borrowed_handle: Handle, max_calls: int) -> None:
        # The descriptor must stay open while it is registered, even if the client is closed.
        self.borrowed_handle = borrowed_handle
        self.fd = borrowed_handle.fileno()
        self.free_slots = asyncio.Semaphore(max_calls)
        self.futures: set[asyncio.Future[None]] = set()
        self.user_count = 0


class AsyncCaller:
    """Runs the asynchronous calls of one client."""

    def __init__(self, max_calls: int) -> None:
        self.max_calls = max_calls
        self.states: dict[asyncio.AbstractEventLoop, LoopState] = {}

    async def call(self, client: Any, value: Any, timeout: Duration | None) -> Message:
        loop = asyncio.get_running_loop()
        with self.watch_outcomes(client, loop) as state:
            if state.free_slots.locked() or client._needs_first_server(value):
                timeout = await _wait_until_sendable(client, state, value, timeout)
            else:
                await state.free_slots.acquire()
            try:
                return await _run_call(client, loop, state, value, timeout)
            finally:
                state.free_slots.release()

    @contextmanager
    def watch_outcomes(self, client: Any, loop: asyncio.AbstractEventLoop) -> Iterator[LoopState]:
        state = self.states.get(loop)
        if state is None:
            state = LoopState(client._borrow_handle(), self.max_calls)
            loop.add_reader(state.fd, _receive_outcomes, client, loop, state)
            self.states[loop] = state
        state.user_count += 1
        try:
            yield state
        finally:
            state.user_count -= 1
            if not state.user_count:
                del self.states[loop]
                loop.remove_reader(state.fd)
                state.borrowed_handle.close()


async def wait_for_server(client: Client, timeout: Duration | None) -> int:
    loop = asyncio.get_running_loop()
    deadline = math.inf if timeout is None else loop.time() + convert_to_seconds(timeout)
    changed = asyncio.Event()
    # An event loop cannot wait for POLLPRI, but it can wait for an epoll that does.
    with client._borrow_handle(), select.epoll() as epoll:
        epoll.register(client.peer_fileno(), select.EPOLLIN | select.EPOLLPRI | select.EPOLLET)
        loop.add_reader(epoll.fileno(), changed.set)
        try:
            while True:
                epoll.poll(0)
                changed.clear()
                try:
                    return client.wait_server(0)
                except TimeoutError:
                    if loop.time() >= deadline:
                        raise
                # Another waiter of this client may clear POLLPRI first.
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(deadline, loop.time() + POLL_INTERVAL_S)):
                        await changed.wait()
        finally:
            loop.remove_reader(epoll.fileno())


async def _wait_until_sendable(
    client: Client, state: LoopState, value: Any, timeout: Duration | None
) -> float | None:
    """Wait for the service's types and acquire a free slot. Return the remaining timeout."""
    loop = asyncio.get_running_loop()
    deadline = None if timeout is None else loop.time() + convert_to_seconds(timeout)
    try:
        async with asyncio.timeout_at(deadline):
            if client._needs_first_server(value):
                await wait_for_server(client, None)
            await state.free_slots.acquire()
    except TimeoutError:
        raise ConnectionRefusedError(
            errno.ECONNREFUSED, "no server took the request in time"
        ) from None
    return None if deadline is None else max(deadline - loop.time(), MIN_TIMEOUT_S)


async def _run_call(
    client: Any,
    loop: asyncio.AbstractEventLoop,
    state: LoopState,
    value: Any,
    timeout: Duration | None,
) -> Message:
    future = loop.create_future()
    loop_thread_id = threading.get_ident()

    def wake_task(_call: object) -> None:
        if threading.get_ident() == loop_thread_id:
            _complete_future(future)
        else:
            # The loop may have been closed after the task was cancelled.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(_complete_future, future)

    call = client.start_call(value, timeout, on_done=wake_task)
    state.futures.add(future)
    try:
        await future
    except asyncio.CancelledError:
        call.cancel()
        # The call counts towards max_calls until its outcome has been received.
        _receive_outcomes(client, loop, state)
        raise
    finally:
        state.futures.remove(future)
    reply: Message = call.result()
    return reply


def _receive_outcomes(client: Any, loop: asyncio.AbstractEventLoop, state: LoopState) -> None:
    try:
        while client.try_receive():
            pass
    except EOFError:
        # The descriptor stays readable. Call.result() reports the end to each task.
        loop.remove_reader(state.fd)
        for future in state.futures:
            _complete_future(future)


def _complete_future(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)
