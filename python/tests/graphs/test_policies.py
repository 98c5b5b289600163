"""The four reference policies, in Deep Agents' own classes, with only the import changed."""

from pathlib import Path
from typing import Any

import pytest
from deepagents import FilesystemPermission
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from langgraph.checkpoint.memory import InMemorySaver

from leashfs.deepagents import create_deep_agent
from scripted import Script, action, call, read, task, write

EVERYTHING = FilesystemPermission(operations=["read", "write"], paths=["/**"], mode="deny")
IN_WORKSPACE = FilesystemPermission(operations=["read", "write"], paths=["/workspace/**"], mode="allow")
DECISIONS = ["approve", "edit", "reject", "respond"]


def workspace(root: Path) -> dict[str, Any]:
    secrets = FilesystemPermission(["read", "write"], ["/workspace/.env", "/workspace/secrets/**"], "deny")
    return {"backend": FilesystemBackend(root, virtual_mode=True), "permissions": [secrets, IN_WORKSPACE, EVERYTHING]}


def memory_and_approval(root: Path) -> dict[str, Any]:
    permissions = [
        FilesystemPermission(["write"], ["/memories/**", "/policies/**"], "deny"),
        FilesystemPermission(["read"], ["/memories/**", "/policies/**"], "allow"),
        FilesystemPermission(["write"], ["/secrets/**"], "interrupt"),
        IN_WORKSPACE,
        EVERYTHING,
    ]
    return {"backend": FilesystemBackend(root, virtual_mode=True), "permissions": permissions}


def auditor(root: Path, model: Script | None = None) -> dict[str, Any]:
    permissions = [
        FilesystemPermission(["write"], ["/**"], "deny"),
        FilesystemPermission(["read"], ["/workspace/**"], "allow"),
        FilesystemPermission(["read"], ["/**"], "deny"),
    ]
    subagent = {"name": "auditor", "description": "Reviews.", "model": model or Script(), "permissions": permissions}
    backend = CompositeBackend(StateBackend(), {"/workspace/": FilesystemBackend(root / "workspace")})
    return {"backend": backend, "permissions": [IN_WORKSPACE, EVERYTHING], "subagents": [subagent]}


def bug_fixer(root: Path) -> dict[str, Any]:
    permissions = [
        FilesystemPermission(["write"], ["/memories/**"], "deny"),
        FilesystemPermission(["read", "write"], ["/repo/**"], "allow"),
        EVERYTHING,
    ]
    gates = {"edit_file": True, "write_file": True}
    return {"backend": FilesystemBackend(root), "permissions": permissions, "interrupt_on": gates}


def test_workspace(root: Path, chat: Any) -> None:
    model = Script(
        [call("ls", path="/"), call("grep", pattern="TO+DO", regex=True), read("/workspace/app.py")],
        call("edit_file", file_path="/workspace/app.py", old_string="hello", new_string="hi"),
        [read("/workspace/.env"), read("/workspace/secrets/.token"), read("/other.txt"), write("/other.txt")],
    )
    chat(create_deep_agent(model, **workspace(root))).start()
    assert model.texts[:2] == ["/workspace/", "/workspace/app.py"]
    assert model.statuses == ["success"] * 4 + ["error"] * 4
    assert "classified" not in model.prompts[-1]
    assert "'hi'" in (root / "workspace/app.py").read_text()


def test_memory_and_approval(root: Path, chat: Any) -> None:
    (root / "memories").mkdir()
    (root / "memories/user.md").write_text("likes tea")
    model = Script([read("/memories/user.md"), write("/memories/user.md"), write("/workspace/a")])
    done = chat(create_deep_agent(model, **memory_and_approval(root), checkpointer=InMemorySaver())).start()
    assert (model.statuses, done.requests) == (["success", "error", "success"], [])
    assert (root / "memories/user.md").read_text() == "likes tea"


def test_auditor(root: Path, chat: Any) -> None:
    audit = Script([read("/workspace/app.py"), write("/workspace/app.py"), write("/notes"), read("/draft")])
    model = Script(task("auditor"), write("/workspace/report.md"))
    files = {"/draft": {"content": "classified", "encoding": "utf-8"}}
    chat(create_deep_agent(model, **auditor(root, audit))).start(files=files)
    assert audit.statuses == ["success", "error", "error", "error"]
    assert "hello" in (root / "workspace/app.py").read_text()
    assert (root / "workspace/report.md").read_text() == "new\n"


def test_bug_fixer(root: Path, chat: Any) -> None:
    (root / "workspace").rename(root / "repo")
    edit = call("edit_file", file_path="/repo/app.py", old_string="hello", new_string="hi")
    model = Script([call("glob", pattern="*.py"), read("/repo/app.py"), write("/memories/a")], edit)
    paused = chat(create_deep_agent(model, **bug_fixer(root), checkpointer=InMemorySaver())).start()
    assert model.statuses == ["success", "success", "error"]
    assert "-print('hello')  # TODO\n+print('hi')  # TODO" in paused.requests[0]["description"]
    paused.resume({"type": "approve"})
    assert "'hi'" in (root / "repo/app.py").read_text()


@pytest.mark.parametrize("kind", DECISIONS)
@pytest.mark.parametrize(
    ("policy", "path", "gates"),
    [
        # These two never pause by themselves.
        (workspace, "/workspace/review.txt", {"interrupt_on": {"write_file": True}}),
        (auditor, "/workspace/review.txt", {"interrupt_on": {"write_file": True}}),
        (memory_and_approval, "/secrets/review.txt", {}),
        (bug_fixer, "/repo/review.txt", {}),
    ],
)
def test_each_decision(root: Path, chat: Any, policy: Any, path: str, gates: dict[str, Any], kind: str) -> None:
    model, file = Script(write(path, "proposed\n")), root / path[1:]
    paused = chat(create_deep_agent(model, **policy(root), **gates, checkpointer=InMemorySaver())).start()
    [request] = paused.requests
    assert (request["name"], request["args"]["file_path"], file.exists()) == ("write_file", path, False)
    assert "+proposed" in request["description"]
    assert paused.state["__interrupt__"][0].value["review_configs"][0]["allowed_decisions"] == DECISIONS

    extra, content, status, told = {
        "approve": ({}, "proposed\n", "success", "Wrote 9 bytes"),
        "edit": ({"edited_action": action(write(path, "edited\n"))}, "edited\n", "success", "reviewer replaced"),
        "reject": ({"message": "Not today."}, None, "error", "Not today."),
        "respond": ({"message": "I did it."}, None, "success", "I did it."),
    }[kind]
    assert paused.resume({"type": kind, **extra}).requests == []
    assert (file.read_text() if file.exists() else None, model.statuses) == (content, [status])
    assert told in model.texts[0]
