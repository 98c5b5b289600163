"""Times one verdict beside Deep Agents', under 3, 10 and 1,000 rules, and checks that they agree."""

import json
import subprocess
import time

from deepagents import FilesystemPermission
from deepagents.middleware.filesystem import _check_fs_permission
from search import WORKSPACE_POLICY

PATHS = [
    "/workspace/README",
    "/workspace/drivers/net/ethernet/intel/e1000/e1000_main.c",
    "/workspace/secrets/key",
    "/etc/hosts",
]
SHAPES = ["/**/*.secret{}", "/**/.token{}", "/**/private{}/**", "/workspace/drivers/*/Key{}_*.bin"]


def main() -> None:
    print("| rules | Deep Agents | leashfs | speed-up |\n|--:|--:|--:|--:|")
    for count in [3, 10, 1000]:
        listed = [("deny", [SHAPES[number % 4].format(number)]) for number in range(count - 3)] + WORKSPACE_POLICY
        rules = [{"operations": ["read"], "paths": paths, "mode": mode} for mode, paths in listed]
        command = ["cargo", "bench", "--quiet", "--locked", "--bench", "verdict"]
        ours, our_modes = json.loads(subprocess.check_output(command, input=json.dumps([rules, PATHS]).encode()))
        permissions = [FilesystemPermission(**json.loads(json.dumps(rule))) for rule in rules]
        assert [_check_fs_permission(permissions, "read", path) for path in PATHS] == our_modes
        start, made = time.perf_counter(), 0
        while (taken := time.perf_counter() - start) < 1:
            made += len([_check_fs_permission(permissions, "read", path) for path in PATHS])
        theirs = taken * 1e9 / made
        print(f"| {count:,} | {theirs / 1000:,.1f} µs | {ours / 1000:.2f} µs | {theirs / ours:,.0f}x |")


if __name__ == "__main__":
    main()
