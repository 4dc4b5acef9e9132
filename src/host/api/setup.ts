/** The control methods for setting baton up and checking it. The daemon always loads this, so it stays light. */
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import { listCommands } from "../../agent/device/command-lists";
import { listModels } from "../../agent/device/model-lists";
import { APIS } from "../../agent/models/vendors";
import { providerOf } from "../../task/outside-agent";
import type { TaskState } from "../../task/state";
import { standingFor } from "../computer/grants";
import { readConfig } from "../home/config";
import { realPathOf } from "../os/fs";
import type { Variables } from "../os/variables";
import { keyChanges, Login, removeKey } from "../setup/saved-keys";
import type { ApiContext } from "./context";
import { method, ShellVariables } from "./method";
import { requirePerson } from "./require-person";

const FromShell = z.object({ variables: ShellVariables });
const OfProvider = z.object({ provider: z.string() });
const ProviderChoice = z.extend(FromShell, {
  provider: z.string(),
  baseUrl: z.optional(z.string()),
  api: z.optional(z.enum(APIS)),
  env: z.optional(z.record(z.string(), z.string())),
  key: z.optional(z.string()),
  signsIn: z.optional(z.boolean()),
});
const ModelQuery = z.extend(FromShell, { task: z.optional(z.string()), owner: z.optional(z.string()) });
const Adoption = z.extend(ProviderChoice, {
  model: z.string(),
  login: z.optional(Login),
  inFile: z.boolean(),
  check: z.boolean(),
});

export function setupApi(daemon: Pick<ApiContext, "home" | "device" | "computer" | "net">) {
  const { home, computer, device } = daemon;
  const usual = async (variables: Variables) => {
    const agent = await computer.usualAgent(variables);
    return agent ? providerOf(agent) : (await computer.model(undefined, variables)).name;
  };
  return {
    /** What a new task would run with. */
    setup: method(FromShell, ({ variables }) =>
      usual(variables).then(
        (model): { model: string | null; advice?: string } => ({ model }),
        (error) => ({ model: null, advice: messageOf(error) }),
      ),
    ),
    /** What the config would give a new task in this folder. */
    standing: method(z.extend(FromShell, { folder: z.string() }), ({ folder, variables }) =>
      standingFor(readConfig(home.config), realPathOf(folder), variables),
    ),
    adoptAgent: method(z.extend(FromShell, { agent: z.string() }), async ({ agent, variables }, session) => {
      requirePerson(session);
      return (await import("../setup/adopt")).adoptAgent(home, agent, variables);
    }),
    offers: method(FromShell, async ({ variables }) => (await import("../setup/adopt")).offers(home, variables)),
    /** The models of a task's owner or, with no task, of `owner` or this device. */
    models: method(ModelQuery, async ({ variables, ...query }) => {
      const task = query.task && device.find(query.task);
      const owner = task ? await device.taskCache.with(task, ({ state }) => state.term.owner) : query.owner;
      return listModels(device, { task, owner, language: "en" }, (state) => computer.models(state, variables));
    }),
    /** The custom commands of a task's owner or, with no task, of a folder there. Null if that is out of reach. */
    commands: method(z.extend(ModelQuery, { folder: z.optional(z.string()) }), async ({ variables, ...query }) => {
      const task = query.task && device.find(query.task);
      const owner = task ? await device.taskCache.with(task, ({ state }) => state.term.owner) : query.owner;
      const list = (folder: string, state?: TaskState) => computer.commands(folder, state, variables);
      return (await listCommands(device, { task, owner, folder: query.folder }, list)) ?? null;
    }),
    /** The models of a provider that is being set up. It may send a key to the address given. */
    offeredModels: method(ProviderChoice, async (choice, session) => {
      requirePerson(session);
      return (await import("../setup/adopt")).offeredModels(computer.sources(choice.variables), choice);
    }),
    /** Returns the UUID by which ChatGPT knows this installation. */
    beginLogin: method(OfProvider, async ({ provider }, session) => {
      requirePerson(session);
      (await import("../setup/provider-settings")).requireSignIn(home, provider);
      const { store } = device.platform;
      const installation = (await store.get("installation")) ?? crypto.randomUUID();
      await store.set("installation", installation);
      return installation;
    }),
    adopt: method(Adoption, async (adoption, session) => {
      requirePerson(session);
      return (await import("../setup/adopt")).adopt(home, adoption);
    }),
    removeKey: method(OfProvider, ({ provider }) => keyChanges.run(() => removeKey(home, provider))),
    doctor: method(z.extend(FromShell, { folder: z.string() }), async (shell) =>
      (await import("../setup/checks")).checkAll(daemon, shell),
    ),
  };
}
