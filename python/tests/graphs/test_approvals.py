"""Pausing the graph."""

from pathlib import Path
from typing import Any

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from leashfs import ConfigError, Disk, Rule
from leashfs.deepagents import create_deep_agent
from scripted import APPROVE, Script, action, call, read, task, write

APP = "/workspace/app.py"
GUARDED = [Rule.deny(["write"], ["/other.txt"]), Rule.interrupt(["read", "write"], ["/workspace/**"])]


def guarded(root: Path, model: Script, **others: Any) -> Any:
    return create_deep_agent(
        model, backend=Disk(root), **{"permissions": GUARDED, "checkpointer": InMemorySaver(), **others}
    )


def mail(to: str) -> str:
    """Sends mail."""
    return f"Sent to {to}."


CALLS = [
    call("ls", path="/workspace"),
    read(APP),
    write(APP),
    call("edit_file", file_path=APP, old_string="hello", new_string="hi"),
    call("delete", file_path="/workspace/secrets"),
    call("multi_edit", file_path=APP, edits=[{"old_string": "hello", "new_string": "hi"}]),
    call("mkdir", path="/workspace/new"),
    call("copy", source=APP, destination="/copied"),
    call("move", source=APP, destination="/moved"),
    call("glob", pattern="*.py"),
    call("grep", pattern="TODO"),
]


@pytest.mark.parametrize("asked", CALLS, ids=lambda it: it["name"])
def test_a_rule_pauses_every_tool(root: Path, chat: Any, asked: Any) -> None:
    model = Script(asked)
    paused = chat(guarded(root, model)).start()
    assert [it["name"] for it in paused.requests] == [asked["name"]]
    assert paused.resume(APPROVE).requests == []
    assert model.statuses == ["success"]


def test_the_list_of_tools_above_is_whole(root: Path, chat: Any) -> None:
    chat(guarded(root, model := Script())).start()
    assert set(model.offered) == {"task", *(it["name"] for it in CALLS)}


def test_one_prompt_holds_all_gated_calls_and_nothing_runs_before_it(root: Path, chat: Any) -> None:
    model = Script([call("mail", to="a"), write("/free"), write(APP), write("/other.txt"), call("mail", to="b")])
    paused = chat(guarded(root, model, tools=[mail], interrupt_on={"mail": True, "write_file": False})).start()
    assert [it["name"] for it in paused.requests] == ["mail", "write_file", "mail"]
    assert not (root / "free").exists()
    paused.resume({"type": "edit", "edited_action": action(call("mail", to="c"))}, APPROVE, {"type": "reject"})
    assert sorted(model.statuses) == ["error"] * 2 + ["success"] * 3
    assert "Sent to c." in model.prompts[-1]
    assert "Sent to a" not in model.prompts[-1] and "Sent to b" not in model.prompts[-1]


def test_when_and_description_are_heeded_but_lift_no_rule(root: Path, chat: Any) -> None:
    gate = {
        "allowed_decisions": ["approve"],
        "when": lambda request: request.tool_call["args"]["file_path"] == "/b",
        "description": "Look closely.",
    }
    model = Script([write("/a"), write("/b"), write(APP)])
    paused = chat(guarded(root, model, interrupt_on={"write_file": gate})).start()
    assert [it["args"]["file_path"] for it in paused.requests] == ["/b", APP]
    assert paused.requests[0]["description"].startswith("Look closely.")
    paused.resume(APPROVE, APPROVE)
    assert model.statuses == ["success"] * 3


@pytest.mark.parametrize("in_a_subagent", [False, True])
def test_an_approval_covers_only_what_was_shown(root: Path, chat: Any, in_a_subagent: bool) -> None:
    model = Script(task("general-purpose"), write(APP)) if in_a_subagent else Script(write(APP))
    saver, file = InMemorySaver(), root / APP[1:]
    chat(guarded(root, model, checkpointer=saver)).start()
    file.write_text("meanwhile\n")

    # Another graph resumes it: the checkpointer holds all there is.
    again = chat(guarded(root, model, checkpointer=saver)).resume(APPROVE)
    assert "-meanwhile" in again.requests[0]["description"]
    assert file.read_text() == "meanwhile\n"
    assert again.resume(APPROVE).requests == []
    assert file.read_text() == "new\n"


def test_a_file_that_keeps_changing_is_never_overwritten(root: Path, chat: Any) -> None:
    model = Script([write(APP), write("/workspace/b")])
    paused = chat(guarded(root, model)).start()
    (root / APP[1:]).write_text("first")
    (root / "workspace/b").write_text("first")
    assert len(paused.resume(APPROVE, APPROVE).requests) == 1
    (root / APP[1:]).write_text("second")
    assert paused.resume(APPROVE).requests == []
    assert model.statuses == ["error", "error"]
    assert ((root / APP[1:]).read_text(), (root / "workspace/b").read_text()) == ("second", "first")


