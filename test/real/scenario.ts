/** One task on two devices, from its goal to its answer. It is judged by baton's output and by what the server got. */
import { expect } from "bun:test";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { git, jsonLines, until, world } from "../support/world";
import { FOLDERS } from "./install";
import { offersTools, type Rewrite, replyOf, textsOf } from "./recorder";
import type { Route } from "./routes";
import { countTokens } from "./servers";
import type { Call, Steer } from "./steering";

/** Reports whether `body` throws, with the detail that it returns. The scenario goes on in either case. */
export type Check = (what: string, body: () => Promise<string | undefined> | string | undefined) => Promise<void>;

const GOAL =
  "Find out how this library tells a major release from a minor one, and list its comparison functions in found.txt.";
const ANSWER = "Yes, finish on the desk.";
/** What the server is made to call, in order. After the last, the model answers in words. */
const CALLS: Call[] = [
  { name: "bash", args: { command: "ls functions | grep compare | tee found.txt" } },
  { name: "read", args: { path: "functions/major.js" } },
  // With the rest of the prompt, this is more than the 8,192 tokens that the model can hold on any server.
  { name: "read", args: { path: "README.md" } },
  { name: "ask_user", args: { question: "Shall I finish?" } },
  { name: "read", args: { path: "found.txt" } },
];
const FOUND = "compare-build.js\ncompare-loose.js\ncompare.js\nrcompare.js";
/** Texts that are tokenised apart may count a little differently when joined. The goal alone is longer than this. */
const SLACK_TOKENS = 8;
const WAIT_MS = 900_000;

/** A refused request does not use up its call, and a request with no tools is for a summary. */
export const following =
  (steer: Steer): Rewrite =>
  (request, earlier) => {
    const made = earlier.filter(({ request, status }) => status === 200 && offersTools(request)).length;
    return steer(request, offersTools(request) ? CALLS[made] : undefined);
  };

/** The events of a `baton run --json` or `baton attach --json` that is still running. */
function eventsOf(command: { stdout: string; stderr: string; child: Bun.Subprocess }) {
  const all = () => {
    const whole = command.stdout.slice(0, command.stdout.lastIndexOf("\n") + 1);
    return whole ? jsonLines(whole) : [];
  };
  /** Waits for such an event. Throws if the command ends without one. */
  async function first(type: string, matches = (_) => true) {
    const find = () => all().find((event) => event.type === type && matches(event));
    await until(() => find() || command.child.exitCode !== null, `the event "${type}"`, WAIT_MS);
    const { status, headline } = all().at(-1) ?? {};
    if (!find()) throw new Error(`no event "${type}". The task is ${status}: ${headline}\n${command.stderr}`);
    return find();
  }
  return { first, of: (type: string) => all().filter((event) => event.type === type) };
}

