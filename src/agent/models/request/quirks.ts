/** What a server turns out to need, learnt from its refusals. A change is kept only if the request then succeeds. */
import type { Image, Message, Prompt } from "../../ports";
import type { Failure } from "../failure";
import type { Endpoint } from "../providers";
import type { Api } from "../vendors";

export interface Quirks {
  /** The API in use, where the server has refused the endpoint's. */
  api: Api;
  /** It takes no user message straight after a tool result. */
  needsAssistantAfterTool: boolean;
  needsReasoningContent: boolean;
  /** Gemini, over Chat Completions. */
  needsThoughtSignatures: boolean;
  /** The tools whose schemas it refused. */
  bareTools: ReadonlySet<string>;
  /** The replies whose reasoning it refused to take back, and the images that it refused. */
  refused: ReadonlySet<Message | Image>;
}

export const knownQuirks = ({ api, provider, model, host }: Endpoint): Quirks => ({
  api,
  needsAssistantAfterTool: api === "mistral" || /(mi[sx]|dev|code|magi|mini)s?tral/i.test(model),
  needsReasoningContent: false,
  needsThoughtSignatures: provider === "gemini" || host.endsWith(".googleapis.com"),
  bareTools: new Set(),
  refused: new Set(),
});

const imagesIn = (message: Message): Image[] =>
  message.role === "user"
    ? message.parts.filter((part) => part.type === "image")
    : (message.role === "tool" && message.images) || [];

const followsTool = (message: Message, index: number, all: Message[]): boolean =>
  message.role === "tool" ? !!message.images?.length : message.role !== "assistant" && all[index - 1]?.role === "tool";

/** The tool that an error about a schema names, by its place in the list or by its name. */
function toolNamed(text: string, { tools }: Prompt): string | undefined {
  if (!/schema|function_?declarations|\.parameters/i.test(text)) return undefined;
  const place = text.match(/function_?declarations\[(\d+)/i) ?? text.match(/\btools[.[](\d+)/);
  return (place ? tools[Number(place[1])] : tools.find(({ name }) => new RegExp(`['"\`]${name}['"\`]`).test(text)))
    ?.name;
}

/** The next thing to try after this failure. Undefined if nothing that baton can change is a likely cause. */
export function adapted(quirks: Quirks, failure: Failure, prompt: Prompt): Quirks | undefined {
  const { status, message: text } = failure;
  if (![400, 404, 415, 422, 500].includes(status) || failure.isTooLong || failure.rejectsKey) return undefined;
  const isChat = quirks.api === "openai";
  const without = (items: (Message | Image)[]) =>
    items.some((item) => !quirks.refused.has(item)) && { ...quirks, refused: new Set([...quirks.refused, ...items]) };

  if (isChat && /\/responses\b|responses (api|endpoint)|not a chat model|unsupported_api_for_model/i.test(text))
    return { ...quirks, api: "responses" };
  // A proxy in front of Ollama may pass on only /v1.
  if (quirks.api === "ollama" && status === 404 && !/model/i.test(text)) return { ...quirks, api: "openai" };
  if (isChat && !quirks.needsThoughtSignatures && /thought_signature/.test(text))
    return { ...quirks, needsThoughtSignatures: true };
  if (
    isChat &&
    !quirks.needsReasoningContent &&
    /reasoning_content/.test(text) &&
    !/unsupported|not permitted/.test(text)
  )
    return { ...quirks, needsReasoningContent: true };
  const tool = toolNamed(text, prompt);
  if (tool && !quirks.bareTools.has(tool)) return { ...quirks, bareTools: new Set([...quirks.bareTools, tool]) };

  const { messages } = prompt;
  // Signed reasoning can be bound to an account or a prompt, and both may change with a handoff.
  const blamesEcho = status !== 500 && /signature|thinking|reasoning|encrypted|'rs_/i.test(text);
  const plainer =
    (blamesEcho && without(messages.filter((each) => each.role === "assistant" && each.echo))) ||
    (/image|\bvision|multimodal/i.test(text) && without(messages.flatMap(imagesIn)));
  if (plainer) return plainer;
  // Chat templates word this refusal in too many ways to list, so any rejection of such a history is reason to try.
  const mayBlameOrder = failure.isRejection || /roles? /i.test(text);
  return isChat && mayBlameOrder && !quirks.needsAssistantAfterTool && messages.some(followsTool)
    ? { ...quirks, needsAssistantAfterTool: true }
    : undefined;
}
