"""Times a leashfs `Store` beside Deep Agents' `StoreBackend` on the same engine, and checks their replies.

Usage: store.py WORK [FOLDER]. With FOLDER, the loaded databases stay there for the next run.
"""

import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, LiteralString

from deepagents.backends import StoreBackend
from deepagents.backends.protocol import BackendProtocol
from deepagents.backends.utils import create_file_data
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore

from leashfs import Composite, State, Store
from leashfs.deepagents import LeashBackend

SIZES = [2_000, 100_000]
SECONDS_PER_JOB = 1.5
PEER_LIMIT = 10
NAMESPACE = ("files",)
WORD = "hibernation"
TEXT = "a line of forty bytes, with its line end\n" * 100
CLUSTER = Path(__file__).parents[1] / "tests/store/cluster"
Files = dict[str, str]


def made_up(tree: Path, number: int) -> Files:
    """Pieces of Linux's manual. Files and folders both have log-normal sizes: most are small, and a few are large."""
    prose = "".join(it.read_text() for it in sorted((tree / "workspace/Documentation").rglob("*.rst")))
    lines = [line for line in prose.splitlines() if len(line) < 200]
    chance, files = random.Random(1), Files()
    while len(files) < number:
        folder = f"/team-{chance.randrange(number // 1000)}/user-{chance.randrange(20)}/topic-{len(files)}"
        for _ in range(min(math.ceil(chance.lognormvariate(2, 1.2)), number - len(files))):
            length = math.ceil(chance.lognormvariate(4, 1))
            start = chance.randrange(len(lines) - length)
            name = f"note-{len(files)}.{chance.choices(['md', 'txt', 'csv'], [80, 19, 1])[0]}"
            files[f"{folder}/{name}"] = f"# {name}\n" + "\n".join(lines[start : start + length]) + "\n"
    return files


def load(files: Files, theirs: BaseStore, ours: Store) -> None:
    """In batches, because a transaction for each file would take many minutes."""
    pairs = list(files.items())
    for start in range(0, len(pairs), 1000):
        batch = pairs[start : start + 1000]
        theirs.batch([PutOp(NAMESPACE, path, dict(create_file_data(text))) for path, text in batch])
    # A batch has one time, and their paging by time repeats and drops rows that tie.
    on_server(theirs, "UPDATE store SET updated_at = clock_timestamp()")
    staged = Composite({"/": ours, "/staged": State(quota=1 << 32)})
    for path, text in pairs:
        staged.write(f"/staged{path}", text)
    for team in staged.ls("/staged")["items"]:
        staged.copy(team["path"], team["path"].removeprefix("/staged"))


@contextmanager
def sqlite(folder: Path) -> Iterator[tuple[SqliteStore, Store]]:
    with SqliteStore.from_conn_string(f"{folder}/theirs.db") as theirs:
        yield theirs, Store(f"sqlite:{folder}/ours.db")


@contextmanager
def postgres(folder: Path) -> Iterator[tuple[PostgresStore, Store]]:
    url = subprocess.check_output([CLUSTER, "start", folder, "fsync = on"], text=True).strip()
    try:
        with PostgresStore.from_conn_string(url) as theirs:
            yield theirs, Store(url)
    finally:
        subprocess.check_call([CLUSTER, "stop", folder])


def on_server(theirs: BaseStore, *statements: LiteralString) -> None:
    if isinstance(theirs, PostgresStore):
        with theirs._cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)


class Limited(StoreBackend):
    """Gives up on a call that is still paging through the store after `PEER_LIMIT` seconds."""

    def _search_store_paginated(self, store: BaseStore, *args: Any, **options: Any) -> Any:
        end = time.monotonic() + PEER_LIMIT

        class Timed:
            def search(self, *args: Any, **options: Any) -> Any:
                if time.monotonic() > end:
                    raise TimeoutError
                return store.search(*args, **options)

        return super()._search_store_paginated(Timed(), *args, **options)  # type: ignore[arg-type]


@dataclass
class Job:
    name: str
    ask: Callable[[BackendProtocol, int], Any]
    """Makes the call with this number."""
    essence: Callable[[Any], object]
    expected: Callable[[int], object]


