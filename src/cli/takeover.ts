/** `baton takeover` and `baton continue`. */
import { resolve } from "node:path";
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Boundary } from "../task/boundary";
import { shortId } from "../task/commands";
import { plain } from "../task/plain";
import { grantLabel } from "../task/view/card";
import { WORDING } from "../task/wording";
import { SANDBOX_WORDING } from "../task/wording/sandbox";
import { nextKey } from "./keypress";
import { type Output, print, report } from "./print";

export async function takeover(task: string, options: Output & { yes?: boolean; allow?: Boundary[] }): Promise<void> {
  const connection = await connect();
  const plan = await connection.call("planTakeover", { task });
  const { move, event } = WORDING[plan.language];
  (options.json ? console.error : print)(plain(plan.lines.join("\n")));
  if (!options.yes && !process.stdin.isTTY) throw new Refusal(move.cannot.unconfirmed);
  if (!options.yes && (await nextKey(`${move.confirm} [y/N] `)) !== "y") throw new Refusal(move.cannot.unconfirmed);
  const view = await connection.call("takeover", { task: plan.task, head: plan.head });
  const { id, status, owner, workspace } = view;
  for (const boundary of options.allow ?? [])
    await connection.call("steer", { task: id, command: { kind: "grant", boundary }, variables: variables() });
  const granted = options.allow?.map((boundary) => grantLabel(boundary, plan.language)).join("; ");
  const arrival = [...view.arrival, ...(granted ? [SANDBOX_WORDING[plan.language].granted(owner, granted)] : [])];
  const next = status === "paused" ? [view.notice, `baton show ${shortId(id)}`, `baton resume ${shortId(id)}`] : [];
  report(options, { task: id, status, owner, workspace, files: plan.files, known: plan.lines }, () =>
    plain(["", event.seize(owner), ...arrival, ...next].join("\n")),
  );
}

export async function continueTask(task: string, options: Output & { dir?: string; model?: string }): Promise<void> {
  const { dir, model } = options;
  const params = { task, dir: dir && resolve(dir), model, here: process.cwd(), variables: variables() };
  const { id, folder, language } = await (await connect()).call("continue", params);
  report(options, { id, workspace: folder }, () =>
    plain(`${WORDING[language].move.continued(shortId(id), folder)}\nbaton attach ${shortId(id)}`),
  );
}
