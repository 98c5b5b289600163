"""Every subagent has rules, its own or its parent's, or is refused."""

from pathlib import Path
from typing import Any

import deepagents
import pytest
from deepagents import AsyncSubAgentMiddleware, FilesystemMiddleware, FilesystemPermission, SubAgentMiddleware
from deepagents.backends import FilesystemBackend
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

from leashfs import Config, ConfigError, Disk, Guard, Rule
from leashfs.deepagents import create_deep_agent
from scripted import APPROVE, Script, read, task, write

PARENT = [Rule.deny(["read"], ["/workspace/secrets/**"])]
OWN = [Rule.deny(["write"], ["/**"])]
INHERITED, REPLACED = ["error", "success"], ["success", "error"]


def probe() -> Script:
    return Script([read("/workspace/secrets/.token"), write("/workspace/a")])


def spec(**fields: Any) -> dict[str, Any]:
    return {"name": "helper", "description": "Helps.", **fields}


def test_the_general_purpose_one_inherits(root: Path, chat: Any) -> None:
    model = Script(task("general-purpose"), *probe().turns)
    chat(create_deep_agent(model, backend=Disk(root), permissions=PARENT)).start()
    assert model.statuses[:2] == INHERITED


@pytest.mark.filterwarnings("ignore:.*forked subagents")
@pytest.mark.parametrize("mode", ["isolated", "fork"])
@pytest.mark.parametrize(
    ("own", "expected"),
    [({}, INHERITED), ({"permissions": None}, INHERITED), ({"permissions": OWN}, REPLACED)],
)
def test_a_declared_one(root: Path, chat: Any, mode: str, own: Any, expected: list[str]) -> None:
    helper = spec(model=(inner := probe()), mode=mode, **own)
    chat(create_deep_agent(Script(task("helper")), backend=Disk(root), permissions=PARENT, subagents=[helper])).start()
    assert inner.statuses == expected


@pytest.mark.parametrize(("own", "expected"), [(None, INHERITED), (OWN, REPLACED)])
def test_a_compiled_one_and_the_one_nested_in_it(root: Path, chat: Any, own: Any, expected: list[str]) -> None:
    # It has its parent's name, which must not decide its rules.
    nested = spec(model=(inner := probe()))
    child = create_deep_agent(Script(task("helper")), backend=Disk(root), permissions=own, subagents=[nested])
    subagents = [spec(runnable=child)]
    chat(create_deep_agent(Script(task("helper")), backend=Disk(root), permissions=PARENT, subagents=subagents)).start()
    assert inner.statuses == expected


@pytest.mark.parametrize(("own", "expected"), [({}, INHERITED), ({"permissions": OWN}, REPLACED)])
def test_one_nested_through_middleware(root: Path, chat: Any, own: Any, expected: list[str]) -> None:
    backend = FilesystemBackend(root)
    nested = spec(model=(inner := probe()), tools=[], middleware=[FilesystemMiddleware(backend=backend)], **own)
    helper = spec(model=Script(task("helper")), middleware=[SubAgentMiddleware(backend=backend, subagents=[nested])])
    chat(create_deep_agent(Script(task("helper")), backend=backend, permissions=PARENT, subagents=[helper])).start()
    assert inner.statuses == expected


@pytest.mark.parametrize("is_compiled", [False, True])
def test_gates_are_inherited(root: Path, chat: Any, is_compiled: bool) -> None:
    inner = Script(write("/a"))
    helper = spec(runnable=create_deep_agent(inner, backend=Disk(root))) if is_compiled else spec(model=inner)
    settings = {"interrupt_on": {"write_file": True}, "subagents": [helper], "checkpointer": InMemorySaver()}
    paused = chat(create_deep_agent(Script(task("helper")), backend=Disk(root), **settings)).start()
    assert (len(paused.requests), (root / "a").exists()) == (1, False)
    paused.resume(APPROVE)
    assert (root / "a").exists()


REMOTE = {"graph_id": "remote"}


