"""Times every tool through the command line and MCP on inputs of several shapes, and at a tenth of the size."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from index import warm
from mcp_client import Client

LINE = b"2027-01-04T10:00:00Z INFO request served in 12 ms for client 10.0.0.1 with status 200, as expected\n"
SOURCE = "export function handler(request) { return respond(request.body); }\n" * 30
ROUNDS = 3

Job = tuple[str, dict[str, Any]]


def tree(root: Path, count: int, per_folder: int) -> list[list[Job]]:
    """`count` small files, so many to a folder."""
    for number in range(count):
        folder = root / "in" / ("" if per_folder >= count else f"package{number // per_folder}/lib")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module{number}.js").write_text(f"{SOURCE}// marker{number}x\n")
    file = "/" + str((folder / f"module{count - 1}.js").relative_to(root))
    return [
        [("ls", {"path": "/in"})],
        [("read_file", {"file_path": file})],
        [("glob", {"pattern": "module7.js"})],
        [("grep", {"pattern": "marker7x"})],
        [("write_file", {"file_path": "/in/new.js", "content": SOURCE + "old"})],
        [
            ("edit_file", {"file_path": "/in/new.js", "old_string": old, "new_string": new})
            for old, new in [("old", "new"), ("new", "old")]
        ],
        [("move", {"source": old, "destination": new}) for old, new in [("/in", "/out"), ("/out", "/in")]],
    ]


def log(root: Path, lines: int) -> list[list[Job]]:
    with (root / "log").open("wb") as file:
        file.writelines(LINE * 1000 for _ in range(lines // 1000))
    return [
        [("read_file", {"file_path": "/log", "limit": 100})],
        [("read_file", {"file_path": "/log", "limit": 100, "offset": lines - 100})],
        [("grep", {"pattern": "status 200", "output_mode": "count"})],
        [("grep", {"pattern": "status 200", "output_mode": "content"})],
        [("grep", {"pattern": "connection refused"})],
    ]


SHAPES: dict[str, Callable[[Path, int], list[list[Job]]]] = {
    "a project of 200 files": lambda root, tenths: tree(root, 20 * tenths, 10),
    "packages, 40,000 files": lambda root, tenths: tree(root, 4000 * tenths, 8),
    "one folder of 100,000 files": lambda root, tenths: tree(root, 10_000 * tenths, sys.maxsize),
    "a log of 1 GB": lambda root, tenths: log(root, 1_000_000 * tenths),
}


def median_ms(jobs: list[Job], call: Callable[[Job], object]) -> float:
    times = []
    for job in jobs * ROUNDS:
        start = time.perf_counter()
        call(job)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def measure(work: Path, shape: str, tenths: int) -> list[tuple[str, float, float, float]]:
    """For each job: its name, milliseconds by the command line and by MCP, and the command's most memory in MB."""
    with tempfile.TemporaryDirectory(dir=work) as folder:
        root, memory = Path(folder) / "root", Path(folder) / "memory"
        root.mkdir()
        all_jobs, peaks = SHAPES[shape](root, tenths), [0.0]
        os.sync()

        def command(job: Job) -> None:
            line = ["leashfs", "--root", str(root), "call", job[0], json.dumps(job[1])]
            environment = os.environ | {"XDG_STATE_HOME": folder}
            subprocess.run(
                ["time", "-f%M", "-o", memory, *line], env=environment, stdout=subprocess.DEVNULL, check=True
            )
            peaks.append(int(memory.read_text()) * 1024 / 1e6)

        rows = []
        with Client(["leashfs", "--root", str(root), "mcp"]) as server:
            warm(server)
            for jobs in all_jobs:
                by_mcp = median_ms(jobs, lambda job: server.call(job[0], **job[1]))
                peaks.clear()
                tool, arguments = jobs[0]
                detail = (
                    ", from its end"
                    if "offset" in arguments
                    else f", {arguments['output_mode']}"
                    if "output_mode" in arguments
                    else ""
                )
                rows.append((tool + detail, median_ms(jobs, command), by_mcp, max(peaks)))
        return rows


def main(work: Path) -> None:
    print("| input | job | command | its memory | MCP | command, against a tenth |\n|---|---|--:|--:|--:|--:|")
    for shape in SHAPES:
        for small, (job, command, mcp, memory) in zip(measure(work, shape, 1), measure(work, shape, 10), strict=True):
            print(
                f"| {shape} | {job} | {command:,.1f} ms | {memory:.0f} MB | {mcp:,.1f} ms | {command / small[1]:.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
