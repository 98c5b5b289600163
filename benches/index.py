"""Times repeated searches through `leashfs mcp` beside ripgrep, fd and fff, and looks for stale answers."""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from mcp_client import Client
from search import DENIED, FD, RG, WORKSPACE_POLICY, leashfs, plant_secrets

FFF = "@ff-labs/fff-node@0.11.0"
FLAGS = {"literal": ["-lF"], "any case": ["-liF"], "regex": ["-l"]}
GLOBS = ["*.rs", "*.lds.S", "Kconfig.debug", "*bpf*.h", "*.pl"]
UNHELPED = [r"\bq[a-c]\d[x-z]\b", r"^\s{60}\}"]
CHANGES, BURST = 10_000, 50_000

Query = tuple[str, str]


def draw_queries(files: list[Path], chance: random.Random) -> list[Query]:
    """From files drawn by lot, so that nothing is tuned to them."""

    def draw(shape: str) -> str:
        while not (found := re.findall(shape, chance.choice(files).read_text(errors="replace"), re.MULTILINE)):
            pass
        return str(chance.choice(found))

    def function() -> str:
        return draw(r"^static \w+ ([a-z]\w{11,})\(")

    queries: list[Query] = []
    for _ in range(5):
        queries += [
            ("literal", function()),
            ("literal", draw(r'"([a-z]{3,}(?: [a-z]{3,}){3})')),
            ("literal", f"{function()}_{chance.choice(['legacy', 'unsafe', 'v2'])}"),
            ("any case", function().upper()),
            ("regex", rf"static \w+ {function()[:-3]}\w*\("),
        ]
    return queries


def timed(work: Callable[[], list[str]]) -> tuple[float, list[str]]:
    start = time.perf_counter()
    found = work()
    return (time.perf_counter() - start) * 1000, sorted(found)


def peer(command: list[str]) -> tuple[float, list[str]]:
    def run() -> list[str]:
        return (
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
            .stdout.decode()
            .splitlines()
        )

    taken, found = timed(run)
    return taken, [f"/{path}" for path in found if path.startswith("workspace/") and not path.startswith(DENIED)]


def ask(server: Client, query: Query) -> tuple[float, list[str]]:
    kind, pattern = query
    options = {} if kind == "glob" else {"regex": kind == "regex", "ignore_case": kind == "any case"}

    def run() -> list[str]:
        reply = server.call("glob" if kind == "glob" else "grep", pattern=pattern, **options)
        return [row for row in reply.split("\n") if row.startswith("/")]

    return timed(run)


def wait_until_idle(server: Client) -> None:
    def ticks() -> list[str]:
        return Path(f"/proc/{server.server.pid}/stat").read_text().split()[13:15]

    before = None
    while before != (before := ticks()):
        time.sleep(0.1)


def warm(server: Client) -> tuple[float, float]:
    """Milliseconds for the first grep, and from its start until the index is whole."""
    start = time.perf_counter()
    first, _ = ask(server, ("literal", "the very first search"))
    wait_until_idle(server)
    return first, (time.perf_counter() - start) * 1000


def compare(server: Client, queries: list[Query], expected: list[tuple[float, list[str]]]) -> list[float]:
    asked = [ask(server, query) for query in queries]
    for query, (_, found), (_, wanted) in zip(queries, asked, expected, strict=True):
        if found != wanted:
            sys.exit(f"{query} gives {len(found)} files, and its peer {len(wanted)}")
    return [taken for taken, _ in asked]


def row(job: str, name: str, theirs: list[float], ours: list[float]) -> None:
    their_ms, our_ms = statistics.geometric_mean(theirs), statistics.geometric_mean(ours)
    print(f"| {job} | {name} {their_ms:,.1f} ms | {our_ms:,.1f} ms | {their_ms / our_ms:.2f}x |", flush=True)


