/** What the repository's state, a large set-up and a hook cost a task. */
import { ok, strictEqual } from "node:assert";
import { call } from "../support/model";
import { world, writeFiles } from "../support/world";
import { type Figures, median, timed } from "./figures";

const STARTS = 15;
const SKILLS = 50;
const STEPS = 50;

export async function userSetup(): Promise<Figures> {
  await using w = await world();
  const [bare, fitted, hooked] = [w.device("bare"), w.device("fitted"), w.device("hooked")];
  const skill = (n: number) => `---\ndescription: Does job number ${n}.\n---\n${"Some advice.\n".repeat(400)}`;
  const skills = Array.from({ length: SKILLS }, (_, n) => [`.claude/skills/s${n}/SKILL.md`, skill(n)]);
  writeFiles(fitted.userHome, { ".claude/CLAUDE.md": "Be brief.", ...Object.fromEntries(skills) });
  const files = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`d${n % 30}/f${n}`, "text"]));
  const repo = w.repo(files);
  const cases = [
    { name: "Prompt to answer, cold, outside a repository, ms", device: bare, cwd: w.folder(files), told: "Date:" },
    { name: "The same in a repository of 1,000 files, ms", device: bare, cwd: repo, told: "Nothing is uncommitted" },
    { name: `The same with ${SKILLS} skills, ms`, device: fitted, cwd: repo, told: "job number 49" },
  ].map((each) => ({ ...each, times: [] as number[] }));
  w.model.script("Hello.");
  for (let start = 0; start < STARTS; start++)
    for (const { device, cwd, told, times } of cases) {
      await device.kill();
      times.push(await timed(() => device.ok(["run", "hello"], { cwd })));
      ok(w.model.requests.at(-1)?.system.includes(told));
    }
  const figures: Figures = Object.fromEntries(cases.map(({ name, times }) => [name, median(times)]));

  const hooks = { PreToolUse: [{ matcher: "Bash", hooks: [{ command: "grep -q echo" }] }] };
  writeFiles(hooked.home, { "hooks.json": JSON.stringify({ hooks }) });
  w.model.script(...Array.from({ length: STEPS }, (_, n) => call("bash", { command: `echo ${n}` })), "Done.");
  for (const [device, name, count] of [
    [bare, "A step with no hook, ms", STEPS],
    [hooked, "The same with a hook before it, ms", 2 * STEPS],
  ] as const) {
    await device.ok(["ls"]);
    let id = "";
    const ms = await timed(async () => ({ id } = await device.json(["run", "echo"], { cwd: repo })));
    strictEqual((await device.show(id)).steps.filter(({ outcome }) => outcome === "ok").length, count);
    figures[name] = ms / STEPS;
  }
  return figures;
}
