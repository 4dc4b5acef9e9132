// Needs: namespaces
/** Small disks, which exist only in a mount namespace that all of a test's commands enter. */
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { Relay } from "../../support/relay";
import { sh } from "../../support/tree";
import { BINARY, until, world } from "../../support/world";

async function worldWithDisk(name: string, megabytes: number) {
  const isRoot = process.getuid?.() === 0;
  const holder = Bun.spawn(
    ["unshare", "--mount", ...(isRoot ? [] : ["--map-root-user"]), "sh", "-c", "echo; exec cat"],
    { stdin: "pipe" },
  );
  await holder.stdout.getReader().read();
  const enter = ["nsenter", "-t", `${holder.pid}`, "--mount", ...(isRoot ? [] : ["--user", "--preserve-credentials"])];
  const w = await world({ command: ["sh", "-c", `exec ${enter.join(" ")} env -C "$PWD" ${BINARY} "$@"`, "sh"] });
  const disk = join(w.root, name);
  mkdirSync(disk, { recursive: true });
  sh(w.root, `${enter.join(" ")} mount -t tmpfs -o size=${megabytes}m,mode=700 none ${disk}`);
  return {
    ...w,
    disk,
    /** The disk, as this process can reach it. */
    outside: `/proc/${holder.pid}/root${disk}`,
    async [Symbol.asyncDispose]() {
      await w.close();
      holder.kill();
    },
  };
}

test.concurrent("copies for undo leave room on the disk, so that stop and forget still work", async () => {
  await using w = await worldWithDisk("laptop/baton/snapshots", 20);
  const [laptop, cwd] = [w.device("laptop"), w.folder({ "z-notes": "precious" })];
  sh(cwd, "for n in $(seq 40); do head -c 1M /dev/urandom > big$n; done");
  w.model.script(call("bash", { command: "echo gone > z-notes; touch begun; sleep 600" }));
  const id = await laptop.start("work", { cwd, flags: ["--auto"] });
  await until(() => existsSync(join(cwd, "begun")));
  expect(Number(sh(w.root, `stat -f -c %a ${w.outside}`)) * 4096).toBeGreaterThan(900_000);
  await laptop.ok(["stop", id]);
  await laptop.ok(["undo", id]);
  expect(readFileSync(join(cwd, "z-notes"), "utf8")).toBe("precious");
  await laptop.ok(["forget", id, "--history"]);
});

test.concurrent("a handoff to a folder whose own disk is too small is declined, and nothing is written", async () => {
  await using w = await worldWithDisk("small", 8);
  const [laptop, desk, cwd] = [w.device("laptop"), w.device("desk"), w.folder()];
  sh(cwd, "for n in $(seq 10); do head -c 1M /dev/urandom > big$n; done");
  await w.pair(laptop, desk);
  w.model.script("Done.");
  const { id } = await laptop.json(["run", "work"], { cwd });
  const handoff = ["handoff", id, "--to", "desk", "--dir", join(w.disk, "project")];
  expect((await laptop.run(handoff)).stderr).toMatch(/too full for the files. Free \d+ MB/);
  expect([readdirSync(w.outside), (await laptop.show(id)).owner]).toEqual([[], "laptop"]);
  await laptop.ok([...handoff, "--exclude", "big[1-5]"]);
});

test.concurrent("a disk that fills up after the target has accepted pauses the task there, until it is resumed", async () => {
  await using w = await worldWithDisk("small", 8);
  const [laptop, desk, cwd] = [w.device("laptop"), w.device("desk"), w.folder({ a: "a", b: "b" })];
  const relay = await Relay.between(laptop, desk);
  w.model.script(call("ask_user", { question: "Go on?" }));
  const id = await laptop.start("work", { cwd });
  await desk.asked(id);
  // So that the owner's release is a while on its way.
  relay.bytesPerSecond = 2000;
  const moving = laptop.run(["handoff", id, "--to", "desk", "--dir", join(w.disk, "project")]);
  await until(() => existsSync(join(desk.home, "tasks", id, "staging/plan.json")));
  sh(w.root, `cat /dev/zero > ${w.outside}/filler 2>/dev/null || true`);
  relay.bytesPerSecond = Infinity;
  await moving;
  expect(JSON.stringify(await desk.reaches(id, "paused"))).toContain("too full for the files");
  expect(readdirSync(join(w.outside, "project"))).toEqual([]);
  sh(w.root, `rm ${w.outside}/filler`);
  await desk.ok(["resume", id]);
  await desk.asked(id);
  expect(readdirSync(join(w.outside, "project")).sort()).toEqual(["a", "b"]);
});
