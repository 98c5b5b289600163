"""Looking into a graph that is already built."""

import inspect
from collections.abc import Collection
from typing import Any

from deepagents.middleware.filesystem import _ALL_FS_TOOL_NAMES, FilesystemMiddleware
from langgraph.pregel import Pregel

from leashfs.deepagents._state import FILES
from leashfs.deepagents._supported import unsupported
from leashfs.deepagents._tools import FileTool
from leashfs.errors import ConfigError

_AGENT_NODES = {"__start__", "model", "tools", "before_agent", "before_model", "after_model", "after_agent"}


def tools(graph: object) -> dict[str, Any]:
    node = graph.nodes.get("tools") if isinstance(graph, Pregel) else None
    return getattr(node and node.bound, "tools_by_name", {})


def origin(graph: object) -> object:
    """What built it, if it is one of ours."""
    return next((tool.origin for tool in tools(graph).values() if isinstance(tool, FileTool)), None)


def has_no_files(graph: object) -> bool:
    """Whether it is a plain LangChain agent with no file tools and no subagents. Any other graph could hide some."""
    return (
        isinstance(graph, Pregel)
        and "model" in graph.nodes
        and all(node.rpartition(".")[2] in _AGENT_NODES for node in graph.nodes)
        and FILES not in graph.channels
        and tools(graph).keys().isdisjoint({*_ALL_FS_TOOL_NAMES, "task"})
        and not any(graph.get_subgraphs())
    )


def ensure_fenced(graph: object, subagents: Collection[str]) -> None:
    """Fails unless our middleware took the place of theirs, in the graph and in each of these subagents."""
    graphs = [graph]
    task = getattr(tools(graph).get("task"), "func", None)
    if getattr(task, "__module__", "").startswith("deepagents."):
        built = inspect.getclosurevars(task).nonlocals.get("subagent_graphs")  # type: ignore[arg-type]
        if built is None:
            raise unsupported("its subagents can't be inspected")
        graphs += [built[name] for name in subagents if name in built]
    for agent in graphs:
        if "FilesystemMiddleware.after_model" not in getattr(agent, "nodes", ()):
            raise unsupported("it did not take our middleware in place of its own")
        for name, tool in tools(agent).items():
            if getattr(getattr(tool, "func", None), "__module__", "") == FilesystemMiddleware.__module__:
                raise ConfigError(f"the tool `{name}` of another FilesystemMiddleware would get round the rules")
