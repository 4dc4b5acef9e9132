// Needs: git ps ip namespaces sandbox
import { expect, test } from "bun:test";
import { join } from "node:path";

const RUN_MS = 300_000;

async function run(...args: string[]): Promise<string> {
  const options = { stderr: "pipe", timeout: RUN_MS, killSignal: "SIGKILL" } as const;
  const child = Bun.spawn([process.execPath, join(import.meta.dir, "files/main.ts"), ...args], options);
  return (await Promise.all([child.stdout.text(), child.stderr.text()])).join("");
}

test(
  "through edits, handoffs, undo, crashes and full disks, no version is lost or credited to the wrong author",
  async () => expect(await run("--seeds", "3")).toStartWith("passed"),
  RUN_MS,
);

test(
  "a planted fault is found",
  async () => expect(await run("--fault", "garbage", "--moves", "15")).toMatch(/^found: .* cannot be brought back/),
  RUN_MS,
);
