"""Async twins of blocking methods, and their cancellation."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from leashfs._native import Call

P = ParamSpec("P")
T = TypeVar("T")

_AWAITED: ContextVar[Call | None] = ContextVar("leashfs_call", default=None)


def current() -> Call:
    """The call that an awaiting task would cancel, or else a new one."""
    return _AWAITED.get() or Call()


def asynchronous(blocking: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Runs `blocking` on a worker thread. Cancelling the task stops the operation too."""

    @wraps(blocking)
    async def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        call = Call()

        def work() -> T:
            _AWAITED.set(call)
            return blocking(*args, **kwargs)

        try:
            return await asyncio.to_thread(work)
        except asyncio.CancelledError:
            call.cancel()
            raise

    return twin
