"""`create_deep_agent`, and putting a fence around each agent that it builds."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import deepagents
from deepagents import AsyncSubAgentMiddleware, FilesystemMiddleware, SubAgentMiddleware
from deepagents._models import resolve_model
from deepagents.backends.protocol import BackendConsumer, BackendProtocol
from deepagents.graph import _build_default_model
from deepagents.middleware.filesystem import _ALL_FS_TOOL_NAMES
from deepagents.middleware.skills import SkillsMiddleware
from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
from deepagents.profiles.harness.harness_profiles import _harness_profile_for_model
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from leashfs import _native
from leashfs.backends import Backend
from leashfs.config import Config
from leashfs.deepagents import _compiled, _framework
from leashfs.deepagents._fence import Fence, Tree
from leashfs.deepagents._middleware import Leash
from leashfs.errors import ConfigError
from leashfs.rules import Policy, Rules

Spec = Mapping[str, Any]
Graph = CompiledStateGraph[Any, Any, Any, Any]

_DECLARE_REMOTE = 'to run them without rules, list them in `subagents=` with `"permissions": []`'


def create_deep_agent(
    model: str | BaseChatModel | None = None,
    tools: Sequence[Any] | None = None,
    *,
    backend: Backend | Config | BackendProtocol | None = None,
    permissions: Rules | None = None,
    interrupt_on: Mapping[str, Any] | None = None,
    **others: Any,
) -> Graph:
    """Deep Agents' `create_deep_agent`, with leashfs's tools and guard in place of its filesystem middleware.

    `backend` is a leashfs backend or `Config`, or a `FilesystemBackend`, `StateBackend` or `CompositeBackend`.
    `permissions` are `FilesystemPermission` objects or leashfs rules. All other arguments are as theirs.
    Raises `ConfigError` for what it can't serve or fence.
    """
    return _Assembly(
        Fence.of(Tree(backend), permissions, interrupt_on), {"model": model, "tools": tools, **others}
    ).graph()


class _Assembly:
    def __init__(self, fence: Fence, arguments: Spec) -> None:
        self._fence, self._arguments = fence, arguments
        self._consumers: dict[int, tuple[BackendConsumer, Fence]] = {}

    def graph(self) -> Graph:
        arguments, specs = self._arguments, list(self._arguments.get("subagents") or ())
        general = GENERAL_PURPOSE_SUBAGENT["name"]
        if general in self._fence.tables() and all(spec["name"] != general for spec in specs):
            specs.insert(0, {**GENERAL_PURPOSE_SUBAGENT, "skills": arguments.get("skills")})

        fence, leash, middleware = self._fenced(self._fence, arguments)
        subagents = [self._subagent(spec, fence, leash, is_declared=True) for spec in specs]
        if all(spec["name"] != general for spec in specs):
            # It runs on the main agent's middleware.
            leash.fenced_subagents.add(general)
        for tool in leash.tools:
            tool.origin = self

        handle = _framework.handle(fence, [*(arguments.get("memory") or ()), *(arguments.get("skills") or ())])
        graph = deepagents.create_deep_agent(
            **{**arguments, "middleware": middleware, "subagents": subagents, "backend": handle}
        )
        for consumer, own in self._consumers.values():
            consumer.bind_backend(_framework.handle(own))
        _compiled.ensure_fenced(graph, leash.fenced_subagents)
        return graph

    def _fenced(self, fence: Fence, spec: Spec) -> tuple[Fence, Leash, list[AgentMiddleware[Any, Any, Any]]]:
        """An agent's middleware, with ours in front."""
        given = list(spec.get("middleware") or ())
        stock = _stock_middleware(given, fence)
        if stock and stock._permissions:
            if any(fence.permissions or ()) and list(fence.permissions or ()) != list(Policy(stock._permissions)):
                raise ConfigError(
                    "a FilesystemMiddleware has other rules than its agent; give them in `permissions` alone"
                )
            fence = replace(fence, permissions=Policy(stock._permissions))
        others = [it for it in given if it is not stock]
        inherited = self._arguments.get("middleware") or () if spec.get("mode") == "fork" else ()
        beside = [it for it in [*inherited, *others] if not isinstance(it, FilesystemMiddleware)]
        for consumer in (it for it in beside if isinstance(it, BackendConsumer)):
            _, first = self._consumers.setdefault(id(consumer), (consumer, fence))
            if (first.permissions, first.table) != (fence.permissions, fence.table):
                raise ConfigError(
                    f"one {type(consumer).__name__} serves agents with different rules; give each its own"
                )
        leash = Leash(fence, _framework.handle(fence), self._withheld(spec, beside, stock), stock)
        own = [self._with_fenced_subagents(_framework.rehoused(it, fence), fence, leash) for it in others]
        return fence, leash, [leash, *own]

    def _withheld(
        self, spec: Spec, middleware: Sequence[Any], stock: FilesystemMiddleware[Any, Any] | None
    ) -> set[str]:
        """The names of tools that the user has taken for their own, or has switched off."""
        model = spec.get("model", self._arguments["model"])
        resolved = _build_default_model() if model is None else resolve_model(model)
        tools = [*(spec.get("tools", self._arguments["tools"]) or ())]
        tools += [tool for it in middleware for tool in getattr(it, "tools", ())]
        names = {FilesystemMiddleware._tool_name(tool) or getattr(tool, "__name__", "") for tool in tools}
        names |= _harness_profile_for_model(resolved, model if isinstance(model, str) else None).excluded_tools
        if stock and stock._enabled_tools is not None:
            names |= _ALL_FS_TOOL_NAMES - stock._enabled_tools
        # A tool such as `move` would be a way round those, and round a gate in the user's own middleware.
        gated = {tool for it in middleware if isinstance(it, HumanInTheLoopMiddleware) for tool in it.interrupt_on}
        closed = names | gated
        return names | {heir for heir, kin in _native.heirs().items() if heir not in gated and closed & set(kin)}

    def _with_fenced_subagents(self, middleware: Any, fence: Fence, leash: Leash) -> Any:
        if isinstance(middleware, AsyncSubAgentMiddleware) and fence.restricts():
            raise ConfigError(f"leashfs can't fence the remote agents of an AsyncSubAgentMiddleware; {_DECLARE_REMOTE}")
        if not isinstance(middleware, SubAgentMiddleware):
            return middleware
        fenced = copy(middleware)
        fenced._subagents = [self._subagent(spec, fence, leash, is_declared=False) for spec in middleware._subagents]
        # Its setter builds the `task` tool again.
        fenced.private_state_keys = middleware.private_state_keys
        return fenced

    def _subagent(self, spec: Spec, parent: Fence, leash: Leash, *, is_declared: bool) -> Any:
        """`is_declared` if it is in `subagents=`, where it gets file tools without asking for them."""
        fence = parent.subagent(spec)
        if "runnable" in spec or "graph_id" in spec:
            return self._built_elsewhere(spec, fence, parent, leash)
        middleware = list(spec.get("middleware") or ())
        if not is_declared and not any(isinstance(it, FilesystemMiddleware) for it in middleware):
            return {**spec, "middleware": [self._with_fenced_subagents(it, fence, leash) for it in middleware]}
        leash.fenced_subagents.add(spec["name"])
        with_skills = {**spec, "middleware": [*middleware, *self._skills(spec, fence)]} if is_declared else spec
        return {**_without(spec, "permissions", "interrupt_on"), "middleware": self._fenced(fence, with_skills)[2]}

    def _skills(self, spec: Spec, fence: Fence) -> list[Any]:
        """To replace the middleware that Deep Agents would give a subagent, which reads under its parent's rules."""
        for giver in [spec, self._arguments] if spec.get("mode") == "fork" else [spec]:
            if passed := [it for it in giver.get("middleware") or () if it.name == SkillsMiddleware.__name__]:
                return [] if giver is spec else passed
            if giver.get("skills"):
                return [SkillsMiddleware(backend=fence.tree.given, sources=giver["skills"])]  # type: ignore[arg-type]
        return []

    def _built_elsewhere(self, spec: Spec, fence: Fence, parent: Fence, leash: Leash) -> Spec:
        name, runnable, origin = spec["name"], spec.get("runnable"), _compiled.origin(spec.get("runnable"))
        if runnable and isinstance(origin, _Assembly):
            own, arguments = origin._fence, origin._arguments
            if own.permissions is None:
                if spec.get("permissions") is None and parent.tree.has_rules and not own.tree.has_rules:
                    raise ConfigError(
                        f"the subagent `{name}` has no rules, and can't inherit those of another backend; "
                        "build it on the same backend, or with `permissions=`"
                    )
                own = replace(own, permissions=fence.permissions, is_isolated=fence.is_isolated or own.tree.has_rules)
            elif spec.get("permissions") is not None:
                raise ConfigError(f"the subagent `{name}` was built with rules; take `permissions` out of its entry")
            else:
                own = replace(own, is_isolated=True)
            own = replace(own, name=name, interrupt_on=own.interrupt_on or fence.gates())
            leash.fenced_subagents.add(name)
            runnable = _Assembly(own, arguments).graph().with_config(runnable.config)
            return {**_without(spec, "permissions"), "runnable": runnable}
        is_waived = fence.permissions is not parent.permissions and not any(fence.permissions or ())
        if not is_waived and (fence.restricts() or parent.restricts()) and not _compiled.has_no_files(runnable):
            raise ConfigError(
                f"leashfs can't fence the subagent `{name}`; build it with `leashfs.deepagents.create_deep_agent`, "
                'or add `"permissions": []` to its entry to run it without rules'
            )
        return _without(spec, "permissions")


def _stock_middleware(middleware: Iterable[Any], fence: Fence) -> FilesystemMiddleware[Any, Any] | None:
    """The user's own `FilesystemMiddleware`, whose settings ours takes over."""
    found = [it for it in middleware if isinstance(it, FilesystemMiddleware) or it.name == Leash.name]
    for it in found:
        if type(it) is not FilesystemMiddleware or len(found) > 1:
            raise ConfigError(
                f"leashfs can't fence the file tools of a {type(it).__name__}; take it out of `middleware`"
            )
        if not fence.tree.is_behind(it.backend):
            raise ConfigError("a FilesystemMiddleware has another backend than `backend=`; give both the same one")
    return found[0] if found else None


def _without(spec: Spec, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if key not in keys}
