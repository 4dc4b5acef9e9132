/** The moves in which a task's steps or the user change files, and the check of whom baton credits with each change. */
import { deepStrictEqual, ok } from "node:assert";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { call, type Turn } from "../../support/model";
import { sh } from "../../support/tree";
import { until, writeFiles } from "../../support/world";
import { changed, IGNORED, PATHS, pictureOf } from "./ledger";
import { GIT, type Job, type Scene } from "./scene";

/** The same command, in a form from which baton can read no file's name. */
const hidden = (command: string) => `perl -e 'system pack "H*", "${Buffer.from(command).toHex()}"'`;

const put = (s: Scene, author: string, path: string) =>
  `mkdir -p src/deep out/deep; echo ${s.line(author)} > ${path}; head -c ${s.padding()} /dev/zero >> ${path}`;

function commandOf(s: Scene, { name: author, folder }: Job): string {
  const [path, other] = [s.chance.pick(PATHS), s.chance.pick(PATHS)];
  // An ignored file that a command creates may be build output, which baton does not follow.
  const ignored = s.chance.pick(IGNORED.filter((each) => existsSync(join(folder, each)))) ?? other;
  const files = [
    () => put(s, author, path),
    () => `${put(s, author, path)}; ${put(s, author, s.chance.pick([other, ignored]))}`,
    () => `rm -f ${s.chance.pick([path, ignored])}`,
    () => `mv ${path} ${other}`,
    () => `chmod ${s.chance.pick([600, 644, 755])} ${path}`,
    () => "rm -r src/deep",
    // It names no file.
    () => `for f in ${path} ${other}; do echo ${s.line(author)} > "./$f"; done`,
    () => hidden(put(s, author, ignored)),
    () => hidden(s.chance.pick([`rm -f ${ignored}`, `mv ${ignored} ${path}`, `chmod 600 ${ignored}`, "rm -r out"])),
  ];
  const git = ["commit -qam Work", "checkout -q -- .", "stash -q", "reset -q --hard HEAD~1"];
  return s.isRepository && s.chance.oneIn(6) ? `${GIT} ${s.chance.pick(git)}` : s.chance.pick(files)();
}

export async function send(s: Scene, job: Job, reply: Turn): Promise<boolean> {
  s.log.push(`  ${job.name}: ${JSON.stringify(reply)}`);
  job.replies.push(reply);
  return (await job.device.run(["send", job.id, `You are ${job.name}. Go on.`])).code === 0;
}

/** The files that baton says the task's latest turn changed. `isSure`: without those that it shows apart. */
async function credited(s: Scene, job: Job, isSure = false): Promise<string[]> {
  const turn = (await s.show(job)).turns.length;
  const asker = s.chance.pick([s.laptop, s.desk]);
  const { files } = await s.call(asker, "diff", { task: job.id, turn, language: "en" });
  return files
    .flatMap(({ path, doubted }) => ((isSure && doubted) || ![...PATHS, ...IGNORED].includes(path) ? [] : path))
    .sort();
}

/** One turn with one step. `during` runs once the turn has been asked for, and returns when it may be judged. */
export async function step(s: Scene, job: Job, during?: () => Promise<unknown>): Promise<void> {
  const before = pictureOf(job.folder);
  const written = call("write", { path: s.chance.pick(PATHS), content: `${s.line(job.name)}\n` });
  await send(s, job, s.chance.oneIn(5) ? written : call("bash", { command: commandOf(s, job) }));
  await during?.();
  await s.settle(job);
  const after = pictureOf(job.folder);
  s.ledger.stepped(job.name, job.folder, before, after);
  if (!during) deepStrictEqual(await credited(s, job), changed(before, after).sort(), "the turn's diff is wrong");
}

