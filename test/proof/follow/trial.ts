/** One task, "fix the failing test and push a branch", whose laptop is lost in its middle and later takes the result. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TaskView } from "../../../src/task/view/view";
import { call, type Turn } from "../../support/model";
import { openTerminal } from "../../support/terminal";
import { git, until, writeFiles } from "../../support/world";
import { type Project, run } from "./projects";
import { freeze, linesOf, type Scene, viewOn, viewWhen } from "./scene";

/** A partition begins `afterMs` after the model is asked for its `turn`, so that a slow machine meets the same moments. */
export type Loss = { kind: "suspend" | "kill" } | { kind: "partition"; turn: number; afterMs: number; forMs: number };

/** About how long each turn takes, with its step. */
export const TURN_MS = [2000, 100, 800, 3400, 2000, 1500, 100];

const PROMISED_MS = 30_000;
const NOTES = ["tested", "fixed", "committed", "passed"];
/** Each command notes the time in an ignored file as it runs, which shows whether two devices ever ran at once. */
const BEATS = "lib/beats";
const beating = (tenths: number) =>
  `mkdir -p lib && for _ in $(seq ${tenths}); do echo $EPOCHREALTIME >> ${BEATS}; sleep 0.1; done`;

/** Each step appends to a file, so one that is lost or doubled shows in the branch that is pushed. */
function turnsFor({ test, fix }: Project, branch: string): Turn[] {
  const bash = (command: string) => call("bash", { command });
  const tests = `set -a && . ./.env && ${test}`;
  return [
    bash(`echo tested >> NOTES; ${beating(3)}; ! (${tests})`),
    call("edit", fix),
    bash(`echo fixed >> NOTES; ${beating(5)}`),
    bash(`git checkout -qb ${branch} && echo committed >> NOTES && git add -A && git commit -qm Fix && ${beating(30)}`),
    bash(`${tests} && echo passed >> NOTES && git commit -qam Note && ${beating(3)}`),
    bash(`git push -q origin ${branch}`),
    "Fixed and pushed.",
  ];
}

function cloneFor({ w, hosting }: Scene, project: Project, name: string) {
  const [cwd, remote] = [join(w.folder(), "project"), join(hosting, `ada/${name}.git`)];
  git(hosting, "clone", "-q", "--bare", project.source, remote);
  writeFiles(remote, { "hooks/post-receive": "#!/bin/sh\ncat >> pushes\n" });
  chmodSync(join(remote, "hooks/post-receive"), 0o755);
  git(hosting, "clone", "-q", remote, cwd);
  git(cwd, "remote", "set-url", "origin", `https://git.test/ada/${name}.git`);
  writeFiles(cwd, { ".env": project.env, ".git/info/exclude": ".env\n" });
  run(cwd, "cp", "-al", join(project.source, "node_modules"), ".");
  return { cwd, remote };
}

/** Returns what brings the laptop back. A suspend and a kill come just after the commit, while its command still runs. */
async function lose({ laptop, logind, relay }: Scene, loss: Loss, cwd: string, asked: Promise<void>[]) {
  if (loss.kind === "partition") {
    await asked[loss.turn];
    await Bun.sleep(loss.afterMs);
    relay.isSilent = true;
    const heal = () => {
      clearTimeout(timer);
      if (relay.isSilent) relay.cut();
      relay.isSilent = false;
    };
    const timer = setTimeout(heal, loss.forMs);
    return heal;
  }
  await until(() => git(cwd, "log", "-1", "--format=%s") === "Fix\n", "the commit", 120_000);
  if (loss.kind === "kill") return laptop.kill().then(() => () => laptop.ok(["ls"]));
  await logind.suspend();
  const thaw = await freeze(laptop);
  return () => [thaw(), logind.resume()];
}

/** The user, with only the phone. Returns what they had to do. */
async function attend({ desk, phone }: Scene, task: string, wasPushed: () => boolean) {
  const done: string[] = [];
  const handled = new Set<string>();
  const needOf = ({ asks, steps, status, terms }: TaskView) =>
    asks[0]?.id ?? steps.find(({ outcome }) => outcome === "unknown")?.id ?? (status === "paused" && terms.at(-1)?.at);
  for (;;) {
    const view = await viewWhen(
      desk,
      task,
      (now) => now.status === "done" || (needOf(now) && !handled.has(`${needOf(now)}`)),
    );
    if (view.status === "done") return { view, done };
    handled.add(`${needOf(view)}`);
    if (view.asks.length > 0) {
      done.push(`allow ${view.asks[0].card?.action} on ${view.asks[0].device}`);
      // While the laptop is cut off, its ask waits for the partition to heal, or gives way to desk's.
      await phone
        .tap("Allow once")
        .catch(async (error) => (await viewOn(desk, task))?.asks[0]?.id === view.asks[0].id && Promise.reject(error));
    } else if (view.status === "paused") {
      done.push("resume");
      await phone.tap("Resume");
    } else {
      // The laptop's command is dead by now, so the git host can tell.
      done.push("resolve");
      await desk.ok(["resolve", task, `${needOf(view)}`, wasPushed() ? "--done" : "--retry"]);
    }
  }
}

