/** Which model a task has, and which providers it may reach. The rules for changing that are in agent/models/routing.ts. */
import type { Effort, Route } from "./records";
import type { TaskState } from "./state";

/** Undefined until a device has found the task's model, and for a task that has none. */
export const routeOf = ({ routes, root }: TaskState): Route | undefined => routes.at(-1)?.body ?? root.body?.route;

/** A task that was stored without a route names its model in its other records. */
export function modelOf(state: TaskState): string | undefined {
  const { term, root } = state;
  return routeOf(state)?.model ?? term.model ?? term.environment?.body?.model ?? root.body?.model;
}

/** Undefined if the user has left it to the config, or to the model. */
export const effortOf = ({ effort, root }: TaskState): Effort | undefined => effort ?? root.body?.effort;

/** A bare model name gets the provider of the `present` model. */
export const withProvider = (name: string, present: string | null | undefined): string =>
  name.includes("/") ? name : (/^.*?\//.exec(present ?? "")?.[0] ?? "") + name;
