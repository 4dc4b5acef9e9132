import { connect } from "../client/connect";
import { visible } from "../task/plain";
import { type Output, report } from "./print";

export async function undo(task: string, options: Output & { all?: boolean }): Promise<void> {
  const undone = await (await connect()).call("undo", { task, all: options.all });
  const { restored, kept, saved, movedTo } = undone;
  if (movedTo) console.error(visible(`The task is now on ${movedTo}, and its files there are not touched.`));
  report(options, undone, () => {
    const lines = [
      ...restored.map((path) => `Undone: ${path}`),
      ...kept.map((one) => `Kept: ${one.path} (${one.reason})`),
    ];
    if (saved && restored.length > 0) lines.push(`Copies of what was replaced: ${saved}`);
    return visible(lines.join("\n")) || "Nothing to undo.";
  });
}
