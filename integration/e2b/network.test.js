import { ALL_TRAFFIC, Sandbox } from "e2b";
import assert from "node:assert/strict";
import { test } from "node:test";
import { create, output } from "./helpers.js";

// The profile allows the first two, lets a caller request the third, and does not list the last.
const hosts = ["one.example.com", "two.example.com", "extra.example.com", "unlisted.example.com"];
const recording = { "hardened.profile": "recording" };

const cases = [
  [{}, "one two"],
  [{ allowInternetAccess: true }, "one two"],
  [{ allowInternetAccess: false }, ""],
  [{ network: { allowOut: [ALL_TRAFFIC] } }, "one two"],
  [{ network: { allowOut: [hosts[2]] } }, "one two extra"],
  [{ network: { denyOut: [hosts[1]] } }, "one"],
  [{ network: { denyOut: [`${process.env.SERVER}/32`] } }, ""],
  [{ network: { denyOut: [ALL_TRAFFIC] } }, ""],
  [{ network: { denyOut: [ALL_TRAFFIC], allowOut: [hosts[1], hosts[2]] } }, "two extra"],
  [{ metadata: recording }, "one two extra unlisted"],
  [{ metadata: recording, allowInternetAccess: false, network: { allowOut: [hosts[0]] } }, "one"],
];

for (const [options, reached] of cases) {
  test(`${JSON.stringify(options)} reaches "${reached}"`, async (t) => {
    const script = `echo $(for host in ${hosts.join(" ")}; do curl -sf -o /dev/null $host && echo \${host%%.*}; done)`;
    assert.equal(await output(await create(t, Sandbox, options), script), reached);
  });
}

test("a host that the profile does not let a caller request is refused, with the fix", async () => {
  await assert.rejects(Sandbox.create({ network: { allowOut: [hosts[3]] } }), /403: .*unlisted.*may_request/s);
});

test("a header is set on its way out, and cannot be read back", async (t) => {
  const rules = { [hosts[0]]: [{ transform: { headers: { Authorization: `Bearer ${process.env.SECRET}` } } }] };
  const sandbox = await create(t, Sandbox, { network: { rules } });
  assert.equal(await output(sandbox, `curl -sS https://${hosts[0]}`), "with the key");
  assert.equal(await output(sandbox, `curl -sS http://${hosts[1]}`), "without it");
  const headers = { "X-API-Key": process.env.E2B_API_KEY };
  const described = await (
    await fetch(`${process.env.E2B_API_URL}/sandboxes/${sandbox.sandboxId}`, { headers })
  ).text();
  assert.match(described, /running/);
  assert.ok(!(described + (await output(sandbox, "env"))).includes(process.env.SECRET));
});
