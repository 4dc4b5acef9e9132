/** What a user can tell a task, from any view, and the request that each becomes. */

import * as z from "zod/mini";
import { Refusal } from "../../sync/refusal";
import { amountIn } from "./amount";
import { BOUNDARY_FORMS, isBoundary, isCaution } from "./boundary";
import { choicesFor } from "./conflicts";
import { EFFORTS } from "./efforts";
import { marksTrust } from "./fold/apply-request";
import { isAssistantCommand } from "./messages/assistant";
import { oneLine } from "./plain";
import { isPlan, PLAN } from "./plan";
import { suspendedGrants } from "./policy/policy";
import {
  Attachment,
  Boundary,
  Budget,
  ConflictChoice,
  type Draft,
  Effort,
  Erasable,
  Limit,
  type RequestKind,
  Revert,
} from "./records";
import { modelOf, withProvider } from "./route";
import { type Ask, type Handoff, openAsks, type Request, type TaskState, unknownSteps } from "./state";
import { PLAN_WORDING } from "./wording/plan";

const command = <K extends string, S extends z.core.$ZodLooseShape>(kind: K, shape: S) =>
  z.object({ kind: z.literal(kind), ...shape });

/** Ids may be unique prefixes. */
export const Command = z.discriminatedUnion("kind", [
  /** Unless a flag is set, it answers the oldest question or sends a plan back. `now` interrupts, and `plan` sets that mode. */
  command("send", {
    text: z.string(),
    attachments: z.optional(z.array(Attachment)),
    queue: z.optional(z.boolean()),
    now: z.optional(z.boolean()),
    plan: z.optional(z.boolean()),
  }),
  command("revise", { input: z.string(), text: z.string() }),
  command("retract", { input: z.string() }),
  command("decide", {
    ask: z.string(),
    verdict: z.enum(["once", "task", "deny", "answer"]),
    text: z.optional(z.string()),
    /** A plan's text, as the user saw it. */
    plan: z.optional(z.string()),
  }),
  command("renew", { ask: z.string() }),
  command("stop", {}),
  command("interrupt", {}),
  command("resume", {}),
  command("mode", { mode: z.enum(["safe", "ask", "auto", "plan"]) }),
  command("restrict", { readOnly: z.boolean(), forbid: z.array(Limit) }),
  command("grant", { boundary: Boundary }),
  command("ungrant", { boundary: Boundary }),
  command("resolve", { step: z.string(), how: z.enum(["done", "retry", "skip"]) }),
  /** `to` is a device's key. */
  command("handoff", {
    to: z.string(),
    dir: z.optional(z.string()),
    now: z.optional(z.boolean()),
    anyway: z.optional(z.boolean()),
    /** For each conflict that the last try showed, and for single ones by their paths. */
    conflicts: z.optional(ConflictChoice),
    choices: z.optional(z.record(z.string(), ConflictChoice)),
    exclude: z.optional(z.array(z.string())),
    include: z.optional(z.array(z.string())),
    allow: z.optional(z.array(Boundary)),
    model: z.optional(z.string()),
  }),
  command("stay", {}),
  command("reorder", { place: z.int() }),
  command("yield", {}),
  command("forget", { what: Erasable, days: z.optional(z.number()) }),
  /** A name with no provider keeps the present one. */
  command("model", { name: z.string() }),
  command("effort", { effort: Effort }),
  command("compact", { text: z.optional(z.string()) }),
  command("budget", Budget.shape),
  command("fork", { text: z.optional(z.string()) }),
  /** `saw` is the last step that the user was shown. Unset: the last that this device knows of. */
  command("revert", { revert: Revert, saw: z.optional(z.nullable(z.string())) }),
  command("init", { text: z.optional(z.string()) }),
]);
export type Command = z.infer<typeof Command>;

const INIT_PROMPT =
  "Write an AGENTS.md for this repository, or improve the one that it has. Read the README, the build files, the CI " +
  "config and any CLAUDE.md first. Keep it short: how to build, lint and test (one test too), the layout, and the " +
  "conventions that the code does not make obvious. State only what you have checked.";

const initPrompt = (more = ""): string => `${INIT_PROMPT}\n${more}`.trim();

