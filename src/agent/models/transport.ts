/** What a device supplies to reach a model: its `fetch`, and pi-ai's adapter for each API that can run there. */
import type { ProviderStreams } from "@earendil-works/pi-ai";
import type { Api } from "./vendors";

export type Adapter = Pick<ProviderStreams, "streamSimple">;
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export interface Transport {
  fetch: Fetch;
  /** Unset in a page, where the browser sends its own. */
  userAgent?: string;
  adapters: Partial<Record<Api, () => Promise<Adapter>>>;
  /** More variables for an SDK that opens its own connections to this URL. */
  settingsFor?(url: string): Record<string, string>;
}

const chatCompletions = () => import("@earendil-works/pi-ai/api/openai-completions");

/** Those that need nothing but `fetch`. */
export const PORTABLE_ADAPTERS: Transport["adapters"] = {
  openai: chatCompletions,
  ollama: chatCompletions,
  responses: () => import("@earendil-works/pi-ai/api/openai-responses"),
  anthropic: () => import("@earendil-works/pi-ai/api/anthropic-messages"),
  gemini: () => import("@earendil-works/pi-ai/api/google-generative-ai"),
  azure: () => import("@earendil-works/pi-ai/api/azure-openai-responses"),
  mistral: () => import("@earendil-works/pi-ai/api/mistral-conversations"),
};
