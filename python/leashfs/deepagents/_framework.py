"""The framework's own files: what it offloads, and the memory and skills that it loads."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from deepagents.backends import CompositeBackend
from deepagents.backends.protocol import FileDownloadResponse, LsResult
from deepagents.middleware.skills import SkillsMiddleware, SkillSource
from deepagents.middleware.summarization import SummarizationMiddleware, SummarizationToolMiddleware
from langchain_core.runnables import ensure_config

from leashfs.agent import Agent
from leashfs.deepagents._backend import LeashBackend
from leashfs.deepagents._fence import Fence, Tree
from leashfs.deepagents._state import OFFLOADED, Keeper
from leashfs.rules import Guard, Rule


def offloading_places(artifacts_root: str) -> list[str]:
    return [f"{artifacts_root.rstrip('/')}/{name}" for name in ("large_tool_results", "conversation_history")]


def offloaded_reader() -> Agent:
    """The model's tools on what was offloaded."""
    return Agent(Guard(Keeper(OFFLOADED).backend(), [Rule.deny(["write"], ["/**"])]), show_images=True)


def handle(fence: Fence, sources: Sequence[SkillSource] = ()) -> CompositeBackend:
    """The backend that the framework, and any middleware that asks for one, gets in place of the user's."""
    places = offloading_places(fence.tree.artifacts_root)
    return CompositeBackend(
        _Loading(fence.guard(), [it if isinstance(it, str) else it[0] for it in sources]),
        {f"{place}/": LeashBackend(Keeper(OFFLOADED, place).backend()) for place in places},
        artifacts_root=fence.tree.artifacts_root,
    )


def rehoused(middleware: Any, fence: Fence) -> Any:
    """Moves the framework's middleware that the user built from the bare backend to the handle."""
    if isinstance(middleware, SkillsMiddleware):
        if not fence.tree.is_behind(middleware._backend):
            if not any(fence.permissions or ()):
                return middleware
            # Deep Agents applies `permissions=` to skills on any backend.
            fence = replace(fence, tree=Tree(middleware._backend), table=None)
        middleware = copy(middleware)
        middleware._backend = handle(fence, middleware.sources)
    summarizer = middleware._summarization if isinstance(middleware, SummarizationToolMiddleware) else middleware
    if isinstance(summarizer, SummarizationMiddleware) and fence.tree.is_behind(summarizer._backend):
        # In place, because a tool may hold it. It touches only what is offloaded, which no rule covers.
        summarizer._backend = handle(fence)
    return middleware


class _Unpaused(LeashBackend):
    """Takes `interrupt` rules too. What they would pause fails."""

    def __init__(self, guard: Guard) -> None:
        self.backend = guard


class _Loading(_Unpaused):
    """Under the agent's rules, except that the sources can be read as a run starts, before the model has any say."""

    def __init__(self, guard: Guard, sources: Sequence[str]) -> None:
        super().__init__(guard)
        self._sources = _Unpaused(Guard._of(guard._guard.reading_only(list(sources)))) if sources else None

    def _loader(self) -> LeashBackend | None:
        node = ensure_config().get("metadata", {}).get("langgraph_node", "")
        return self._sources if node.endswith(".before_agent") else None

    def ls(self, path: str) -> LsResult:
        listed = super().ls(path)
        if (loader := self._loader()) and not (loaded := loader.ls(path)).error:
            # A link may lead out of the sources, to where the agent's rules allow it.
            entries = {entry["path"].rstrip("/"): entry for entry in loaded.entries or ()}
            entries |= {entry["path"].rstrip("/"): entry for entry in listed.entries or () if entry.get("is_dir")}
            return LsResult(entries=list(entries.values()))
        return listed

    def _download(self, path: str) -> FileDownloadResponse:
        if (loader := self._loader()) and (loaded := loader._download(path)).error != "permission_denied":
            return loaded
        return super()._download(path)
