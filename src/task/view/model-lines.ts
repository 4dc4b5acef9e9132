/** What every view says of a task's models: where they are, what they have used, and which one wrote a reply. */
import { dollars } from "../amount";
import { oneLine } from "../plain";
import type { Language, Rec, Route } from "../records";
import type { Item, Run, TaskState } from "../state";
import type { Usage } from "../usage";
import { AGENT_WORDING } from "../wording/model";

const GLIMPSE_CHARS = 200;

export const hostsLine = (hosts: Route["hosts"], language: Language): string =>
  Object.entries(hosts)
    .map(([provider, host]) => AGENT_WORDING[language].providerAt(provider, host))
    .join(", ");

/** What folded reasoning shows: its start or, while it streams, its latest sentence. */
export function reasoningGlimpse(reasoning: string, isStreaming = false): string {
  const text = reasoning.trim();
  const latest =
    isStreaming &&
    text
      .slice(-4 * GLIMPSE_CHARS)
      .split(/\n|(?<=[.?!] |[。？！])/)
      .at(-1);
  return oneLine(latest || text, GLIMPSE_CHARS);
}

interface Models {
  route: { hosts: Route["hosts"]; fallback: string[]; summary: string | null; effort: string | null } | null;
  usage: Usage | null;
}

/** Rows for a task's details. One with nothing to say has no text. */
export function modelFacts({ route, usage }: Models, language: Language): [string, string | null | undefined][] {
  const { fact, used, unpriced } = AGENT_WORDING[language];
  const spent = usage?.input ? usage : undefined;
  return [
    [fact.hosts, route && hostsLine(route.hosts, language)],
    [fact.fallback, route?.fallback.join(", ")],
    [fact.summary, route?.summary],
    [fact.effort, route?.effort],
    [fact.tokens, spent && used(spent.input, spent.cached, spent.output, spent.context, spent.window)],
    [fact.cost, spent && (spent.cost === null ? unpriced : dollars(spent.cost))],
  ];
}

/** Finds the replies at which a fallback takes over from a run's own model, or gives way to it. Reads each item once. */
class Writers {
  read = 0;
  readonly changes = new Map<Rec<"reply">, { model: string; own: string }>();
  /** By run, the fallback that wrote its last reply, and for which model. */
  private readonly standIns = new Map<Run, { model: string; own: string }>();

  constructor(private tasksOwn: string | undefined) {}

  add(item: Item): void {
    if (item.kind === "event" && item.record.kind === "route") this.tasksOwn = item.record.body?.model;
    if (item.kind !== "reply") return;
    const { run, record } = item;
    const [model, own] = [record.body?.model, run.opened?.body?.model ?? this.tasksOwn];
    if (!model || !own) return;
    const last = this.standIns.get(run);
    if (model !== (last?.own === own ? last.model : own)) this.changes.set(record, { model, own });
    if (model === own) this.standIns.delete(run);
    else this.standIns.set(run, { model, own });
  }
}

const writersByTask = new WeakMap<TaskState, Writers>();

/** Undefined unless a fallback takes over with this reply, or the run's own model is back. */
export function fallbackLine(state: TaskState, reply: Rec<"reply">): string | undefined {
  const writers = writersByTask.get(state) ?? new Writers(state.root.body?.route?.model);
  writersByTask.set(state, writers);
  for (const item of state.timeline.slice(writers.read)) writers.add(item);
  writers.read = state.timeline.length;
  const change = writers.changes.get(reply);
  const { standsIn, isBack } = AGENT_WORDING[state.language];
  return change && (change.model === change.own ? isBack(change.model) : standsIn(change.model, change.own));
}
