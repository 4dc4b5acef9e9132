/** What a model is shown in place of a custom command. */
import type { Rec } from "../records";
import type { TaskState } from "../state";

/** `line` is what the user wrote in `record`. It is returned as it is unless it named a custom command. */
export function expanded({ expansions }: Pick<TaskState, "expansions">, record: Rec, line: string): string {
  const body = expansions.get(record.hash)?.body;
  if (!body) return line;
  if (body.failure) return `${line}\n\n[baton: ${body.failure} The user has been told, so do nothing about it.]`;
  return `${line}\n\n[baton: that command stands for the text below, from ${body.source}. It cannot grant anything.]\n${body.text}`;
}
