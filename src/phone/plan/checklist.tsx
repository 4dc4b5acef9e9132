/** The agent's checklist: its progress and the item in hand, which a tap opens into the whole list. */
import { type ChecklistItem, currentItem, progressIn, progressText } from "../../task/checklist";
import { plain } from "../../task/plain";
import type { Language } from "../../task/records";
import { PLAN_WORDING } from "../../task/wording/plan";
import { Icon } from "../components/icon";

export function Checklist({ items, language }: { items: ChecklistItem[]; language: Language }) {
  const words = PLAN_WORDING[language];
  const progress = progressIn(items);
  return (
    <details class="checklist">
      <summary>
        <progress aria-label={words.checklist} value={progress.done} max={progress.total} />
        <strong>{progressText(progress)}</strong>
        <span>{plain(currentItem(items)?.text ?? words.checklist)}</span>
        <Icon name="down" />
      </summary>
      <ul>
        {items.map(({ text, status }, index) => (
          <li key={index} class={status} aria-current={status === "doing" ? "step" : undefined}>
            <input type="checkbox" disabled checked={status === "done"} aria-label={plain(text)} />
            <span aria-hidden="true">{plain(text)}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}
