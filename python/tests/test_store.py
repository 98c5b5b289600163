"""The store, on both engines. The Rust tests cover its meaning; these cover the crossing."""

import asyncio
import os
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

import pytest

from leashfs import (
    Agent,
    Checkpointer,
    Composite,
    Config,
    ConfigError,
    LeashError,
    NotFoundError,
    Overlay,
    State,
    Store,
)

Connect = Callable[[], Store]
WRITE = {"name": "write_file", "args": {"file_path": "/plan.md", "content": "Fix it\n"}}


def test_files_outlive_the_handle(connect: Connect) -> None:
    connect().write("/100%_'é/a.bin", b"\x00\xff")
    connect().write("/notes.md", "one\ntwo\n")
    store = connect()
    assert store.read_bytes("/100%_'é/a.bin") == b"\x00\xff"
    assert [it["path"] for it in store.ls()["items"]] == ["/100%_'é", "/notes.md"]
    assert [it["path"] for it in store.grep("two")["items"]] == ["/notes.md"]


def test_namespaces_keep_tenants_apart(connect: Connect, url: str, namespace: str) -> None:
    store = connect()
    store.namespace(f"{namespace}-other").write("/a", "theirs")
    assert store.ls()["items"] == []
    assert Store(url, namespace=f"{namespace}-other").read_bytes("/a") == b"theirs"
    with pytest.raises(ConfigError, match="namespace"):
        Store(url, namespace="")


def test_tasks_lose_no_edit(connect: Connect) -> None:
    stores = [connect(), connect()]
    stores[0].write("/log", "end")

    async def work() -> None:
        await asyncio.gather(*(stores[it % 2].aedit("/log", "end", f"{it} end") for it in range(40)))

    asyncio.run(work())
    assert sorted(map(int, connect().read_bytes("/log").split()[:-1])) == list(range(40))


def test_one_worker_pauses_and_another_resumes(connect: Connect) -> None:
    def worker() -> Agent:
        return Agent(connect(), interrupt_on={"write_file": True}, checkpointer=Checkpointer.in_store(connect()))

    question = worker().run("thread", [WRITE]).interrupt
    assert question and worker().pending("thread") == question
    assert connect().glob("*")["items"] == []
    worker().resume("thread", {"decisions": [{"type": "approve"}]})
    assert connect().read_bytes("/plan.md") == b"Fix it\n"


def test_a_configuration_shares_the_store(connect: Connect, url: str, namespace: str, root: Path) -> None:
    place = f'url = "{url}"\nnamespace = "{namespace}"\n'
    mount = f'[[mount]]\npath = "/"\ntype = "store"\n{place}'
    (root / "leashfs.toml").write_text(f"{mount}[checkpointer]\n{place}[interrupt_on]\nwrite_file = true\n")
    question = Config.load("leashfs.toml").agent().run("thread", [WRITE]).interrupt
    assert question and Agent(connect(), checkpointer=Checkpointer.in_store(connect())).pending("thread") == question
    with pytest.raises(NotFoundError):
        connect().read("/plan.md")
    Config.load("leashfs.toml").agent().resume("thread", {"decisions": [{"type": "approve"}]})
    assert connect().read_bytes("/plan.md") == b"Fix it\n"


FORKING = """
import multiprocessing, os
from leashfs import Disk, Overlay, Store

store = Store(os.environ["URL"], namespace=os.environ["NAMESPACE"])
overlay = Overlay(Disk("."), keep_in=store)

def work(number):
    store.edit("/log", "end", f"{number} end")
    overlay.write(f"/new/{number}", store.read_bytes("/log"))
    return len(overlay.grep("end", "/new")["items"])

with multiprocessing.get_context("fork").Pool(4) as pool:
    assert all(pool.map(work, range(20), chunksize=1))
assert len(overlay.commit()) == 21
"""


def test_forked_workers_share_what_their_parent_built(connect: Connect, url: str, namespace: str, root: Path) -> None:
    connect().write("/log", "end")
    environment = {**os.environ, "URL": url, "NAMESPACE": namespace}
    subprocess.run([sys.executable, "-c", FORKING], env=environment, check=True, timeout=60)
    assert sorted(map(int, connect().read_bytes("/log").split()[:-1])) == list(range(20))
    assert len(list((root / "new").iterdir())) == 20


@pytest.mark.parametrize(
    "shape",
    [
        "postgres://me:hunter2@{server}/db",
        "postgres://me:hunter2@hunter2@{server}/db",
        "postgres://me:hunter2/hunter2?hunter2#hunter2@{server}/db",
        "postgres://me:hunter2\udcff@{server}/db",
        "postgres://me:hunter2%ff@{server}/db",
        "postgres://me@{server}/db?password=hunter2",
        "postgres://me@{server}/db?password=hunter2&hunter2=1",
        "postgres://me:hunter2@{server}/db?sslmode=maybe",
        "postgress://me:hunter2@{server}/db",
    ],
)
def test_no_failure_shows_the_password(shape: str) -> None:
    # A port of our own, on which nothing listens.
    with socket.socket() as closed, pytest.raises(LeashError) as caught:
        closed.bind(("127.0.0.1", 0))
        Store(shape.format(server=f"127.0.0.1:{closed.getsockname()[1]}")).ls()
    assert "hunter2" not in repr(caught.value) + "".join(traceback.format_exception(caught.value))


def test_no_object_shows_the_password() -> None:
    url = "postgres://me:hunter2@127.0.0.1/db"
    store = Store(url)
    for made in (store, Overlay(State(), keep_in=store), Checkpointer.in_store(store), Composite({"/": store})):
        assert "hunter2" not in f"{made!r} {vars(made)}"
    for misuse in (Checkpointer.in_store, Overlay, lambda it: Overlay(State(), keep_in=it)):
        with pytest.raises(ConfigError, match="a str is no leashfs") as caught:
            misuse(url)
        assert "hunter2" not in repr(caught.value)
