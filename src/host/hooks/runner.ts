/** A run's hooks: which match a moment, and the plan of each for the gate. Loaded only if there is a hook. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { HookMoment, Hooks, Plan, Result, StepContext } from "../../agent/ports";
import { HOOK, MAX_STOP_ROUNDS, stopHooksOf, TRUST_HOOKS } from "../../task/hooks";
import { commandLine, oneLine } from "../../task/plain";
import { isReadOnly, limitOn } from "../../task/policy/policy";
import type { Call, Run, TaskState } from "../../task/state";
import { HOOK_WORDING } from "../../task/wording/hooks";
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { reachNow } from "../tools/command-start";
import { resultOf } from "./answer";
import type { Hook, HookEvent } from "./definitions";
import { inputFor, transcriptOf } from "./input";
import { exportLine, type HookPlan, lineOf, onlyLogs, planHookCommand } from "./reach";
import { meets, seenCall } from "./tool-calls";
import { isTrusted, setTrust, versionOfHooks } from "./trust";

/** Of each stream. `updatedInput` can hold a whole file. */
const MAX_OUTPUT_CHARS = 4 * 1024 * 1024;

const Named = z.object({ id: z.optional(z.string()), title: z.string() });

function eventAt({ when, call }: HookMoment, run: Run): HookEvent {
  if (when === "stop") return run.parent ? "SubagentStop" : "Stop";
  return when === "before" ? "PreToolUse" : call?.step?.outcome === "failed" ? "PostToolUseFailure" : "PostToolUse";
}

/** The user has said no in this task, or a constraint has. */
const isDeclined = ({ steps }: TaskState): boolean =>
  steps.some(({ tool, outcome }) => tool === TRUST_HOOKS && (outcome === "denied" || outcome === "failed"));

const hookLine = ({ event, matcher, command }: Hook): string => `${event}${matcher && ` (${matcher})`}: ${command}`;

function adviceFor({ scope }: Hook, { trust }: TaskState): string {
  if (isReadOnly(trust)) return " Hooks write nothing while a task plans or is read-only.";
  const mayLeave = scope === "user" && !limitOn(trust, "host");
  return mayLeave ? " To run your own hooks outside it, set sandbox_hooks = false." : "";
}

export class HookRunner implements Hooks {
  private readonly projects: Hook[];

  /** `tracked` has the folder's history take note of what a plan changes. */
  constructor(
    private readonly hooks: Hook[],
    private readonly context: ToolContext,
    private readonly shell: Shell,
    private readonly tracked: (plan: Plan) => Plan,
  ) {
    this.projects = hooks.filter(({ scope }) => scope === "project");
  }

  guards(call: Call): boolean {
    return this.matching({ when: "before", call }, call.run).length > 0;
  }

  async callsAt(moment: HookMoment, state: TaskState, run: Run) {
    const all = this.matching(moment, run);
    const lacksTrust = all.some(({ scope }) => scope === "project") && !this.hasTrust();
    const callOf = (name: string, named: z.infer<typeof Named>) => ({
      id: name,
      name,
      arguments: JSON.stringify(named),
    });
    if (lacksTrust && !isDeclined(state)) {
      const title = [...new Set(this.projects.map(({ source }) => source))].join(", ");
      return { calls: [callOf(TRUST_HOOKS, { title })], isTrust: true };
    }
    const allowed = all.filter(({ scope }) => scope === "user" || !lacksTrust);
    const titleOf = ({ event, command }: Hook) => oneLine(`${event}: ${this.context.masker.text(command)}`, 200);
    return { calls: allowed.map((hook) => callOf(HOOK, { id: hook.id, title: titleOf(hook) })) };
  }

  async plan(state: TaskState, call: Call): Promise<Plan> {
    const { context } = this;
    const { id } = Named.parse(JSON.parse(call.reply.body?.calls[call.index]?.arguments ?? ""));
    if (id === undefined) return this.trustPlan(state);
    const hook = this.hooks.find((one) => one.id === id);
    if (!hook) throw new Refusal("That hook is no longer set up here.");
    if (hook.scope === "project" && !this.hasTrust()) throw new Refusal("The repository's hooks have just changed.");
    const { isAsWritten, ...planned } = await planHookCommand(context, this.shell, hook, state);
    const { need, inputs, target, logins } = planned;
    return this.tracked({
      need: { ...need, hook: HOOK_WORDING[state.language].needsMore(hook.event, hook.source) },
      action: { kind: "command", text: lineOf(context, hook), target, logins },
      inputs,
      ...(need.boundaries[0] === "read" && { check: "repeat" }),
      isSetUp: isAsWritten,
      execute: (execution) => this.execute(hook, planned, state, call, execution),
    });
  }

