// Needs: git ps ip nft namespaces sandbox
import { expect, test } from "bun:test";
import { join } from "node:path";

const TRIAL_MS = 400_000;
/** With a process namespace of its own too, nothing that a trial starts outlives it. */
const FRESH = [
  "--net",
  "--pid",
  "--mount-proc",
  "--kill-child",
  ...(process.getuid?.() === 0 ? [] : ["--map-root-user"]),
];

test.concurrent.each([
  ["kill -9 of either side at each step of a handoff", "kills"],
  ["sleep and a partition in mid-handoff", "outages"],
  ["a takeover across a partition, with an approval in flight", "takeover"],
  ["200 handoffs back and forth", "handoffs"],
])(
  "on three hosts each step runs once, on the right files, through %s",
  async (_, trial) => {
    const command = ["unshare", ...FRESH, process.execPath, join(import.meta.dir, "hosts/main.ts"), trial];
    const child = Bun.spawn(command, {
      env: { PATH: process.env.PATH },
      stderr: "pipe",
      timeout: TRIAL_MS,
      killSignal: "SIGKILL",
    });
    const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text()]);
    expect(stdout + stderr).toBe("passed\n");
  },
  TRIAL_MS,
);
