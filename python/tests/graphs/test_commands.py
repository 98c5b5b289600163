"""A sandbox and Deep Code's scopes in a graph. Commands need bubblewrap."""

from pathlib import Path
from typing import Any

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from leashfs import Composite, Config, ConfigError, Disk, Guard, Rule, Sandbox, State
from leashfs.deepagents import LeashBackend, create_deep_agent
from scripted import APPROVE, Script, call, read, task, write

ALWAYS = {**APPROVE, "always": True}
INSIDE = {"allow": ["read-in-cwd", "write-in-cwd", "query-git-log"], "defaultMode": "askAll"}


def execute(command: str, *side_effects: str) -> Any:
    return call("execute", command=command, side_effects=list(side_effects))


def graph(model: Script, backend: Any, **others: Any) -> Any:
    return create_deep_agent(model, backend=backend, checkpointer=InMemorySaver(), **others)


def test_a_command_runs_and_an_undeclared_one_waits(root: Path, chat: Any) -> None:
    model = Script(execute("echo hi > made", "write-in-cwd"), execute("cat made"))
    paused = chat(graph(model, Sandbox(root))).start()
    assert "execute" in model.offered
    [request] = paused.requests
    assert request["scopes"] == ["unknown"] and request["description"].endswith("\n\ncat made")
    with pytest.raises(ValueError, match="not offered"):
        paused.resume(ALWAYS)
    paused.resume(APPROVE)
    assert model.texts[1].startswith("hi\n")


@pytest.mark.parametrize("in_a_subagent", [False, True])
def test_one_always_holds_for_a_new_graph(root: Path, chat: Any, settings: Any, in_a_subagent: bool) -> None:
    scopes = settings(**INSIDE)

    def start(*turns: Any) -> Any:
        model = Script(*[task("general-purpose")] * in_a_subagent, *turns)
        return chat(graph(model, Guard(Composite({"/": Sandbox(root), "/notes": State()}), scopes=scopes))).start()

    paused = start(write("/a"), write("/b"), execute("rm a", "delete-in-cwd"))
    assert [(it["scopes"], it["always"]) for it in paused.requests] == [(["delete-in-cwd"], "offered")]
    assert (root / "a").exists()
    assert paused.resume(ALWAYS).requests == []
    assert start(call("delete", file_path="/b")).requests == []
    assert not (root / "a").exists() and not (root / "b").exists()


def test_always_is_refused_where_no_scope_asks(root: Path, chat: Any, settings: Any) -> None:
    def mail() -> str:
        """Sends mail."""
        return "Sent."

    model, gates = Script([call("mail"), write("/a")]), {"mail": True, "write_file": True}
    paused = chat(graph(model, Guard(Disk(root), scopes=settings()), tools=[mail], interrupt_on=gates)).start()
    assert "interrupt_on" in paused.requests[1]["always"]["not_offered"]
    for decisions in [(ALWAYS, APPROVE), (APPROVE, ALWAYS)]:
        with pytest.raises(ValueError, match="not offered"):
            paused.resume(*decisions)
    paused.resume(APPROVE, APPROVE)
    assert model.statuses == ["success"] * 2


def test_an_always_that_cannot_be_kept_fails_its_call_and_is_not_used_later(
    root: Path, chat: Any, settings: Any
) -> None:
    model = Script(write("/a"))
    paused = chat(graph(model, Guard(Disk(root), scopes=settings(defaultMode="askAll")))).start()
    (root / ".deepcode/settings.json").write_text("{")
    assert paused.resume(ALWAYS).requests == []
    assert model.statuses == ["error"] and "settings.json, line 1" in model.texts[0]
    assert "pending" not in model.texts[0] and not (root / "a").exists()


def test_a_gate_on_writes_holds_for_commands(root: Path, chat: Any) -> None:
    model = Script(execute("touch made", "write-in-cwd"))
    chat(graph(model, Sandbox(root), interrupt_on={"write_file": True})).start().resume({"type": "reject"})
    assert model.statuses == ["error"] and not (root / "made").exists()


@pytest.mark.parametrize("listed", ["deny", "ask"])
def test_scopes_spare_the_frameworks_own_files(root: Path, chat: Any, settings: Any, listed: str) -> None:
    def big() -> str:
        """Says much."""
        return "line\n" * 30_000

    Disk(root).write("/AGENTS.md", "Be brief.")
    Disk(root).write("/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up.\n---\n")
    backend = Guard(Sandbox(root), scopes=settings(**{listed: ["read-in-cwd", "write-in-cwd"]}))
    model = Script(said := call("big"), read(f"/large_tool_results/{said['id']}"))
    memory = ["/AGENTS.md"]
    assert chat(graph(model, backend, tools=[big], memory=memory, skills=["/skills/"])).start().requests == []
    assert "Be brief." in model.prompts[0] and "Tidies up." in model.prompts[0]
    assert model.statuses == ["success"] * 2 and not (root / "large_tool_results").exists()


def test_a_configuration_brings_both(root: Path, chat: Any, settings: Any) -> None:
    settings(deny=["network"])
    (root / "leashfs.toml").write_text(
        "[deepcode]\nproject = '.'\n[[mount]]\npath = '/'\ntype = 'sandbox'\nroot = '.'\n"
    )
    model = Script(execute("true", "network"), execute("ls", "read-in-cwd"), read("/.deepcode/settings.json"))
    chat(graph(model, Config.discover(root))).start()
    assert model.statuses == ["error", "success", "error"]


def test_what_could_not_hold_is_refused(root: Path, settings: Any) -> None:
    auditor = {"name": "auditor", "description": "Reads.", "permissions": [Rule.deny(["write"], ["/**"])]}
    for arguments in [{"permissions": auditor["permissions"]}, {"subagents": [auditor]}]:
        with pytest.raises(ConfigError, match="a shell escapes path rules"):
            graph(Script(), Sandbox(root), **arguments)
    with pytest.raises(ConfigError, match="can't pause"):
        LeashBackend(Guard(Disk(root), scopes=settings()))