def time_fff(work: Path, queries: list[Query]) -> list[dict[str, float]]:
    if not (work / "fff").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", str(work / "fff"), FFF], check=True)
    command = ["node", str(Path(__file__).with_name("fff.mjs")), str(work / "fff"), str(work / "tree/workspace")]
    return list(json.loads(subprocess.check_output(command, input=json.dumps(queries).encode())))


def count_stale(server: Client, files: list[Path], every: int) -> int:
    """Adds a line to each file, and searches for it after every so many."""
    sizes, stale = {file: file.stat().st_size for file in files}, 0
    try:
        for number, file in enumerate(files, 1):
            word = f"changed-{random.getrandbits(64):x}"
            with file.open("a") as opened:
                opened.write(f"\n{word}\n")
            if number % every == 0:
                stale += ask(server, ("literal", word))[1] != [f"/{file}"]
            if every == 1:
                os.truncate(file, sizes[file])
            if every == 1 and number % 100 == 0:
                time.sleep(0.03)
    finally:
        for file, size in sizes.items():
            os.truncate(file, size)
    return stale


def main(work: Path, parts: list[str]) -> None:
    os.chdir(work / "tree")
    plant_secrets(Path.cwd())
    seed = int(os.environ.get("SEED", random.randrange(10_000)))
    chance, command = random.Random(seed), [*leashfs(work, "workspace", WORKSPACE_POLICY), "mcp"]
    sources = [Path(path[1:]) for path in peer([*FD, "*.[ch]"])[1]]
    if "speed" in parts:
        speed(work, command, draw_queries([file for file in sources if file.suffix == ".c"], chance))
    if "staleness" in parts:
        with Client(command) as server:
            warm(server)
            print(f"\nStale after a change: {count_stale(server, chance.sample(sources, CHANGES), 1)} of {CHANGES:,}.")
            warm(server)
            print(
                f"Stale after a burst of {BURST:,}: {count_stale(server, chance.sample(sources, BURST), BURST)} of 1."
            )
    print(f"SEED={seed}")


def speed(work: Path, command: list[str], greps: list[Query]) -> None:
    globs, unhelped = [("glob", it) for it in GLOBS], [("regex", it) for it in UNHELPED]
    by_rg, slow_by_rg = ([peer([*RG, *FLAGS[kind], "--", text]) for kind, text in it] for it in (greps, unhelped))
    by_fd, by_fff = [peer([*FD, it]) for it in GLOBS], time_fff(work, greps + globs)
    rg, fff = [taken for taken, _ in by_rg], [it["ms"] for it in by_fff]
    print("| job | peer | leashfs | speed-up |\n|---|--:|--:|--:|")
    with Client(command) as server:
        first, ready = warm(server)
        row("the first grep", "rg", [statistics.median(rg)], [first])
        ours = compare(server, greps, by_rg)
        row(f"{len(greps)} new greps", "rg", rg, ours)
        row("the same", "fff", fff[: len(greps)], ours)
        row("greps with no literal", "rg", [taken for taken, _ in slow_by_rg], compare(server, unhelped, slow_by_rg))
        ours = compare(server, globs, by_fd)
        row(f"{len(globs)} new globs", "fd", [taken for taken, _ in by_fd], ours)
        row("the same", "fff", fff[len(greps) :], ours)
        memory = server.resident_mb()
    config = work / "workspace.toml"
    config.write_text(config.read_text().replace('root = "tree"', 'root = "tree"\nindex = "times"'))
    with Client(command) as server:
        warm(server)
        row('the greps with `index = "times"`', "rg", rg, compare(server, greps, by_rg))
    leashfs(work, "workspace", WORKSPACE_POLICY)
    agreed = sum(it["files"] == len(found) for it, (_, found) in zip(by_fff, by_rg + by_fd, strict=True))
    print(f"\nThe index was whole after {ready / 1000:.1f} s ({ready / statistics.median(rg):.0f} runs of rg).")
    print(f"The process took {memory:.0f} MB. fff found as many files as rg or fd in {agreed} of {len(by_fff)}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["speed", "staleness"])
