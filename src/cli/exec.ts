import { connect, variables } from "../client/connect";
import { outputBroken, write } from "../client/stdio";
import { watchTask } from "../client/watch";
import { commandLine } from "../task/plain";
import { ended, failure, stopOnInterrupt } from "./follow";
import { type Output, print, report } from "./print";

export async function exec(
  command: string[],
  options: Output & { detach?: boolean; private?: boolean },
): Promise<void> {
  const connection = await connect();
  const pipe = !options.detach && !options.json;
  connection.events.on((notice) => {
    if (notice.event === "output") void write(Uint8Array.fromBase64(notice.base64), notice.source);
    if (notice.event === "live" && notice.piece.fault) void write(notice.piece.text, "stderr");
  });
  const spec = { goal: commandLine(command), command, folder: process.cwd(), private: options.private };
  const starting = connection.call("start", { spec, variables: variables(), pipe });
  // As in a shell, a command ends when its reader has left.
  if (pipe)
    outputBroken.on(async () => connection.call("request", { task: (await starting).id, command: { kind: "stop" } }));
  const { id } = await starting;
  if (options.detach) return report(options, { id }, () => id);
  stopOnInterrupt(connection, id);
  const state = await ended(connection, await watchTask(connection, id));
  if (options.json) print(JSON.stringify(await connection.call("show", { task: id })));
  const receipt = state.steps.at(-1)?.receipt;
  if (receipt?.ctl.exit === undefined)
    throw receipt?.ctl.outcome === "failed" ? new Error(receipt.body?.output) : failure(state);
  process.exitCode = receipt.ctl.exit;
}
