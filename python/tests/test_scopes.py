"""Deep Code's scopes, and commands. Those need bubblewrap."""

import asyncio
import json
import socket
from pathlib import Path
from typing import Any, get_args

import pytest

from leashfs import (
    Agent,
    ApprovalRequiredError,
    Checkpointer,
    Composite,
    ConfigError,
    DeniedError,
    Disk,
    Guard,
    InvalidError,
    Rule,
    Sandbox,
)
from leashfs.types import Executed, Scope


def test_a_command_runs_with_what_it_declares(root: Path) -> None:
    box = Sandbox(root)
    ended = box.execute("echo hi; touch made 2>/dev/null")
    assert ended == Executed(output="hi\n", omitted=0, exit_code=1, read_only=True, offline=True)
    assert asyncio.run(box.aexecute("echo hi > made", side_effects=["write-in-cwd"]))["exit_code"] == 0
    assert box.read_bytes("/made") == b"hi\n"
    assert box.execute("sleep 100", timeout=0.1)["exit_code"] is None
    assert box.execute("printf 0123456789", max_bytes=4)["omitted"] == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"timeout": -1}, "more than 0"),
        ({"side_effects": ["netwrok"]}, "did you mean `network`"),
        ({"side_effects": "network"}, "sequence"),
    ],
)
def test_bad_arguments_are_named(root: Path, options: Any, cause: str) -> None:
    with pytest.raises(InvalidError, match=cause):
        Sandbox(root).execute("true", **options)


def test_only_a_default_sandbox_executes_and_no_rule_may_cover_it(root: Path) -> None:
    with pytest.raises(DeniedError):
        Disk(root).execute("true")
    tree = Composite({"/": Sandbox(root / "workspace"), "/data": Disk(root.parent / "home")})
    with pytest.raises(ConfigError, match="/data"):
        Guard(tree, [Rule.deny(["write"], ["/**"])])
    tree.write("/data/key", "classified")
    fs = Guard(tree, [Rule.deny(["write"], ["/data/**"])])
    ended = fs.execute(f"cat app.py /data/key {root.parent}/home/key", side_effects=["read-out-cwd"])
    assert "hello" in ended["output"] and "classified" not in ended["output"]


def test_the_network_is_there_once_the_settings_grant_it(root: Path, settings: Any) -> None:
    scopes = settings(ask=["network"])
    fs = Guard(Sandbox(root), scopes=scopes)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert fs.execute(connect, side_effects=["read-in-cwd"])["exit_code"] == 1
        with pytest.raises(ApprovalRequiredError):
            fs.execute(connect, side_effects=["network"])
        scopes.allow_always(["network"])
        assert fs.execute(connect, side_effects=["network"])["exit_code"] == 0


def test_a_framework_can_ask_about_its_own_tools(root: Path, settings: Any) -> None:
    scopes = settings(deny=["mcp"], ask=["network"])
    assert [scopes.decide(it) for it in (["query-git-log"], ["network"], ["unknown", "mcp"])] == [
        "allow",
        "interrupt",
        "deny",
    ]
    assert [scopes.scope_of("write", it) for it in ("new", Path("/tmp/x"), "/usr/x")] == [
        "write-in-cwd",
        "write-in-tmp",
        "write-out-cwd",
    ]
    with pytest.raises(InvalidError, match="always asks"):
        scopes.allow_always(["unknown"])
    with pytest.raises(ConfigError, match=r"line 1.*did you mean `network`"):
        settings(deny=["netwerk"])


def test_the_type_names_the_scopes_of_the_tool(root: Path) -> None:
    [execute] = [it for it in Agent(Sandbox(root), caller_holds_plans=True).definitions() if it["name"] == "execute"]
    assert execute["parameters"]["properties"]["side_effects"]["items"]["enum"] == list(get_args(Scope))


def test_always_is_kept_in_the_project(root: Path, settings: Any) -> None:
    agent = Agent(Guard(Disk(root), scopes=settings(ask=["write-in-cwd"])), checkpointer=Checkpointer.in_memory())
    write: Any = {"name": "write_file", "args": {"file_path": "/a", "content": ""}}
    [request] = agent.run("t", [write]).interrupt["action_requests"]
    assert (request["scopes"], request["always"]) == (["write-in-cwd"], "offered")
    agent.resume("t", {"decisions": [{"type": "approve", "always": True}]})
    assert json.loads((root / ".deepcode/settings.json").read_text())["permissions"] == {
        "ask": [],
        "allow": ["write-in-cwd"],
    }
    assert agent.run("t", [write]).interrupt is None
