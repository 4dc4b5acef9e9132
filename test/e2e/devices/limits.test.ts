/** The limits of docs/limits.md that no other test meets: each is passed, and what follows says why. */
import { expect, test } from "bun:test";
import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { nodeCrypto } from "../../../src/host/os/crypto";
import { identityFrom } from "../../../sync/identity";
import { call, delegate, type Turn, together } from "../../support/model";
import { Simulation } from "../../support/peers";
import { until, world } from "../../support/world";

const MB = 2 ** 20;
const many = <T>(count: number, make: (n: number) => T): T[] => Array.from({ length: count }, (_, n) => make(n));
const files = (count: number, name: (n: number) => string) => Object.fromEntries(many(count, (n) => [name(n), "x"]));
const bash = (command: string, more = {}) => call("bash", { command, ...more });

/** `said` is in the last result, and the task goes on. */
const STEPS: Record<string, () => { folder?: Record<string, string | Uint8Array>; turns: Turn[]; said: RegExp }> = {
  "a command of 128 KB": () => ({ turns: [bash(`echo ${"x".repeat(128 * 1024)}`)], said: /128 KB long at most/ }),
  "a command that names 5,000 files": () => ({
    turns: [bash(`cat ${many(5001, (n) => `f${n}`).join(" ")}`)],
    said: /names more than 5000 files/,
  }),
  "a time of 24 hours": () => ({ turns: [bash("true", { timeout: 86_401 })], said: /timeout.*86400|86400.*timeout/s }),
  "2,500 guarded paths": () => ({
    folder: files(2501, (n) => `d${n}/.env`),
    turns: [bash("touch made")],
    said: /can guard 2500 paths/,
  }),
  "16 running jobs": () => ({
    turns: [together(...many(17, (n) => bash(`sleep ${600 + n}`, { background: true })))],
    said: /16 jobs are running/,
  }),
  "32 ended jobs": () => ({
    turns: [...many(34, (n) => bash(`echo ${n}`, { background: true })), call("job", { id: 1 })],
    said: /no job 1\b/,
  }),
  "a file of 16 MB to edit": () => ({
    folder: { big: `first${"\n".repeat(16 * MB)}` },
    turns: [call("edit", { path: "big", old: "first", new: "last" })],
    said: /big is over the limit of 16 MB/,
  }),
  "a diff of 4 MB": () => ({
    folder: { wide: `first${"x".repeat(3 * MB)}` },
    turns: [call("edit", { path: "wide", old: "first", new: "last" })],
    said: /diff is over the limit of 4 MB/,
  }),
  "a UTF-16 file of 128 MB": () => ({
    folder: { wide: Buffer.alloc(128 * MB + 2, "\ufeffline\n", "utf16le") },
    turns: [call("read", { path: "wide" })],
    said: /over the limit of 128 MB/,
  }),
  "an image of 25 MB": () => ({
    folder: { "a.png": new Uint8Array(25 * MB + 1) },
    turns: [call("read", { path: "a.png" })],
    said: /over the limit of 25 MB/,
  }),
  "500 entries of a list": () => ({ folder: files(501, (n) => `f${n}`), turns: [call("list")], said: /\b500\b.*\]$/ }),
  "150 matches": () => ({
    folder: files(151, (n) => `f${n}`),
    turns: [call("search", { pattern: "x" })],
    said: /Stopped at 150 matches/,
  }),
};

test.concurrent.each(Object.entries(STEPS))("a step past the limit of %s says so", async (_, make) => {
  await using w = await world();
  const { folder, turns, said } = make();
  w.model.script(...turns, "Done.");
  const { status } = await w.device("laptop").json(["run", "try", "--auto"], { cwd: w.folder(folder) });
  expect(w.model.requests.at(-1)?.results.at(-1)?.slice(-500)).toMatch(said);
  expect(status).toBe("done");
});

test("a task has 32 sub-agents at a time", async () => {
  await using w = await world();
  const brood = together(...many(8, (n) => delegate(`leaf ${n}`, ["read"])));
  const full = Promise.withResolvers<string>();
  w.model.scriptFor("leaf", () => full.promise);
  w.model.scriptFor("branch", brood, "Reported.");
  w.model.scriptFor("trunk", together(...many(4, (n) => delegate(`branch ${n}`, ["read"]))), "Done.");
  const laptop = w.device("laptop");
  const task = await laptop.start("trunk", { flags: ["--auto"] });
  await until(async () => (await laptop.ok(["audit", task, "--json"])).includes("32 sub-agents at a time"));
  full.resolve("Looked.");
  await laptop.reaches(task, "done");
});

test("an attachment of over 25 MB is refused, and no task starts", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder({ big: "" })];
  truncateSync(join(cwd, "big"), 25 * MB + 1);
  expect((await laptop.run(["run", "look", "--image", "big"], { cwd })).stderr).toContain("over the limit of 25 MB");
  expect(await laptop.json(["ls"])).toEqual([]);
});

test("diff names a file of over 4 MB, and one of over 256 MB comes back if a command changes it by name", async () => {
  await using w = await world();
  const cwd = w.folder({ large: "x".repeat(4 * MB), named: "" });
  truncateSync(join(cwd, "named"), 256 * MB + 1);
  const laptop = w.device("laptop");
  w.model.script(bash("echo more >> large; echo less > named; sh -c true"), "Done.");
  const { id } = await laptop.json(["run", "change them", "--auto"], { cwd });
  expect(await laptop.ok(["diff", id])).toMatch(/large.*over 4 MB/);
  expect(statSync(join(cwd, "named")).size).toBe(5);
  await laptop.ok(["undo", id]);
  const sizes = ["large", "named"].map((name) => statSync(join(cwd, name)).size);
  expect(sizes).toEqual([4 * MB, 256 * MB + 1]);
});

test("an input of over 1,000,000 characters is refused, and nothing is stored", async () => {
  const laptop = await new Simulation().device("laptop");
  const task = await laptop.start("a task");
  const send = (length: number) => laptop.device.request(task, { kind: "send", text: "x".repeat(length) });
  await expect(send(1_000_001)).rejects.toThrow("over the limit of 1000000 characters");
  expect(laptop.hashes(task)).toHaveLength(1);
  await send(1_000_000);
});

test("a device knows 1,000 devices at most", async () => {
  const { roster } = await new Simulation().device("laptop");
  const cards = many(1000, (n) => identityFrom(nodeCrypto, Buffer.from(`d${n}`), `d${n}`, "computer").card);
  await roster.introduce(cards.slice(1));
  await expect(roster.introduce(cards)).rejects.toThrow("More than 1000 devices");
});

test("a message of over 256 MB closes its link, which is dialled again", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk);
  const link = desk.mesh.linkTo(laptop.key);
  link?.send("ping", { bytes: new Uint8Array(256 * MB) });
  await sim.until(() => !link?.isOpen && desk.mesh.linkTo(laptop.key));
  expect(laptop.faults).toEqual(["link to desk: A message is over 256 MB."]);
});
