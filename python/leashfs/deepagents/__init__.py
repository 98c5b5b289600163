"""LangChain's Deep Agents on leashfs: change the import of `create_deep_agent`, and nothing else."""

from leashfs.deepagents import _supported

with _supported.hooks():
    from leashfs.deepagents._backend import LeashBackend
    from leashfs.deepagents._graph import create_deep_agent

__all__ = ["LeashBackend", "create_deep_agent"]
