/**
 * Passes a line typed on a task's screen to the assistant's screen. It is kept in memory and not in the URL, so that
 * no link can make the user say something.
 */
import { go } from "./route";

export const assistantLine: { pending?: { computer: string; text: string } } = {};

export function openAssistantWith(computer: string, text: string): void {
  assistantLine.pending = { computer, text };
  go({ screen: "assistant" });
}
