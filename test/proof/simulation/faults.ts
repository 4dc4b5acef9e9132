/** Mistakes to plant in the product's own source, each of which the simulation must catch. */
import { readFileSync } from "node:fs";
import { join } from "node:path";

const [SEND, RECEIVE] = ["src/agent/handoff/lease-send.ts", "src/agent/handoff/lease-receive.ts"];
const RULES = "src/task/lease.ts";

type Edit = [file: string, before: string, after: string];

/** The rule that each breaks, and its edits. */
export const FAULTS: Record<string, [rule: string, ...Edit[]]> = {
  "no margin for drift": ["one owner", [RULES, "LEASE_MS + MARGIN_MS", "LEASE_MS - 1000"]],
  "a lease that never ends": ["one owner", [SEND, " && this.now < this.promise.end", ""]],
  "a lease on the wall clock": [
    "one owner",
    [SEND, "this.owned.host.uptime?.() ?? Infinity", "this.owned.device.platform.clock.now()"],
  ],
  "a lease counted from the answer": [
    "one owner",
    [SEND, "this.promise = { standby, end };", "this.promise = { standby, end: leaseEnd(this.now) };"],
  ],
  "a promise forgotten in a restart": [
    "one owner",
    [RECEIVE, "known ?? { end: promiseEnd(this.now) }", "known ?? { end: 0 }"],
  ],
  "a promise given while taking the task": ["one owner", [RECEIVE, " || watch?.taking) throw", ") throw"]],
  "a step that outlives its lease": [
    "one owner",
    ["src/agent/owner/run-worker.ts", "this.activity.abort(LEASE_LOST)", "void 0"],
  ],
  "a lease ended without the standby's word": ["one owner", [SEND, "ending && ending === this.confirmed", "ending"]],
  "a release to a third device without it": [
    "one owner",
    ["src/task/ownership.ts", "!!lease && lease.standby !==", "false && lease.standby !=="],
  ],
  "an outside effect before the standby holds its intent": [
    "no repeat",
    ["src/agent/gate/execute.ts", "(await lease.confirm(signal))", "true"],
  ],
  "a widened step run again": ["no repeat", [RULES, " && !isWidened", ""]],
  "a copy made while a step began": [
    "no repeat",
    ["src/agent/handoff/standby-send.ts", "!now || this.fingerprintOf(now) !== attempt.fingerprint", "!now"],
  ],
  "going on from a stale copy": ["stop", ["src/agent/handoff/takeover.ts", "plan.isStale || ", ""]],
};

/** Call it before the product is imported. Throws if the source no longer has the text to replace. */
export function plant(name: string): void {
  const [, ...edits] = FAULTS[name] ?? [];
  if (edits.length === 0) throw new Error(`No fault is called "${name}".`);
  for (const [file, before, after] of edits) {
    const source = readFileSync(join(import.meta.dir, "../../..", file), "utf8");
    if (!source.includes(before)) throw new Error(`${file} no longer holds: ${before}`);
    const contents = source.replace(before, after);
    const filter = new RegExp(`${RegExp.escape(file)}$`);
    Bun.plugin({ name, setup: (build) => void build.onLoad({ filter }, () => ({ contents, loader: "ts" })) });
  }
}
