"""Backends, the framework's own files, and state that belongs to one conversation."""

import base64
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import deepagents
import pytest
from deepagents import FilesystemMiddleware, HarnessProfile
from deepagents.backends import CompositeBackend, FilesystemBackend, LocalShellBackend, StateBackend, StoreBackend
from deepagents.middleware.skills import SkillsMiddleware
from deepagents.middleware.summarization import create_summarization_middleware
from langchain.agents.middleware import before_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from leashfs import Composite, Config, ConfigError, Disk, Guard, Rule, State
from leashfs.deepagents import LeashBackend, _supported, create_deep_agent
from scripted import Script, call, read, task, write

CLOSED = [Rule.deny(["read", "write"], ["/**"])]
PAUSING = [Rule.interrupt(["read", "write"], ["/**"])]


def dump() -> str:
    """Gives far too much."""
    return "".join(f"row {number}\n" for number in range(30_000))


def on_disk(root: Path) -> list[Path]:
    return sorted(root.rglob("*"))


@pytest.mark.parametrize("rules", [CLOSED, PAUSING])
def test_offloaded_results(root: Path, chat: Any, rules: list[Rule]) -> None:
    before, big = on_disk(root), call("dump")
    path = f"/large_tool_results/{big['id']}"
    model = Script(
        big,
        [
            call("read_file", file_path=path, offset=29_999),
            call("grep", pattern="row 29999", path="/large_tool_results"),
        ],
        [write(path), write("/large_tool_results/planted"), call("delete", file_path="/conversation_history")],
        "Done.",
        read(path),
    )
    settings = {"permissions": rules, "interrupt_on": {"read_file": True}, "checkpointer": InMemorySaver()}
    graph = create_deep_agent(model, [dump], backend=FilesystemBackend(root), **settings)
    assert chat(graph).start().requests == []
    assert path in model.texts[0] and "row 29999" in model.texts[1] and model.texts[2] == path
    assert model.statuses[3:] == ["error"] * 3

    chat(graph, "another").start()
    assert "no such file" in model.texts[-1]
    assert on_disk(root) == before


@pytest.mark.parametrize("is_the_users", [False, True])
def test_a_summarized_history_is_offloaded_too(root: Path, chat: Any, is_the_users: bool) -> None:
    before, model = on_disk(root), Script("The summary.", call("grep", pattern="early", path="/conversation_history"))
    model.profile = {"max_input_tokens": 20_000}
    history = [(role, "early words " * 200) for _ in range(15) for role in ("user", "ai")]
    backend = FilesystemBackend(root)
    middleware = [create_summarization_middleware(model, backend)] * is_the_users
    chat(create_deep_agent(model, backend=backend, permissions=CLOSED, middleware=middleware)).start(
        messages=[*history, ("user", "Go.")]
    )
    assert model.texts[0].startswith("/conversation_history/")
    assert on_disk(root) == before


@pytest.mark.parametrize(
    ("own", "status"),
    [({}, "success"), ({"permissions": CLOSED}, "error"), ({"permissions": CLOSED, "mode": "fork"}, "error")],
)
def test_only_a_subagent_with_the_same_rules_reads_what_was_offloaded(chat: Any, own: Any, status: str) -> None:
    big = call("dump")
    inner = Script(read(path := f"/large_tool_results/{big['id']}"))
    model = Script(big, task("helper"), read(path))
    helper = {"name": "helper", "description": "Helps.", "model": inner, **own}
    chat(create_deep_agent(model, [dump], subagents=[helper])).start()
    assert (inner.statuses[-1], model.statuses[-1]) == (status, "success")


@pytest.mark.parametrize("mode", [{}, {"mode": "fork"}])
def test_what_a_subagent_with_wider_rules_offloads_stays_with_it(chat: Any, mode: Any) -> None:
    big = call("dump")
    model = Script(task("helper"), read(f"/large_tool_results/{big['id']}"))
    helper = {"name": "helper", "description": "Helps.", "model": Script(big), "permissions": [], **mode}
    chat(create_deep_agent(model, [dump], permissions=CLOSED, subagents=[helper])).start()
    assert model.statuses == ["success", "error"]


SKILL = "---\nname: review\ndescription: Reviews with care.\n---\nThe whole method.\n"


@pytest.mark.parametrize("rules", [CLOSED, PAUSING])
@pytest.mark.parametrize("are_in_the_backend", [False, True])
def test_memory_and_skills_load(root: Path, chat: Any, rules: list[Rule], are_in_the_backend: bool) -> None:
    Disk(root).write("/[me]/AGENTS.md", "Likes tea.")
    Disk(root).write("/skills/review/SKILL.md", SKILL)
    fence = (
        {"backend": Guard(Disk(root), rules)} if are_in_the_backend else {"backend": Disk(root), "permissions": rules}
    )
    sources = {"memory": ["/[me]/AGENTS.md", "/missing.md"], "skills": ["/skills/"]}
    graph = create_deep_agent(model := Script(), **fence, **sources, checkpointer=InMemorySaver())
    chat(graph).start(pinned_skills=["review"])
    assert "Likes tea." in model.prompts[0] and "Reviews with care." in model.prompts[0]
    assert "The whole method." not in model.prompts[0]


