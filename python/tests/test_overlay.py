"""The overlay and its operator's calls. The Rust tests cover their meaning; these cover the crossing."""

import asyncio
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from leashfs import Config, ConfigError, ConflictError, DeniedError, Disk, InvalidError, Overlay, State, Store

APP = "/workspace/app.py"


def paths(changes: list[Any]) -> list[str]:
    return [change["path"] for change in changes]


@pytest.fixture
def overlay(root: Path) -> Overlay:
    overlay = Overlay(Disk(root))
    overlay.edit(APP, "hello", "hi")
    overlay.write("/new.txt", b"caf\xe9\n")
    overlay.delete("/other.txt")
    return overlay


def test_changes_wait_for_a_commit(overlay: Overlay, root: Path) -> None:
    assert overlay.changes() == [
        {"path": "/new.txt", "was": None, "now": "file"},
        {"path": "/other.txt", "was": "file", "now": None},
        {"path": APP, "was": "file", "now": "file"},
    ]
    assert b"+caf\xe9\n" in overlay.diff() and b"caf" not in overlay.diff(["/workspace"])
    assert "hello" in (root / APP[1:]).read_text() and not (root / "new.txt").exists()

    assert paths(overlay.discard(["/other.txt"])) == ["/other.txt"]
    assert paths(overlay.commit()) == ["/new.txt", APP]
    assert overlay.changes() == []
    assert "hi" in (root / APP[1:]).read_text() and (root / "other.txt").exists()


@pytest.mark.parametrize("name", ["changes", "diff", "commit", "discard"])
def test_no_paths_never_means_all(overlay: Overlay, name: str) -> None:
    call, twin = getattr(overlay, name), getattr(overlay, f"a{name}")
    assert not any([call([]), call(()), call(iter([])), asyncio.run(twin([]))])
    for blank in ("", [""]):
        with pytest.raises(InvalidError, match="empty"):
            call(blank)
    assert len(overlay.changes()) == 3
    assert asyncio.run(twin())


def test_a_string_is_one_path(overlay: Overlay) -> None:
    assert paths(overlay.commit("/new.txt")) == ["/new.txt"]
    assert paths(overlay.changes()) == ["/other.txt", APP]


def test_a_change_below_stops_the_commit(overlay: Overlay, root: Path) -> None:
    assert overlay.conflicts() == []
    (root / APP[1:]).write_text("theirs\n")
    assert overlay.conflicts() == [APP]
    with pytest.raises(ConflictError, match=APP):
        overlay.commit()
    assert not (root / "new.txt").exists()


def test_snapshots_and_branches(connect: Callable[[], Store], root: Path) -> None:
    first = Overlay(Disk(root), keep_in=connect())
    first.snapshot("start")
    first.edit(APP, "hello", "first")
    asyncio.run(first.abranch("start", "second")).edit(APP, "hello", "second")

    again = Overlay(Disk(root), keep_in=connect())
    assert (again.snapshots(), again.branches()) == (["start"], ["main", "second"])
    assert b"first" in again.read_bytes(APP) and connect().ls()["items"] == []
    again.rewind("start")
    assert first.changes() == []
    again.on_branch("second").commit()
    assert "second" in (root / APP[1:]).read_text()
    again.delete_branch("second")
    again.delete_snapshot("start")
    assert (first.snapshots(), first.branches()) == ([], ["main"])


def test_changes_in_a_state_survive_json(root: Path) -> None:
    state = State()
    Overlay(Disk(root), keep_in=state).edit(APP, "hello", "hi")
    loaded = State.load(json.loads(json.dumps(state.dump())))
    assert paths(Overlay(Disk(root), keep_in=loaded).changes()) == [APP]


def test_a_configurations_overlay_and_branch(root: Path) -> None:
    mount = '[[mount]]\npath = "/work"\ntype = "overlay"\nroot = "workspace"\n'
    rule = '[[rule]]\noperations = ["read", "write"]\npaths = ["/work/.env"]\nmode = "deny"\n'
    (root / "leashfs.toml").write_text(mount + rule)
    config = Config.load("leashfs.toml")
    config.overlay().snapshot("start")
    config.overlay("/work").branch("start", "other")
    guard = config.on_branch("other").guard()
    guard.edit("/work/app.py", "hello", "hi")
    with pytest.raises(DeniedError):
        guard.read("/work/.env")

    assert config.overlay().changes() == []
    assert paths(Config.load("leashfs.toml").on_branch("other").overlay().changes()) == ["/app.py"]
    with pytest.raises(ConfigError, match="/work"):
        config.overlay("/elsewhere")
    with pytest.raises(ConfigError, match="overlay"):
        Config.starter().on_branch("other")
