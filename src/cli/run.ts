/** `baton run`: starts a task, or with --continue sends input to this folder's latest one, and follows it. */
import { messageOf, Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Connection } from "../client/connection";
import type { Boundary } from "../task/boundary";
import { type Command, goalIn, requireGoal } from "../task/commands";
import type { Upload } from "../task/messages/screen";
import { limitOn } from "../task/policy/policy";
import type { Budget, Effort, Limit } from "../task/records";
import { type GrantOptions, grantsIn } from "./grant-options";
import { type Prompt, promptFrom } from "./piped-prompt";
import { type Output, report } from "./print";

export interface RunOptions extends Output, GrantOptions {
  detach?: boolean;
  continue?: boolean;
  model?: string;
  effort?: Effort;
  reasoning?: boolean;
  agent?: string;
  expect?: string;
  readOnly?: boolean;
  plan?: boolean;
  forbid?: Limit[];
  safe?: boolean;
  ask?: boolean;
  auto?: boolean;
  private?: boolean;
  worktree?: boolean;
  include?: string[];
  image?: string[];
  maxSteps?: number;
  maxTokens?: number;
}

const budgetOf = ({ maxSteps: steps, maxTokens: tokens }: RunOptions): Budget | undefined =>
  steps || tokens ? { steps, tokens } : undefined;

export async function run(prompt: string[] | Prompt, options: RunOptions): Promise<void> {
  const { model, expect, safe, readOnly = false, forbid = [] } = options;
  const allow: Boundary[] = [...grantsIn(options), ...(options.auto ? ["run" as const] : [])];
  const clash = allow.find((boundary) => safe || limitOn({ readOnly, forbid }, boundary));
  if (clash) throw new Refusal(`"${clash}" cannot be both allowed and ruled out. Drop one of the options.`, "usage");
  const files = options.image && (await Promise.all(options.image.map((await import("../client/uploads")).readUpload)));
  // The daemon starts in another process, so the prompt is read and the code that follows the task loads meanwhile.
  const [connection, { text: goal, isPiped, late }, { follow, stopOnInterrupt }] = await Promise.all([
    connect(),
    Array.isArray(prompt) ? promptFrom(prompt, !!options.continue) : prompt,
    import("./follow"),
  ]);
  const mayShare = options.worktree === undefined && !options.continue && !readOnly;
  const rival = mayShare && (await connection.call("rival", { folder: process.cwd() }));
  const isApart = rival
    ? await (await import("./worktree-offer")).wantsWorktree(rival, options.json)
    : options.worktree;
  const spec = {
    goal,
    folder: process.cwd(),
    worktree: isApart ? { include: options.include } : undefined,
    model,
    effort: options.effort,
    agent: options.agent,
    expect,
    safe,
    asks: options.ask,
    readOnly,
    plan: options.plan,
    forbid,
    allow,
    private: options.private,
    budget: budgetOf(options),
  };
  const { id, since }: { id: string; since?: string } = options.continue
    ? await continueLatest(connection, goal, options, { files, resumes: true })
    : await connection.call("start", { spec, variables: variables(), files });
  if (options.detach) return report(options, { id }, () => id);
  stopOnInterrupt(connection, id);
  late
    ?.then(
      async (text) => text && connection.call("request", { task: id, command: { kind: "send", text, queue: true } }),
    )
    .catch((error) => console.error(`baton: ${messageOf(error)}`));
  await follow(connection, id, { json: options.json, since, isPiped, reasoning: options.reasoning });
}

/** For the terminal UI, where a task with no new prompt is only opened. */
export async function reopen(prompt: string | undefined, options: RunOptions): Promise<string> {
  return (await continueLatest(await connect(), prompt ?? "", options, { resumes: false })).id;
}

/** Gives this folder's latest task the options and the prompt. `since` is the request that sets it going. */
async function continueLatest(
  connection: Connection,
  text: string,
  options: RunOptions,
  { files, resumes }: { files?: Upload[]; resumes: boolean },
) {
  const { id, status } = await (await import("./recent")).latestHere(connection);
  const { model, effort, safe, auto, readOnly = false, forbid = [] } = options;
  const budget = budgetOf(options);
  if (!text && !files && resumes && status === "done")
    throw new Refusal('That task is done. Say what is next: baton run --continue "PROMPT"');
  requireGoal(text);
  const commands: Command[] = [];
  if (readOnly || forbid.length > 0) commands.push({ kind: "restrict", readOnly, forbid });
  if (safe || auto || options.ask) commands.push({ kind: "mode", mode: safe ? "safe" : auto ? "auto" : "ask" });
  if (options.plan) commands.push({ kind: "mode", mode: "plan" });
  for (const boundary of grantsIn(options)) commands.push({ kind: "grant", boundary });
  if (model) commands.push({ kind: "model", name: model });
  if (effort) commands.push({ kind: "effort", effort });
  if (budget) commands.push({ kind: "budget", ...budget });
  if (text || resumes) commands.push(text || files ? { kind: "send", ...goalIn(text) } : { kind: "resume" });
  let since: string | undefined;
  for (const command of commands)
    since = (await connection.call("steer", { task: id, command, variables: variables(), files, relaunch: true }))
      .request;
  return { id, since };
}
