/** An endpoint's model as pi-ai wants it described, and the options that follow from the user's choice of effort. */
import type { ThinkingLevel } from "@earendil-works/pi-ai";
import type { Effort } from "../../../task/records";
import type { Endpoint } from "../providers";
import type { Api, CatalogEntry } from "../vendors";
import type { Quirks } from "./quirks";

const LIBRARY_APIS: Record<Api, string> = {
  openai: "openai-completions",
  ollama: "openai-completions",
  responses: "openai-responses",
  anthropic: "anthropic-messages",
  gemini: "google-generative-ai",
  azure: "azure-openai-responses",
  bedrock: "bedrock-converse-stream",
  vertex: "google-vertex",
  mistral: "mistral-conversations",
};

/** For the APIs that demand a limit, where the catalog has none. */
const USUAL_REPLY_TOKENS = 32_000;

/** Features that keep a task's state at the vendor, let it swap the model, or serve changes that baton does not make. */
const UNUSED_FEATURES = {
  allowedFallbackModels: undefined,
  supportsMessageThreads: false,
  supportsMidConvoEffort: false,
  supportsMidConvoSystemMessages: false,
  supportsMidConvoToolChanges: false,
  supportsAdditionalTools: false,
  supportsToolSearch: false,
};

/** A gateway or a local server may refuse any field that is not in the plainest form of its API. */
const PLAIN = {
  supportsStore: false,
  supportsDeveloperRole: false,
  supportsEagerToolInputStreaming: false,
};

export interface Described {
  model: CatalogEntry;
  reasoning: ThinkingLevel | undefined;
  /** Whether the request states the longest reply. */
  limitsReply: boolean;
}

function baseUrlOf({ url, source }: Endpoint, api: Api): string {
  const base = url.replace(/\/*([?#].*)?$/, "");
  // pi-ai adds the version itself. For Vertex it picks the location's host.
  if (api === "mistral") return base.replace(/\/v1$/, "");
  return api === "vertex" && source === "vendor" ? "" : base;
}

/** Claude from 4.6 on decides for itself how much to think, and earlier ones do not think unless told. */
function usualEffort({ reasoning, api, id, compat }: CatalogEntry): Effort | undefined {
  if (!reasoning) return undefined;
  if (api !== LIBRARY_APIS.anthropic) return api === LIBRARY_APIS.bedrock && id.includes("claude") ? "high" : "medium";
  return compat && "forceAdaptiveThinking" in compat && compat.forceAdaptiveThinking ? "high" : undefined;
}

/**
 * Where a reply may take the whole window, pi-ai would ask for all that its estimate of the prompt leaves. That estimate
 * is low for most scripts but Latin, and the server would then refuse a prompt that fits.
 */
const longestReply = ({ maxTokens, contextWindow }: CatalogEntry): number =>
  maxTokens > contextWindow / 2
    ? Math.min(maxTokens, Math.max(USUAL_REPLY_TOKENS, Math.floor(contextWindow / 8)))
    : maxTokens;

export function describe(
  endpoint: Endpoint,
  entry: CatalogEntry | undefined,
  quirks: Quirks,
  wanted?: Effort,
): Described {
  const { api } = quirks;
  const isChat = LIBRARY_APIS[api] === LIBRARY_APIS.openai;
  // The catalog's flags describe one API. Over another, only its limits and prices hold.
  const native = entry?.api === LIBRARY_APIS[api] ? entry : undefined;
  const effort = wanted ?? (native && usualEffort(native));
  const compat = {
    ...(api === "anthropic" && !native && { forceAdaptiveThinking: endpoint.model.includes("claude") }),
    ...native?.compat,
    ...UNUSED_FEATURES,
    ...(endpoint.source !== "vendor" && PLAIN),
    // OpenAI takes a schema as strict, with no optional arguments, unless it is told otherwise.
    ...(api === "responses" && { supportsStrictMode: true }),
    // The attempt tells a missing finish reason from a cut stream.
    ...(isChat && { supportsFinishReason: false }),
    ...(quirks.needsAssistantAfterTool && { requiresAssistantAfterToolResult: true }),
    ...(quirks.needsReasoningContent && { requiresReasoningContentOnAssistantMessages: true }),
  };
  const model = {
    id: endpoint.model,
    name: entry?.name ?? endpoint.model,
    api: LIBRARY_APIS[api],
    provider: native?.provider ?? endpoint.provider,
    baseUrl: baseUrlOf(endpoint, api),
    input: entry?.input ?? ["text", "image"],
    cost: (!endpoint.isSubscription && entry?.cost) || { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    // With 0, pi-ai does not shorten the reply to fit.
    contextWindow: entry ? (endpoint.window ?? entry.contextWindow) : 0,
    maxTokens: endpoint.maxOutput ?? (entry ? longestReply(entry) : USUAL_REPLY_TOKENS),
    reasoning: native?.reasoning ?? (isChat || effort !== undefined),
    // With null, a request that names no effort leaves it to the server.
    thinkingLevelMap: native ? native.thinkingLevelMap : { off: effort === "off" ? "none" : null },
    compat: Object(compat),
  } satisfies CatalogEntry;
  // OpenRouter and Groq count the limit against the credit or the rate, and their default is the model's most.
  const isLimitUseful = native !== undefined && !["openrouter", "groq"].includes(endpoint.provider);
  const limitsReply = endpoint.maxOutput !== undefined || isLimitUseful || api === "anthropic";
  return { model, reasoning: effort === "off" ? undefined : effort, limitsReply };
}
