// `leashfs mcp` under the official TypeScript client, on both protocol generations.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const WRITE = { file_path: "/guarded.txt", content: "new\n" };
const NEVER = new Promise(() => {});

const text = (result) => result.content.flatMap((block) => block.text ?? []).join("\n");

/** Connects to a new project. A client that is given no answer can't ask. */
async function connect(test, mode, answer) {
  const base = fs.mkdtempSync(`${tmpdir()}/leashfs-`);
  const path = (name) => `${base}/project/${name}`;
  fs.cpSync(new URL("leashfs.toml", import.meta.url), path("leashfs.toml"));
  fs.writeFileSync(path("guarded.txt"), "old\n");
  const env = { PATH: process.env.PATH, XDG_STATE_HOME: `${base}/state` };
  const config = ["--config", path("leashfs.toml")];

  const questions = [];
  const options = { versionNegotiation: { mode }, capabilities: answer ? { elicitation: { form: {} } } : {} };
  const client = new Client({ name: "test", version: "1" }, options);
  if (answer) {
    client.setRequestHandler("elicitation/create", ({ params }) => {
      questions.push(params.message);
      return answer;
    });
  }
  test.after(() => client.close().then(() => fs.rmSync(base, { recursive: true })));
  const args = ["mcp", ...config, "--approval-timeout", answer === NEVER ? "1" : "60"];
  await client.connect(new StdioClientTransport({ command: "leashfs", args, env }));

  const leashfs = (...args) => execFileSync("leashfs", [...config, ...args], { env });
  const guarded = () => fs.readFileSync(path("guarded.txt"), "utf8");
  const pending = () => JSON.parse(leashfs("--json", "pending")).map(({ thread }) => thread);
  function assertLeftForResume(told) {
    assert.ok(told.includes(`leashfs --thread ${pending()} resume`), told);
    assert.equal(guarded(), "old\n");
    leashfs("--thread", pending()[0], "resume", '{"decisions": [{"type": "approve"}]}');
    assert.equal(guarded(), "new\n");
  }
  const call = (name, args) => client.callTool({ name, arguments: args });
  return { client, call, path, questions, guarded, pending, assertLeftForResume };
}

for (const [mode, version] of [["legacy", "2025-11-25"], ["auto", "2026-07-28"]]) {
  describe(version, { timeout: 120_000 }, () => {
    it("has tools, rules and images", async (test) => {
      const { client, call, path } = await connect(test, mode);
      const gif = Buffer.from("GIF89a\x01\0\x01\0");
      fs.writeFileSync(path(".env"), "old secret\n");
      fs.writeFileSync(path("dot.gif"), gif);
      assert.equal(client.getNegotiatedProtocolVersion(), version);
      assert.match(client.getInstructions(), /\/: a folder on disk/);
      assert.ok((await client.listTools()).tools.find(({ name }) => name === "grep").annotations.readOnlyHint);
      assert.equal(text(await call("grep", { pattern: "old" })), "/guarded.txt");
      assert.match(text(await call("read_file", { file_path: "/.env" })), /denied by rule 1/);
      const [, image] = (await call("read_file", { file_path: "/dot.gif" })).content;
      assert.deepEqual(image, { type: "image", mimeType: "image/gif", data: gif.toString("base64") });
      await assert.rejects(call("write_file", { file_path: "/big", content: "x".repeat(17 << 20) }), /16 MiB/);
      assert.equal((await call("ls", {})).isError, false);
    });

    it("runs an approved call", async (test) => {
      const approval = { action: "accept", content: { decision: "approve" } };
      const { call, questions, guarded } = await connect(test, mode, approval);
      assert.equal((await call("write_file", WRITE)).isError, false);
      assert.deepEqual([questions.length, questions[0].includes("+new"), guarded()], [1, true, "new\n"]);
    });

    it("drops a refused call", async (test) => {
      const { call, guarded, pending } = await connect(test, mode, { action: "decline" });
      const result = await call("write_file", WRITE);
      assert.match(text(result), /rejected/);
      assert.deepEqual([result.isError, guarded(), pending()], [true, "old\n", []]);
    });

    it("leaves a call pending if the client can't ask", async (test) => {
      const { call, assertLeftForResume } = await connect(test, mode);
      assertLeftForResume(text(await call("write_file", WRITE)));
    });

    it("leaves a call pending if the client never answers", async (test) => {
      const { call, questions, assertLeftForResume } = await connect(test, mode, NEVER);
      const write = call("write_file", WRITE).then(text, String);
      // Without a handshake the client holds the call, so the model hears of it with its next result.
      let told = mode === "legacy" ? await write : "";
      while (mode !== "legacy" && !told.includes("earlier call")) {
        told = text(await setTimeout(100).then(() => call("ls", {})));
      }
      assert.equal(questions.length, 1);
      assert.match(told, /no answer came in time/);
      assertLeftForResume(told);
    });
  });
}
