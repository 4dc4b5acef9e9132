/** The moves of one seed: what users, tasks and mishaps do, each followed by what must hold after it. */
import { deepStrictEqual, ok } from "node:assert";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import type { Revert } from "../../../src/task/records";
import { sh } from "../../support/tree";
import { ABSENT, changed, contentOf, IGNORED, PATHS, pictureOf } from "./ledger";
import type { Job, Scene } from "./scene";
import { crashedStep, destroyedRepository, overlap, step, userEdit } from "./steps";

/** Runs beside a move, which may then fail. */
type Mishap = () => Promise<unknown>;

/** As a user at a terminal, who says no to the files that baton is not sure of. */
async function revert(s: Scene, job: Job, revert: Revert, mishap?: Mishap) {
  const params = { task: job.id, revert, language: "en" as const };
  const { files, saw } = await s.call(job.device, "previewRevert", params);
  const except = files.flatMap(({ path, doubted }) => (doubted ? path : []));
  const diff = async () => (await s.call(job.device, "diff", { task: job.id, language: "en" })).files;
  const [before, standing] = [pictureOf(job.folder), await diff()];
  const reverting = s.call(job.device, "revert", { ...params, revert: { ...revert, except }, saw });
  const [done] = await Promise.all([mishap ? reverting.catch(() => undefined) : reverting, mishap?.()]);
  await s.settle(job);
  // Looking at the files makes baton finish a write that a crash cut short.
  const left = await diff();
  const after = pictureOf(job.folder);
  // Undoing a file that the task added deletes it on the other device too, though the user had deleted it here.
  for (const { path, change } of standing)
    if (change === "added" && before[path] === ABSENT && !left.some((file) => file.path === path))
      s.ledger.made.add(job.name, path, ABSENT);
  s.ledger.replaced(job.folder, before, after);
  s.ledger.reverted(job.name, before, after);
  for (const path of changed(before, after)) {
    ok(
      files.some((file) => file.path === path),
      `${path} changed, and the preview did not say so`,
    );
  }
  return { before, entry: done?.entry };
}

async function undo(s: Scene, job: Job, mishap?: Mishap) {
  const { turns } = await s.show(job);
  const turn = s.chance.oneIn(2) ? s.chance.pick(turns.slice(-4))?.id : undefined;
  const path = !turn && s.chance.oneIn(3) ? s.chance.pick(PATHS) : undefined;
  const { files } = await s.call(job.device, "diff", { task: job.id, language: "en" });
  // Undo refuses a path that the task never changed.
  const only = path && files.some((file) => file.path === path) ? [path] : undefined;
  const asked = { files: true, conversation: !!turn && s.chance.oneIn(2), turn, only };
  s.log.push(`  ${JSON.stringify(asked)}`);
  const { before, entry } = await revert(s, job, asked, mishap);
  if (mishap || !entry || !s.chance.oneIn(3)) return;
  const undone = pictureOf(job.folder);
  await job.device.ok(["restore", entry]);
  s.ledger.replaced(job.folder, undone, pictureOf(job.folder));
  deepStrictEqual(pictureOf(job.folder), before, "undoing the undo did not bring everything back");
}

async function stepAndRewind(s: Scene, job: Job) {
  const before = pictureOf(job.folder);
  await step(s, job);
  const after = pictureOf(job.folder);
  await s.chance.pick([s.laptop, s.desk]).ok(["rewind", job.id, "--yes"]);
  await s.settle(job);
  s.ledger.replaced(job.folder, after, pictureOf(job.folder));
  deepStrictEqual(pictureOf(job.folder), before, "the rewind did not give the files as they were");
}

async function handoff(s: Scene, job: Job, mishap?: Mishap) {
  const [from, source, to] = [job.device, job.folder, job.device === s.laptop ? s.desk : s.laptop];
  const pictures = new Map([...s.folders.keys()].map((folder) => [folder, pictureOf(folder)]));
  const go = (...flags: string[]) => from.run(["handoff", job.id, "--to", to.name, ...flags]);
  let [{ code, stderr }] = await Promise.all([go(), mishap?.()]);
  // In a folder that has lost its .gitignore, the ignored files travel too.
  const named = [...PATHS, ...IGNORED].filter((path) => new RegExp(`^ *${path}: `, "m").test(stderr));
  const taken = named.filter(() => s.chance.oneIn(2));
  if (code !== 0 && !mishap && /--conflicts/.test(stderr)) {
    const choices = named.flatMap((path) => ["--conflicts", `${path}=${taken.includes(path) ? "take" : "keep"}`]);
    s.log.push(`  ${choices.join(" ")}`);
    ({ code, stderr } = await go(...choices, ...(/^ *\.git: /m.test(stderr) ? ["--conflicts", ".git=keep"] : [])));
  }
  ok(code === 0 || mishap, `the handoff failed: ${stderr}`);
  await s.settle(job);
  s.log.push(`  now in ${job.folder} ${JSON.stringify(pictureOf(job.folder))}`);
  const sent = pictureOf(source);
  for (const [folder, before] of pictures)
    if (folder !== job.folder || job.device === from) deepStrictEqual(pictureOf(folder), before, `${folder} changed`);
  if (job.device === from) return;
  const [before, after] = [pictures.get(job.folder) ?? pictureOf("/nowhere"), pictureOf(job.folder)];
  s.folders.set(job.folder, to);
  s.ledger.replaced(job.folder, before, after);
  for (const path of changed(before, after)) {
    ok(contentOf(after[path]) === contentOf(sent[path]), `${path} arrived as neither side has it`);
    if (after[path] === ABSENT && !sh(source, `git log --all --reflog --diff-filter=D -- ${path} 2>/dev/null || true`))
      ok(s.ledger.made.has(job.name, path, ABSENT), `${path} was deleted, and not by the task`);
    const isSeen = before[path] === ABSENT || s.ledger.known.has(source, path, before[path]);
    ok(isSeen || taken.includes(path), `${path} (${before[path]}) was replaced unasked`);
  }
  for (const path of taken) ok(contentOf(after[path]) === contentOf(sent[path]), `${path} was not taken`);
  s.ledger.saw(job.folder, sent);
  s.ledger.saw(source, after);
}

