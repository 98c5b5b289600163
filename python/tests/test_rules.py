"""Rules, analysis, agents and `leashfs.toml`."""

import asyncio
import json
from pathlib import Path

import pytest

import leashfs
from leashfs import Agent, Checkpointer, Config, Disk, Guard, Policy, Rule, State
from leashfs.types import Answer, ToolCall

WORKSPACE = [
    Rule.deny(["read", "write"], ["/workspace/.env", "/workspace/secrets/**"]),
    Rule.allow(["read", "write"], ["/workspace/**"]),
    Rule.deny(["read", "write"], ["/**"]),
]
HOLE = [WORKSPACE[1], WORKSPACE[0]]
WRITE: ToolCall = {"name": "write_file", "args": {"file_path": "/workspace/app.py", "content": "new\n"}, "id": "1"}
APPROVE: Answer = {"decisions": [{"type": "approve"}]}


def test_a_guard_shows_the_view(root: Path, tmp_path: Path) -> None:
    (root / "workspace/link").symlink_to(".env")
    fs = Guard(Disk(root), WORKSPACE, audit=tmp_path / "audit.jsonl")
    assert [it["path"] for it in fs.ls()["items"]] == ["/workspace"]
    assert [it["path"] for it in fs.grep("TODO")["items"]] == ["/workspace/app.py"]
    with pytest.raises(leashfs.DeniedError) as caught:
        fs.read("/workspace/link")
    assert caught.value.rule == "rule 1"
    assert fs.explain("read", "/workspace/link")["path"] == "/workspace/.env"
    assert json.loads((tmp_path / "audit.jsonl").read_text().splitlines()[-1])["verdict"] == "deny"


def test_analysis() -> None:
    assert list(Policy(WORKSPACE)) == WORKSPACE
    assert Policy(WORKSPACE).verdict("read", "/workspace/secrets/.token") == ("deny", "rule 1")
    assert Policy(WORKSPACE).check() == []
    assert Policy(HOLE).check()[0]["help"].startswith("move rule 2 above rule 1")
    assert Policy(WORKSPACE).compare(WORKSPACE[1:]) != []
    assert Policy(WORKSPACE[1:]).compare(WORKSPACE) == []
    with pytest.raises(leashfs.ConfigError, match="hole"):
        Guard(State(), HOLE)
    assert Guard(State(), HOLE, allow_holes=True).explain("read", "/workspace/.env")["overridden"] == ["rule 2"]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"operations": ["read"], "paths": "/a", "mode": "deny"}, "expected a sequence"),
        ({"operations": ["reed"], "paths": ["/a"], "mode": "deny"}, "did you mean `read`"),
        ({"operations": ["read"], "paths": ["a"], "mode": "deny"}, "/"),
        ({"operations": ["read"], "paths": ["/a"]}, "`mode`"),
        ("/a", "is no rule"),
    ],
)
def test_a_bad_rule_is_refused(rule: dict[str, object], cause: str) -> None:
    with pytest.raises(leashfs.ConfigError, match=cause):
        Policy([rule])


def test_an_approval_covers_what_was_shown(root: Path) -> None:
    fs = Guard(Disk(root), [Rule.interrupt(["write"], ["/workspace/**"])])
    with pytest.raises(leashfs.ApprovalRequiredError):
        fs.write("/workspace/app.py", "")
    with pytest.raises(leashfs.ConfigError, match="checkpointer"):
        Agent(fs)

    agent = Agent(fs, checkpointer=Checkpointer.in_memory())
    asked = agent.run("t", [WRITE]).interrupt
    assert asked and asked == agent.pending("t")
    assert "+new" in (asked["action_requests"][0]["preview"] or "")
    with pytest.raises(leashfs.InvalidError, match="1 expected"):
        agent.resume("t", {"decisions": []})
    (root / "workspace/app.py").write_text("meanwhile\n")
    assert "-meanwhile" in str(agent.resume("t", APPROVE).interrupt)
    assert asyncio.run(agent.aresume("t", APPROVE)).results[0]["id"] == "1"
    assert (root / "workspace/app.py").read_text() == "new\n"


def test_a_plan_survives_json() -> None:
    fs = State()
    agent = Agent(fs, interrupt_on={"write_file": True}, caller_holds_plans=True)
    plan = json.loads(json.dumps(agent.start([WRITE]).plan))
    assert agent.apply(plan, APPROVE).results[0]["content"] == "Wrote 4 bytes to /workspace/app.py."
    assert fs.read_bytes("/workspace/app.py") == b"new\n"


def test_subagents_replace_or_narrow(root: Path) -> None:
    parent = Agent(Guard(Disk(root), WORKSPACE))
    read: ToolCall = {"name": "read_file", "args": {"file_path": "/other.txt"}}

    def failures(agent: Agent) -> list[bool]:
        return ["error" in result for result in agent.run("t", [WRITE, read]).results]

    read_only = [Rule.deny(["write"], ["/**"])]
    assert failures(parent.subagent("heir")) == [False, True]
    assert failures(parent.subagent("own", rules=read_only)) == [True, False]
    assert failures(parent.subagent("both", rules=read_only, narrow=True)) == [True, True]


def test_a_configuration(root: Path) -> None:
    assert Config.discover(root) is None
    with pytest.raises(leashfs.DeniedError):
        Config.starter(root).guard().read("/workspace/.env")

    file = root / "leashfs.toml"
    file.write_text('[[mount]]\npath = "/"\ntype = "disk"\nroot = "."\n[interrupt_on]\nwrite_file = true\n')
    assert Config.load(file).agent().run("t", [WRITE]).interrupt
    assert Config.load(file).agent().resume("t", APPROVE).results
    assert (root / "workspace/app.py").read_text() == "new\n"
    with pytest.raises(leashfs.ConfigError, match="would ignore this gate"):
        Config.load(file).guard()

    file.write_text('[[mount]]\npath = "/"\ntype = "dsk"\n')
    with pytest.raises(leashfs.ConfigError, match="did you mean `disk`"):
        Config.load(file)
