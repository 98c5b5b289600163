"""Times a grep of the Linux tree through an overlay with 100 changes, beside the same grep on the bare disk."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from index import Query, ask, draw_queries, timed, warm
from mcp_client import Client
from search import WORKSPACE_POLICY, leashfs

MARK = "changed-in-the-overlay"
Search = Callable[[Query], tuple[float, list[str]]]


def command(work: Path, name: str, keys: str) -> list[str]:
    """The usual command, with these keys in place of the mount's type."""
    usual = leashfs(work, name, WORKSPACE_POLICY)
    config = Path(usual[-1])
    config.write_text(config.read_text().replace('type = "disk"', keys))
    return usual


def change(server: Client, files: list[Path]) -> set[str]:
    """Edits 70 files, adds 20 and deletes 10."""
    for file in files[:70]:
        server.call("write_file", file_path=f"/{file}", content=f"{file.read_text(errors='replace')}// {MARK}\n")
    for file in files[70:90]:
        server.call("write_file", file_path=f"/{file}.new", content=f"{file.read_text(errors='replace')}// {MARK}\n")
    for file in files[90:]:
        server.call("delete", file_path=f"/{file}")
    if len(ask(server, ("literal", MARK))[1]) != 90:
        sys.exit("the overlay does not show its changes")
    return {f"/{file}{end}" for file in files for end in ("", ".new")}


def one_shot(start: list[str]) -> Search:
    flags = {"literal": [], "any case": ["-i"], "regex": ["-E"]}
    return lambda query: timed(
        lambda: (
            subprocess.run([*start, "grep", *flags[query[0]], query[1]], capture_output=True, check=True)
            .stdout.decode()
            .splitlines()
        )
    )


def compare(job: str, pair: list[Search], queries: list[Query], changed: set[str], rounds: int) -> None:
    """Each query runs on both in turn, so that a drift of the machine hits them alike."""
    medians: list[list[float]] = [[], []]
    for number, query in enumerate(queries):
        runs: list[list[tuple[float, list[str]]]] = [[], []]
        for turn in range(rounds):
            for side in (0, 1) if (number + turn) % 2 else (1, 0):
                runs[side].append(pair[side](query))
        if set(runs[0][0][1]) - changed != set(runs[1][0][1]) - changed:
            sys.exit(f"{query} gives other files in the overlay")
        for side in (0, 1):
            medians[side].append(statistics.median(taken for taken, _ in runs[side]))
    bare, overlaid = map(statistics.geometric_mean, medians)
    print(f"| {job} | {bare:,.2f} ms | {overlaid:,.2f} ms | {overlaid / bare - 1:+.1%} |", flush=True)


def time_commands(overlay: list[str]) -> None:
    for words in ["diff", "snapshot start", "branch other --from start", "discard", "rewind start"]:
        start = time.perf_counter()
        subprocess.run([*overlay, *words.split()], capture_output=True, check=True)
        print(f"`leashfs {words}`: {(time.perf_counter() - start) * 1000:.0f} ms")


def main(work: Path) -> None:
    os.chdir(work / "tree")
    shutil.rmtree(work / "changes", ignore_errors=True)
    chance, files = random.Random(1), sorted(Path("workspace").rglob("*.c"))
    queries = draw_queries(files, chance)
    both = [
        leashfs(work, "workspace", WORKSPACE_POLICY),
        command(work, "overlay", 'type = "overlay"\nurl = "sqlite:changes/db"'),
    ]
    with Client([*both[1], "mcp"]) as server:
        changed = change(server, chance.sample(files, 100))

    print("| grep | disk | overlay | added |\n|---|--:|--:|--:|")
    compare("one shot", [one_shot(it) for it in both], queries, changed, 1)
    with Client([*both[0], "mcp"]) as bare, Client([*both[1], "mcp"]) as overlaid:
        for server in (bare, overlaid):
            warm(server)
        pair: list[Search] = [lambda query: ask(bare, query), lambda query: ask(overlaid, query)]
        compare("repeated, with the index", pair, queries, changed, 31)
    time_commands(both[1])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