@pytest.mark.parametrize("rules", [[], CLOSED])
@pytest.mark.parametrize("is_the_same_object", [False, True])
def test_the_users_skills_middleware_pins_only_what_the_rules_allow(
    root: Path, chat: Any, rules: list[Rule], is_the_same_object: bool
) -> None:
    Disk(root).write("/skills/review/SKILL.md", SKILL)
    backend = FilesystemBackend(root)
    skills = SkillsMiddleware(backend=backend if is_the_same_object else FilesystemBackend(root), sources=["/skills/"])
    graph = create_deep_agent(model := Script(), backend=backend, permissions=rules, middleware=[skills])
    chat(graph).start(pinned_skills=["review"])
    assert "Reviews with care." in model.prompts[0]
    assert ("The whole method." in model.prompts[0]) == (not rules)


@pytest.mark.parametrize(("parents", "own"), [([], CLOSED), (CLOSED, [])])
@pytest.mark.parametrize("how", [{"skills": ["/skills/"]}, {"mode": "fork"}])
def test_a_subagent_pins_skills_under_its_own_rules(root: Path, chat: Any, parents: Any, own: Any, how: Any) -> None:
    Disk(root).write("/skills/review/SKILL.md", SKILL)
    pin = before_agent(lambda state, runtime: {"pinned_skills": ["review"]}, name="pin")
    inner = Script()
    helper = {"name": "helper", "description": "Helps.", "model": inner, "permissions": own, "middleware": [pin], **how}
    fence = {"backend": Disk(root), "permissions": parents}
    chat(create_deep_agent(Script(task("helper")), **fence, skills=["/skills/"], subagents=[helper])).start()
    assert "Reviews with care." in inner.prompts[0]
    assert ("The whole method." in inner.prompts[0]) == (not own)


def test_a_link_takes_memory_only_where_the_rules_allow(root: Path, chat: Any) -> None:
    (root / "AGENTS.md").symlink_to("workspace/.env")
    settings = {"backend": Disk(root), "memory": ["/AGENTS.md"]}
    with pytest.raises(ValueError, match="permission_denied"):
        chat(create_deep_agent(Script(), **settings, permissions=[Rule.deny(["read"], ["/**/.env"])])).start()
    chat(create_deep_agent(model := Script(), **settings)).start()
    assert "KEY=" in model.prompts[0]


def configured() -> Config:
    Path("leashfs.toml").write_text('[[mount]]\npath = "/"\ntype = "state"\n')
    return Config.load("leashfs.toml")


@pytest.mark.parametrize(
    "backend",
    [
        lambda: None,
        StateBackend,
        State,
        lambda: Guard(Composite({"/": State()})),
        lambda: CompositeBackend(LeashBackend(State()), {}),
        configured,
        lambda: configured().guard(),
    ],
)
def test_scratch_files_stay_in_their_conversation(root: Path, chat: Any, backend: Any) -> None:
    model = Script(write("/a/b"), "Done.", read("/a/b"), "Done.", read("/a/b"))
    graph = create_deep_agent(model, backend=backend(), checkpointer=InMemorySaver())
    assert chat(graph, "one").start().files == {"/a/b": "new\n"}
    chat(graph, "two").start()
    chat(graph, "one").start()
    assert model.statuses == ["success", "error", "success"]


def test_a_state_seeds_each_conversation_once(chat: Any) -> None:
    (seed := State()).write("/dir/a", "seeded")
    model = Script(read("/dir/a"), call("delete", file_path="/dir/a"), "Done.", call("ls", path="/dir"))
    graph = create_deep_agent(model, backend=seed, checkpointer=InMemorySaver())
    assert chat(graph).start().start().files == {}
    assert "seeded" in model.texts[0] and model.texts[2] == "The directory is empty."
    assert chat(graph, "another").start().files == {"/dir/a": "seeded"}


def test_state_routes_do_not_alias_each_other(chat: Any) -> None:
    backend = CompositeBackend(StateBackend(), {"/private/": StateBackend()})
    model = Script(write("/private/a"), read("/a"))
    assert chat(create_deep_agent(model, backend=backend)).start().files == {"/private/a": "new\n"}
    assert model.statuses == ["success", "error"]


