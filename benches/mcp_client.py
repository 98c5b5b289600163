"""A small MCP client on stdio, which adds as little as it can to what it times."""

import json
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Client:
    def __init__(self, command: list[str]) -> None:
        start = time.perf_counter()
        self.server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=1 << 16
        )
        assert self.server.stdin and self.server.stdout
        self.input, self.output, self.sent = self.server.stdin, self.server.stdout, 0
        self.requests("initialize", [HELLO])
        self.start_ms = (time.perf_counter() - start) * 1000
        self.send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.input.close()
        self.server.wait()

    def send(self, message: Json) -> None:
        self.input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.input.flush()

    def requests(self, method: str, each: Iterable[Json]) -> list[Json]:
        """Sends them all before it reads a reply. The results are in the order of the requests."""
        first = self.sent
        for params in each:
            self.send({"id": self.sent, "method": method, "params": params})
            self.sent += 1
        replies = [json.loads(self.output.readline()) for _ in range(first, self.sent)]
        by_id = {reply["id"]: reply for reply in replies}
        return [by_id[number]["result"] for number in range(first, self.sent)]

    def calls(self, tool: str, each: Iterable[Json]) -> list[str]:
        results = self.requests("tools/call", ({"name": tool, "arguments": arguments} for arguments in each))
        if failed := [result for result in results if result.get("isError")]:
            raise RuntimeError(f"{tool} failed: {failed[0]}")
        return [result["content"][0]["text"] for result in results]

    def call(self, tool: str, **arguments: object) -> str:
        return self.calls(tool, [arguments])[0]

    def resident_mb(self) -> float:
        [kibibytes] = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.server.pid}/status").read_text())
        return int(kibibytes) * 1024 / 1e6
