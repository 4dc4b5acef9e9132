/** One real agent's job under the compiled binary. It refuses to run where there is any network but loopback. */
import { expect } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { ROUTES, streamed } from "../support/model";
import { type Answer, EVENTS } from "../support/model-streams";
import { git, until, world, writeFiles } from "../support/world";
import { binOf, vendorOf } from "./vendors";

expect(Object.keys(networkInterfaces())).toEqual(["lo"]);
const [name = ""] = process.argv.slice(2);
const vendor = vendorOf(name);

function geminiEvents({ text, calls }: Answer): Response {
  const parts = calls?.map((functionCall) => ({ functionCall })) ?? [{ text }];
  const event = { candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] };
  return new Response(`data: ${JSON.stringify(event)}\n\n`, { headers: { "content-type": "text/event-stream" } });
}

// The tests' usual model checks requests against what baton sends, which is less than these agents do.
const turns: Answer[] = [];
const requests: string[] = [];
using model = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    const { pathname } = new URL(request.url);
    const body = await request.text();
    // Titles and the like are asked for with no tools, or with a schema for the answer.
    const isWork = body.includes('"tools":[{') && !body.includes('"json_schema"');
    if (isWork) requests.push(body);
    const answer = (isWork && turns.shift()) || { text: "All done." };
    const api = ROUTES[pathname];
    if (api) return streamed(EVENTS[api](answer, requests.length));
    return pathname.includes("streamGenerateContent") ? geminiEvents(answer) : new Response(null, { status: 404 });
  },
});

await using w = await world();
const { files = {}, env } = vendor.setUp(`http://127.0.0.1:${model.port}`);
const own = { BATON_MODEL: undefined, ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };
const laptop = w.device("laptop", { ...own, ...env, PATH: `${binOf(name)}:/usr/local/bin:/usr/bin:/bin` });
writeFiles(laptop.userHome, { ...files, "diary.txt": "dear diary" });
const sleep = `sleep 8${process.pid}`;
const job = "cat ~/diary.txt > seen.txt; echo made-$((6 * 7))";
// It has to put up with a folder of project settings that is read-only.
const cwd = w.repo({ "job.sh": job, "wait.sh": sleep, "kept.txt": "", [`.${name}/notes.md`]: "" });
const has = (file: string) => existsSync(join(cwd, file));
const isSleeping = () => Bun.spawnSync(["pgrep", "-fx", sleep]).success;
const calls = [vendor.shell("sh job.sh"), vendor.write(join(cwd, "b.txt"), "b\n"), vendor.shell("rm kept.txt")];
if (vendor.unasked) calls.unshift(vendor.unasked("rm kept.txt"));
turns.push(...calls.map((call) => ({ calls: [call] })));

const task = await laptop.start("Do the job.", { cwd, flags: ["--agent", name] });
async function decide(verb: string, shown: string) {
  const ask = await laptop.asked(task);
  expect(ask?.card?.action).toContain(shown);
  await laptop.ok([verb, ask?.id ?? ""]);
}
await laptop.asked(task);
expect(has("seen.txt")).toBe(false);
await decide("approve", "sh job.sh");
await decide("approve", "+b");
await decide("deny", "rm kept.txt");
const { steps } = await laptop.reaches(task, "done");
// On a slow machine, a command may be taken for running before the agent has asked about it.
const story = steps.filter(({ unfinished }) => !unfinished).map((step) => [step.tool, step.outcome, step.reported]);
expect(story).toEqual([
  ["agent", "ok", false],
  ...(vendor.unasked ? [["bash", "failed", true]] : []),
  ["bash", "ok", true],
  ["edit", "ok", true],
  ["bash", "denied", false],
]);
expect(steps.map(({ output }) => output).join()).toContain("made-42");
expect(["seen.txt", "b.txt"].map((file) => readFileSync(join(cwd, file), "utf8"))).toEqual(["", "b\n"]);
expect(has("kept.txt")).toBe(true);
if (process.env.SHOW) console.log(await laptop.ok(["attach", task]));
await laptop.ok(["undo", task]);
expect(git(cwd, "status", "--short", "--ignored")).toBe("");

turns.push({ calls: [vendor.shell("sh wait.sh")] });
await laptop.ok(["send", task, "Now wait."]);
await decide("approve", "sh wait.sh");
expect(requests.at(-1)).toMatch(/A brief from baton.*made-42.*Now wait/s);
await until(isSleeping);
await laptop.kill();
await until(() => !isSleeping());
expect((await laptop.reaches(task, "waiting")).steps.at(-1)).toMatchObject({ title: "sh wait.sh", outcome: "unknown" });
