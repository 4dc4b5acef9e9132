/** `baton models`, and `baton send TASK /model`. */
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import { type ListedModel, modelFacts, modelsMatching } from "../task/messages/model-list";
import { visible } from "../task/plain";
import { MODEL_LIST_WORDING } from "../task/wording/model-list";
import { type Output, paint, report, table } from "./print";

export const modelTable = (models: ListedModel[]): string =>
  table(models.map((model) => [visible(model.name), ...modelFacts(model, "en")]));

export async function models(words: string[], options: Output & { task?: string }): Promise<void> {
  const { task } = options;
  const all = await (await connect()).call("models", { task, variables: variables() });
  const found = modelsMatching(all, words.join(" "));
  report(options, found, () => {
    if (all.length === 0) throw new Refusal("No model is set up. Run: baton setup", "modelless");
    if (found.length === 0) throw new Refusal(`None of the ${all.length} models matches. See them with: baton models`);
    const choose = task ? `baton send ${task} /model NAME` : "baton run --model NAME";
    return `${modelTable(found)}\n${paint("dim", `${MODEL_LIST_WORDING.en.legend}\nChoose one with: ${choose}`)}`;
  });
}