@pytest.mark.parametrize(
    "unfenced",
    [
        lambda: {"runnable": deepagents.create_deep_agent(Script())},
        lambda: {"runnable": RunnableLambda(lambda state: state)},
        lambda: REMOTE,
    ],
)
def test_one_that_cannot_be_fenced_is_refused(root: Path, unfenced: Any) -> None:
    with pytest.raises(ConfigError, match="can't fence the subagent `helper`"):
        create_deep_agent(Script(), permissions=PARENT, subagents=[spec(**unfenced())])
    with pytest.raises(ConfigError, match="can't fence the subagent `helper`"):
        create_deep_agent(Script(), backend=Guard(Disk(root), PARENT), subagents=[spec(**unfenced())])
    create_deep_agent(Script(), permissions=PARENT, subagents=[spec(**unfenced(), permissions=[])])
    create_deep_agent(Script(), subagents=[spec(**unfenced())])


def test_other_ways_round_are_refused(root: Path) -> None:
    class Custom(FilesystemMiddleware):
        pass

    stock_tools = type("Borrower", (AgentMiddleware,), {"tools": FilesystemMiddleware().tools[:1]})()
    bare = create_deep_agent(Script(), backend=Disk(root))
    for arguments, cause in [
        ({"subagents": [spec(middleware=[Custom()])]}, "a Custom"),
        ({"subagents": [spec(middleware=[stock_tools])]}, "`ls` of another FilesystemMiddleware"),
        ({"middleware": [FilesystemMiddleware(backend=FilesystemBackend(root))]}, "another backend"),
        ({"middleware": [FilesystemMiddleware(permissions=[FilesystemPermission(["read"], ["/a"])])]}, "other rules"),
        ({"middleware": [AsyncSubAgentMiddleware(async_subagents=[spec(**REMOTE)])]}, "remote agents"),
        ({"backend": Guard(Disk(root), PARENT), "subagents": [spec(runnable=bare)]}, "has no rules"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            create_deep_agent(Script(), permissions=PARENT, **arguments)


def test_a_plain_agent_without_files_needs_no_fence(chat: Any) -> None:
    helper = spec(runnable=create_agent(Script("Helped."), []))
    chat(create_deep_agent(model := Script(task("helper")), permissions=PARENT, subagents=[helper])).start()
    assert model.texts == ["Helped."]


def test_middleware_gets_a_backend_under_its_own_agents_rules(root: Path) -> None:
    class Consumer(AgentMiddleware):
        def bind_backend(self, backend: Any) -> None:
            self.backend = backend

    main, own = Consumer(), Consumer()
    helper = spec(permissions=OWN, middleware=[own])
    create_deep_agent(Script(), backend=Disk(root), permissions=PARENT, middleware=[main], subagents=[helper])
    assert main.backend.read("/workspace/secrets/.token").error and not main.backend.write("/a", "").error
    assert own.backend.write("/a", "").error
    with pytest.raises(ConfigError, match="different rules"):
        create_deep_agent(Script(), middleware=[own], subagents=[helper])


@pytest.mark.parametrize("name", ["helper", "general-purpose"])
def test_a_configuration_gives_rules_gates_and_subagents(root: Path, chat: Any, name: str) -> None:
    (root / "leashfs.toml").write_text(f"""
        mount = [{{path = "/", type = "disk", root = "."}}]
        rule = [{{operations = ["read"], paths = ["/workspace/secrets/**"], mode = "deny"}}]
        interrupt_on = {{write_file = true}}
        agent.{name}.rule = [{{operations = ["write"], paths = ["/**"], mode = "deny"}}]
    """)
    model = Script(*probe().turns, task(name), *probe().turns)
    subagents = [spec()] if name == "helper" else []
    graph = create_deep_agent(
        model, backend=Config.load("leashfs.toml"), subagents=subagents, checkpointer=InMemorySaver()
    )
    chat(graph).start().resume(APPROVE)
    assert model.statuses[:4] == INHERITED + REPLACED
