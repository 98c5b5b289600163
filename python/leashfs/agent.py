"""The tools as a model calls them, and pausing for a person."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

from leashfs import _native
from leashfs._calls import asynchronous, current
from leashfs.backends import Backend, Store, handle_of, store_of
from leashfs.rules import Guard, Policy, Rules
from leashfs.types import Answer, Definition, Interrupt, InterruptOn, ToolCall, ToolResult


@dataclass(frozen=True)
class Progress:
    """How far a batch got: one result for each call, or else a question."""

    results: list[ToolResult]
    interrupt: Interrupt | None
    plan: dict[str, Any] | None
    """The paused batch, for `Agent.apply`. It holds what the reviewer sees, so keep it from the model."""


class Checkpointer:
    """Where paused batches wait. Make one with `in_memory`, `in_folder`, `in_store` or `on`."""

    def __init__(self, checkpointer: _native.Checkpointer) -> None:
        self._checkpointer = checkpointer

    @classmethod
    def in_memory(cls) -> Self:
        return cls(_native.Checkpointer.in_memory())

    @classmethod
    def in_folder(cls, folder: str | PathLike[str]) -> Self:
        """A private host folder, so that another process can resume. No mount shows it."""
        return cls(_native.Checkpointer.in_folder(folder))

    @classmethod
    def in_store(cls, store: Store) -> Self:
        """A store's namespace, apart from its files, so that any worker can resume."""
        return cls(_native.Checkpointer.in_store(store_of(store)))

    @classmethod
    def on(cls, backend: Backend) -> Self:
        return cls(_native.Checkpointer.on(handle_of(backend)))

    def forget(self, thread: str) -> None:
        """Drops what a thread holds."""
        self._checkpointer.forget(current(), thread)

    aforget = asynchronous(forget)


class Agent:
    """The file tools on a backend. A batch of calls runs in order, or pauses before any of it has run.

    An agent that could pause needs a `checkpointer`, or `caller_holds_plans` to say that you use `start`
    and `apply`. `budget` is the most bytes in a reply. With `show_images`, a read of one gives its `image`.
    """

    def __init__(
        self,
        backend: Backend,
        *,
        interrupt_on: InterruptOn | None = None,
        checkpointer: Checkpointer | None = None,
        caller_holds_plans: bool = False,
        budget: int | None = None,
        show_images: bool = False,
    ) -> None:
        guard = backend if isinstance(backend, Guard) else Guard(backend)
        store = checkpointer._checkpointer if checkpointer else None
        self._agent = _native.Agent(
            guard._guard, dict(interrupt_on or {}), store, caller_holds_plans, budget, show_images
        )

    @classmethod
    def _of(cls, agent: _native.Agent) -> Self:
        made = cls.__new__(cls)
        made._agent = agent
        return made

    def subagent(
        self, name: str, *, rules: Rules | None = None, narrow: bool = False, interrupt_on: InterruptOn | None = None
    ) -> Self:
        """An agent on the same files. What it is given replaces what it inherits, but `narrow` adds its rules."""
        policy = None if rules is None else Policy(rules)._policy
        gates = None if interrupt_on is None else dict(interrupt_on)
        return self._of(self._agent.subagent(name, policy, narrow, gates))

    def on_thread(self, thread: str) -> Self:
        """The same agent, for `start` and `apply`: `write_file` won't undo a change since this thread's last read."""
        return self._of(self._agent.on_thread(thread))

    def definitions(self) -> list[Definition]:
        """What to offer the model."""
        return self._agent.definitions()

    def run(self, thread: str, calls: Iterable[ToolCall]) -> Progress:
        """Runs a batch, or pauses it in the checkpointer. A call that fails gives a result, not an exception."""
        return Progress(**self._agent.run(current(), thread, list(calls)))

    def pending(self, thread: str) -> Interrupt | None:
        """The question that waits on a thread."""
        return self._agent.pending(current(), thread)

    def resume(self, thread: str, answer: Answer) -> Progress:
        """Answers a thread's paused batch. It pauses again if things are no longer as they were shown."""
        return Progress(**self._agent.resume(current(), thread, answer))

    def start(self, calls: Iterable[ToolCall]) -> Progress:
        """Like `run`, for a framework that stores the plan itself."""
        return Progress(**self._agent.start(current(), list(calls)))

    def apply(self, plan: dict[str, Any], answer: Answer) -> Progress:
        """Like `resume`, for a framework that stores the plan itself, and sees to it that it is applied once."""
        return Progress(**self._agent.apply(current(), plan, answer))

    arun = asynchronous(run)
    apending = asynchronous(pending)
    aresume = asynchronous(resume)
    astart = asynchronous(start)
    aapply = asynchronous(apply)