def test_no_change_to_state_files_is_lost(chat: Any) -> None:
    def edit(path: str, old: str) -> Any:
        return call("edit_file", file_path=path, old_string=old, new_string=old.upper())

    subagents = [
        {"name": "editor", "description": "Edits.", "model": Script(edit("/b", "b"))},
        {"name": "cleaner", "description": "Deletes.", "model": Script(call("delete", file_path="/c"))},
    ]
    model = Script([edit("/d/a", "x"), call("delete", file_path="/d")], [task("editor"), task("cleaner")])
    files = {path: {"content": "x b", "encoding": "utf-8"} for path in ("/d/a", "/b", "/c")}
    assert chat(create_deep_agent(model, subagents=subagents)).start(files=files).files == {"/d/a": "X b", "/b": "x B"}
    assert model.statuses[:2] == ["success", "error"]


def test_bad_arguments_go_back_to_the_model(chat: Any) -> None:
    model = Script([call("read_file", path="/a"), write("/a", "\ud800"), call("ls", self=1), write("/../a")])
    chat(create_deep_agent(model)).start()
    assert model.statuses == ["error"] * 4
    assert "file_path" in model.texts[0]


def test_a_backend_that_cannot_be_served_is_refused_by_name(root: Path) -> None:
    store = StoreBackend(namespace=lambda _: ("files",))
    for backend, name in [
        (CompositeBackend(StateBackend(), {"/memories/": store}), "StoreBackend"),
        (LocalShellBackend(root), "LocalShellBackend"),
        (FilesystemBackend(root, virtual_mode=False), "virtual_mode=False"),
    ]:
        with pytest.raises(ConfigError, match=name):
            create_deep_agent(Script(), backend=backend)


def test_tools_that_the_user_took_or_switched_off(chat: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    chat(create_deep_agent(model := Script(), middleware=[FilesystemMiddleware(tools=["read_file", "ls"])])).start()
    assert set(model.offered) == {"read_file", "ls", "task"}

    chat(create_deep_agent(model := Script(call("glob")), [tool("glob", description="Mine.")(lambda: "Mine.")])).start()
    assert model.texts == ["Mine."]

    monkeypatch.setattr("deepagents.profiles.harness.harness_profiles._HARNESS_PROFILES", {})
    deepagents.register_harness_profile("script", HarnessProfile(excluded_tools=frozenset({"write_file"})))
    chat(create_deep_agent(model := Script())).start()
    assert "edit_file" in model.offered and {"write_file", "copy", "move", "mkdir"}.isdisjoint(model.offered)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("import deepagents.backends as it; del it.FilesystemBackend._real_path", "_real_path"),
        ("import deepagents.graph as it; del it._build_default_model", "_build_default_model"),
        ("import deepagents, importlib.metadata as it; it.version = lambda _: '0.8.0'", "version 0.8.0"),
    ],
)
def test_a_missing_hook_fails_the_import(change: str, cause: str) -> None:
    code = f"{change}; import leashfs.deepagents"
    failure = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False).stderr
    assert cause in failure.splitlines()[-1] and "pip install 'deepagents>=" in failure


def test_a_middleware_that_was_not_replaced_fails_the_build(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("deepagents.graph._apply_custom_middleware", lambda base, *_, **__: base)
    with pytest.raises(ImportError, match="did not take our middleware"):
        create_deep_agent(Script())


def test_the_supported_versions_are_stated_alike() -> None:
    project, versions = Path(__file__).parents[3], f"deepagents>={_supported.OLDEST},<{_supported.TOO_NEW}"
    extras = tomllib.loads((project / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras["deepagents"] == [versions]
    assert versions in (project / "docs/deep-agents.md").read_text()


def test_a_write_does_not_undo_what_its_conversation_has_not_seen(root: Path, chat: Any) -> None:
    model = Script(read("/other.txt"), "Done.", write("/other.txt", "theirs"), "Done.", write("/other.txt"))
    graph = create_deep_agent(model, backend=Disk(root), checkpointer=InMemorySaver())
    chat(graph, "one").start()
    (root / "other.txt").write_text("meanwhile")
    chat(graph, "two").start()
    chat(graph, "one").start()
    assert (model.statuses, (root / "other.txt").read_text()) == (["success", "success", "error"], "theirs")


def test_an_image_is_shown(chat: Any) -> None:
    png = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(32)).decode()
    done = chat(create_deep_agent(Script(read("/a.png")))).start(
        files={"/a.png": {"content": png, "encoding": "base64"}}
    )
    assert done.state["messages"][2].content == [{"type": "image", "base64": png, "mime_type": "image/png"}]


def test_artifacts_root_is_heeded(root: Path, chat: Any) -> None:
    big = call("dump")
    model = Script(big, read(f"/own/large_tool_results/{big['id']}"))
    backend = CompositeBackend(FilesystemBackend(root), {}, artifacts_root="/own/")
    chat(create_deep_agent(model, [dump], backend=backend, permissions=CLOSED)).start()
    assert "row 0" in model.texts[1] and not (root / "own").exists()


def test_malformed_state_files_are_named_as_the_cause(chat: Any) -> None:
    chat(create_deep_agent(model := Script(read("/a")))).start(files={"/a": "text"})
    assert "each value in `files` must be a dict" in model.texts[0]
