# SPDX-License-Identifier: MIT
"""The asyncio state of a handle."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from ._asyncio import Waiter


class AsyncMixin:
    """Creates a Waiter, and imports asyncio, when a coroutine first waits for the handle."""

    _waits_for_writable: ClassVar[bool] = False
    _needs_polling: ClassVar[bool] = False

    @cached_property
    def _waiter(self) -> Waiter:
        from ._asyncio import Waiter

        return Waiter(
            waits_for_writable=self._waits_for_writable, needs_polling=self._needs_polling
        )
