"""Times the tools of `leashfs.deepagents` beside those of Deep Agents, under the same rules, and checks their replies."""

import os
import re
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import deepagents
from deepagents.backends import FilesystemBackend
from langchain.tools import ToolRuntime
from langchain_core.language_models import GenericFakeChatModel

import leashfs.deepagents

SECONDS_PER_JOB = 4
RULES = [
    deepagents.FilesystemPermission(["read", "write"], ["/workspace/.env", "/workspace/secrets/**"], "deny"),
    # Deep Agents needs the directory spelled out, or it can't search it.
    deepagents.FilesystemPermission(["read", "write"], ["/workspace", "/workspace/**"], "allow"),
    deepagents.FilesystemPermission(["read", "write"], ["/**"], "deny"),
]
SCRATCH = "/workspace/bench-scratch"
TEXT = "a line of forty bytes, with its line end\n" * 100
Tool = Callable[[str, dict[str, Any]], str]


@dataclass
class Job:
    name: str
    tool: str
    args: Callable[[int], dict[str, Any]]
    """For the call with this number."""
    essence: str
    """A regular expression for what both replies must hold alike."""


PATHS = r"/workspace/[\w/.+,-]*\w"
JOBS = [
    Job("ls, 39 entries", "ls", lambda _: {"path": "/workspace/kernel/sched"}, PATHS),
    Job("ls, 570 entries", "ls", lambda _: {"path": "/workspace/include/uapi/linux"}, PATHS),
    Job("glob `*.rs`", "glob", lambda _: {"pattern": "*.rs", "path": "/workspace"}, PATHS),
    Job("glob `Kconfig` in `drivers`", "glob", lambda _: {"pattern": "Kconfig", "path": "/workspace/drivers"}, PATHS),
    Job("grep, rare literal", "grep", lambda _: {"pattern": "kvm_arch_vcpu_ioctl_run", "path": "/workspace"}, PATHS),
    Job("read 100 lines of 4 KB", "read_file", lambda _: {"file_path": f"{SCRATCH}/read", "limit": 100}, "a line.*"),
    Job(
        "read 100 lines of 85 KB",
        "read_file",
        lambda _: {"file_path": "/workspace/kernel/fork.c", "limit": 100},
        "#include.*",
    ),
    Job("write 4 KB", "write_file", lambda n: {"file_path": f"{SCRATCH}/write", "content": f"{n}{TEXT}"}, PATHS),
    Job(
        "edit 4 KB",
        "edit_file",
        lambda n: {"file_path": f"{SCRATCH}/edit", "old_string": f"<{n}>", "new_string": f"<{n + 1}>"},
        PATHS,
    ),
]


def tools_of(create_deep_agent: Any, tree: Path) -> Tool:
    """Calls a graph's tools as its tool node does."""
    graph = create_deep_agent(
        GenericFakeChatModel(messages=iter([])), backend=FilesystemBackend(tree), permissions=RULES
    )
    tools = graph.nodes["tools"].bound.tools_by_name
    runtime: Any = ToolRuntime(state={}, context=None, config={}, stream_writer=print, tool_call_id="1", store=None)
    injected = {"runtime": runtime} if create_deep_agent is deepagents.create_deep_agent else {}

    def call(name: str, args: dict[str, Any]) -> str:
        result = tools[name].invoke({"type": "tool_call", "id": "1", "name": name, "args": args | injected})
        if result.status != "success":
            sys.exit(f"{name} failed: {result.content}")
        return str(result.content)

    return call


def medians(job: Job, sides: list[Tool]) -> list[float]:
    """Milliseconds for each side. They take turns, so a slow spell hits both alike."""
    numbers = count()
    theirs, ours = (set(re.findall(job.essence, side(job.tool, job.args(next(numbers))))) for side in sides)
    if theirs != ours or not ours:
        sys.exit(f"{job.name}: the replies disagree: {sorted(theirs ^ ours)[:10]}")
    times: list[list[float]] = [[] for _ in sides]
    end = time.monotonic() + SECONDS_PER_JOB
    while time.monotonic() < end or len(times[0]) < 11:
        for side, taken in zip(sides, times, strict=True):
            args = job.args(next(numbers))
            start = time.perf_counter()
            side(job.tool, args)
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken) for taken in times]


def main(tree: Path, only: list[str]) -> None:
    if not shutil.which("rg"):
        sys.exit("Deep Agents needs ripgrep for its fastest grep")
    sides = [tools_of(it.create_deep_agent, tree) for it in (deepagents, leashfs.deepagents)]
    scratch = tree / SCRATCH[1:]
    scratch.mkdir(exist_ok=True)
    (scratch / "read").write_text(TEXT)
    (scratch / "edit").write_text(f"<0>{TEXT}")
    print(f"deepagents {version('deepagents')}, Python {sys.version.split()[0]}, {os.cpu_count()} cores\n")
    print("| job | Deep Agents | leashfs | speed-up |\n|---|--:|--:|--:|")
    try:
        for job in (job for job in JOBS if not only or job.tool in only):
            theirs, ours = medians(job, sides)
            print(f"| {job.name} | {theirs:,.2f} ms | {ours:,.2f} ms | {theirs / ours:.2f}x |", flush=True)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "tree", sys.argv[2:])
