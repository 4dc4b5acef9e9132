/** What this computer checks before it takes on a task from another, beyond its model and tools. */

import { userInfo } from "node:os";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { HandoffChecks, Model } from "../../agent/ports";
import { redefinedTools } from "../../task/policy/mcp";
import { limitOn } from "../../task/policy/policy";
import { effectsOf } from "../../task/shell/script";
import { lastComputer, type TaskState } from "../../task/state";
import { traitsOf } from "../../task/step-traits";
import { listed } from "../../task/view/environment-change";
import { WORDING } from "../../task/wording";
import { drive } from "../desktop/driver-client";
import type { Config } from "../home/config";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";

const Command = z.object({ command: z.string() });
const PROGRAM_NAME = /^[\w.+-]{1,64}$/;

function programsIn({ steps }: TaskState): Set<string> {
  const ran = steps.filter((step) => step.intent && traitsOf(step).runsCommand);
  const calls = new Set(ran.flatMap(({ call }) => call.reply.body?.calls[call.index]?.arguments ?? []));
  const commands = [...calls].flatMap((json) => Command.safeParse(JSON.parse(json)).data?.command ?? []);
  return new Set(commands.flatMap((command) => [...effectsOf(command, "/", {}).programs]));
}

const isInstalled = (name: string, { PATH = "" }: Variables): boolean =>
  PROGRAM_NAME.test(name) && Bun.which(name, { PATH }) !== null;

export const missingPrograms = (programs: string[], variables: Variables): string[] =>
  programs.filter((name) => !isInstalled(name, variables));

/** What the checks need of the `Computer`. */
interface Setup {
  prepare(variables: Variables): Pick<Config, "handoff">;
  launchOf(state: TaskState): { variables: Variables } | undefined;
  model(name: string | undefined, variables: Variables): Promise<Model>;
}

export function handoffChecksOf(computer: Setup, home: Home, variables: Variables): HandoffChecks {
  const policy = () => computer.prepare(variables).handoff;
  const byPolicy = (rule: string) => new Refusal(`Its config, ${home.config}, rules that out: [handoff] ${rule}.`);
  return {
    programs(state) {
      const own = computer.launchOf(state)?.variables ?? variables;
      return [...programsIn(state)].filter((name) => isInstalled(name, own)).sort();
    },

    admit(from) {
      const { accept, from: names } = policy();
      if (!accept) throw byPolicy("accept = false");
      if (names && !names.includes(from)) throw byPolicy(`from does not list ${from}`);
    },

    async examine(state, here, programs) {
      const { unfit } = WORDING[state.language].move;
      const there = lastComputer(state);
      if (!here.sandbox && policy().require_sandbox) throw byPolicy("require_sandbox = true, and it has no sandbox");
      if (!state.root.body?.agent) await (await computer.model(here.model ?? undefined, variables)).check?.();

      const missing = missingPrograms(programs, variables);
      const redefined = redefinedTools(state, here);
      const losesSandbox = !here.sandbox && !!there?.sandbox;
      const usedDesktop = state.steps.some(({ intent }) => intent?.ctl.boundaries.includes("desktop"));
      const obstacle = usedDesktop && (await drive(variables, "check", null).catch(messageOf));
      return [
        redefined.length > 0 && unfit.redefined(listed(redefined)),
        missing.length > 0 && unfit.programs(listed(missing)),
        losesSandbox && limitOn(state.trust, "host") && !limitOn(state.trust, "run") && unfit.sandbox,
        !here.sandbox && userInfo().uid === 0 && there?.account !== here.account && unfit.root,
        obstacle && unfit.desktop(obstacle),
      ].filter((lack) => typeof lack === "string");
    },
  };
}