/** What a prompt means: a new task's first line, or the one that a task is continued with. */
export function goalIn(line: string): { text: string; plan?: true } {
  const [, word, rest = ""] = /^\/(init|plan)(?:\s+|$)(.*)/s.exec(line) ?? [];
  if (word === "plan") return { text: rest, plan: true };
  return { text: word ? initPrompt(rest.trim()) : line };
}

/** Refuses a prompt that is any other built-in command. As words for the model, `/read-only` would restrict nothing. */
export function requireGoal(line: string): void {
  if (!line.startsWith("/")) return;
  const command = parseLine(line);
  if (command.kind === "init" || (command.kind === "send" && !command.now)) return;
  throw new Refusal(
    `${line.split(/\s/, 1)[0]} is a command and not a goal, so nothing was done. Say what the task should do.`,
    "usage",
  );
}

export const shortId = (id: string): string => id.slice(0, 8);

/** The name of the artifact that keeps a step's long output. */
export const outputNameOf = (step: { id: string }): string => `output-${shortId(step.id)}.txt`;

/** The command that says yes to an ask, or answers it. Only sub-agents can have several questions open at once. */
export function answerCommand({ id: task }: TaskState, { id, record: { ctl } }: Ask): string {
  if (ctl.boundary !== null) return `baton approve ${shortId(id)}`;
  return ctl.run ? `baton answer ${shortId(id)} TEXT` : `baton send ${shortId(task)} TEXT`;
}

export function byPrefix<T extends { id: string }>(items: Iterable<T>, prefix: string, noun: string, hint: string): T {
  const [match, ...others] = [...items].filter(({ id }) => prefix !== "" && id.startsWith(prefix));
  if (!match) throw new Refusal(`There is no ${noun} "${prefix}". ${hint}`, "unknown");
  if (others.length > 0) throw new Refusal(`"${prefix}" could mean more than one ${noun}. Give more of its id.`);
  return match;
}