/** The daemon dies while a command that has done its damage still runs. */
export async function crashedStep(s: Scene, job: Job): Promise<void> {
  const [before, mark] = [pictureOf(job.folder), `out/${s.line("mark")}`];
  await send(s, job, call("bash", { command: `${put(s, job.name, s.chance.pick(PATHS))}; touch ${mark}; sleep 60` }));
  await until(() => existsSync(join(job.folder, mark)));
  await s.kill(job.device);
  await s.settle(job);
  const after = pictureOf(job.folder);
  s.ledger.stepped(job.name, job.folder, before, after);
  deepStrictEqual(await credited(s, job), changed(before, after).sort(), "the crashed step's diff is wrong");
}

/** A script deletes a repository of the user's that has an unpushed commit, and a rewind brings that back. */
export async function destroyedRepository(s: Scene, job: Job): Promise<void> {
  const [place, subject] = [`${s.chance.pick(["out/", ""])}${s.line("clone")}`, s.line("unpushed")];
  const pack = s.chance.pick(["true", "git gc -q"]);
  sh(job.folder, `git init -q ${place}; cd ${place}; git commit -q --allow-empty -m ${subject}; ${pack}`);
  await send(s, job, call("bash", { command: hidden(`rm -rf ${place}`) }));
  await s.settle(job);
  ok(!existsSync(join(job.folder, place, ".git/HEAD")), "the script did not run");
  await job.device.ok(["rewind", job.id, "--yes"]);
  await s.settle(job);
  const log = sh(job.folder, `git --git-dir ${place}/.git log --format=%s || true`);
  ok(log === `${subject}\n`, `the commit in ${place} cannot be brought back`);
  rmSync(join(job.folder, place), { recursive: true });
}

export function userEdit(s: Scene, folder: string): void {
  if (!existsSync(folder)) return;
  const path = s.chance.pick([...PATHS, ...IGNORED]);
  const git = ["commit -qam Mine", "checkout -q -- .", "stash -q", "gc -q --prune=now"];
  if (s.isRepository && s.chance.oneIn(4))
    Bun.spawnSync(["sh", "-c", `${GIT} ${s.chance.pick(git)}`], { cwd: folder, env: { PATH: process.env.PATH } });
  else if (s.chance.oneIn(5)) rmSync(join(folder, path), { force: true });
  else writeFiles(folder, { [path]: s.text("user") });
  s.ledger.saw(folder, pictureOf(folder));
}

/** While one task's command waits, the other task or the user changes a file in the same folder. */
export async function overlap(s: Scene, job: Job): Promise<void> {
  const other = s.jobs.find((each) => each !== job && each.folder === job.folder);
  const [own, gate] = [s.chance.pick(PATHS), join(job.folder, "out", s.line("gate"))];
  const theirs = s.chance.pick(PATHS.filter((path) => path !== own));
  mkdirSync(join(job.folder, "src/deep"), { recursive: true });
  const wait = `mkdir -p out; touch ${gate}; while [ -e ${gate} ]; do sleep 0.05; done`;
  await send(s, job, call("bash", { command: `${wait}; echo ${s.line(job.name)} > ${own}` }));
  await until(() => existsSync(gate));
  if (other && !s.chance.oneIn(3)) {
    const before = pictureOf(job.folder);
    await send(s, other, call("bash", { command: `echo ${s.line(other.name)} > ${theirs}` }));
    await s.settle(other);
    s.ledger.stepped(other.name, job.folder, before, pictureOf(job.folder));
    deepStrictEqual(await credited(s, other, true), [theirs], "the diff of the step within another is wrong");
  } else {
    await Bun.sleep(s.chance.pick([0, 0, 300]));
    writeFiles(job.folder, { [theirs]: s.text("user") });
  }
  const before = pictureOf(job.folder);
  rmSync(gate);
  await s.settle(job);
  s.ledger.stepped(job.name, job.folder, before, pictureOf(job.folder));
  const paths = await credited(s, job, true);
  ok(paths.join() === own, `the waiting step is credited with [${paths}], and it wrote ${own}`);
}
