/** The control methods for setting baton up and checking it. The daemon always loads this, so it stays light. */
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import { providerOf } from "../../task/outside-agent";
import type { Variables } from "../os/variables";
import { removeKey } from "../setup/saved-keys";
import type { ApiContext } from "./context";
import { method, ShellVariables } from "./method";
import { requirePerson } from "./require-person";

const FromShell = z.object({ variables: ShellVariables });
const Adoption = z.extend(FromShell, {
  provider: z.string(),
  model: z.string(),
  baseUrl: z.optional(z.string()),
  key: z.optional(z.string()),
  inFile: z.boolean(),
  check: z.boolean(),
});

export function setupApi(daemon: Pick<ApiContext, "home" | "device" | "computer" | "net">) {
  const { home, computer } = daemon;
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
    adoptAgent: method(z.extend(FromShell, { agent: z.string() }), async ({ agent, variables }, session) => {
      requirePerson(session);
      return (await import("../setup/adopt")).adoptAgent(home, agent, variables);
    }),
    offers: method(FromShell, async ({ variables }) => (await import("../setup/adopt")).offers(home, variables)),
    adopt: method(Adoption, async (adoption, session) => {
      requirePerson(session);
      return (await import("../setup/adopt")).adopt(home, adoption);
    }),
    removeKey: method(z.object({ provider: z.string() }), ({ provider }) => removeKey(home, provider)),
    doctor: method(z.extend(FromShell, { folder: z.string() }), async (shell) =>
      (await import("../setup/checks")).checkAll(daemon, shell),
    ),
  };
}