export function draftOf(state: TaskState, device: string, command: Command): Draft<RequestKind> {
  const hint = `See them with: baton show ${shortId(state.id)}`;
  // What this device asked earlier counts as seen, though the owner has not cited it yet.
  const ownLast = (matches: (request: Request) => boolean) =>
    [...state.pending.values()].findLast((request) => request.author === device && matches(request))?.hash;
  const lastStop = ownLast(({ kind }) => kind === "stop") ?? state.stop;
  const input = (prefix: string) => byPrefix(state.inputs.values(), prefix, "input", hint).id;
  const ask = (prefix: string) => byPrefix(state.asks.values(), prefix, "ask", hint);

  switch (command.kind) {
    case "send": {
      const { text, attachments, now, plan } = command;
      if (text.trim() === "" && !attachments?.length) throw new Refusal("There is nothing to send. Type some text.");
      const question = openAsks(state).find(({ id, record }) => {
        const takesText = record.ctl.boundary === null || record.ctl.tool === PLAN;
        return takesText && !ownLast((own) => own.kind === "decision" && own.ctl.ask === id);
      });
      if (question && !command.queue && !now && !plan && !attachments?.length)
        return {
          kind: "decision",
          ctl: { ask: question.id, verdict: isPlan(question) ? "deny" : "answer" },
          body: { text },
        };
      return { kind: "input", ctl: { saw: lastStop, now, plan }, body: { text, attachments } };
    }
    case "revise":
      return { kind: "revise", ctl: { input: input(command.input) }, body: { text: command.text } };
    case "retract":
      return { kind: "retract", ctl: { input: input(command.input) }, body: {} };
    case "decide": {
      const asked = ask(command.ask);
      const { id, record } = asked;
      if (record.ctl.boundary === null && (command.verdict === "once" || command.verdict === "task"))
        throw new Refusal(`That is a question. Answer it with: ${answerCommand(state, asked)}`);
      if (record.ctl.boundary !== null && command.verdict === "answer")
        throw new Refusal(`That is no question. Deny it, or allow it with: ${answerCommand(state, asked)}`);
      const plan = isPlan(asked) ? command.plan : undefined;
      if (plan?.trim() === "" && command.verdict !== "deny") throw new Refusal(PLAN_WORDING[state.language].empty);
      return { kind: "decision", ctl: { ask: id, verdict: command.verdict }, body: { text: command.text, plan } };
    }
    case "renew":
      return { kind: "renew", ctl: { ask: ask(command.ask).id }, body: {} };
    case "stop":
    case "interrupt":
      return { kind: command.kind, ctl: {}, body: {} };
    case "resume":
      return { kind: "resume", ctl: { saw: lastStop }, body: {} };
    case "mode":
      return { kind: "mode", ctl: { mode: command.mode, saw: ownLast(marksTrust) ?? state.trust.mark }, body: {} };
    case "restrict":
      return { kind: "restrict", ctl: { readOnly: command.readOnly, forbid: command.forbid }, body: {} };
    case "grant":
      return {
        kind: "grant",
        ctl: { boundary: command.boundary, saw: ownLast(marksTrust) ?? state.trust.mark },
        body: {},
      };
    case "ungrant":
      if (
        ![...state.trust.grants, ...suspendedGrants(state.trust)].some(({ boundary }) => boundary === command.boundary)
      )
        throw new Refusal(`This task has no grant for "${command.boundary}". ${hint}`);
      return { kind: "ungrant", ctl: { boundary: command.boundary }, body: {} };
    case "resolve": {
      const { id } = byPrefix(unknownSteps(state), command.step, "step with an unknown outcome", hint);
      return { kind: "resolve", ctl: { step: id, how: command.how }, body: {} };
    }
    case "handoff": {
      const { to, now = false, dir, exclude, include, allow, anyway, model } = command;
      return {
        kind: "handoff",
        ctl: { to, term: state.term.opened.hash, now, allow },
        body: { dir, ...choicesFor(state, command), exclude, include, anyway, model },
      };
    }
    case "stay":
      if (!state.handoff) throw new Refusal("No handoff is under way.");
      return { kind: "stay", ctl: { handoff: state.handoff.request.hash }, body: {} };
    case "reorder":
      return { kind: "reorder", ctl: { place: command.place }, body: {} };
    case "yield":
      return { kind: "yield", ctl: {}, body: {} };
    case "forget":
      return { kind: "forget", ctl: { what: command.what, days: command.days }, body: {} };
    case "model":
      return { kind: "model", ctl: {}, body: { name: withProvider(command.name, modelOf(state)) } };
    case "effort":
      return { kind: "effort", ctl: { effort: command.effort }, body: {} };
    case "compact":
      return { kind: "compact", ctl: {}, body: { focus: command.text } };
    case "budget":
      return { kind: "budget", ctl: { steps: command.steps, tokens: command.tokens }, body: {} };
    case "fork":
      requireGoal(command.text?.trim() ?? "");
      return { kind: "fork", ctl: {}, body: { text: command.text } };
    case "revert": {
      const { saw = state.steps.at(-1)?.id ?? null, revert } = command;
      return { kind: "revert", ctl: { saw }, body: revert };
    }
    case "init":
      return { kind: "input", ctl: { saw: lastStop }, body: { text: initPrompt(command.text) } };
  }
}

/** A command as an assistant's request. It has no way to decide an ask or to change a task's trust. */
export function relayedDraft(draft: Draft<RequestKind>, assistant: string): Draft<RequestKind> {
  if (draft.kind === "input") return { ...draft, ctl: { ...draft.ctl, assistant } };
  if (draft.kind === "stop") return { ...draft, ctl: { assistant } };
  throw new Error(`an assistant cannot write a ${draft.kind} record`);
}

/** With no name, `/model` is no request: the view lists the models. */
export const asksForModels = (line: string): boolean => line.trim() === "/model";

const TAKE_NO_TEXT = new Map<string, Command>([
  ["/safe", { kind: "mode", mode: "safe" }],
  ["/ask", { kind: "mode", mode: "ask" }],
  ["/auto", { kind: "mode", mode: "auto" }],
  ["/read-only", { kind: "restrict", readOnly: true, forbid: [] }],
  ["/stop", { kind: "stop" }],
  ["/resume", { kind: "resume" }],
  ["/yield", { kind: "yield" }],
]);

