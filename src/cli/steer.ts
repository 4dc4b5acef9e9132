/** The commands that send a task one request and print the owner's answer: send, approve, deny, stop and so on. */
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Connection } from "../client/connection";
import { shortAmount } from "../task/amount";
import { asksForModels, type Command, parseLine, shortId } from "../task/commands";
import { Erasable } from "../task/records";
import { budgetLine } from "../task/view/status-lines";
import type { TaskView } from "../task/view/view";
import { WORDING } from "../task/wording";
import { CLI_WORDING } from "../task/wording/cli";
import { AGENT_WORDING } from "../task/wording/model";
import { type Output, report } from "./print";

export async function steer(
  connection: Connection,
  task: string,
  command: Command,
  options: Output,
  done: (view: TaskView) => string,
) {
  const {
    request,
    confirmed,
    task: view,
    waiting,
  } = await connection.call("steer", { task, command, variables: variables() });
  if (!confirmed && command.kind === "handoff")
    throw new Refusal(`The handoff is not finished: ${waiting}. Follow it with: baton show ${shortId(view.id)}`);
  const value = {
    id: request,
    task: view.id,
    confirmed,
    status: view.status,
    owner: view.owner,
    workspace: view.workspace,
    deleted: view.deleted,
  };
  report(options, value, () => (confirmed ? done(view) : `${WORDING[view.language].input.queued}: ${waiting}`));
}

const oneOf = <T extends string>(names: readonly T[], options: Partial<Record<T, boolean>>): T[] => {
  const chosen = names.filter((name) => options[name]);
  if (chosen.length === 0) throw new Refusal(`Choose ${names.map((name) => `--${name}`).join(", or ")}.`, "usage");
  return chosen;
};

export async function send(task: string, words: string[], options: Output): Promise<void> {
  if (asksForModels(words.join(" "))) return (await import("./models")).models([], { ...options, task });
  const command = parseLine(words.join(" "));
  await steer(await connect(), task, command, options, (view) => {
    const wording = WORDING[view.language];
    if (command.kind === "send" || command.kind === "init") return `${wording.input.received} (${view.owner})`;
    const agent = AGENT_WORDING[view.language];
    if (command.kind === "fork") return agent.forked(shortId(view.forks.at(-1)?.task ?? ""));
    if (command.kind === "compact")
      return view.compacting
        ? agent.compact(view.owner)
        : CLI_WORDING[view.language].compactedTo(shortAmount(view.usage?.context ?? 0));
    return [
      view.headline,
      ...(command.kind === "model" ? [view.agent?.model] : []),
      ...(command.kind === "effort" ? [`${agent.fact.effort}: ${command.effort}`] : []),
      ...(command.kind === "budget" ? [budgetLine(view.usage?.budget ?? {}, view.language)] : []),
      wording.mode[view.mode],
      ...(command.kind === "grant" ? [view.grants.map(({ boundary }) => boundary).join(", ")] : []),
      ...(view.readOnly ? [wording.readOnly] : []),
      ...view.forbid.map(wording.event.forbidden),
    ].join(" · ");
  });
}

export async function decide(
  ask: string,
  verdict: "once" | "task" | "deny" | "answer",
  text: string | undefined,
  options: Output,
): Promise<void> {
  const connection = await connect();
  const { id, task } = await connection.call("ask", { ask });
  const asked = (await connection.call("show", { task })).asks.find((open) => open.id === id);
  await steer(connection, task, { kind: "decide", ask: id, verdict, text }, options, ({ language, owner, mode }) => {
    const { decided, input, safeAsks, alwaysAsks } = WORDING[language];
    if (verdict === "answer") return `${input.received} (${owner})`;
    if (verdict === "task") return asked?.card?.trust ?? (mode === "safe" ? safeAsks : alwaysAsks);
    return decided[verdict === "deny" ? "deny" : "once"];
  });
}

export async function stopOrResume(kind: "stop" | "resume", task: string, options: Output): Promise<void> {
  await steer(await connect(), task, { kind }, options, ({ headline }) => headline);
}

const SETTLEMENTS = ["done", "retry", "skip"] as const;

export async function resolve(
  task: string,
  step: string,
  options: Output & Partial<Record<(typeof SETTLEMENTS)[number], boolean>>,
) {
  const [how, other] = oneOf(SETTLEMENTS, options);
  if (!how || other) throw new Refusal("Choose only one of --done, --retry and --skip.", "usage");
  await steer(await connect(), task, { kind: "resolve", step, how }, options, ({ headline }) => headline);
}

export async function forget(task: string, options: Output & Partial<Record<Erasable, boolean>>): Promise<void> {
  const kinds = oneOf(Erasable.options, options);
  const connection = await connect();
  for (const what of kinds) {
    await steer(connection, task, { kind: "forget", what }, options, ({ language, deleted }) => {
      const words = WORDING[language];
      const heldBy = deleted.at(-1)?.heldBy ?? [];
      return [
        words.event.redact(words.erasable[what]),
        ...(heldBy.length > 0 ? [words.stillHeld(heldBy.join(", "))] : []),
      ].join("\n");
    });
  }
}
