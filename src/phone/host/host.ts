/** The phone as the agent's host. */
import { Refusal } from "../../../sync/refusal";
import { toolsOn } from "../../agent/files";
import { HAND_BACK, OWN_TOOLS } from "../../agent/gate/plan-call";
import { guidesFrom } from "../../agent/loop/instructions";
import type { Host, Toolbox } from "../../agent/ports";
import { shortId } from "../../task/commands";
import type { Environment } from "../../task/records";
import { BROWSER, type Run, type TaskState } from "../../task/state";
import type { Action } from "../../task/view/card";
import { CARRYING_WORDING } from "../../task/wording/phone-owner";
import type { Site } from "./context";
import { PhoneFolder } from "./folder";
import { modelOn } from "./model";
import { moverOf } from "./mover";
import { phoneTools } from "./tools";
import { ROOT } from "./workspace";

export type Abilities = Required<Pick<Host, "toolbox" | "preview" | "mover" | "handoffChecks" | "modelFor">>;

async function benchOn(site: Site, state: TaskState, run: Run): Promise<Toolbox> {
  const workspace = await site.workspace(state.id);
  const folder = new PhoneFolder(site, workspace, state);
  const tools = [...toolsOn(folder), ...phoneTools(site, folder)];
  const model = () => modelOn(site, state.language, run.opened?.body?.model ?? state.term.model);
  const wasTool = (name: string) =>
    state.terms.some(({ environment }) => environment?.body?.tools.some((tool) => tool.name === name));
  return {
    tools,
    model,
    elsewhere(name, need): Action | undefined {
      if (name !== HAND_BACK.name && !wasTool(name)) return undefined;
      const lender = site.lenderOf(workspace).name;
      const how = CARRYING_WORDING[state.language].handBack(
        lender,
        `baton handoff ${shortId(state.id)} --to ${lender}`,
      );
      return { kind: "elsewhere", text: `${need}\n\n${how}` };
    },
    environment: async (): Promise<Environment> => ({
      workspace: ROOT,
      branch: workspace.arrival?.list.manifest.git?.branch?.replace("refs/heads/", ""),
      system: BROWSER,
      account: site.device.self.card.name,
      sandbox: BROWSER,
      // With no model the environment is still recorded. The loop meets the refusal when it needs one, and pauses.
      model: (await model().catch(() => undefined))?.name ?? null,
      tools: [...tools, ...OWN_TOOLS, HAND_BACK].map(({ name }) => ({ name, provider: "baton" })),
    }),
    ...guidesFrom({
      workspace: ROOT,
      depth: () => 0,
      async start(name, most) {
        // One that is not on this phone, or leads out of the workspace, is no guide here.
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

export function abilitiesOf(site: Site): Abilities {
  const mover = moverOf(site);
  return {
    toolbox: (state, _, run) => benchOn(site, state, run),
    mover: async () => mover,
    modelFor: ({ language }, name) => modelOn(site, language, name),
    async preview(state) {
      const { name } = await modelOn(site, state.language);
      return { ...(await (await benchOn(site, state, state.main)).environment()), model: name };
    },
    handoffChecks: async () => ({
      // What the last computer had, the next one still needs.
      programs: ({ handoffs }) => handoffs.findLast(({ phase }) => phase === "claimed")?.offer?.body?.programs ?? [],
      admit() {},
      async examine({ language }) {
        await (await modelOn(site, language)).check?.();
        return [];
      },
    }),
  };
}
