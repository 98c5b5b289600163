"""Times `leashfs mcp` beside the reference filesystem server, and checks that they agree."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_client import Client
from search import WORKSPACE_POLICY, leashfs

REFERENCE = "@modelcontextprotocol/server-filesystem@2026.8.31"
SECONDS_PER_JOB = 3
STARTS = 11
PAGE = "".join(f"{number:063}\n" for number in range(64))

Call = Callable[[], str]
Facts = Callable[[str], list[str]]


@dataclass
class Job:
    name: str
    ours: Callable[[Client], str]
    peer: Call
    # What a reply says, in a form that the two servers share.
    our_facts: Facts
    peer_facts: Facts
    # The job and the path for mcp_floor.rs.
    floor: tuple[str, str] | None = None


def rows(reply: str) -> list[str]:
    """Those of a leashfs reply, without its notices."""
    return [row for row in reply.split("\n") if not row.startswith("[")]


def reads(peer: Client, tree: Path) -> list[Job]:
    def ls(path: str, tool: str) -> Job:
        return Job(
            f"ls `{path}`, against `{tool}`",
            lambda ours: ours.call("ls", path=f"/workspace/{path}"),
            lambda: peer.call(tool, path=f"{tree}/workspace/{path}"),
            lambda reply: sorted(Path(row.split("\t")[0]).name for row in rows(reply)),
            lambda reply: sorted(row.split()[1] for row in reply.split("\n") if row.startswith("[")),
            ("ls", f"{tree}/workspace/{path}"),
        )

    def read(path: str, lines: int | None) -> Job:
        limit, head = ({"limit": lines}, {"head": lines}) if lines else ({}, {})
        return Job(
            f"read {f'{lines} lines' if lines else 'all'} of `{path}`",
            lambda ours: ours.call("read_file", file_path=f"/workspace/{path}", **limit),
            lambda: peer.call("read_text_file", path=f"{tree}/workspace/{path}", **head),
            lambda reply: "\n".join(row.split("\t", 1)[1] for row in rows(reply)).rstrip().split("\n"),
            lambda reply: reply.rstrip().split("\n"),
            ("read", f"{tree}/workspace/{path}"),
        )

    def glob(path: str, pattern: str) -> Job:
        return Job(
            f"glob `{pattern}` in `{path}`",
            lambda ours: ours.call("glob", pattern=pattern, path=path),
            lambda: peer.call("search_files", pattern=pattern, path=f"{tree}{path}"),
            lambda reply: sorted(rows(reply)),
            lambda reply: sorted(row.removeprefix(str(tree)) for row in reply.split("\n") if "/secrets/" not in row),
        )

    listings = itertools.product(
        ["rust", "kernel", "sound/soc/codecs"], ["list_directory_with_sizes", "list_directory"]
    )
    return [
        *itertools.starmap(ls, listings),
        read("kernel/fork.c", 100),
        read("kernel/exec_domain.c", None),
        read("kernel/pid.c", None),
        glob("/workspace/kernel", "**/*.h"),
        glob("/workspace/arch", "**/*.lds.S"),
    ]


def changes(peer: Client, tree: Path, folder: Path) -> list[Job]:
    our_file, peer_file, bare_file = folder / "ours.txt", folder / "peer.txt", folder / "bare.txt"
    bare_file.write_text(PAGE)
    inside = f"/{our_file.relative_to(tree)}"
    our_swaps, peer_swaps = (itertools.cycle([("0042\n", "four\n"), ("four\n", "0042\n")]) for _ in range(2))

    def our_edit(ours: Client) -> str:
        old, new = next(our_swaps)
        return ours.call("edit_file", file_path=inside, old_string=old, new_string=new)

    def peer_edit() -> str:
        old, new = next(peer_swaps)
        return peer.call("edit_file", path=str(peer_file), edits=[{"oldText": old, "newText": new}])

    def lines_of(file: Path) -> Facts:
        return lambda _: file.read_text().splitlines()

    return [
        Job(
            "write 4 KB over a file",
            lambda ours: ours.call("write_file", file_path=inside, content=PAGE),
            lambda: peer.call("write_file", path=str(peer_file), content=PAGE),
            lines_of(our_file),
            lines_of(peer_file),
            ("write", str(bare_file)),
        ),
        Job("edit a line of it", our_edit, peer_edit, lines_of(our_file), lines_of(peer_file)),
    ]


def medians(calls: list[Call]) -> list[float]:
    """Milliseconds for each. They take turns in runs of 50 ms, so a slow spell hits all alike."""
    times: list[list[float]] = [[] for _ in calls]
    end = time.monotonic() + SECONDS_PER_JOB
    while time.monotonic() < end or min(map(len, times)) < 3:
        for call, taken in zip(calls, times, strict=True):
            turn_ends = time.perf_counter() + 0.05
            while (start := time.perf_counter()) < turn_ends:
                call()
                taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken) for taken in times]


def time_job(job: Job, ours: Client, floor: Path) -> list[float]:
    """Milliseconds for the peer, for leashfs, and for the floor if the job has one."""
    calls: list[Call] = [job.peer, lambda: job.ours(ours)]
    if not job.floor:
        return medians(calls)
    result = json.dumps({"content": [{"type": "text", "text": job.ours(ours)}]})
    with Client([str(floor), *job.floor, result]) as bare:
        return medians([*calls, lambda: job.ours(bare)])


def flood(client: Client, tool: str, argument: str, base: str, files: list[Path]) -> float:
    """Milliseconds for a thousand reads in flight, each of which must return its own file."""
    start = time.perf_counter()
    replies = client.calls(tool, ({argument: f"{base}/{file.name}"} for file in files))
    taken = (time.perf_counter() - start) * 1000
    if not all(file.read_text() in reply for file, reply in zip(files, replies, strict=True)):
        sys.exit(f"{tool} gave a wrong answer")
    return taken


def start_and_idle(command: list[str]) -> tuple[float, float]:
    figures = []
    for _ in range(STARTS):
        with Client(command) as client:
            client.requests("tools/list", [{}])
            figures.append((client.start_ms, client.resident_mb()))
    return statistics.median(ms for ms, _ in figures), statistics.median(mb for _, mb in figures)


def show(name: str, results: object, times: Sequence[float], unit: str = "ms") -> None:
    peer, ours, *floor = (f"{figure:,.{2 if figure < 10 else 0}f} {unit}" for figure in times)
    print(f"| {name} | {results} | {peer} | {ours} | {times[0] / times[1]:.1f}x | {''.join(floor)} |", flush=True)


def main(work: Path) -> None:
    tree, floor = work / "tree", work / "mcp_floor"
    subprocess.run(["rustc", "-O", "--edition=2024", Path(__file__).with_name("mcp_floor.rs"), "-o", floor], check=True)
    subprocess.run(["npm", "install", "--silent", "--prefix", work / "npm", REFERENCE], check=True)
    reference = [str(work / "npm/node_modules/.bin/mcp-server-filesystem"), str(tree / "workspace")]
    server = [*leashfs(work, "workspace", WORKSPACE_POLICY), "mcp"]
    print(f"{REFERENCE}, Node {subprocess.getoutput('node --version')}, {os.cpu_count()} cores\n")
    print("| job | results | reference | leashfs | ratio | floor |\n|---|--:|--:|--:|--:|--:|")
    (peer_ms, peer_mb), (our_ms, our_mb) = start_and_idle(reference), start_and_idle(server)
    show("from start to the first answer", "", [peer_ms, our_ms])
    show("memory, idle after `tools/list`", "", [peer_mb, our_mb], unit="MB")

    with Client(server) as ours, Client(reference) as peer, tempfile.TemporaryDirectory(dir=tree / "workspace") as name:
        folder = Path(name)
        for job in reads(peer, tree) + changes(peer, tree, folder):
            facts = job.our_facts(job.ours(ours))
            if not facts or facts != job.peer_facts(job.peer()):
                sys.exit(f"the servers disagree on {job.name}")
            show(job.name, f"{len(facts):,}", time_job(job, ours, floor))

        pings: list[Call] = [lambda: str(peer.requests("ping", [{}])), lambda: str(ours.requests("ping", [{}]))]
        show("`ping`, which does no work", "", medians(pings))

        files = [folder / str(number) for number in range(1000)]
        for file in files:
            file.write_text(f"<{file.name}>")
        floods = [
            (
                flood(peer, "read_text_file", "path", name, files),
                flood(ours, "read_file", "file_path", f"/workspace/{folder.name}", files),
            )
            for _ in range(5)
        ]
        show("1,000 reads in flight", "1,000", [*map(statistics.median, zip(*floods, strict=True))])
        time.sleep(2)
        show("memory, idle after all that", "", [peer.resident_mb(), ours.resident_mb()], unit="MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
