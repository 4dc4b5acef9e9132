import { Refusal } from "../../../sync/refusal";
import { toolsOn } from "../../agent/files";
import { HAND_BACK, OWN_TOOLS } from "../../agent/gate/plan-call";
import { ANSWERS } from "../../agent/history/answers";
import { guidesFrom } from "../../agent/instructions/instructions";
import { cachedByRoute, routeHere } from "../../agent/models/routing";
import type { Host, Toolbox } from "../../agent/ports";
import type { Environment } from "../../task/records";
import { modelOf } from "../../task/route";
import { BROWSER, type Run, type TaskState } from "../../task/state";
import type { Action } from "../../task/view/card";
import { PHONE_OWNER_WORDING } from "../../task/wording/phone-owner";
import type { HostContext } from "./context";
import { PhoneFolder } from "./folder";
import { checkModel, modelOn, modelsOn, routerOn } from "./model";
import { moverOf } from "./mover";
import { ROOT } from "./paths";
import { taskFilesOf } from "./task-files";
import { phoneTools } from "./tools";

export type HostPorts = Required<
  Pick<Host, "toolbox" | "preview" | "mover" | "files" | "fileAnswers" | "handoffChecks" | "route" | "models">
>;

async function toolboxOf(context: HostContext, state: TaskState, run: Run): Promise<Toolbox> {
  const workspace = await context.workspace(state.id);
  const folder = new PhoneFolder(context, workspace, state, run);
  const tools = [...toolsOn(folder), ...phoneTools(context, folder)];
  const model = cachedByRoute(state, () => modelOn(context, state, run.opened?.body?.model));
  const wasTool = (name: string) =>
    state.terms.some(({ environment }) => environment?.body?.tools.some((tool) => tool.name === name));
  return {
    tools,
    model,
    elsewhere(name, need): Action | undefined {
      if (name !== HAND_BACK.name && !wasTool(name)) return undefined;
      const source = context.sourceOf(workspace).name;
      const how = PHONE_OWNER_WORDING[state.language].handBack(source);
      return { kind: "elsewhere", text: `${need}\n\n${how}` };
    },
    environment: async (): Promise<Environment> => ({
      workspace: ROOT,
      branch: workspace.arrival?.list.manifest.git?.branch?.replace("refs/heads/", ""),
      system: BROWSER,
      account: context.device.self.card.name,
      sandbox: BROWSER,
      model: modelOf(state) ?? null,
      tools: [...tools, ...OWN_TOOLS, HAND_BACK].map(({ name }) => ({ name, provider: "baton" })),
    }),
    ...guidesFrom({
      workspace: ROOT,
      depth: () => 0,
      markdownUnder: (top) =>
        [...workspace.entries.keys()]
          .flatMap((path) => (path.startsWith(top) && /\.md$/i.test(path) ? path.slice(top.length) : []))
          .sort(),
      async start(name, most) {
        // Skip an instruction file that is not on this phone, is secret, or links out of the workspace.
        const file = await Promise.resolve()
          .then(() => folder.locate(name))
          .then((found) => (found.secret || !found.inside ? undefined : folder.open(found)))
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
    files: (state) => taskFilesOf(context, state),
    fileAnswers: async () => ANSWERS,
    route: async (state, choice) => routeHere(await routerOn(context, state.language), state, choice),
    models: (state) => modelsOn(context, state?.language ?? "en"),
    async preview(state, _, model) {
      return { ...(await (await toolboxOf(context, state, state.main)).environment()), model: model ?? null };
    },
    handoffChecks: async () => ({
      // Pass on the programs that the last computer's offer listed, since the next computer needs them too.
      programs: ({ handoffs }) => handoffs.findLast(({ phase }) => phase === "claimed")?.offer?.body?.programs ?? [],
      admit() {},
      async examine({ language }, { model }) {
        await checkModel(context, language, model ?? undefined);
        return [];
      },
    }),
  };
}
