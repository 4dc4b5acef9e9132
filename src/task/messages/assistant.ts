/** The conversation with a computer's assistant, as every view receives it. */
import * as z from "zod/mini";
import { Language } from "../records";
import { Screen } from "./screen";

export const MAX_SAID_CHARS = 20_000;

export const Exchange = z.object({
  id: z.string(),
  at: z.number(),
  /** The key of the device that spoke. */
  speaker: z.string(),
  language: Language,
  said: z.string(),
  /** What was really done, in baton's words. The reply is only the model's account of it. An act on a schedule has an empty `task`. */
  acts: z.array(z.object({ task: z.string(), schedule: z.optional(z.string()), text: z.string() })),
  reply: z.string(),
  /** `unclear` is a `/stop` that stopped nothing and asks which task is meant. */
  state: z.enum(["thinking", "answered", "unclear", "failed"]),
});
export type Exchange = z.infer<typeof Exchange>;

export const AssistantLog = z.object({ version: z.string(), exchanges: z.array(Exchange) });
export type AssistantLog = z.infer<typeof AssistantLog>;

export const AssistantMessage = z.object({
  /** Becomes the exchange's id. A message that is sent again with the same one is taken once. */
  id: z.optional(z.string().check(z.regex(/^[0-9a-f]{16}$/))),
  text: z.string(),
  language: z.optional(Language),
  /** The speaker's time zone. Unset: the computer's. */
  zone: z.optional(z.string()),
  screen: z.optional(Screen),
});
export type AssistantMessage = z.infer<typeof AssistantMessage>;

/** With the version that the caller already has, the answer waits for a change. */
export const LongPoll = z.object({ after: z.optional(z.string()) });

export function slashCommand(line: string): { word: string; rest: string } | undefined {
  const [, word, rest = ""] = /^\s*(\/[a-z-]+)(?:\s+(.*))?$/is.exec(line) ?? [];
  return word ? { word: word.toLowerCase(), rest: rest.trim() } : undefined;
}

/** Whether a line typed inside one task is about the others. A bare `/stop` there means that task. */
export function isAssistantCommand(line: string): boolean {
  const command = line.startsWith("/") ? slashCommand(line) : undefined;
  return command?.word === "/status" || (command?.word === "/stop" && command.rest !== "");
}
