// Needs: git ps ip npm namespaces sandbox chromium dbus-daemon systemd-inhibit openssl sshd
import { expect, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runInNamespaces, TRIAL_MS } from "../support/namespaces";
import { sampleProject } from "./follow/projects";
import type { Loss } from "./follow/trial";

test.concurrent.each<[string, Loss]>([
  ["suspended", { kind: "suspend" }],
  ["killed", { kind: "kill" }],
  ["cut off", { kind: "partition", turn: 2, afterMs: 200, forMs: TRIAL_MS }],
])(
  "when the laptop is %s, desk installs, passes the tests and pushes, and the laptop takes the result",
  async (_, loss) => {
    const folder = mkdtempSync(join(tmpdir(), "baton-follow-"));
    const order = join(folder, "order.json");
    await Bun.write(order, JSON.stringify({ project: sampleProject(folder), losses: [loss] }));
    const printed = await runInNamespaces(join(import.meta.dir, "follow/lane.ts"), order);
    rmSync(folder, { recursive: true });
    expect(printed).toMatch(/^passed .*: moved in .*\n$/);
  },
  TRIAL_MS,
);
