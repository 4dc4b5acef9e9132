import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import { shortId } from "../task/commands";
import { AGENT_WORDING } from "../task/wording/model";
import { follow, stopOnInterrupt } from "./follow";
import { type Output, report } from "./print";

export async function fork(task: string, words: string[], options: Output & { detach?: boolean }): Promise<void> {
  const connection = await connect();
  const command = { kind: "fork", text: words.join(" ") || undefined } as const;
  const { request, task: view, waiting } = await connection.call("steer", { task, command, variables: variables() });
  const id = view.forks.find((made) => made.request === request)?.task;
  if (!id) throw new Refusal(`The fork is queued: ${waiting}. It will appear in: baton ls`);
  // A fork on another device takes a moment to reach this one.
  await connection.call("awaitTask", { task: id });
  if (options.detach) return report(options, { id }, () => id);
  if (!command.text) {
    const said = AGENT_WORDING[view.language].forked(shortId(id));
    return report(options, { id }, () => `${said}\nbaton send ${shortId(id)} TEXT`);
  }
  stopOnInterrupt(connection, id);
  await follow(connection, id, options);
}
