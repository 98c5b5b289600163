"""`LeashBackend` under Deep Agents' own `create_deep_agent`, and beside its `FilesystemBackend`."""

import asyncio
import inspect
from pathlib import Path
from typing import Any

import pytest
from deepagents import FilesystemPermission, create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from deepagents.backends.protocol import BackendProtocol

from leashfs import Composite, ConfigError, Disk, Guard, Rule, State
from leashfs.deepagents import LeashBackend
from scripted import Script, call, read, write

FILES = [
    ("/top.py", b"one\r\nTwo\r\nthree"),
    ("/.env", b"two\n"),
    ("/empty", b""),
    ("/src/app/main.py", b"two\ntwo\n"),
    ("/.github/ci.yml", b"on: push\n"),
    ("/logo.png", b"\x89PNG\x00\xff"),
]


@pytest.fixture(params=["disk", "state"])
def pair(request: pytest.FixtureRequest, tmp_path: Path) -> list[BackendProtocol]:
    for name in ("theirs", "ours"):
        (tmp_path / name).mkdir()
    ours = Disk(tmp_path / "ours") if request.param == "disk" else State()
    pair = [FilesystemBackend(tmp_path / "theirs"), LeashBackend(ours)]
    for backend in pair:
        assert [(it.path, it.error) for it in backend.upload_files(FILES)] == [(path, None) for path, _ in FILES]
    return pair


def alike(pair: list[BackendProtocol], ask: Any) -> Any:
    theirs, ours = map(ask, pair)
    assert ours == theirs
    return ours


@pytest.mark.parametrize("pattern", ["*.py", "/*.py", "src/**/*.py", "*.yml", "**/*.yml", "*", ".env", "*.{py,png}"])
def test_glob(pair: list[BackendProtocol], pattern: str) -> None:
    for path in (None, "/src"):
        alike(pair, lambda it, path=path: sorted(match["path"] for match in it.glob(pattern, path).matches))


@pytest.mark.parametrize("window", [(0, 2000), (1, 1), (-1, 2), (0, 0), (9, 1)])
def test_read(pair: list[BackendProtocol], window: tuple[int, int]) -> None:
    alike(pair, lambda it: it.read("/top.py", *window))
    alike(pair, lambda it: it.read("/logo.png", *window))


def test_the_rest_of_the_contract(pair: list[BackendProtocol]) -> None:
    def lines(result: Any) -> Any:
        return sorted((it["path"], it["line"], it["text"].rstrip()) for it in result.matches), result.truncated

    alike(pair, lambda it: sorted((entry["path"], entry["is_dir"]) for entry in it.ls("/").entries))
    alike(pair, lambda it: lines(it.grep("two", ignore_case=True)))
    alike(pair, lambda it: lines(it.grep("t.o")))
    assert not alike(pair, lambda it: lines(it.grep("two", "/src", "*.py", max_count=2)))[1]
    assert alike(pair, lambda it: lines(asyncio.run(it.agrep("two", "/src", max_count=1))))[1]
    assert alike(pair, lambda it: it.edit("/src/app/main.py", "two", "2", replace_all=True)).occurrences == 2
    alike(pair, lambda it: asyncio.run(it.awrite("/top.py", "replaced")))
    alike(pair, lambda it: it.download_files(["/top.py", "/logo.png", "/missing", "/src", "/../a"]))
    alike(pair, lambda it: it.upload_files([("/src", b""), ("/../a", b""), ("/new/a", b"a")]))
    alike(pair, lambda it: it.delete("/src"))
    for failing in (
        lambda it: it.read("/src/app/main.py"),
        lambda it: it.ls("/src"),
        lambda it: it.delete("/src"),
        lambda it: it.edit("/top.py", "absent", "a"),
        lambda it: it.edit("/top.py", "e", "a"),
        lambda it: it.glob("../*"),
    ):
        assert all(failing(backend).error for backend in pair)


def test_it_inherits_no_operation_on_a_folder() -> None:
    own = vars(LeashBackend)
    assert [name for name, it in vars(FilesystemBackend).items() if inspect.isfunction(it) and name[0] != "_"]
    assert [name for name in vars(FilesystemBackend) if name[0] != "_" and name not in own] == []


@pytest.mark.parametrize("place", ["", "/route"])
def test_their_rules_hold_through_links(root: Path, chat: Any, place: str) -> None:
    (root / "key").symlink_to("workspace/.env")
    (root / "folder").symlink_to("workspace/secrets")
    (root / "dangling").symlink_to("workspace/secrets/new")
    (root / "app").symlink_to("workspace/app.py")
    (root / "other.txt").unlink()
    ours = LeashBackend(Composite({"/": Disk(root)}))
    denied = FilesystemPermission(
        ["read", "write"], [f"{place}/workspace/.env", f"{place}/workspace/secrets/**"], "deny"
    )
    (root / "workspace/secrets/token").write_text("classified")
    (root / "workspace/secrets/.token").unlink()
    model = Script(
        [read(f"{place}/key"), read(f"{place}/folder/token"), write(f"{place}/key"), write(f"{place}/dangling")],
        call("edit_file", file_path=f"{place}/key", old_string="KEY", new_string="a"),
        call("delete", file_path=f"{place}/folder/token"),
        [call("grep", pattern="class", path=f"{place}/{it}", output_mode="content") for it in ("", "key", "folder")],
        read(f"{place}/app"),
    )
    backend = CompositeBackend(StateBackend(), {f"{place}/": ours}) if place else ours
    chat(create_deep_agent(model, backend=backend, permissions=[denied])).start()
    assert model.statuses[:6] == ["error"] * 6
    assert "classified" not in model.prompts[-1] and "hello" in model.texts[-1]
    assert not (root / "workspace/secrets/new").exists()


def test_errors_tell_nothing_that_their_rules_might_deny(root: Path) -> None:
    backend = LeashBackend(Disk(root))
    assert "classified" not in str(backend.edit("/other.txt", "Classified  # TODO", "a").error)
    (root / "a\u00a0b").touch()
    assert backend.read("/a b").error == "/a b: no such file or directory (not_found)"


def test_our_rules_hold_or_are_refused(root: Path) -> None:
    backend = LeashBackend(Guard(Disk(root), [Rule.deny(["read", "write"], ["/workspace/secrets/**"])]))
    assert backend.download_files(["/workspace/secrets/.token"])[0].error == "permission_denied"
    assert backend.upload_files([("/workspace/secrets/a", b"")])[0].error == "permission_denied"
    pausing = Guard(Disk(root), [Rule.interrupt(["write"], ["/**"])])
    with pytest.raises(ConfigError, match="can't pause"):
        LeashBackend(Composite({"/deep": pausing}))


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
@pytest.mark.parametrize("odd", ["\f", "\r.", "\u2028", "\x85"])
def test_read_and_grep_count_lines_alike(tmp_path: Path, odd: str, end: str) -> None:
    backend = LeashBackend(Disk(tmp_path))
    backend.write("/a", f"a\r\n{odd}\nhit{end}")
    assert [match["line"] for match in backend.grep("hit").matches] == [3]
    first, last = backend.read("/a", 0, 2), backend.read("/a", 2)
    assert (first.file_data["content"], first.next_offset) == (f"a\n{odd}\n", 2)
    assert (last.file_data["content"], last.total_lines, last.next_offset) == (f"hit{end[-1:]}", 3, None)
