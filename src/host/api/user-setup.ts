/** The control methods for the set-up that the user has brought from other agents. Their code loads when one is called. */
import * as z from "zod/mini";
import { realFolder } from "../computer/computer";
import type { ToolContext } from "../home/tool-context";
import type { ApiContext } from "./context";
import { method, ShellVariables } from "./method";
import { requirePerson } from "./require-person";

const Here = z.object({ folder: z.string(), variables: ShellVariables });

export function userSetupApi({ home, computer }: Pick<ApiContext, "home" | "computer">) {
  function contextOf({ folder, variables }: z.infer<typeof Here>): ToolContext {
    computer.prepare(variables);
    return { task: "", workspace: realFolder(folder), home, variables, masker: computer.masker };
  }
  return {
    survey: method(Here, async (here) => (await import("../survey/survey")).survey(contextOf(here))),
    importSetup: method(z.extend(Here, { offers: z.array(z.string()) }), async (here, session) => {
      requirePerson(session);
      return (await import("../survey/offers")).importChosen(contextOf(here), here.offers);
    }),
    hooks: method(Here, async (here) => (await import("../survey/survey")).hooksIn(contextOf(here))),
    trustHooks: method(z.extend(Here, { digest: z.optional(z.string()) }), async (here, session) => {
      if (here.digest) requirePerson(session);
      (await import("../survey/survey")).trustHooks(contextOf(here), here.digest);
    }),
  };
}
