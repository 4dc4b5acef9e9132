/** Works out the terms for a card from what was asked, and refuses now what every run would refuse later. */
import { Refusal } from "../../../sync/refusal";
import { followRoute } from "../../agent/models/routing";
import { requireGoal } from "../../task/commands";
import { knownZone, localZone, type ScheduleRequest } from "../../task/messages/schedules";
import { oneLine } from "../../task/plain";
import { limitOn } from "../../task/policy/policy";
import { secretsIn } from "../../task/policy/secrets";
import type { Budget } from "../../task/records";
import type { Terms } from "../../task/schedule/schedule";
import { parseWhen } from "../../task/schedule/when";
import type { Computer } from "../computer/computer";
import { checkedGrant, standingFor } from "../computer/grants";
import { resolveSpec } from "../computer/start-task";
import type { Variables } from "../os/variables";

export const MAX_GOAL_CHARS = 20_000;
/** Nobody watches a run, so each has a budget. */
export const USUAL_BUDGET = { steps: 100, tokens: 5_000_000 } satisfies Budget;

function withoutSecrets(variables: Variables): Variables {
  const secrets = new Set(secretsIn(variables));
  return Object.fromEntries(Object.entries(variables).filter(([, value = ""]) => !secrets.has(value)));
}

export async function termsOf(
  computer: Computer,
  request: ScheduleRequest,
  variables: Variables,
  now: number,
): Promise<Terms> {
  const { goal, reminder, catchUp, folder = "", readOnly = false, forbid = [], safe } = request;
  if (goal.trim() === "") throw new Refusal("A schedule needs a goal. Say what it should do.", "usage");
  if (goal.length > MAX_GOAL_CHARS)
    throw new Refusal(`That is over a schedule's limit of ${MAX_GOAL_CHARS} characters. Name a file that holds it.`);
  const zone = knownZone(request.zone ?? localZone());
  if (!zone)
    throw new Refusal(
      `"${oneLine(request.zone ?? "", 60)}" is not a time zone. Give a name such as Europe/Berlin or UTC.`,
      "usage",
    );
  const times = { when: parseWhen(request.when, zone, now), zone, catchUp };
  if (reminder) {
    computer.prepare(variables);
    return { ...times, goal: computer.masker.text(goal), reminder, private: request.private, folder: "", standing: [] };
  }
  requireGoal(goal);
  const clash = request.allow?.find((boundary) => safe || limitOn({ readOnly, forbid }, boundary));
  if (clash) throw new Refusal(`"${clash}" cannot be both allowed and ruled out. Drop one of the two.`, "usage");
  const { model: _, ...wanted } = request;
  const { folder: real, route, agent, found } = await resolveSpec(computer, { ...request, folder }, variables);
  const { mode, allow } = standingFor(computer.prepare(variables, real), real, variables);
  const standing = safe ? [] : [...(mode === "auto" ? ["run" as const] : []), ...allow];
  const { steps = USUAL_BUDGET.steps, tokens = USUAL_BUDGET.tokens } = request.budget ?? {};
  const afterRestart = route && followRoute(computer.router(withoutSecrets(variables)), route);
  return {
    ...wanted,
    ...times,
    ...{ folder: real, route, agent, found },
    goal: computer.masker.within(real).text(goal),
    allow: [...new Set(request.allow?.map((boundary) => checkedGrant(boundary, real, variables)))],
    standing: standing.filter((boundary) => !limitOn({ readOnly, forbid }, boundary)),
    // An outside agent reports no tokens, and takes no budget.
    budget: agent ? undefined : { steps, tokens },
    isKeyUnsaved: await afterRestart?.then(
      () => undefined,
      () => true,
    ),
  };
}
