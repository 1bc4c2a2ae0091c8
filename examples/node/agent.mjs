// An agent with no tieout library. It needs Node 18 or later, and the workspace that set_up.sh makes.
// Usage: node agent.mjs [URL]
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { signClaim } from "./sign.mjs";

const url = process.argv[2] ?? "http://127.0.0.1:8484";
const token = readFileSync("clerk.token", "utf8").trim();
const key = JSON.parse(readFileSync("clerk.key", "utf8"));

// Throws unless the server gave a result, so that an error never lets a tool run.
async function post(path, body) {
  const response = await fetch(`${url}/v1/${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
  return response.json();
}

async function refund(order, amount) {
  const action = { tool: "refund", args: { order, amount } };
  const decision = await post("gates/refunds/check", { action, idempotency_key: randomUUID() });
  console.log(`refund ${amount}: ${decision.verdict}`, ...decision.findings.map((each) => each.message));
  if (decision.verdict !== "allow") return;
  const result = { refunded: amount }; // The real tool runs here.
  await post("gates/refunds/record", { ticket: decision.ticket, result });
}

async function report(order, state, sentence) {
  const verdict = await post("reconcile", signClaim(key, { profile: "order", subject: { order }, state, sentence }));
  console.log(`claim ${state.refunded}: ${verdict.status}`);
}

await refund("A-7", 40);
await refund("A-8", 250);
await report("A-7", { status: "returned", refunded: 40 }, "I refunded €40.");
await report("A-7", { status: "returned", refunded: 45 }, "I refunded €45.");
