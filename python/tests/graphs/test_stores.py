"""A store and an overlay under Deep Agents."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import deepagents
import pytest
from deepagents.backends import CompositeBackend, StateBackend
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from leashfs import Composite, Config, ConfigError, Disk, Guard, Overlay, Rule, State, Store
from leashfs.deepagents import LeashBackend, create_deep_agent
from scripted import APPROVE, Script, call, read, write

APP = "/workspace/app.py"


@pytest.fixture(params=["store", "overlay"])
def reopen(request: pytest.FixtureRequest, connect: Callable[[], Store], root: Path) -> Callable[[], Any]:
    return connect if request.param == "store" else lambda: Overlay(Disk(root), keep_in=connect())


@pytest.mark.parametrize("place", ["", "/memories"])
def test_as_a_plain_backend(reopen: Any, chat: Any, root: Path, place: str) -> None:
    ours = LeashBackend(reopen())
    backend = CompositeBackend(StateBackend(), {f"{place}/": ours}) if place else ours
    model = Script(
        write(f"{place}/likes.md", "tea\n"),
        call("edit_file", file_path=f"{place}/likes.md", old_string="tea", new_string="coffee"),
        call("ls", path=f"{place}/"),
        call("glob", pattern="*.md"),
        call("grep", pattern="coffee"),
        read(f"{place}/likes.md"),
    )
    chat(deepagents.create_deep_agent(model, backend=backend)).start()
    assert model.statuses == ["success"] * 6
    assert all(f"{place}/likes.md" in text for text in model.texts[2:5]) and "coffee" in model.texts[5]
    assert reopen().read_bytes("/likes.md") == b"coffee\n" and not (root / "likes.md").exists()


@pytest.mark.parametrize(
    ("place", "mounted"),
    [
        ("", lambda it: it),
        ("/memories", lambda it: Composite({"/": State(), "/memories": it})),
        ("/memories", lambda it: CompositeBackend(StateBackend(), {"/memories/": LeashBackend(it)})),
    ],
    ids=["alone", "our composite", "their composite"],
)
def test_one_graph_pauses_and_another_resumes(reopen: Any, chat: Any, place: str, mounted: Any) -> None:
    model, saver = Script(write(f"{place}/likes.md", "tea\n"), read(f"{place}/likes.md")), InMemorySaver()

    def worker() -> Any:
        rules = [Rule.interrupt(["write"], [f"{place}/likes.md"])]
        return chat(create_deep_agent(model, backend=mounted(reopen()), permissions=rules, checkpointer=saver))

    assert "+tea" in worker().start().requests[0]["description"]
    assert reopen().glob("*.md")["items"] == []
    assert worker().resume(APPROVE).files == {}
    assert "tea" in model.texts[1] and reopen().read_bytes("/likes.md") == b"tea\n"


def test_a_state_below_an_overlay_stays_the_operators(chat: Any) -> None:
    below = State()
    overlay = Overlay(below)
    chat(create_deep_agent(Script(write("/a")), backend=overlay)).start()
    assert below.ls()["items"] == []
    overlay.commit()
    assert below.read_bytes("/a") == b"new\n"


def test_a_configurations_branch(root: Path, chat: Any) -> None:
    (root / "leashfs.toml").write_text('[[mount]]\npath = "/"\ntype = "overlay"\nroot = "."\nurl = "state"\n')
    config = Config.load("leashfs.toml")
    config.overlay().snapshot("start")
    branch = config.overlay().branch("start", "fix")
    chat(create_deep_agent(Script(write(APP)), backend=config.on_branch("fix"))).start()
    assert config.overlay().changes() == [] and branch.read_bytes(APP) == b"new\n"
    assert "hello" in (root / APP[1:]).read_text()


def test_rules_below_an_overlay_bar_a_foreign_subagent(root: Path) -> None:
    graph = StateGraph(MessagesState).add_node("idle", lambda _: {}).add_edge(START, "idle").compile()
    subagents = [{"name": "foreign", "description": "Anything.", "runnable": graph}]
    create_deep_agent(Script(), backend=Overlay(Disk(root)), subagents=subagents)
    guarded = Guard(Disk(root), [Rule.deny(["read"], ["/other.txt"])])
    with pytest.raises(ConfigError, match="foreign"):
        create_deep_agent(Script(), backend=Overlay(guarded), subagents=subagents)
