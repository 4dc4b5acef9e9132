/** A reply's `echo`: the reasoning and signatures that its model wants back, and their order among its text and calls. */
import type { AssistantMessage, ToolCall } from "@earendil-works/pi-ai";
import * as z from "zod/mini";

const Text = z.optional(z.string());
const Block = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("thinking"),
    thinking: z.string(),
    thinkingSignature: Text,
    redacted: z.optional(z.boolean()),
  }),
  /** `chars` is its share of the reply's text. */
  z.object({ type: z.literal("text"), chars: z.number(), textSignature: Text }),
  z.object({ type: z.literal("toolCall"), id: z.string(), thoughtSignature: Text }),
]);
type Block = z.infer<typeof Block>;

export const Echo = z.object({ model: z.string(), api: z.string(), blocks: z.array(Block) });
export type Echo = z.infer<typeof Echo>;

function blockOf(content: AssistantMessage["content"][number]): Block {
  if (content.type === "thinking") return content;
  if (content.type === "text")
    return { type: "text", chars: content.text.length, textSignature: content.textSignature };
  return { type: "toolCall", id: content.id, thoughtSignature: content.thoughtSignature };
}

/** Undefined if the text and the calls are all there is. */
export function echoOf(model: string, { api, content }: AssistantMessage): Echo | undefined {
  const blocks = content.map(blockOf);
  const isNeeded = (block: Block) =>
    block.type === "thinking" || (block.type === "text" ? block.textSignature : block.thoughtSignature);
  return blocks.some(isNeeded) ? { model, api, blocks } : undefined;
}

/** A reply's content in pi-ai's form: as its model wrote it, or with no `blocks` just the text and then the calls. */
export function contentOf(text: string, calls: ToolCall[], blocks: Block[] = []): AssistantMessage["content"] {
  const lastText = blocks.findLast(({ type }) => type === "text");
  const unplaced = [...calls];
  let rest = text;
  const content = blocks.flatMap((block): AssistantMessage["content"] => {
    if (block.type === "thinking") return [block];
    if (block.type === "toolCall")
      return unplaced.splice(0, 1).map((call) => ({ ...call, thoughtSignature: block.thoughtSignature }));
    // Masking may have changed the text's length, so the last block takes what is left.
    const share = block === lastText ? rest : rest.slice(0, block.chars);
    rest = rest.slice(share.length);
    return [{ type: "text", text: share, textSignature: block.textSignature }];
  });
  return [...content, ...(rest ? [{ type: "text" as const, text: rest }] : []), ...unplaced];
}
