/** Follows a task in a plain terminal until it ends. */

import { messageOf, Refusal } from "../../sync/refusal";
import { daemonLost } from "../client/connect";
import type { Connection, Watched } from "../client/connection";
import { write } from "../client/stdio";
import { watchTask } from "../client/watch";
import { answerCommand, shortId } from "../task/commands";
import { oneLine, plain, visible } from "../task/plain";
import { isPlan } from "../task/plan";
import { isCommand, openAsks, statusOf, type TaskState } from "../task/state";
import { reviewOf, showReview } from "../task/view/review";
import { banner, isReachable, serverLine } from "../task/view/status-lines";
import { commandHome, wayHome } from "../task/view/way-home";
import { CLI_WORDING } from "../task/wording/cli";
import { SANDBOX_WORDING } from "../task/wording/sandbox";
import { type Output, print } from "./print";
import { reviewText } from "./review";
import { isAtRest, Printer } from "./task-printer";

/** Resolves when the task has ended or paused, with no request left for its owner to cite. */
export function ended(connection: Connection, watched: Watched): Promise<TaskState> {
  return new Promise((resolve, reject) => {
    const check = () => {
      const { state, presence } = watched;
      const mayReopen = state.pending.size > 0 && !state.frozen && isReachable(presence, state.term.owner);
      if (isAtRest(state) && !mayReopen) resolve(state);
    };
    watched.changed.on(check);
    connection.lost.on(() => reject(daemonLost()));
    check();
  });
}

/** The first Ctrl+C stops the task. The second leaves at once. */
export function stopOnInterrupt(connection: Connection, task: string): void {
  process.once("SIGINT", () => {
    process.once("SIGINT", () => process.exit(130));
    connection.call("request", { task, command: { kind: "stop" } }).catch((error) => console.error(messageOf(error)));
  });
}

export function failure(state: TaskState): Refusal {
  const status = statusOf(state);
  const next = status === "failed" ? `baton send ${shortId(state.id)} TEXT` : `baton resume ${shortId(state.id)}`;
  if (state.frozen) return new Refusal(plain(banner(state) ?? ""));
  return new Refusal(`${plain(banner(state) ?? `The task is ${status}.`)}\nTo go on: ${next}`);
}

interface FollowOptions extends Output {
  /** The request from which on to print. Unset: from the start. */
  since?: string;
  /** Standard input gave the prompt, so answers have to come from the terminal itself. */
  isPiped?: boolean;
  reasoning?: boolean;
}

function placeOf({ timeline }: TaskState, request: string): number {
  const index = timeline.findLastIndex((item) =>
    item.kind === "input" ? item.input.id === request : item.kind === "event" && item.record.hash === request,
  );
  return index < 0 ? timeline.length : index;
}

/** Standard output may be going to a file or a program, so the person is told on standard error. */
function reportOpenAsks(watched: Watched): void {
  const told = new Set<string>();
  const tell = () => {
    const { state } = watched;
    const words = CLI_WORDING[state.language];
    for (const ask of openAsks(state).filter(({ id }) => !told.has(id))) {
      const { id, record } = ask;
      const { boundary, grantable, also } = record.ctl;
      const { title = "", format, action = "", target = "" } = record.body?.card ?? {};
      const what = `${title} ${visible(oneLine(format === "diff" ? target : action, 200))}`;
      const answer = boundary ? words.approveElsewhere(shortId(id)) : words.answerElsewhere(answerCommand(state, ask));
      const ahead =
        boundary && grantable && !isPlan(ask) && !state.trust.safe
          ? [words.allowAhead([boundary, ...(also ?? [])].join(","))]
          : [];
      void write(`baton: ${[words.waits(what), answer, ...ahead].join("\n  ")}\n`, "stderr");
      told.add(id);
    }
  };
  watched.changed.on(tell);
  tell();
}

export async function follow(
  connection: Connection,
  task: string,
  { json, since, isPiped, reasoning }: FollowOptions,
): Promise<void> {
  const watched = await watchTask(connection, task);
  const shown = since ? placeOf(watched.state, since) : 0;
  const mayPrompt = !json && process.stdout.isTTY && (isPiped || process.stdin.isTTY);
  const prompt = mayPrompt ? (await import("./ask-prompt")).promptAtAsks(connection, watched) : undefined;
  if (json) new (await import("./events")).EventStream(watched, shown);
  else new Printer(watched, shown, prompt, reasoning);
  if (!prompt) reportOpenAsks(watched);
  const state = await ended(connection, watched);
  if (json) print(JSON.stringify({ type: "result", ...(await connection.call("show", { task: state.id })) }));
  else printReview(state);
  // Standard output holds only the answer, for a program that reads it.
  const servers = !json && serverLine(state, watched.presence);
  if (servers)
    await write(`baton: ${servers}. ${SANDBOX_WORDING[state.language].lasts(shortId(state.id))}\n`, "stderr");
  const back = !json && wayHome(state, watched.presence)?.back;
  if (back) await write(`baton: ${plain(`${back.label}: ${commandHome(state.id, back)}`)}\n`, "stderr");
  if (statusOf(state) !== "done") throw failure(state);
}

/** A task that only answered a question has nothing to review. */
function printReview(state: TaskState): void {
  const review = isCommand(state) ? undefined : reviewOf(state);
  const shown = review && showReview(review, state.language);
  if (shown && !shown.isEmpty) print(`\n${reviewText(shown)}`);
}
