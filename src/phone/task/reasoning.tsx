/** A model's reasoning, as text and never as Markdown. It is folded to one line until it is tapped. */
import { useState } from "preact/hooks";
import { plain } from "../../task/plain";
import { reasoningGlimpse } from "../../task/view/model-lines";
import { AGENT_WORDING } from "../../task/wording/model";
import { Icon } from "../components/icon";
import { language } from "../wording";

export function Reasoning({ text, isStreaming }: { text: string | undefined; isStreaming?: boolean }) {
  const [open, setOpen] = useState(false);
  if (!text?.trim()) return null;
  return (
    <div class="step past reasoning">
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <b>{AGENT_WORDING[language].reasoning}</b>
        <span class="title" aria-hidden>
          {!open && plain(reasoningGlimpse(text, isStreaming))}
        </span>
        <Icon name="down" />
      </button>
      {open && <p class="inside">{plain(text.trim())}</p>}
    </div>
  );
}
