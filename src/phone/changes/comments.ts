/** Comments on lines of a diff. They are kept on the phone until they go to the agent together, as one message. */
import * as z from "zod/mini";
import { oneLine } from "../../task/plain";
import type { Language } from "../../task/records";
import { useSavedValue } from "../components/saved";
import { draftKey } from "../platform/database";
import { CHANGES_WORDING } from "./wording";

const MAX_QUOTED_CHARS = 200;

/** The line's text is part of its place, since its number differs from turn to turn. */
const Place = z.object({ path: z.string(), number: z.number(), isRemoved: z.boolean(), quoted: z.string() });
export type Place = z.infer<typeof Place>;

const Comments = z.catch(z.array(z.extend(Place, { text: z.string() })), []);
export type Comment = z.infer<typeof Comments>[number];

const isAt = (a: Place, b: Place): boolean =>
  a.path === b.path && a.number === b.number && a.isRemoved === b.isRemoved && a.quoted === b.quoted;

export function useComments(task: string) {
  const [all, change] = useSavedValue(`${draftKey(task)} comments`, Comments);
  return {
    written: all.filter(({ text }) => text.trim() !== ""),
    at: (place: Place): string => all.find((one) => isAt(one, place))?.text ?? "",
    set: (place: Place, text: string) =>
      change((now) => [...now.filter((one) => !isAt(one, place)), ...(text ? [{ ...place, text }] : [])]),
    clear: () => change(() => []),
  };
}
export type CommentList = ReturnType<typeof useComments>;

export function commentsMessage(comments: Comment[], language: Language): string {
  const { commentsLead, removedLine } = CHANGES_WORDING[language];
  const paragraphs = comments.map(
    ({ path, number, isRemoved, quoted, text }) =>
      `${path}:${number}${isRemoved ? ` (${removedLine})` : ""}\n> ${oneLine(quoted, MAX_QUOTED_CHARS)}\n${text.trim()}`,
  );
  return [commentsLead, ...paragraphs].join("\n\n");
}