/** The user deletes a copy on the desk. If a task is there, it goes on in an empty folder. */
function deleteFolder(s: Scene) {
  const folder = s.chance.pick([...s.folders.keys()].filter((each) => each !== s.origin));
  if (folder) rmSync(folder, { recursive: true, force: true });
  if (s.jobs.some((job) => job.folder === folder)) mkdirSync(folder);
}

/** Forgetting a task collects the garbage, and must leave what the others hold. */
async function forgetAnother(s: Scene) {
  await s.laptop.ok(["forget", (await s.start("spare")).id, "--history"]);
}

const disturbed = (s: Scene, job: Job, mishap: Mishap) => s.chance.pick([handoff, handoff, undo])(s, job, mishap);

function crash(s: Scene, job: Job) {
  const [victim, ms] = [s.chance.pick([s.laptop, s.desk]), s.chance.span(400)];
  return disturbed(s, job, async () => {
    await Bun.sleep(ms);
    await s.kill(victim);
    await victim.ok(["ls"]);
  });
}

/** The disk is freed again after a while, as the message asks. */
async function fullDisk(s: Scene, job: Job) {
  const [disk, left] = [s.chance.pick(s.disks), s.chance.pick([0, 100_000, 1_000_000, 5_500_000])];
  s.log.push(`  ${disk} has ${left} bytes`);
  const mishap = async () => {
    using _ = s.fill(disk, left);
    await Bun.sleep(500);
  };
  await (s.chance.oneIn(3) ? step(s, job, mishap) : disturbed(s, job, mishap));
}

const user = (s: Scene) => userEdit(s, s.chance.pick([...s.folders.keys()]));

const MOVES: Record<string, [weight: number, (s: Scene, job: Job) => unknown]> = {
  step: [8, (s, job) => step(s, job)],
  "user's edit": [7, user],
  handoff: [6, (s, job) => handoff(s, job)],
  undo: [4, (s, job) => undo(s, job)],
  rewind: [2, stepAndRewind],
  overlap: [2, overlap],
  "crashed step": [1, crashedStep],
  "destroyed repository": [1, destroyedRepository],
  crash: [2, crash],
  "full disk": [2, fullDisk],
  "deleted folder": [1, deleteFolder],
  forget: [1, forgetAnother],
};
const DECK = Object.entries(MOVES).flatMap(([name, [weight, move]]) =>
  Array.from({ length: weight }, () => ({ name, move })),
);

/** Goes through `baton restore`'s list, and looks at what each entry brings back. Returns how many versions were owed. */
async function bringAllBack(s: Scene): Promise<number> {
  let count = 0;
  for (const [folder, device] of s.folders) {
    const rows = (await s.call(device, "replacedIn", { folder })).filter(({ workspace }) => workspace === folder);
    for (const [path, versions] of s.ledger.owed.all.get(folder) ?? []) {
      const missing = new Set(versions);
      for (const { id, task } of rows.filter(({ paths }) => paths.includes(path))) {
        const revert = { entry: id, files: true, conversation: false, only: [path] };
        if (missing.size > 0) await s.call(device, "revert", { task, folder, revert, language: "en" });
        missing.delete(contentOf(pictureOf(folder)[path]));
      }
      ok(missing.size === 0, `${folder}/${path} cannot be brought back as ${[...missing]}`);
      count += versions.size;
    }
  }
  return count;
}

export async function play(s: Scene, moves: number, counts: Map<string, number>): Promise<void> {
  const add = (name: string, more: number) => counts.set(name, (counts.get(name) ?? 0) + more);
  for (let played = 0; played < moves; played++) {
    const [{ name, move }, job] = [s.chance.pick(DECK), s.chance.pick(s.jobs)];
    s.log.push(`${name} (${job.name} in ${job.folder}) ${JSON.stringify(pictureOf(job.folder))}`);
    for (const folder of s.folders.keys()) if (existsSync(folder)) s.ledger.saw(folder, pictureOf(folder));
    await move(s, job);
    for (const each of s.jobs) await s.settle(each);
    add(name, 1);
  }
  await forgetAnother(s);
  add("versions brought back", await bringAllBack(s));
}