def jobs(files: Files) -> list[Job]:
    paths = random.Random(2).sample(sorted(files), len(files))
    folders: dict[str, list[str]] = {}
    for path in sorted(files):
        folders.setdefault(str(PurePosixPath(path).parent), []).append(path)
    folder = min(folders, key=lambda it: abs(len(folders[it]) - 50))
    holders = [path for path, text in files.items() if WORD in text]
    found = sorted((it, n, line) for it in holders for n, line in enumerate(files[it].split("\n"), 1) if WORD in line)
    tables = sorted(path for path in files if path.endswith(".csv"))

    def grep(name: str, top: str) -> Job:
        return Job(
            name,
            lambda fs, _: fs.grep(WORD, top),
            lambda reply: sorted((it["path"], it["line"], it["text"]) for it in reply.matches),
            lambda _: [match for match in found if match[0].startswith(top)],
        )

    return [
        Job(
            "read",
            lambda fs, n: fs.read(paths[n % len(paths)], limit=100),
            lambda reply: reply.file_data["content"].splitlines(),
            lambda n: files[paths[n % len(paths)]].splitlines()[:100],
        ),
        Job(
            f"ls, {len(folders[folder])} files",
            lambda fs, _: fs.ls(folder),
            lambda reply: sorted((it["path"], it["size"]) for it in reply.entries),
            lambda _: [(path, len(files[path].encode())) for path in folders[folder]],
        ),
        grep("grep, all", "/"),
        grep("grep, one team", "/team-1/"),
        Job(
            "glob `*.csv`",
            lambda fs, _: fs.glob("*.csv"),
            lambda reply: sorted(it["path"] for it in reply.matches),
            lambda _: tables,
        ),
        Job("write 4 KB", lambda fs, n: fs.write("/written", f"{n}{TEXT}"), lambda it: it.path, lambda _: "/written"),
        Job(
            "edit 4 KB",
            lambda fs, n: fs.edit("/edited", f"<{n}>", f"<{n + 1}>"),
            lambda it: it.occurrences,
            lambda _: 1,
        ),
    ]


def medians(job: Job, sides: list[BackendProtocol]) -> list[float | None]:
    """Milliseconds for each side, or `None` for one that gave up. They take turns, and every reply is checked."""
    times: dict[BackendProtocol, list[float]] = {side: [] for side in sides}
    end = time.monotonic() + SECONDS_PER_JOB
    for number in count():
        for side in list(times):
            start = time.perf_counter()
            try:
                reply = job.ask(side, number)
            except TimeoutError:
                del times[side]
                end = time.monotonic() + SECONDS_PER_JOB
                continue
            times[side].append((time.perf_counter() - start) * 1000)
            if reply.error or job.essence(reply) != job.expected(number):
                sys.exit(f"{job.name}: {type(side).__name__} gave a wrong reply: {str(reply)[:500]}")
        if number >= 4 and time.monotonic() > end:
            break
    return [statistics.median(times[side]) if side in times else None for side in sides]


def cells(theirs: float | None, ours: float | None) -> str:
    assert ours
    if theirs is None:
        return f"over {PEER_LIMIT} s | {ours:,.3f} ms | over {math.floor(PEER_LIMIT * 1000 / ours):,}x"
    return f"{theirs:,.3f} ms | {ours:,.3f} ms | {theirs / ours:,.2f}x"


@contextmanager
def loaded(engine: Any, files: Files, place: Path) -> Iterator[list[BackendProtocol]]:
    folder = place / f"{engine.__name__}-{len(files)}"
    folder.mkdir(parents=True, exist_ok=True)
    with engine(folder) as (theirs, ours):
        theirs.setup()
        if not ours.ls()["items"]:
            load(files, theirs, ours)
        # For both sides' tables, what the server would otherwise do while it is timed.
        on_server(theirs, "VACUUM ANALYZE", "CHECKPOINT")
        # Both start with a warm cache.
        subprocess.run(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"], stdout=subprocess.DEVNULL, check=True)
        yield [Limited(namespace=lambda _: NAMESPACE, store=theirs), LeashBackend(ours)]


def main(tree: Path, place: Path) -> None:
    peers = ["deepagents", "langgraph-checkpoint-sqlite", "langgraph-checkpoint-postgres"]
    print(", ".join(f"{peer} {version(peer)}" for peer in peers))
    for size in SIZES:
        files = made_up(tree, size)
        sizes = [len(text.encode()) for text in files.values()]
        print(f"\n{size:,} files, {sum(sizes) / 1e6:.0f} MB, median {statistics.median(sizes):,.0f} bytes\n")
        print("| engine | job | Deep Agents | leashfs | speed-up |\n|---|---|--:|--:|--:|")
        for engine in (sqlite, postgres):
            with loaded(engine, files, place) as sides:
                for side in sides:
                    side.write("/edited", f"<0>{TEXT}")
                for job in jobs(files):
                    print(f"| {engine.__name__} | {job.name} | {cells(*medians(job, sides))} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # PostgreSQL runs as a user of its own.
        Path(scratch).chmod(0o755)
        main(Path(sys.argv[1]) / "tree", Path(sys.argv[2] if sys.argv[2:] else scratch))
