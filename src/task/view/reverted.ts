/** What every view says after an undo, a rewind or a restore. */
import { oneLine } from "../plain";
import type { Language, Left, Rec } from "../records";
import { type TaskState, textOf } from "../state";
import { REVERTED_WORDING } from "../wording/reverted";
import { listed } from "./environment-change";

export const leftLine = ({ path, reason, lost }: Left, language: Language): string =>
  REVERTED_WORDING[language][lost ? "lost" : "kept"](path, reason);

/** `device` is the name of the one that asked. */
export function revertedLine(state: TaskState, { body }: Rec<"reverted">, device: string): string | undefined {
  const { language } = state;
  const words = REVERTED_WORDING[language];
  if (!body || body.failure) return body?.failure;
  const { revert, restored, kept, folder, conflicts } = body;
  if (conflicts) return words.unapplied(listed(conflicts.map(({ path }) => path)));
  const files = listed(restored.filter((path) => !path.endsWith("/"))) || words.noFile;
  const input = state.inputs.get(revert.turn ?? "");
  const turn = oneLine(input ? textOf(input) : (state.root.body?.goal ?? ""), 40);
  const both = [...(revert.conversation ? [words.conversation] : []), ...(revert.files ? [files] : [])].join("; ");
  const line = revert.turn
    ? words.rewound(device, turn, both)
    : revert.apply
      ? words.applied(device, folder ?? "", files)
      : words[revert.entry ? "restored" : "undone"](device, folder ? `${files} (${folder})` : files);
  return [line, ...kept.slice(0, 20).map((left) => leftLine(left, language))].join("\n");
}
