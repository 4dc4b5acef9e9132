/** The parts of a run's conversation, as data. A fork stores them. */
import * as z from "zod/mini";
import { Artifact, Attachment, ToolCall } from "../records";

const maybe = z.optional;

/** What a person wrote, or a parent run, or with `relayed` the assistant. `asked` is the question that it answers. */
const Words = z.object({
  is: z.literal("words"),
  text: z.string(),
  asked: maybe(z.string()),
  relayed: maybe(z.boolean()),
  attachments: maybe(z.array(Attachment)),
});
export type Words = z.infer<typeof Words>;

/** A reply, with the results of all its calls. */
const Turn = z.object({
  is: z.literal("turn"),
  id: z.string(),
  text: z.string(),
  calls: z.array(ToolCall),
  echo: maybe(z.unknown()),
  results: z.array(z.object({ text: z.string(), failed: z.boolean(), images: maybe(z.array(Artifact)) })),
  /** The user's answers among those results. */
  answers: maybe(z.array(Words)),
  /** The instruction files that came with the last result. */
  guides: maybe(z.array(z.string())),
  /** Set once what came before it has been compacted. */
  moved: maybe(z.boolean()),
});
export type Turn = z.infer<typeof Turn>;

/** Stands for the turns that were compacted. The model wrote `text`, and baton wrote `facts` from the records. */
const Summary = z.object({ is: z.literal("summary"), text: z.string(), facts: z.string() });

export const Passage = z.discriminatedUnion("is", [Words, Turn, Summary]);
export type Passage = z.infer<typeof Passage>;

const IMAGE_TOKENS = 1500;

/** A rough count: four ASCII characters to a token, and one of any other script. */
export const tokensIn = (text: string): number =>
  Math.ceil((text.length + 3 * text.replace(/\p{ASCII}+/gu, "").length) / 4);

export const sum = <T>(items: readonly T[], count: (item: T) => number): number =>
  items.reduce((total, item) => total + count(item), 0);

export const tokensSaid = ({ text, calls }: Pick<Turn, "text" | "calls">): number =>
  tokensIn(text) + sum(calls, (call) => tokensIn(call.name + call.arguments));

export const tokensHeard = ({ results }: Turn): number =>
  sum(results, ({ text, images = [] }) => tokensIn(text) + images.length * IMAGE_TOKENS);

export function tokensOf(passage: Passage): number {
  if (passage.is === "turn") return tokensSaid(passage) + tokensHeard(passage);
  if (passage.is === "summary") return tokensIn(passage.text + passage.facts);
  return tokensIn(passage.text) + (passage.attachments?.length ?? 0) * IMAGE_TOKENS;
}

/** Puts the summary in place of the turns up to `through`. Nobody's words are shortened or left out. */
export function compacted(passages: Passage[], through: string, summary: z.infer<typeof Summary>): Passage[] {
  const end = passages.findIndex((passage) => passage.is === "turn" && passage.id === through) + 1;
  if (end === 0) return passages;
  const words = passages
    .slice(0, end)
    .flatMap((old) => (old.is === "words" ? old : old.is === "turn" && old.answers) || []);
  return [
    ...words,
    summary,
    ...passages.slice(end).map((kept) => (kept.is === "turn" ? { ...kept, moved: true } : kept)),
  ];
}
