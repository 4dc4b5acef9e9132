/** The models that match what is typed, as rows to tap. */
import { type ListedModel, modelNote, modelsMatching } from "../../task/messages/model-list";
import { visible } from "../../task/plain";
import { MODEL_LIST_WORDING } from "../../task/wording/model-list";
import { language } from "../wording";

const MAX_ROWS = 50;

export function ModelRows({ models, typed, pick }: { models: ListedModel[]; typed: string; pick(name: string): void }) {
  const words = MODEL_LIST_WORDING[language];
  const found = modelsMatching(models, typed);
  if (found.length === 0) return null;
  return (
    <div class="models">
      {found.slice(0, MAX_ROWS).map((model) => (
        <button key={model.name} type="button" aria-current={model.current} onClick={() => pick(model.name)}>
          {visible(model.name)}
          <small>{modelNote(model, language)}</small>
        </button>
      ))}
      {found.length > MAX_ROWS && <small>{words.more(found.length - MAX_ROWS)}</small>}
      <small>{words.legend}</small>
    </div>
  );
}