  private hasTrust(): boolean {
    return isTrusted(this.context, versionOfHooks(this.context, this.projects));
  }

  /** The same command in several files runs once. */
  private matching(moment: HookMoment, run: Run): Hook[] {
    const event = eventAt(moment, run);
    const ofEvent = this.hooks.filter((hook) => hook.event === event);
    const seen = moment.call && ofEvent.length > 0 ? seenCall(this.context, moment.call) : undefined;
    const applies = ({ matches, condition }: Hook) =>
      moment.call ? seen?.names.some(matches) && (!condition || meets(this.context, condition, seen)) : !condition;
    const found = ofEvent.filter(applies);
    return found.filter((hook) => found.find(({ command }) => command === hook.command) === hook);
  }

  /** The card names all that each hook gets besides the sandbox's usual reach. */
  private async trustPlan(state: TaskState): Promise<Plan> {
    const { context, projects } = this;
    const version = versionOfHooks(context, projects);
    const lines = projects.map(async (hook) => {
      const { need } = await planHookCommand(context, this.shell, hook, state).catch(() => ({ need: undefined }));
      const more = [...(need?.boundaries ?? []), ...(need?.cautions ?? [])].filter((one) => !/^(run|read)$/.test(one));
      return hookLine(hook) + (more.length > 0 ? `\n  ⚠ ${more.join(", ")}` : "");
    });
    // Another run may have asked at the same time.
    const isSettled = isTrusted(context, version);
    return {
      need: { boundaries: ["run"], cautions: [], command: false },
      action: { kind: "hooks", text: (await Promise.all(lines)).join("\n"), target: projects[0]?.project },
      inputs: version.scripts,
      check: "repeat",
      isSetUp: isSettled,
      mustAsk: !isSettled,
      async execute() {
        setTrust(context, version);
        return { ok: true, text: "" };
      },
    };
  }

  private async execute(
    hook: Hook,
    planned: HookPlan,
    state: TaskState,
    call: Call,
    execution: StepContext,
  ): Promise<Result> {
    const { context } = this;
    // The sandbox shows this folder, and nothing in it can change the files.
    const folder = join(context.home.task(context.task), "attachments");
    const [input, transcript] = [join(folder, `hook-${call.id}.json`), join(folder, `hook-${call.id}.jsonl`)];
    const mayRead = !call.subject || (hook.command + planned.scripts).includes("transcript");
    const printed = { stdout: "", stderr: "" };
    const output: StepContext["output"] = async (text, source = "stdout") => {
      if (printed[source].length < MAX_OUTPUT_CHARS) printed[source] += text;
    };
    const deadline = AbortSignal.timeout(hook.seconds * 1000);
    try {
      mkdirSync(folder, { recursive: true });
      writeFileSync(transcript, mayRead ? transcriptOf(context, state, call.run) : "");
      writeFileSync(input, `${JSON.stringify(inputFor(context, hook, state, call, transcript))}\n`);
      const line = `exec <${commandLine([input])}\n${exportLine(context, hook)}${planned.line}`;
      const signal = AbortSignal.any([execution.signal, deadline]);
      const reach = reachNow(context, planned, state, execution);
      const { exit, blocked, remains } = await this.shell.run(
        line,
        reach,
        { ...execution, signal, output },
        planned.scripts,
      );
      if (execution.signal.aborted) return { ok: false, remains };
      if (deadline.aborted)
        return { ok: false, remains, text: `Ended after ${hook.seconds} seconds, so it has no say.` };
      const isHindered = !!blocked && !onlyLogs(context, hook);
      const result = resultOf(hook, { exit, isHindered, ...printed }, call.subject);
      const isOverruled = !call.subject && !!result.hook?.verdict && stopHooksOf(call.run).rounds > MAX_STOP_ROUNDS;
      const notes = [
        result.text,
        blocked && `[${blocked}${adviceFor(hook, state)}]`,
        isOverruled && `[Hooks have sent the agent back ${MAX_STOP_ROUNDS} times, so the turn ends.]`,
      ];
      return {
        ...result,
        remains,
        text: notes.filter(Boolean).join("\n"),
        hook: isOverruled ? undefined : result.hook,
      };
    } finally {
      for (const file of [input, transcript]) rmSync(file, { force: true });
    }
  }
}