async function bringBack({ laptop, phone }: Scene, loss: Loss, task: string, cwd: string): Promise<void> {
  const view = await viewWhen(laptop, task, ({ bringBack }) => bringBack);
  ok(view.followed?.includes(loss.kind === "suspend" ? "went to sleep" : "stopped answering"), `${view.followed}`);
  if (loss.kind === "partition") await laptop.ok(`${view.bringBack}`.split(" ").slice(1));
  else if (loss.kind === "kill") await phone.tap("Bring back to laptop");
  else {
    await using terminal = openTerminal(laptop, cwd, ["--continue"]);
    await terminal.shows("Alt+H Bring back to laptop");
    terminal.type("\x1bh");
    await viewWhen(laptop, task, ({ owner }) => owner === "laptop");
  }
  await viewWhen(laptop, task, ({ owner, status }) => owner === "laptop" && status === "done");
}

/** Throws unless every promise held. Returns a line that says how it went. */
export async function trial(scene: Scene, project: Project, loss: Loss, name: string): Promise<string> {
  const { w, laptop, desk, phone } = scene;
  const { cwd, remote } = cloneFor(scene, project, name);
  const pushes = join(remote, "pushes");
  writeFileSync(pushes, "");
  const asked = TURN_MS.map(() => Promise.withResolvers<void>());
  const watched = Promise.withResolvers<void>();
  const noted = (turn: Turn, index: number) => async () => {
    await watched.promise;
    asked[index].resolve();
    return turn;
  };
  w.model.script(...turnsFor(project, name).map(noted));
  const goal = `fix the failing test and push a branch (${name})`;
  const task = await laptop.start(goal, { cwd, flags: ["--auto", "--allow", "secret:.env"] });
  await viewWhen(desk, task, ({ follows }) => follows);
  await phone.page.goto(`${phone.origin}/#/`);
  await phone.follow(goal);
  watched.resolve();

  const turns = asked.map(({ promise }) => promise);
  const losing = lose(scene, loss, cwd, turns).then((back) => ({ back, at: Date.now() }));
  const wasPushed = () => linesOf(pushes)[0] !== "";
  const { view, done } = await attend(scene, task, wasPushed);
  const { back, at: lostAt } = await losing;
  const hasMoved = view.owner === "desk";
  ok(hasMoved || loss.kind === "partition", "The task never moved.");
  const movedMs = Date.parse(view.terms.at(-1)?.at ?? "") - lostAt;
  if (hasMoved) await phone.sees("so the task went on at desk");
  await back();

  if (hasMoved) {
    ok(movedMs < (loss.kind === "suspend" ? 5000 : PROMISED_MS), `Desk went on after ${movedMs} ms.`);
    await viewWhen(laptop, task, ({ owner }) => owner === "desk");
    const beats = [cwd, `${view.workspace}`].map((folder) =>
      existsSync(join(folder, BEATS)) ? linesOf(join(folder, BEATS)).map(Number) : [],
    );
    ok(
      Math.max(...beats[0]) < Math.min(...beats[1], Date.parse(`${view.terms[1].at}`) / 1000),
      "Two devices ran at once.",
    );
    await bringBack(scene, loss, task, cwd);
  }
  await viewWhen(laptop, task, ({ status, follows }) => status === "done" && !follows);

  strictEqual(linesOf(pushes).length, 1, "The branch was not pushed exactly once.");
  deepStrictEqual(git(remote, "show", `${name}:NOTES`).trimEnd().split("\n"), NOTES);
  strictEqual(git(remote, "log", "--format=%s", `main..${name}`), "Note\nFix\n");
  strictEqual(git(cwd, "rev-parse", "HEAD"), git(remote, "rev-parse", name), "The laptop lacks the result.");
  strictEqual(git(cwd, "status", "--porcelain"), "");
  const failed = view.steps.filter(({ outcome }) => outcome === "failed");
  deepStrictEqual(failed, []);
  if (loss.kind !== "partition") deepStrictEqual(done, [`allow git push -q origin ${name} on desk`]);
  for (const device of [laptop, desk]) await device.ok(["verify"]);
  for (const folder of [cwd, `${view.workspace}`])
    rmSync(join(folder, "node_modules"), { recursive: true, force: true });

  const steps = view.steps.map(({ device, outcome }) => `${device[0]}${outcome === "ok" ? "" : `:${outcome}`}`);
  const moved = hasMoved ? `moved in ${(Math.max(0, movedMs) / 1000).toFixed(1)} s` : "stayed";
  return `${JSON.stringify(loss)}: ${moved}; steps ${steps.join(" ")}; ${done.join(", ")}`;
}
