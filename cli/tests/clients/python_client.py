"""`leashfs mcp` under the official Python client, on both protocol generations."""

import asyncio
import base64
import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.session import ClientRequestContext
from mcp_types import CallToolResult, ElicitRequestParams, ElicitResult, ImageContent, TextContent

GIF = b"GIF89a\x01\0\x01\0"
WRITE = {"file_path": "/guarded.txt", "content": "new\n"}


def text(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))


class Handshake(unittest.IsolatedAsyncioTestCase):
    mode, version = "legacy", "2025-11-25"

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"XDG_STATE_HOME": self.enterContext(tempfile.TemporaryDirectory())}
        self.config = str(shutil.copy(Path(__file__).with_name("leashfs.toml"), self.folder))
        self.command = shutil.which("leashfs") or self.fail("leashfs is not on the PATH")
        self.guarded = self.folder / "guarded.txt"
        self.guarded.write_text("old\n")
        self.questions: list[str] = []

    def client(self, answer: ElicitResult | None = None, *, asks: bool = True) -> Client:
        """With no answer, the person never gives one."""

        async def ask(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
            self.questions.append(params.message)
            return answer or await asyncio.Future[ElicitResult]()

        arguments = ["mcp", "--config", self.config, "--approval-timeout", "60" if answer else "1"]
        server = StdioServerParameters(command=self.command, args=arguments, env=self.env)
        return Client(server, mode=self.mode, elicitation_callback=ask if asks else None, read_timeout_seconds=60)

    def leashfs(self, *arguments: str) -> bytes:
        return subprocess.check_output([self.command, "--config", self.config, *arguments], env=self.env)

    def assert_left_for_resume(self, told: str) -> None:
        [pending] = json.loads(self.leashfs("--json", "pending"))
        self.assertIn(f"leashfs --thread {pending['thread']} resume", told)
        self.assertEqual(self.guarded.read_text(), "old\n")
        self.leashfs("--thread", pending["thread"], "resume", '{"decisions": [{"type": "approve"}]}')
        self.assertEqual(self.guarded.read_text(), "new\n")

    async def test_tools_rules_and_images(self) -> None:
        (self.folder / ".env").write_text("old secret\n")
        (self.folder / "dot.gif").write_bytes(GIF)
        async with self.client() as client:
            self.assertEqual(client.protocol_version, self.version)
            self.assertIn("/: a folder on disk", client.instructions or "")
            hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            self.assertTrue(hints["grep"] and hints["grep"].read_only_hint)
            self.assertEqual(text(await client.call_tool("grep", {"pattern": "old"})), "/guarded.txt")
            denied = await client.call_tool("read_file", {"file_path": "/.env"})
            self.assertTrue(denied.is_error and "denied by rule 1" in text(denied))
            image = (await client.call_tool("read_file", {"file_path": "/dot.gif"})).content[1]
            assert isinstance(image, ImageContent)
            self.assertEqual((image.mime_type, base64.b64decode(image.data)), ("image/gif", GIF))

    async def test_approval(self) -> None:
        async with self.client(ElicitResult(action="accept", content={"decision": "approve"})) as client:
            self.assertFalse((await client.call_tool("write_file", WRITE)).is_error)
        [question] = self.questions
        self.assertIn("+new", question)
        self.assertEqual(self.guarded.read_text(), "new\n")

    async def test_refusal(self) -> None:
        async with self.client(ElicitResult(action="decline")) as client:
            result = await client.call_tool("write_file", WRITE)
        self.assertTrue(result.is_error and "rejected" in text(result))
        self.assertEqual((self.guarded.read_text(), json.loads(self.leashfs("--json", "pending"))), ("old\n", []))

    async def test_a_client_that_cannot_ask(self) -> None:
        async with self.client(asks=False) as client:
            result = await client.call_tool("write_file", WRITE)
        self.assertTrue(result.is_error)
        self.assert_left_for_resume(text(result))

    async def test_a_client_that_never_answers(self) -> None:
        async with self.client() as client:
            told = await self.outwait(client)
        self.assertEqual(len(self.questions), 1)
        self.assertIn("no answer came in time", told)
        self.assert_left_for_resume(told)

    async def outwait(self, client: Client) -> str:
        return text(await client.call_tool("write_file", WRITE))


class Stateless(Handshake):
    mode, version = "auto", "2026-07-28"

    async def outwait(self, client: Client) -> str:
        """Here the client holds the call, so the model hears of it with its next result."""
        held = asyncio.create_task(client.call_tool("write_file", WRITE))
        async with asyncio.timeout(60):
            while "earlier call" not in (told := text(await client.call_tool("ls", {}))):
                await asyncio.sleep(0.1)
        self.assertTrue(held.cancel())
        return told


if __name__ == "__main__":
    unittest.main()