export async function scenario({ config, endpoint, sent, served }: Route, root: string, check: Check): Promise<void> {
  await using w = await world({ root });
  const unset = Object.fromEntries([...Object.keys(w.model.variables()), "OLLAMA_BASE_URL"].map((name) => [name]));
  const [laptop, desk] = [w.device("laptop", unset), w.device("desk", unset)];
  // An error of the server's is a failure here, and not worth waiting out.
  for (const device of [laptop, desk]) device.configure(`retry_minutes = 0\n${config}`);
  await w.pair(laptop, desk);
  const cwd = w.repo();
  cpSync(FOLDERS.project, cwd, { recursive: true });
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "Add the project");
  const answered = () => served.filter(({ status }) => status === 200);
  const turns = () => answered().filter(({ request }) => offersTools(request));

  const onLaptop = eventsOf(laptop.spawn(["run", GOAL, "--json"], { cwd }));
  const { id: task } = await onLaptop.first("task");
  const approval = await onLaptop.first("ask");
  await check("calls a tool, and waits for approval", () => {
    const [call] = onLaptop.of("reply")[0].calls;
    expect({ name: call.name, args: JSON.parse(call.arguments) }).toEqual(CALLS[0]);
    expect(approval.card.action).toContain(CALLS[0].args.command);
    expect(existsSync(join(cwd, "found.txt"))).toBe(false);
    return `${turns()[0].request.tools.length} tools offered at ${sent[0].path}`;
  });

  await desk.asked(task);
  await desk.ok(["approve", approval.id]);
  await onLaptop.first("step_end", ({ tool }) => tool === "read");
  await check("is approved from the second device, and the model gets the result", async () => {
    const [step] = (await laptop.show(task)).steps;
    expect(step).toMatchObject({ tool: "bash", outcome: "ok", device: "laptop", allowedBy: "ask", decidedOn: "desk" });
    expect(textsOf(turns()[1], "tool").join()).toContain(FOUND);
    return undefined;
  });

  await onLaptop.first("ask", ({ tool }) => tool === "ask_user");
  await check("outgrows the window, and compacts with its goal intact", async () => {
    const summary = answered().find(({ request }) => !offersTools(request));
    if (!summary) throw new Error("the server was never asked for a summary");
    const next = answered()[answered().indexOf(summary) + 1];
    expect(onLaptop.of("event").filter(({ kind }) => kind === "compaction")).toHaveLength(1);
    expect(textsOf(next, "user").join()).toContain(GOAL);
    expect(replyOf(summary).text).toMatch(/\w+ \w+/);
    expect(textsOf(next).join()).toContain(replyOf(summary).text.trim());
    const { window } = (await laptop.show(task)).usage;
    const how = served.some(({ status }) => status === 400) ? "after the server's refusal" : "before any refusal";
    return `${how}, to ${replyOf(next).promptTokens} tokens of ${window}`;
  });

  await laptop.ok(["handoff", task, "--to", "desk"]);
  const { workspace, asks } = await desk.when(task, ({ owner, asks }) => owner === "desk" && asks.length > 0);
  // With the first device gone, only the second can make the requests that follow.
  await laptop.kill();
  const onDesk = eventsOf(desk.spawn(["attach", task, "--json"]));
  await onDesk.first("ask", ({ open }) => open);
  await desk.ok(["answer", asks[0].id, ANSWER]);
  const result = await onDesk.first("result");
  await check("is handed off with its goal and its files, and ends there", () => {
    expect([result.status, result.owner, result.headline]).toEqual(["done", "desk", expect.any(String)]);
    expect(result.steps.at(-1)).toMatchObject({ tool: "read", outcome: "ok", device: "desk" });
    expect(readFileSync(join(workspace, "found.txt"), "utf8").trim()).toBe(FOUND);
    const last = turns().at(-1);
    expect(textsOf(last, "system").join()).toContain(workspace);
    expect(textsOf(last, "user").join()).toContain(GOAL);
    expect(textsOf(last).join()).toContain(ANSWER);
    expect(textsOf(last, "tool").at(-1)).toContain("rcompare.js");
    return undefined;
  });

  await check("streams its answer", () => {
    const pieces = onDesk.of("delta").filter(({ source }) => source === "model");
    const written = replyOf(turns().at(-1)).text.trim();
    expect(result.answer?.trim()).toBe(written);
    expect(pieces.length).toBeGreaterThan(2);
    expect(written).toStartWith(
      pieces
        .map(({ text }) => text)
        .join("")
        .trim(),
    );
    return `${pieces.length} pieces of ${JSON.stringify(written)}`;
  });

  await check("has no prompt cut, by the server's own count", async () => {
    // The first prompt is short, so it shows what the tools and the template add to a request's texts.
    let frame: number | undefined;
    for (const [index, exchange] of answered().entries()) {
      const texts = await countTokens(textsOf(exchange).join("\n"));
      const { promptTokens } = replyOf(exchange);
      if (!promptTokens) throw new Error(`the server gave no count for request ${index + 1}`);
      frame ??= promptTokens - texts;
      const least = texts + (offersTools(exchange.request) ? frame : 0) - SLACK_TOKENS;
      if (promptTokens < least)
        throw new Error(`request ${index + 1} holds at least ${least} tokens, and the server read ${promptTokens}`);
    }
    return `${answered().map((exchange) => replyOf(exchange).promptTokens)} tokens`.replaceAll(",", ", ");
  });

  await check("records the server's counts", () => {
    const recorded = onDesk.of("reply").map(({ tokens }) => tokens.input);
    expect(recorded).toEqual(turns().map((exchange) => replyOf(exchange).promptTokens));
    return undefined;
  });

  await check("has no request retried, or refused but for its length", () => {
    for (const { path } of sent) expect(path).toMatch(endpoint);
    const refused = sent.filter(({ status }) => status !== 200);
    for (const { response } of refused) expect(response).toMatch(/exceeds the (available )?context/);
    expect(refused.length).toBeLessThanOrEqual(1);
    expect(turns()).toHaveLength(CALLS.length + 1);
    expect(result.steps.map(({ tool, outcome }) => [tool, outcome])).toEqual(CALLS.map(({ name }) => [name, "ok"]));
    return `${sent.length} requests, ${refused.length} refused`;
  });
}
