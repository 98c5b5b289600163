"""Backends, operations and errors. The Rust tests cover their meaning; these cover the crossing."""

import asyncio
import fcntl
import json
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

import leashfs
from leashfs import Backend, Composite, Disk, Overlay, State, Store


@pytest.fixture(params=["disk", "state", "composite", "store", "overlay"])
def fs(request: pytest.FixtureRequest, tmp_path: Path) -> Backend:
    return {
        "disk": Disk(tmp_path),
        "state": State(),
        "composite": Composite({"/": State(), "/d": Disk(tmp_path)}),
        "store": Store(f"sqlite:{tmp_path}/store.db"),
        "overlay": Overlay(Disk(tmp_path)),
    }[request.param]


def test_operations(fs: Backend) -> None:
    assert fs.write("/d/é.txt", "one\r\ntwo\r\nTWO\r\n") == {"path": "/d/é.txt", "size": 15}
    assert fs.edit("/d/é.txt", "o", "0", replace_all=True)["replacements"] == 2
    assert fs.read_bytes("/d/é.txt") == b"0ne\r\ntw0\r\nTWO\r\n"
    excerpt = fs.read("/d/é.txt", offset=1, limit=1)
    assert excerpt["kind"] == "text"
    assert (excerpt["lines"], excerpt["next"]) == (["tw0"], {"offset": 2, "column": 0})
    assert [(it["path"], it["kind"], it["size"]) for it in fs.ls("/d")["items"]] == [("/d/é.txt", "file", 15)]
    assert fs.glob("*.txt")["items"] == ["/d/é.txt"]
    assert fs.grep("^tw.", regex=True, ignore_case=True, output_mode="count")["items"][0]["count"] == 2
    assert fs.grep("0", output_mode="content", max_count=1)["truncated"]
    assert len(fs.grep("0", output_mode="content", max_count=None)["items"][0]["lines"]) == 2
    assert "+1" in fs.multi_edit("/d/é.txt", [("0ne", "one"), ("one", "1")], dry_run=True)["diff"]
    assert fs.mkdir("/d/a")["created"]
    assert fs.move("/d/é.txt", "/d/a/b")["destination"] == "/d/a/b"
    assert fs.copy("/d/a", "/d/a2")["entries"] == 2
    assert [it["path"] for it in fs.ls("/d", depth=2)["items"]] == ["/d/a", "/d/a/b", "/d/a2", "/d/a2/b"]
    assert fs.delete("/d/a")["entries"] == fs.delete("/d/a2")["entries"] == 2
    assert fs.ls("/d")["items"] == []


def test_async_operations(fs: Backend) -> None:
    async def work() -> list[str]:
        await asyncio.gather(*(fs.awrite(f"/d/{number}", b"\xff") for number in range(3)))
        await fs.adelete("/d/1")
        with pytest.raises(leashfs.NotFoundError):
            await fs.aread("/d/1")
        assert await fs.aread_bytes("/d/0") == b"\xff"
        return (await fs.aglob("*"))["items"]

    assert asyncio.run(work()) == ["/d/0", "/d/2"]


def test_conditional_writes(fs: Backend) -> None:
    fs.write("/a", "first", overwrite=False)
    with pytest.raises(leashfs.PathError):
        fs.write("/a", "second", overwrite=False)
    with pytest.raises(leashfs.ConflictError):
        fs.write("/a", "second", replacing=b"other")
    fs.write("/a", "second", replacing=b"first")
    assert fs.read_bytes("/a") == b"second"


def test_errors_carry_their_kind_and_survive_pickling() -> None:
    with pytest.raises(leashfs.NotFoundError) as caught:
        State().read("/missing")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.path, str(error)) == ("not_found", "/missing", str(caught.value))


def test_bad_input_names_its_cause(tmp_path: Path) -> None:
    with pytest.raises(leashfs.InvalidError, match=r"\.\."):
        State().read("/../etc/passwd")
    with pytest.raises(leashfs.InvalidError, match="did you mean `content`"):
        State().grep("a", output_mode="contents")  # type: ignore[arg-type]
    with pytest.raises(leashfs.InvalidError, match="-1"):
        State().read("/a", offset=-1)
    with pytest.raises(leashfs.ConfigError, match="missing"):
        Disk(tmp_path / "missing")
    with pytest.raises(leashfs.ConfigError, match="a str is no leashfs backend"):
        Composite({"/": "."})  # type: ignore[dict-item]
    with pytest.raises(leashfs.LeashError, match="quota"):
        State(quota=10).write("/a", "more than ten bytes")


def test_a_state_survives_json() -> None:
    state = State()
    state.write("/a/b", b"\x00\xff")
    assert State.load(json.loads(json.dumps(state.dump()))).read_bytes("/a/b") == b"\x00\xff"


def test_a_state_has_snapshots() -> None:
    state = State()
    state.write("/plan", "first")
    state.snapshot("start")
    state.write("/plan", "second")
    branch = asyncio.run(state.abranch("start"))
    branch.edit("/plan", "first", "other")
    assert (state.read_bytes("/plan"), branch.read_bytes("/plan")) == (b"second", b"other")

    loaded = State.load(json.loads(json.dumps(state.dump())))
    loaded.rewind("start")
    assert loaded.read_bytes("/plan") == b"first"
    state.delete_snapshot("start")
    assert (state.snapshots(), branch.snapshots()) == ([], ["start"])
    with pytest.raises(leashfs.NotFoundError, match="start"):
        state.rewind("start")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the lock that a change in `folder` waits for, as another process would."""
    handle = os.open(folder, os.O_RDONLY)
    fcntl.flock(handle, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(handle)


def test_a_waiting_call_lets_other_threads_run(tmp_path: Path) -> None:
    writer = threading.Thread(target=Disk(tmp_path).write, args=("/a", "text"))
    with locked(tmp_path):
        writer.start()
        writer.join(0.2)
        assert writer.is_alive()
    writer.join()
    assert (tmp_path / "a").read_text() == "text"


def test_cancelling_a_task_stops_its_call(tmp_path: Path) -> None:
    with locked(tmp_path), pytest.raises(TimeoutError):
        # `run` waits for its worker threads, so it returns only if the call has stopped.
        asyncio.run(asyncio.wait_for(Disk(tmp_path).awrite("/a", "text"), 0.1))
    assert not (tmp_path / "a").exists()


def test_ctrl_c_stops_a_call(tmp_path: Path) -> None:
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with locked(tmp_path), pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        Disk(tmp_path).write("/a", "text")
    signal.signal(signal.SIGALRM, previous)
    assert not (tmp_path / "a").exists()


def list_a_folder(folder: Path) -> None:
    Disk(folder).ls()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_fails_rather_than_hangs(tmp_path: Path) -> None:
    list_a_folder(tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(leashfs.LeashError, match="forked"):
        pool.apply_async(list_a_folder, [tmp_path]).get(30)


def test_a_changed_ignore_file_holds_at_once(fs: Backend) -> None:
    for name in ("a", "b"):
        fs.write(f"/d/{name}.txt", "")
    for ignored, found in [("a", "b"), ("b", "a")]:
        fs.write("/d/.gitignore", f"{ignored}.txt")
        assert fs.glob("*.txt")["items"] == [f"/d/{found}.txt"]
