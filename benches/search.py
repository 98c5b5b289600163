"""Times `leashfs grep` and `leashfs glob` beside ripgrep and fd, and checks that they agree."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SECONDS_PER_JOB = 15
DENIED = ("workspace/.env", "workspace/secrets/")
WORKSPACE_POLICY = [
    ("deny", ["/workspace/.env", "/workspace/secrets/**"]),
    ("allow", ["/workspace/**"]),
    ("deny", ["/**"]),
]
AS_LEASHFS = ["--hidden", "--no-require-git", "--no-ignore-parent"]
RG = ["rg", *AS_LEASHFS, "--no-config", "--no-ignore-global"]
FD = ["fd", *AS_LEASHFS, "--type", "file", "--case-sensitive", "--glob"]
GREP = ["grep", "--max-count", "1000000"]


@dataclass
class Job:
    name: str
    ours: list[str]
    peer: list[str]


JOBS = [
    Job("grep, rare literal", [*GREP, "kvm_arch_vcpu_ioctl_run"], [*RG, "-lF", "kvm_arch_vcpu_ioctl_run"]),
    Job("grep, common literal", [*GREP, "spin_lock"], [*RG, "-lF", "spin_lock"]),
    Job(
        "grep, regex, lines",
        [*GREP, "-o", "content", "-E", r"ioctl_\w*run\("],
        [*RG, "-n", "--no-heading", r"ioctl_\w*run\("],
    ),
    Job("grep, any case, counts", [*GREP, "-o", "count", "-i", "deadlock"], [*RG, "-ciF", "deadlock"]),
    Job("glob `*.rs`", ["glob", "*.rs"], [*FD, "*.rs"]),
    Job("glob `*.c`", ["glob", "*.c"], [*FD, "*.c"]),
    Job("glob `*`", ["glob", "*"], [*FD, "*"]),
]


def hundred_rules() -> list[tuple[str, list[str]]]:
    """Rules of the usual shapes that stay live in the whole tree, but hide none of it."""
    shapes = ["/**/*.secret{}", "/**/.token{}", "/**/private{}/**", "/workspace/drivers/*/Key{}_*.bin"]
    return [("deny", [shapes[number % 4].format(number)]) for number in range(97)] + WORKSPACE_POLICY


def leashfs(work: Path, name: str, rules: list[tuple[str, list[str]]]) -> list[str]:
    config = work / f"{name}.toml"
    tables = [f'[[rule]]\noperations = ["read", "write"]\npaths = {json.dumps(p)}\nmode = "{m}"\n' for m, p in rules]
    config.write_text('[[mount]]\npath = "/"\ntype = "disk"\nroot = "tree"\n' + "".join(tables))
    return ["leashfs", "--config", str(config)]


def plant_secrets(tree: Path) -> None:
    """Files that every job would find, were they not denied."""
    (tree / "workspace/secrets").mkdir(exist_ok=True)
    for name in ["workspace/.env", "workspace/secrets/a.rs", "workspace/secrets/b.c", "other.rs", "other.c"]:
        (tree / name).write_text("kvm_arch_vcpu_ioctl_run( spin_lock DEADLOCK\n")


def lines(command: list[str]) -> list[str]:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return sorted(line.removeprefix("/") for line in done.stdout.decode().splitlines())


def check_agreement(ours: list[str], peer: list[str]) -> int:
    everything = lines(peer)
    permitted = [line for line in everything if line.startswith("workspace/") and not line.startswith(DENIED)]
    found = lines(ours)
    if found != permitted or len(permitted) == len(everything):
        sys.exit(f"{ours} and {peer} disagree: {sorted(set(found) ^ set(permitted))[:10]}")
    return len(found)


def medians(commands: list[list[str]]) -> list[float]:
    """Milliseconds for each command. They take turns, so a slow spell hits all alike."""
    times: list[list[float]] = [[] for _ in commands]
    end = time.monotonic() + SECONDS_PER_JOB
    while time.monotonic() < end or len(times[0]) < 11:
        for command, taken in zip(commands, times, strict=True):
            start = time.perf_counter()
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken) for taken in times]


def main(work: Path) -> None:
    os.chdir(work / "tree")
    plant_secrets(Path.cwd())
    fenced = leashfs(work, "workspace", WORKSPACE_POLICY)
    unfenced, hundred = leashfs(work, "none", []), leashfs(work, "hundred", hundred_rules())
    print(f"{lines(['rg', '-V'])[0]}, {lines(['fd', '-V'])[0]}, {os.cpu_count()} cores\n")
    print("| job | results | peer | leashfs | speed-up | 100 rules against none |\n|---|--:|--:|--:|--:|--:|")
    for job in JOBS:
        results = check_agreement(fenced + job.ours, job.peer)
        check_agreement(hundred + job.ours, job.peer)
        peer, ours, none, many = medians([job.peer, fenced + job.ours, unfenced + job.ours, hundred + job.ours])
        figures = f"{job.peer[0]} {peer:.0f} ms | {ours:.0f} ms | {peer / ours:.2f}x | {many / none - 1:+.1%}"
        print(f"| {job.name} | {results:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
