/** `baton commands`. */
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import { oneLine, visible } from "../task/plain";
import { type Output, paint, report, table } from "./print";

export async function commands(options: Output & { task?: string }): Promise<void> {
  const query = { task: options.task, folder: process.cwd(), variables: variables() };
  const found = await (await connect()).call("commands", query);
  if (!found) throw new Refusal("The device that runs that task is out of reach. Bring it online, and try again.");
  report(options, found, () => {
    if (found.length === 0)
      return "There is no custom command or skill here. To add one, write .claude/commands/NAME.md";
    const rows = found.map(({ name, takes = "", description, source }) => [
      visible(oneLine(`/${name} ${takes}`, 40)),
      `${visible(oneLine(description, 70))}\n${paint("dim", visible(source))}`,
    ]);
    return table(rows);
  });
}
