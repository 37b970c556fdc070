import { AuthenticationError, Sandbox } from "e2b";
import assert from "node:assert/strict";
import { test } from "node:test";
import "./helpers.js";

test("a wrong key is refused", async () => {
  await assert.rejects(Sandbox.create({ apiKey: "not-a-token-of-the-service" }), AuthenticationError);
});
