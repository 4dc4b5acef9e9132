/** Two real daemons on small disks of their own, and two tasks that start in one folder. It must run as root of a mount namespace. */
import { ok } from "node:assert";
import { mkdtempSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connectIfRunning } from "../../../src/client/connect";
import type { Connection, Params, Returned } from "../../../src/client/connection";
import type { Api } from "../../../src/host/api";
import { homeOf } from "../../../src/host/home/home";
import type { Turn } from "../../support/model";
import { sh } from "../../support/tree";
import { type TestDevice, until, world, writeFiles } from "../../support/world";
import { Chance } from "../simulation/chance";
import { IGNORED, Ledger, PATHS } from "./ledger";

export const GIT = "git -c user.name=test -c user.email=test@example.invalid";
const DISK_MB = 96;

export interface Job {
  name: string;
  id: string;
  device: TestDevice;
  folder: string;
  /** What the model does next. With nothing here it ends its turn. */
  replies: Turn[];
}

export type Scene = Awaited<ReturnType<typeof sceneOf>>;

export async function sceneOf(seed: number, binary: string) {
  const chance = new Chance(seed);
  const root = mkdtempSync(join(tmpdir(), "baton-files-"));
  const disks = ["laptop", "desk", "work"].map((name) => join(root, name));
  for (const disk of disks) sh(root, `mkdir ${disk}; mount -t tmpfs -o size=${DISK_MB}m none ${disk}`);
  const w = await world({ root, command: [binary] });
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const connections = new Map<TestDevice, Connection>();
  const jobs: Job[] = [];
  let count = 0;

  /** A line that no file has had. Any two clash, so no merge makes a third. */
  const line = (author: string) => `${author}-${++count}`;
  const padding = () => (chance.oneIn(6) ? chance.pick([70_000, 1_300_000]) : 0);
  const text = (author: string) => `${line(author)}\n${"\0".repeat(padding())}`;

  const origin = join(root, "work/project");
  writeFiles(origin, { ".gitignore": "out/\n*.db\n" });
  writeFiles(origin, Object.fromEntries([...PATHS, ...IGNORED].map((path) => [path, text("user")])));
  const isRepository = !chance.oneIn(3);
  if (isRepository) sh(origin, `git init -qb main; git add -A; ${GIT} commit -qm Start; git gc -q`);

  async function call<M extends keyof Api>(device: TestDevice, method: M, params: Params<M>): Promise<Returned<M>> {
    let connection = connections.get(device);
    if (!connection) {
      await device.ok(["ls"]);
      connection = await until(() => connectIfRunning(homeOf(device.env)));
      connections.set(device, connection);
    }
    return connection.call(method, params);
  }
  const show = (job: Job, device = job.device) => call(device, "show", { task: job.id });

  /** Does what a user would until the task is at rest, both devices agree where it is, and they can reach each other. */
  async function settle(job: Job): Promise<void> {
    await until(
      async () => {
        const [here, there] = [await show(job, laptop), await show(job, desk)];
        job.device = here.owner === "laptop" ? laptop : desk;
        const view = job.device === laptop ? here : there;
        // Git's commands always ask. Any other does so only if baton cannot keep what it would destroy.
        for (const ask of view.asks)
          await job.device.run([JSON.stringify(ask).includes(GIT) ? "approve" : "deny", ask.id]);
        for (const { id } of view.steps.filter(({ outcome }) => outcome === "unknown"))
          await job.device.run(["resolve", job.id, id, "--done"]);
        if (view.status === "paused" || view.status === "failed") await job.device.run(["resume", job.id]);
        if (view.mode !== "auto") await job.device.run(["send", job.id, "/auto"]);
        const isAgreed =
          here.owner === there.owner && here.status === there.status && here.reachable && there.reachable;
        ok(
          isAgreed && view.mode === "auto" && ["done", "stopped"].includes(view.status),
          `${view.status}: ${view.headline}`,
        );
        job.folder = view.workspace ?? job.folder;
        return true;
      },
      `${job.name} to come to rest`,
      15_000,
    );
    job.replies.length = 0;
  }

  async function start(name: string): Promise<Job> {
    const id = await laptop.start(`You are ${name}.`, { cwd: origin, flags: ["--auto"] });
    const job = { name, id, device: laptop, folder: origin, replies: [] };
    await settle(job);
    return job;
  }

  const reply: Turn = ({ goal }) =>
    jobs.find(({ name }) => goal.includes(`You are ${name}.`))?.replies.shift() ?? "Done.";
  w.model.script(...Array.from({ length: 5000 }, () => reply));
  await w.pair(laptop, desk);
  for (const name of ["one", "two"]) jobs.push(await start(name));
  if (chance.oneIn(2)) await laptop.ok(["standby", "desk"]);

  return {
    ...{ chance, laptop, desk, origin, disks, isRepository, jobs, line, padding, text, call, show, settle, start },
    ledger: new Ledger(),
    /** Every folder that a task has worked in, with its device. */
    folders: new Map([[origin, laptop]]),
    log: [] as string[],
    async kill(device: TestDevice) {
      connections.get(device)?.close();
      connections.delete(device);
      await device.kill();
    },
    /** Leaves this many bytes on a disk, until the result is disposed of. */
    fill(disk: string, left: number) {
      const { bavail, bsize } = statfsSync(disk);
      // A daemon may take some of the space first.
      sh(disk, `head -c ${Math.max(0, bavail * bsize - left)} /dev/zero > filler || true`);
      return { [Symbol.dispose]: () => rmSync(join(disk, "filler")) };
    },
    async [Symbol.asyncDispose]() {
      for (const connection of connections.values()) connection.close();
      await w.close();
      sh(root, `umount --lazy ${disks.join(" ")}`);
      rmSync(root, { recursive: true });
    },
  };
}
