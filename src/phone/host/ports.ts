/** Implements the agent's `Host` port on a phone: a run's toolbox, the model, the mover and the handoff checks. */
import { Refusal } from "../../../sync/refusal";
import { toolsOn } from "../../agent/files";
import { HAND_BACK, OWN_TOOLS } from "../../agent/gate/plan-call";
import { guidesFrom } from "../../agent/loop/instructions";
import type { Host, Toolbox } from "../../agent/ports";
import { shortId } from "../../task/commands";
import type { Environment } from "../../task/records";
import { BROWSER, type Run, type TaskState } from "../../task/state";
import type { Action } from "../../task/view/card";
import { PHONE_OWNER_WORDING } from "../../task/wording/phone-owner";
import type { HostContext } from "./context";
import { PhoneFolder } from "./folder";
import { modelOn } from "./model";
import { moverOf } from "./mover";
import { ROOT } from "./paths";
import { phoneTools } from "./tools";

export type HostPorts = Required<Pick<Host, "toolbox" | "preview" | "mover" | "handoffChecks" | "modelFor">>;

async function toolboxOf(context: HostContext, state: TaskState, run: Run): Promise<Toolbox> {
  const workspace = await context.workspace(state.id);
  const folder = new PhoneFolder(context, workspace, state);
  const tools = [...toolsOn(folder), ...phoneTools(context, folder)];
  const model = () => modelOn(context, state.language, run.opened?.body?.model ?? state.term.model);
  const wasTool = (name: string) =>
    state.terms.some(({ environment }) => environment?.body?.tools.some((tool) => tool.name === name));
  return {
    tools,
    model,
    elsewhere(name, need): Action | undefined {
      if (name !== HAND_BACK.name && !wasTool(name)) return undefined;
      const source = context.sourceOf(workspace).name;
      const how = PHONE_OWNER_WORDING[state.language].handBack(
        source,
        `baton handoff ${shortId(state.id)} --to ${source}`,
      );
      return { kind: "elsewhere", text: `${need}\n\n${how}` };
    },
    environment: async (): Promise<Environment> => ({
      workspace: ROOT,
      branch: workspace.arrival?.list.manifest.git?.branch?.replace("refs/heads/", ""),
      system: BROWSER,
      account: context.device.self.card.name,
      sandbox: BROWSER,
      // With no model the environment is still recorded. The loop meets the refusal when it needs one, and pauses.
      model: (await model().catch(() => undefined))?.name ?? null,
      tools: [...tools, ...OWN_TOOLS, HAND_BACK].map(({ name }) => ({ name, provider: "baton" })),
    }),
    ...guidesFrom({
      workspace: ROOT,
      depth: () => 0,
      async start(name, most) {
        // Skip an instruction file that is not on this phone, or that links out of the workspace.
        const file = await Promise.resolve()
          .then(() => folder.open(folder.locate(name)))
          .catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
        return file && { bytes: file.read(0, most), size: file.size };
      },
    }),
    typed() {
      throw new Refusal("A phone runs no commands.");
    },
    version: async (path) => ({ path, hash: folder.hashAt(folder.locate(path).name) }),
    quiet: async () => {},
  };
}

export function portsOf(context: HostContext): HostPorts {
  const mover = moverOf(context);
  return {
    toolbox: (state, _, run) => toolboxOf(context, state, run),
    mover: async () => mover,
    modelFor: ({ language }, name) => modelOn(context, language, name),
    async preview(state) {
      const { name } = await modelOn(context, state.language);
      return { ...(await (await toolboxOf(context, state, state.main)).environment()), model: name };
    },
    handoffChecks: async () => ({
      // Pass on the programs that the last computer's offer listed, since the next computer needs them too.
      programs: ({ handoffs }) => handoffs.findLast(({ phase }) => phase === "claimed")?.offer?.body?.programs ?? [],
      admit() {},
      async examine({ language }) {
        await (await modelOn(context, language)).check?.();
        return [];
      },
    }),
  };
}
