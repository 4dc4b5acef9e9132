/** `baton schedule`: makes, lists and changes schedules, on this computer and on the others. */
import { resolve } from "node:path";
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Connection, Returned } from "../client/connection";
import { byPrefix } from "../task/commands";
import { localZone, ScheduleAction, type ScheduleRequest } from "../task/messages/schedules";
import { oneLine, plain } from "../task/plain";
import { cardText, changeLine } from "../task/view/schedule-text";
import { SCHEDULE_WORDING } from "../task/wording/schedule";
import { type GrantOptions, grantsIn } from "./grant-options";
import { nextKey } from "./keypress";
import { type Output, print, report, table } from "./print";

interface Consent extends Output {
  yes?: boolean;
}

type AsGiven = "zone" | "catchUp" | "model" | "effort" | "agent" | "forbid" | "readOnly" | "safe" | "private";

interface ScheduleOptions extends Consent, GrantOptions, Pick<ScheduleRequest, AsGiven> {
  auto?: boolean;
  worktree?: boolean;
  maxSteps?: number;
  maxTokens?: number;
  remind?: boolean;
  on?: string;
  dir?: string;
}

type Listed = Returned<"changeSchedule">;

const language = "en";
const words = SCHEDULE_WORDING[language];
const EXAMPLE = 'baton schedule "every weekday at 9" "sum up the new commits"';

export async function schedule(first: string | undefined, rest: string[], options: ScheduleOptions): Promise<void> {
  const { data: action } = ScheduleAction.safeParse(first === "rm" ? "remove" : first);
  const [id = ""] = rest;
  if (first === undefined || first === "list" || first === "ls") return list(options);
  if (!action && first !== "show") return add(first, rest.join(" "), options);
  if (rest.length !== 1) throw new Refusal(`Name one schedule: baton schedule ${first} ID`, "usage");
  const connection = await connect();
  const found = await find(connection, id);
  if (!action) return report(options, found, () => plain(cardText(found)));
  if (action === "approve" && found.state === "proposed" && !(await isApproved(found, options)))
    throw new Refusal(`Nothing was changed.${process.stdin.isTTY ? "" : " To confirm, add --yes."}`);
  await change(connection, found, action, options);
}

/** This computer's come first, so that one of them needs no answer from any other. */
async function find(connection: Connection, id: string): Promise<Listed> {
  const own = await connection.call("schedules", { language, onlyHere: true });
  const isOwn = own.schedules.some((one) => one.id.startsWith(id));
  const { schedules, unreached } = isOwn ? own : await connection.call("schedules", { language });
  return byPrefix(schedules, id, "schedule", [...unreached.map(words.unreached), "See: baton schedule"].join(" "));
}

async function list(options: Output): Promise<void> {
  const { schedules, unreached } = await (await connect()).call("schedules", { language });
  const rows = schedules.map(({ id, device, when, goal, status }) => [
    id,
    device,
    `${oneLine(goal, 60)}
${when} · ${status}`,
  ]);
  report(options, schedules, () => plain(table(rows)) || `${words.none} Make one with: ${EXAMPLE}`);
  for (const device of unreached) console.error(plain(words.unreached(device)));
}

async function add(when: string, goal: string, options: ScheduleOptions): Promise<void> {
  const { on, dir, zone = localZone(), maxSteps: steps, maxTokens: tokens } = options;
  if (goal === "") throw new Refusal(`Give the time in quotes, and then the goal: ${EXAMPLE}`, "usage");
  const connection = await connect();
  const key = on && (await connection.call("find", { device: on }));
  const { model, effort, agent, forbid, readOnly, safe, catchUp } = options;
  const request = {
    ...{ when, zone, goal, model, effort, agent, forbid, readOnly, safe, catchUp },
    reminder: options.remind,
    private: options.private,
    worktree: options.worktree ? {} : undefined,
    folder: on && dir ? dir : resolve(dir ?? "."),
    allow: [...grantsIn(options), ...(options.auto ? ["run" as const] : [])],
    budget: steps || tokens ? { steps, tokens } : undefined,
  };
  const proposed = await connection.call("proposeSchedule", { key, request, language, variables: variables() });
  if (await isApproved(proposed, options)) return change(connection, proposed, "approve", options);
  if (!process.stdin.isTTY)
    throw new Refusal(`It does nothing until you approve it: baton schedule approve ${proposed.id}`);
  await connection.call("changeSchedule", { key, id: proposed.id, action: "remove", language, variables: {} });
  throw new Refusal("Nothing was scheduled.");
}

/** For the schedules that the assistant has just proposed, whose cards are on the screen. */
export async function offerApproval(connection: Connection, ids: string[]): Promise<void> {
  const { schedules } = await connection.call("schedules", { language, onlyHere: true });
  for (const one of schedules.filter(({ id, state }) => state === "proposed" && ids.includes(id)))
    if (await asksToApprove(one)) await change(connection, one, "approve", {});
}

const asksToApprove = async ({ id }: Listed): Promise<boolean> => (await nextKey(`Approve ${id}? [y/N] `)) === "y";

async function isApproved(proposed: Listed, { json, yes }: Consent): Promise<boolean> {
  (json ? console.error : print)(plain(cardText(proposed)));
  return yes || (!!process.stdin.isTTY && (await asksToApprove(proposed)));
}

async function change(connection: Connection, { key, id }: Listed, action: ScheduleAction, options: Output) {
  const changed = await connection.call("changeSchedule", { key, id, action, language, variables: variables() });
  report(options, changed, () => plain(changeLine(changed, action, language)));
}