/** Such a line may be a sentence that starts with a path, so neither the command nor the words can be taken alone. */
export class StrayText extends Refusal {
  constructor(word: string) {
    super(`${word} takes no text, so nothing was done. To send the line as a message, put a space first.`, "usage");
  }
}

/** What a message asks to have reviewed, which may be nothing in particular. Undefined if it is no `/review`. */
export const reviewIn = (text: string): string | undefined => /^\/review(?:\s+|$)(.*)/s.exec(text)?.[1]?.trim();

/** The command that a typed line means: a slash command, or else input. */
export function parseLine(line: string): Command {
  // Taken as a plain /stop, a line that names another task would stop the wrong one.
  if (isAssistantCommand(line.trim()))
    throw new Refusal(`That is for the assistant. Use: baton ask ${oneLine(line, 80)}`);
  const [word = "", ...rest] = line.trim().split(/\s+/);
  const [first] = rest;
  const text = line.trim().slice(word.length).trim() || undefined;
  const bare = TAKE_NO_TEXT.get(word);
  if (bare && text && line.startsWith("/")) throw new StrayText(word);
  if (bare) return text ? { kind: "send", text: line } : bare;
  switch (word) {
    case "/plan":
      return text ? { kind: "send", text, plan: true } : { kind: "mode", mode: "plan" };
    case "/interrupt":
      return text ? { kind: "send", text, now: true } : { kind: "interrupt" };
    case "/place":
      if (/^[1-9]\d{0,5}$/.test(text ?? "")) return { kind: "reorder", place: Number(first) };
      throw new Refusal("Give the place in the queue, such as: /place 1");
    case "/forbid": {
      const forbid = rest.filter((limit) => isBoundary(limit) || isCaution(limit));
      if (forbid.length > 0 && forbid.length === rest.length) return { kind: "restrict", readOnly: false, forbid };
      throw new Refusal("Name what to forbid, such as: /forbid network");
    }
    case "/allow":
      if (isBoundary(text)) return { kind: "grant", boundary: text };
      throw new Refusal(`Name what to grant: ${BOUNDARY_FORMS.join(", ")}`);
    case "/add-dir":
      if (text) return { kind: "grant", boundary: `write:${text}` };
      throw new Refusal("Name the folder, such as: /add-dir ../library");
    case "/ungrant":
      if (isBoundary(text)) return { kind: "ungrant", boundary: text };
      throw new Refusal("Name the grant to withdraw, such as: /ungrant run");
    case "/model":
      if (first && rest.length === 1) return { kind: "model", name: first };
      throw new Refusal("Name the model, such as: /model anthropic/claude-opus-5-6");
    case "/effort": {
      const { data: effort } = Effort.safeParse(text);
      if (effort) return { kind: "effort", effort };
      throw new Refusal(`Give the reasoning effort, one of: ${EFFORTS.join(", ")}`);
    }
    case "/compact":
      return { kind: "compact", text };
    case "/fork":
      return { kind: "fork", text };
    case "/init":
      return { kind: "init", text };
    case "/budget":
      return { kind: "budget", ...budgetIn(rest) };
    default:
      return { kind: "send", text: line };
  }
}

function budgetIn(words: string[]): Budget {
  if (words.join(" ") === "off") return { steps: null, tokens: null };
  const budget: Budget = {};
  for (let at = 0; at === 0 || at < words.length; at += 2) {
    const [what, amount] = [words[at], amountIn(words[at + 1] ?? "")];
    if ((what !== "steps" && what !== "tokens") || !amount)
      throw new Refusal("Give the limits, such as: /budget steps 200 tokens 2m, or: /budget off");
    budget[what] = amount;
  }
  return budget;
}

/** The same handoff once more, with its grants, and with `more` changed. */
export const handoffAgain = ({ request }: Handoff, more: Partial<HandoffCommand>): HandoffCommand => ({
  kind: "handoff",
  ...request.body,
  conflicts: undefined,
  to: request.ctl.to,
  allow: request.ctl.allow,
  ...more,
});

export type HandoffCommand = Extract<Command, { kind: "handoff" }>;
