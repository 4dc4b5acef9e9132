import { commandLine } from "../task/plain";
import { connect, variables } from "./client";
import { ended, failure, stopOnInterrupt } from "./follow";
import { type Output, print, report } from "./print";
import { watchTask } from "./watch";

export async function exec(
  command: string[],
  options: Output & { detach?: boolean; private?: boolean },
): Promise<void> {
  const connection = await connect();
  const pipe = !options.detach && !options.json;
  connection.events.on((notice) => {
    if (notice.event === "live" && pipe)
      process[notice.piece.source === "stderr" ? "stderr" : "stdout"].write(notice.piece.text);
  });
  const spec = { goal: commandLine(command), command, folder: process.cwd(), private: options.private };
  const { id } = await connection.call("start", { spec, variables: variables(), pipe });
  if (options.detach) return report(options, { id }, () => id);
  stopOnInterrupt(connection, id);
  const state = await ended(connection, await watchTask(connection, id));
  if (options.json) print(JSON.stringify(await connection.call("show", { task: id })));
  const receipt = state.steps.at(-1)?.receipt;
  if (receipt?.ctl.exit === undefined)
    throw receipt?.ctl.outcome === "failed" ? new Error(receipt.body?.output) : failure(state);
  process.exitCode = receipt.ctl.exit;
}
