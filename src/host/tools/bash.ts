/** Runs a command line with no more reach than its approval covers. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { Result, StepContext, Tool } from "../../agent/ports";
import { grantsOf } from "../../task/delegation";
import { type Constraints, isReadOnly } from "../../task/policy/policy";
import type { Effects } from "../../task/shell/effects";
import { type Classified, classifyCommand, knownPart } from "../../task/shell/need";
import { effectsOf } from "../../task/shell/script";
import { learnSecrets } from "../home/secrets";
import type { ToolContext } from "../home/tool-context";
import { checkArguments } from "../sandbox/task-shell";
import type { ListeningPorts, Reach, Shell } from "../shell/shell";
import { bytesOf, resolvePaths, userHomeOf, versionsOf } from "./command-files";
import { Jobs, jobTool } from "./jobs";

const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_TIMEOUT_SECONDS = 24 * 3600;
/** A job lasts as long as what it started with `&`, so that its output is kept and a kill reaches it. */
const AWAIT_CHILDREN = "trap wait EXIT; ";
/** These say where a push or a package goes, so an approval to publish is bound to them. */
const RECIPIENTS = [".git/config", ".npmrc"];

const Arguments = z.object({
  command: z.string(),
  reason: z.optional(z.string()),
  network: z.optional(z.boolean()),
  host: z.optional(z.boolean()),
  background: z.optional(z.boolean()),
  timeout: z.optional(z.number().check(z.positive(), z.lte(MAX_TIMEOUT_SECONDS))),
});

export function commandTools(context: ToolContext, shell: Shell): Tool[] {
  const jobs = new Jobs(context.masker);
  return [bashTool(context, shell, jobs), jobTool(jobs)];
}

export function bashTool(
  context: ToolContext,
  shell: Shell,
  jobs = new Jobs(context.masker),
): Tool<z.infer<typeof Arguments>> {
  const { workspace } = context;
  const home = userHomeOf(context);
  const variables = { HOME: home, BATON_HOME: context.home.root, TMPDIR: "/tmp" };
  return {
    name: "bash",
    description: `Run a command in a sandbox with its own /tmp, from the workspace. Set network if it needs that; host (no sandbox) only if the sandbox blocked it. reason is shown to the user. timeout is in seconds, ${DEFAULT_TIMEOUT_SECONDS} if unset. background starts it as a job.`,
    schema: Arguments,
    async plan({ command, reason, network, host, background, timeout }, state, { run: agent }) {
      const { trust } = state;
      if (command.trim() === "") throw new Refusal("The command is empty.");
      checkArguments([command]);
      const effects = effectsOf(command, workspace, variables);
      const { effectKinds, paths } = effects;
      if (effectKinds.has("baton")) throw new Refusal("A task cannot run baton. Only the user can.");
      if (network) effectKinds.add("network");
      if (host) effectKinds.add("host");
      if (effectKinds.has("publish"))
        for (const file of RECIPIENTS) paths.push({ path: `${workspace}/${file}`, use: "mention" });

      const granted = grantsOf(trust, agent, Date.now()).map(({ boundary }) => boundary);
      if (!effectKinds.has("host")) await chooseNetwork(effects, granted.includes("network"), shell.servers);

      const parts = paths.map(knownPart);
      const files = await resolvePaths(
        context,
        parts.flatMap(({ named }) => named ?? []),
        home,
      );
      const { need, open } = classifyCommand([...effectKinds, ...parts.flatMap((part) => part.effectKinds)], files, {
        workspace,
        home,
        sandboxed: shell.sandbox !== null,
        granted,
        forbidden: trust.forbid,
      });
      // Where each path really leads is part of what the user approves.
      const target = [...new Set([workspace, ...open.map(({ path }) => path)])].join(", ");
      const foreseen = { write: need.boundaries.includes("run"), network: need.boundaries.includes("network") };
      return {
        need,
        action: { kind: "command", text: command, target, reason },
        inputs: versionsOf(files),
        ...(need.boundaries[0] === "read" && { check: "repeat" }),
        ...(!need.boundaries.includes("host") && { warm: () => shell.warm(foreseen) }),
        execute(execution) {
          for (const { real, secret } of files)
            if (secret) learnSecrets(context.masker, bytesOf(real)?.toString() ?? "");
          // The task may have been made read-only since this was planned.
          const reach = reachOf({ need, open }, state.trust);
          if (!background) return run(shell, command, reach, timeout ?? DEFAULT_TIMEOUT_SECONDS, execution);
          const job = (own: StepContext) =>
            run(shell, AWAIT_CHILDREN + command, reach, timeout ?? MAX_TIMEOUT_SECONDS, own);
          return jobs.start(command, job, execution.signal);
        },
      };
    },
  };
}

/**
 * Which scripts and builds use the network cannot be told, so once it is granted they all have it, unless that would
 * cut them off from a server that the task started without it. With the network comes the machine's own loopback.
 */
async function chooseNetwork(
  { effectKinds, ports }: Effects,
  isGranted: boolean,
  servers: ListeningPorts,
): Promise<void> {
  const isNamed = (port: number) => ports.includes(port);
  if (isGranted && effectKinds.has("run") && !effectKinds.has("network")) {
    const offline = await servers.offline();
    if (!offline.some((port) => ports.length === 0 || isNamed(port))) effectKinds.add("network");
  }
  if (effectKinds.has("network") && ports.length > 0 && (await servers.foreign()).some(isNamed))
    effectKinds.add("local");
}

function reachOf({ need: { boundaries }, open }: Classified, constraints: Constraints): Reach {
  if (boundaries.includes("host")) return { sandbox: false };
  const write = boundaries.includes("run") && !isReadOnly(constraints);
  const network = boundaries.includes("network");
  return { sandbox: true, write, network, open: open.map((entry) => ({ ...entry, write: write && entry.write })) };
}

async function run(
  shell: Shell,
  command: string,
  reach: Reach,
  seconds: number,
  execution: StepContext,
): Promise<Result> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), seconds * 1000);
  try {
    const signal = AbortSignal.any([execution.signal, deadline.signal]);
    const { exit, blocked, remains } = await shell.run(command, reach, { ...execution, signal });
    if (deadline.signal.aborted) {
      const text = `\n[Ended after ${seconds} seconds. Give a longer timeout, or set background.]`;
      return { ok: false, exit, text };
    }
    const notes = [...(exit === 0 ? [] : [`Exit status ${exit}.`]), ...(blocked ? [blocked] : [])];
    return { ok: exit === 0, exit, remains, ...(notes.length > 0 && { text: `\n[${notes.join(" ")}]` }) };
  } finally {
    clearTimeout(timer);
  }
}
