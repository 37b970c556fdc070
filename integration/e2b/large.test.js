import { Sandbox } from "e2b";
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { crc32 } from "node:zlib";
import { create } from "./helpers.js";

test("a file of 1 GiB goes in and out", async (t) => {
  const { files } = await create(t, Sandbox);
  const piece = randomBytes(1 << 20);
  let sent = 0;
  async function* pieces() {
    for (let i = 0; i < 1024; i++) {
      sent = crc32(piece, sent);
      yield piece;
    }
  }
  await files.write("large", pieces());
  let received = 0;
  for await (const chunk of await files.read("large", { format: "stream" })) received = crc32(chunk, received);
  assert.deepEqual([received, (await files.getInfo("large")).size], [sent, 1 << 30]);
});