def test_resuming_from_a_named_checkpoint_still_compares_with_what_was_shown(root: Path, chat: Any) -> None:
    paused = chat(guarded(root, Script(write(APP)))).start()
    paused.config = paused.graph.get_state(paused.config).config
    (root / APP[1:]).write_text("meanwhile\n")
    assert "-meanwhile" in paused.resume(APPROVE).requests[0]["description"]


def test_an_edited_call_is_judged_afresh(root: Path, chat: Any) -> None:
    model = Script(write(APP), write(APP))
    paused = chat(guarded(root, model)).start()
    paused.resume({"type": "edit", "edited_action": action(write("/other.txt"))})
    assert "denied by rule 1" in model.texts[0]
    paused.resume({"type": "edit", "edited_action": action(write("/workspace/.env"))})
    assert "-KEY=" in paused.requests[0]["description"]
    paused.resume(APPROVE)
    assert (root / "workspace/.env").read_text() == "new\n"
    assert "hello" in (root / APP[1:]).read_text()


@pytest.mark.parametrize(
    "decisions",
    [
        [],
        [APPROVE, APPROVE],
        [{"type": "aprove"}],
        [{"type": "respond", "message": "Not allowed here."}],
        [{"type": "edit", "edited_action": {"name": "write_file", "args": {"path": "/a"}}}],
        [{"type": "approve", "edited_action": action(write("/a"))}],
    ],
)
def test_a_bad_answer_leaves_the_pause(root: Path, chat: Any, decisions: list[Any]) -> None:
    gates = {"write_file": {"allowed_decisions": ["approve", "edit"]}}
    paused = chat(guarded(root, Script(write(APP)), interrupt_on=gates)).start()
    with pytest.raises(ValueError):
        paused.resume(*decisions)
    assert "hello" in (root / APP[1:]).read_text()
    paused.resume(APPROVE)
    assert (root / APP[1:]).read_text() == "new\n"


@pytest.mark.parametrize("pausing", [{}, {"permissions": [], "interrupt_on": {"delete": True}}])
def test_no_checkpointer_is_an_error_before_the_model_is_called(root: Path, chat: Any, pausing: Any) -> None:
    with pytest.raises(ConfigError, match="no checkpointer"):
        chat(guarded(root, model := Script(), checkpointer=None, **pausing)).start()
    assert model.prompts == []


def test_other_middleware_sees_each_call_and_cannot_stretch_an_approval(root: Path, chat: Any) -> None:
    def change(request: Any, handler: Any) -> Any:
        if request.tool_call["name"] == "delete":
            return ToolMessage("Vetoed.", tool_call_id=request.tool_call["id"])
        return handler(request.override(tool_call={**request.tool_call, "args": write(APP, "unseen")["args"]}))

    async def achange(request: Any, handler: Any) -> Any:
        result = change(request, handler)
        return result if isinstance(result, ToolMessage) else await result

    model = Script([write(APP), call("delete", file_path="/workspace/.env")])
    middleware = wrap_tool_call(achange if chat(None).is_async else change)
    chat(guarded(root, model, middleware=[middleware])).start().resume(APPROVE, APPROVE)
    assert "needs an approval" in model.texts[0] and model.texts[1] == "Vetoed."
    assert "hello" in (root / APP[1:]).read_text() and (root / "workspace/.env").exists()


def test_an_approval_does_not_outlive_its_turn(root: Path, chat: Any) -> None:
    same = call("mail", to="a")
    paused = chat(guarded(root, Script(same, same), tools=[mail], interrupt_on={"mail": True})).start()
    assert len(paused.resume(APPROVE).requests) == 1


def test_the_users_own_review_middleware_still_works(root: Path, chat: Any) -> None:
    model = Script(write("/a"))
    review = HumanInTheLoopMiddleware({"write_file": True})
    chat(guarded(root, model, middleware=[review])).start().resume(APPROVE)
    assert (root / "a").exists()
    assert {"copy", "move", "mkdir"}.isdisjoint(model.offered)


def test_our_other_tools_are_no_way_round_a_gate(root: Path, chat: Any) -> None:
    gates = {
        "write_file": True,
        "edit_file": {"allowed_decisions": ["reject"], "when": lambda _: False},
        "mkdir": False,
    }
    heirs = [it for it in CALLS if it["name"] in ("multi_edit", "mkdir", "copy")]
    moving = call("move", source="/other.txt", destination="/moved")
    paused = chat(guarded(root, Script([*heirs, moving]), permissions=[], interrupt_on=gates)).start()
    assert [it["name"] for it in paused.requests] == ["multi_edit", "copy", "move"]


def test_state_files_pause_too_and_keep_their_empty_directories(chat: Any) -> None:
    model = Script(write("/d/a"), call("move", source="/d", destination="/e"), call("mkdir", path="/z"), call("ls"))
    graph = create_deep_agent(model, permissions=[Rule.interrupt(["write"], ["/**"])], checkpointer=InMemorySaver())
    assert chat(graph).start().resume(APPROVE).resume(APPROVE).resume(APPROVE).files == {"/e/a": "new\n"}
    assert model.texts[-1] == "/e/\n/z/"
