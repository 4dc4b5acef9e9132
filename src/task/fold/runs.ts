/** A task's runs: the main agent loop, and the tree of sub-agents below it. */
import type { Draft, Rec } from "../records";
import type { Call, Run, TaskState } from "../state";

export const runIdOf = (hash: string): string => `run-${hash.slice(0, 12)}`;

export const newRun = (id: string): Run => ({
  id,
  depth: 0,
  children: [],
  modelsTurn: true,
  calls: [],
  timeline: [],
  steps: [],
});

/** The main run, each sub-agent on the way, and last the run itself. */
export const lineageOf = (run: Run): Run[] => (run.parent ? [...lineageOf(run.parent), run] : [run]);

/** Whether `run` is `above`, or works for it. */
export const isBelow = (run: Run, above: Run): boolean => lineageOf(run).includes(above);

/** The run's steps, and those of all that worked for it. */
export const stepsBelow = (run: Run): Run["steps"] => [...run.steps, ...run.children.flatMap(stepsBelow)];

/** A closed sub-agent is not over while the user has still to settle one of its steps. */
export const isOver = (run: Run): boolean => !!run.closed && run.calls.length === 0;

/** What a sub-agent's key signs. A binding covers the call, the device and the term. */
export const statementOf = (record: Pick<Draft<"intent">, "kind" | "ctl"> | Pick<Draft<"close">, "kind" | "ctl">) =>
  record.kind === "intent"
    ? `baton intent ${record.ctl.run} ${record.ctl.binding}`
    : `baton close ${record.ctl.childRun} ${record.ctl.outcome}`;

export function addChildRun(state: TaskState, via: Call, opened: Rec<"delegate">): void {
  if (via.child || via.step?.outcome !== "running" || state.runs.has(opened.ctl.childRun)) return;
  const parent = via.run;
  const run = { ...newRun(opened.ctl.childRun), depth: parent.depth + 1, parent, via, opened };
  via.child = run;
  parent.children.push(run);
  state.runs.set(run.id, run);
  state.activeRuns.push(run);
  state.timeline.push({ kind: "run", run });
}

export function closeCall(state: TaskState, call: Call): void {
  call.run.calls = call.run.calls.filter((other) => other !== call);
  deactivateIfOver(state, call.run);
}

export function deactivateIfOver(state: TaskState, run: Run): void {
  if (isOver(run)) state.activeRuns = state.activeRuns.filter((other) => other !== run);
}
