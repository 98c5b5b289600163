"""From `backend=`, `permissions=` and `interrupt_on=` to the guard of each agent."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend

from leashfs.backends import Backend, Composite, Disk, State
from leashfs.config import Config
from leashfs.deepagents._backend import LeashBackend
from leashfs.deepagents._state import FILES, Keeper
from leashfs.errors import ConfigError
from leashfs.overlay import Overlay
from leashfs.rules import Guard, Policy, Rules


class Tree:
    """What `backend=` stands for, with each state mount moved into the conversation."""

    def __init__(self, backend: object) -> None:
        self.given = StateBackend() if backend is None else backend
        self.keepers: list[Keeper] = []
        self.artifacts_root = backend.artifacts_root if isinstance(backend, CompositeBackend) else "/"
        self.config = backend._swapping_states(self._keep, "") if isinstance(backend, Config) else None
        ours = self.configured(None) or _converted(self.given)._swapping_states(self._keep, "")
        self.has_rules = _holds_a_guard(ours)
        self.guard = ours if isinstance(ours, Guard) else Guard(ours)
        if len(self.keepers) == 1:
            # As in Deep Agents, whose keys are relative to the route.
            self.keepers[0].prefix = ""

    def configured(self, table: str | None) -> Guard | None:
        return Guard._of(self.config._config.guard_for(table)) if self.config else None

    def is_behind(self, backend: object) -> bool:
        """Whether a middleware's backend is the one that `backend=` gave."""
        return backend is self.given or {type(backend), type(self.given)} == {StateBackend}

    def _keep(self, state: State, mount: str) -> Backend:
        self.keepers.append(Keeper(FILES, mount, seed=state))
        return self.keepers[-1].backend()


def _holds_a_guard(backend: Backend) -> bool:
    if isinstance(backend, Composite):
        return any(map(_holds_a_guard, backend.mounts.values()))
    if isinstance(backend, Overlay) and backend._below:
        return _holds_a_guard(backend._below)
    return isinstance(backend, Guard)


def _converted(backend: Any) -> Backend:
    """Exact types only: a subclass may do anything, such as run commands."""
    kind = type(backend)
    if isinstance(backend, Backend):
        return backend
    if kind is LeashBackend:
        return _converted(backend.backend)
    if kind is StateBackend:
        return State()
    if kind is CompositeBackend:
        routes = {path: _converted(route) for path, route in backend.routes.items()}
        return Composite(routes if "/" in routes else {"/": _converted(backend.default), **routes})
    if kind is FilesystemBackend and backend.virtual_mode:
        # Theirs creates it at the first write.
        backend.cwd.mkdir(parents=True, exist_ok=True)
        return Disk(backend.cwd)
    if kind is FilesystemBackend:
        raise ConfigError("a FilesystemBackend with virtual_mode=False reaches the whole host; set virtual_mode=True")
    raise ConfigError(
        f"leashfs can't serve a {kind.__name__}; `backend=` takes a leashfs backend or Config, "
        "or a FilesystemBackend, StateBackend or CompositeBackend of Deep Agents"
    )


@dataclass(frozen=True)
class Fence:
    """One agent's rules and gates. Those that come with the backend hold beside those of the arguments."""

    tree: Tree
    permissions: Policy | None
    interrupt_on: Mapping[str, Any]
    name: str | None = None
    table: str | None = None
    """The `[agent.NAME]` of the configuration that applies."""
    is_isolated: bool = False

    @classmethod
    def of(cls, tree: Tree, permissions: Rules | None, interrupt_on: Mapping[str, Any] | None) -> Self:
        return cls(tree, None if permissions is None else Policy(permissions), interrupt_on or {})

    def subagent(self, spec: Mapping[str, Any]) -> Self:
        table = spec["name"] if spec["name"] in self.tables() else self.table
        own = spec.get("permissions")
        return replace(
            self,
            permissions=self.permissions if own is None else Policy(own),
            interrupt_on=self.interrupt_on if spec.get("interrupt_on") is None else spec["interrupt_on"],
            name=spec["name"],
            table=table,
            is_isolated=own is not None or table != self.table,
        )

    def tables(self) -> list[str]:
        return self.tree.config._config.subagents() if self.tree.config else []

    def guard(self) -> Guard:
        base = self.tree.configured(self.table) or self.tree.guard
        return Guard._of(base._guard.narrowed(Policy(self.permissions or ())._policy, self.name))

    def gates(self) -> dict[str, Any]:
        configured = self.tree.config._config.interrupt_on(self.table) if self.tree.config else {}
        asking = {tool: {"allowed_decisions": allowed} for tool, allowed in configured.items() if allowed is not None}
        return {**dict.fromkeys(configured, False), **self.interrupt_on, **asking}

    def restricts(self) -> bool:
        """Whether a subagent could do harm by getting round it."""
        return self.tree.has_rules or any(self.permissions or ()) or any(self.gates().values())
