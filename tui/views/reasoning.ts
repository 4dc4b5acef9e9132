/** A model's reasoning, as text and never as Markdown. Folded, it is one line. */
import type { Language } from "../../src/task/records";
import { reasoningGlimpse } from "../../src/task/view/model-lines";
import { AGENT_WORDING } from "../../src/task/wording/model";
import { type Line, span, spread, wrap } from "../text";

interface Look {
  language: Language;
  whole: boolean;
  isStreaming?: boolean;
}

export function reasoningLines(reasoning: string | undefined, look: Look, width: number): Line[] {
  const text = reasoning?.trim();
  if (!text) return [];
  const heading = `${look.whole ? "▾" : "▸"} ${AGENT_WORDING[look.language].reasoning}`;
  const bar = span("  │ ", "border");
  if (look.whole)
    return [[], [span(heading, "faint")], ...wrap([span(text, "faint")], width, { first: bar, rest: bar })];
  const glimpse = reasoningGlimpse(text, look.isStreaming);
  return [[], spread([span(`${heading} · ${glimpse}`, "faint")], [span("Ctrl+O", "faint")], width)];
}
