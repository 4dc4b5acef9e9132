/** Real work: 40 steps that search, read, edit, test and commit in a real repository, by each agent's own tools. */
import { ok, strictEqual } from "node:assert";
import { basename, dirname } from "node:path";
import { type Agent, baton, PROMPT, Seat } from "./agents";
import { type Figures, median } from "./figures";
import type { InstantModel } from "./model";
import { type Place, project } from "./project";
import { commandOf, type Work } from "./work";

const READ_LINES = 120;

/** `shows` is text that the result must hold. */
type Step = Work & { shows?: string };

const read = ({ path, number, name }: Place): Step => ({
  is: "read",
  path,
  offset: number - READ_LINES / 2,
  limit: READ_LINES,
  shows: name,
});

/** Only the commands' own time would differ with a real test suite, and that is taken off. */
const test = ({ path }: Place, mark: string): Step => ({
  is: "run",
  command: `sh -c 'grep -q ${mark} "$1" && seq -f "test %g passed" 30' sh ${path}`,
  shows: "test 30 passed",
});

function stepsFor(place: Place, other: Place): Step[] {
  const { path, line, name } = place;
  const [first, second] = [`${line} FIRST_TRY`, `${line} SECOND_TRY`];
  return [
    { is: "search", pattern: name, shows: name },
    { is: "list", path: dirname(path), shows: basename(path) },
    read(place),
    { is: "search", pattern: `${other.name}\\s*\\(`, glob: `*${other.extension}`, shows: other.name },
    read(other),
    { is: "edit", path, old: line, new: first },
    test(place, "FIRST_TRY"),
    { is: "edit", path, old: first, new: second },
    test(place, "SECOND_TRY"),
  ];
}

const jobFor = (places: Place[]): Step[] => [
  { is: "run", command: "git log --oneline -5" },
  ...[0, 2, 4, 6].flatMap((at) => stepsFor(places[at], places[at + 1])),
  { is: "run", command: "git status --short", shows: ` M ${places[0].path}` },
  { is: "run", command: "git diff", shows: "SECOND_TRY" },
  { is: "run", command: "git commit -qam Fixed && git log --oneline -1", shows: " Fixed" },
];

/** What a provider can cache: the tools, the instructions and then the messages, as far as the last request had them. */
function promptOf(body: Buffer): string {
  const { tools, instructions, input, messages } = JSON.parse(body.toString());
  return JSON.stringify([tools, instructions, input ?? messages]);
}

function cacheableShare(bodies: Buffer[]): number {
  const prompts = bodies.map(promptOf);
  let [shared, all] = [0, 0];
  for (const [at, prompt] of prompts.entries()) {
    const last = prompts[at - 1] ?? "";
    for (let char = 0; char < last.length && last[char] === prompt[char]; char++) shared++;
    all += prompt.length;
  }
  return (100 * shared) / all;
}

/** Returns its time, the time of each step, and the requests. */
async function perform(seat: Seat, model: InstantModel, steps: Step[]) {
  const { agent } = seat;
  const bodies: Buffer[] = [];
  const arrivals = model.begin((turn, body) => {
    bodies.push(body);
    if (turn >= steps.length) return { text: "Done." };
    const { shows: _, ...work } = steps[turn];
    return agent.tool?.(work) ?? agent.shell(commandOf(work));
  });
  const { ms } = await seat.run(agent.headless(PROMPT, true));
  strictEqual(bodies.length, steps.length + 1);
  for (const [at, { shows }] of steps.entries()) {
    const { input, messages } = JSON.parse(bodies[at + 1].toString());
    const result = JSON.stringify((input ?? messages).at(-1));
    ok(!shows || result.includes(shows), `${agent.name}, step ${at + 1}, lacks "${shows}": ${result.slice(0, 500)}`);
  }
  return { ms, bodies, each: steps.map((_, at) => arrivals[at + 1] - arrivals[at]) };
}

/** The searches, by ripgrep, and the commands, with no agent. The edits are made outside the time. */
async function ownTime(seat: Seat, steps: Step[]): Promise<number> {
  let ms = 0;
  for (const step of steps) {
    if (step.is === "search" || step.is === "run") ms += (await seat.run(["bash", "-c", commandOf(step)])).ms;
    if (step.is !== "edit") continue;
    const file = Bun.file(`${seat.folder}/${step.path}`);
    await file.write((await file.text()).replace(step.old, () => step.new));
  }
  return ms;
}

export async function job(agent: Agent, model: InstantModel): Promise<Figures> {
  const { folder, size, places, reset } = await project();
  await using seat = await Seat.open(agent, model.url, false, folder);
  const steps = jobFor(places);
  const committed = async <T>(work: Promise<T>) => {
    const result = await work;
    strictEqual(await reset(), "Fixed\n");
    return result;
  };
  const first = await committed(perform(seat, model, steps));
  const own = await committed(ownTime(seat, steps));
  const next = await committed(perform(seat, model, steps));
  return {
    [`${size}: the whole first job, ms`]: first.ms,
    [`${size}: the commands' own time, s`]: own / 1000,
    [`${size}: the rest of the first job there, ms`]: first.ms - own,
    [`${size}: the rest of the next, ms`]: next.ms - own,
    [`${size}: sent to the model, MiB`]: next.bodies.reduce((sum, { length }) => sum + length, 0) / 2 ** 20,
    [`${size}: of which a provider can cache, %`]: cacheableShare(next.bodies),
  };
}

const REPEATS = 5;

/** From the model's call to its next request, beside the same search by ripgrep, from its start to its exit. */
export async function finding(_: Agent, model: InstantModel): Promise<Figures> {
  const { folder, size, places } = await project();
  await using seat = await Seat.open(baton, model.url, false, folder);
  const kinds: Record<string, (place: Place) => Step> = {
    "a name": ({ name }) => ({ is: "search", pattern: name, shows: name }),
    "a pattern": ({ name }) => ({ is: "search", pattern: `\\b(${name}|no_such_name)\\(\\w*`, shows: name }),
    "any case": ({ name }) => ({ is: "search", pattern: name.toUpperCase(), ignoreCase: true, shows: name }),
    "a common word": ({ extension }) => ({ is: "search", pattern: "return", glob: `*${extension}`, shows: "Stopped" }),
    "files by a glob": ({ path }) => ({ is: "list", path: ".", glob: `*${basename(path)}`, shows: path }),
  };
  const figures: Figures = {};
  for (const [kind, stepOf] of Object.entries(kinds)) {
    const steps = places.slice(0, REPEATS).map(stepOf);
    const { each } = await perform(seat, model, steps);
    const ripgrep = [];
    for (const step of steps) ripgrep.push((await seat.run(["bash", "-c", commandOf(step)])).ms);
    figures[`${size}, ${kind}, ms`] = median(each);
    figures[`${size}, ${kind}, baton ÷ ripgrep`] = median(each) / median(ripgrep);
  }
  return figures;
}
