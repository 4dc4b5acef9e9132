/** What differs between the vendors' APIs. Ordering, retries and errors are the same for all, and live elsewhere. */
import * as z from "zod/mini";
import type { ToolCall } from "../../task/records";
import type { Image, Part, Prompt, Reply } from "../ports";
import type { Endpoint } from "./providers";

/** Reasoning or a signature that the model wants back. `call` is the call that it goes with, if any. */
export const Note = z.object({ call: z.optional(z.number()), value: z.looseObject({}) });
export type Note = z.infer<typeof Note>;

/** A past reply, made valid for any vendor: ids are unique, arguments are an object, and it is not empty. */
export interface Said {
  text: string;
  calls: { id: string; name: string; input: object }[];
  notes: Note[];
}

/** All that came between two replies: one result for each call, in order, then the user's words. Nothing is empty. */
export interface Heard {
  results: { id: string; text: string; failed: boolean; images: Image[] }[];
  parts: Part[];
}

/** A reply as it arrives. It is complete once `end` is set. */
export interface Draft {
  say(text: string): void;
  calls: ToolCall[];
  notes: Note[];
  tokens?: Reply["tokens"];
  end?: Reply["end"];
}

/** How both of OpenAI's APIs count the tokens read from the cache. */
export const CacheDetails = z.nullish(z.object({ cached_tokens: z.nullish(z.int()) }));

export interface Dialect {
  path: string;
  headers: Record<string, string>;
  /** The request, but for its history. `lead` goes first in the list that `list` names. */
  frame(endpoint: Endpoint, prompt: Prompt): { fields: object; lead: object[] };
  list: "messages" | "input";
  /** Set if a note is good only after the very messages that it first followed. */
  bindsNotes?: boolean;
  said(said: Said, endpoint: Endpoint): object[];
  heard(heard: Heard): object[];
  events(response: Response, controller: AbortController): AsyncIterable<{ data: string }>;
  /** Returns a function that adds one event's data to the draft. */
  reader(draft: Draft): (data: unknown) => void;
}

export const notesAt = (notes: Note[], call?: number): object[] =>
  notes.filter((note) => note.call === call).map(({ value }) => value);

/** For an API whose tool results have no flag for failure. */
export const flagged = ({ text, failed }: Heard["results"][number]): string => (failed ? `[failed]\n${text}` : text);

export const dataUrl = ({ mediaType, base64 }: Image): string => `data:${mediaType};base64,${base64}`;
