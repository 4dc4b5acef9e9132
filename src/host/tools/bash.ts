/** Runs a command line with no more reach than its approval covers. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { Result, StepContext, Tool } from "../../agent/ports";
import type { ToolContext } from "../home/tool-context";
import { checkArguments } from "../sandbox/task-shell";
import type { Reach, Shell } from "../shell/shell";
import { planCommand } from "./command-plan";
import { reachNow } from "./command-start";
import { Jobs, jobTool } from "./jobs";

const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_TIMEOUT_SECONDS = 24 * 3600;
/** A job lasts as long as what it started with `&`, so that its output is kept and a kill reaches it. */
const AWAIT_CHILDREN = "trap wait EXIT; ";

const Arguments = z.object({
  command: z.string(),
  reason: z.optional(z.string()),
  network: z.optional(z.boolean()),
  needs: z.optional(z.array(z.string())),
  host: z.optional(z.boolean()),
  background: z.optional(z.boolean()),
  timeout: z.optional(z.number().check(z.positive(), z.lte(MAX_TIMEOUT_SECONDS))),
});

export const commandTools = (context: ToolContext, shell: Shell, jobs: Jobs): Tool[] => [
  bashTool(context, shell, jobs),
  jobTool(jobs, shell),
];

export function bashTool(
  context: ToolContext,
  shell: Shell,
  jobs = new Jobs(context.masker),
): Tool<z.infer<typeof Arguments>> {
  return {
    name: "bash",
    description: `Run a command in a sandbox, from the workspace. What you put in /tmp is not in the user's. git, gh and package managers ask for their own hosts and logins. Otherwise set needs (network:HOST, secret:FILE, env:NAME) or network; host (no sandbox) only if the sandbox blocked it. reason is shown to the user. timeout is in seconds, ${DEFAULT_TIMEOUT_SECONDS} if unset. background starts it as a job, as for a server.`,
    schema: Arguments,
    async plan(args, state, { run: agent }) {
      const { command, reason, background, timeout } = args;
      if (command.trim() === "") throw new Refusal("The command is empty.");
      checkArguments([command]);
      const { need, reach, inputs, scripts, secrets, target, logins, git } = await planCommand(
        context,
        shell,
        args,
        state,
        agent,
      );
      const isOrdinary = reach.sandbox && !reach.proxy && !reach.rewritesTree;
      return {
        need,
        action: { kind: "command", text: command, target, reason, ...(logins.length > 0 && { logins }) },
        inputs,
        git,
        ...(need.boundaries[0] === "read" && { check: "repeat" }),
        ...(isOrdinary && { warm: () => shell.warm(reach) }),
        execute(execution) {
          const now = reachNow(context, { reach, secrets }, state, execution);
          const start = (line: string, seconds: number) => (own: StepContext) =>
            run(shell, line, now, seconds, own, scripts);
          if (!background) return start(command, timeout ?? DEFAULT_TIMEOUT_SECONDS)(execution);
          return jobs.start(
            command,
            start(AWAIT_CHILDREN + command, timeout ?? MAX_TIMEOUT_SECONDS),
            execution.signal,
            shell,
          );
        },
      };
    },
  };
}

async function run(
  shell: Shell,
  command: string,
  reach: Reach,
  seconds: number,
  execution: StepContext,
  scripts: string,
): Promise<Result> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), seconds * 1000);
  try {
    const signal = AbortSignal.any([execution.signal, deadline.signal]);
    const { exit, blocked, isUndone, remains } = await shell.run(command, reach, { ...execution, signal }, scripts);
    const status = deadline.signal.aborted
      ? `Ended after ${seconds} seconds. Give a longer timeout, or set background.`
      : exit !== 0 && `Exit status ${exit}.`;
    const notes = [status, blocked].filter(Boolean);
    return { ok: !status && !isUndone, exit, remains, ...(notes.length > 0 && { text: `\n[${notes.join(" ")}]` }) };
  } finally {
    clearTimeout(timer);
  }
}
