import { connect } from "../client/connect";
import { visible } from "../task/plain";
import { type Output, paint, report } from "./print";

const COLOURS = [
  [/^(diff|---|\+\+\+) /, "bold"],
  [/^@@/, "dim"],
  [/^\+/, "green"],
  [/^-/, "red"],
] as const;

/** A pipe gets the exact text, for `git apply`. A terminal gets colour, and no control character that could act. */
function shown(patch: string): string {
  if (!process.stdout.isTTY) return patch;
  return visible(patch).replace(/.+/g, (line) => {
    const colour = COLOURS.find(([start]) => start.test(line))?.[1];
    return colour ? paint(colour, line) : line;
  });
}

export async function diff(task: string, options: Output & { step?: string; turn?: number }): Promise<void> {
  const { step, turn, json } = options;
  const exact = !json && !process.stdout.isTTY;
  const changes = await (await connect()).call("diff", { task, step, turn, exact, language: "en" });
  const { files, movedTo } = changes;
  if (movedTo)
    console.error(
      visible(`The task is now on ${movedTo}, which is out of reach. These are its changes up to when it left.`),
    );
  report(options, changes, () => {
    const parts = files.flatMap(({ path, change, patch, note }) => [
      ...(patch && !note ? [] : [visible(`# ${change}: ${JSON.stringify(path)}${note ? ` (${note})` : ""}`)]),
      ...(patch ? [shown(patch.slice(0, -1))] : []),
    ]);
    return parts.join("\n") || "No changes.";
  });
}
