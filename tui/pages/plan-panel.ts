/** The panel of a plan under review. A decision signs the text that this panel was drawn with. */
import { editExternally } from "../../src/client/external-editor";
import { proposedText, sharedPlan } from "../../src/task/plan";
import type { Ask } from "../../src/task/state";
import { WORDING } from "../../src/task/wording";
import { PLAN_WORDING } from "../../src/task/wording/plan";
import type { TaskController } from "../task-controller";
import type { Panel } from "../views/panel";
import { planLines } from "../views/plan";
import type { Ui } from "./page";

/** Undefined until the shared texts have loaded, since they may hold edits. */
export function planPanel(ui: Ui, task: TaskController, ask: Ask, width: number): Panel | undefined {
  if (!task.texts) return undefined;
  const { language } = task.state;
  const { choice, edited } = PLAN_WORDING[language];
  const { name, seed } = sharedPlan(ask);
  const shared = task.texts.doc.text(name, seed);
  const plan = shared.read();
  const decide = (verdict: "once" | "task" | "deny") => (text?: string) =>
    task.request({ kind: "decide", ask: ask.id, verdict, text, plan });
  const edit = async () => {
    const { text, commit } = shared.checkout();
    const next = ui.terminal.runOutside(() => editExternally(text));
    commit(await (await import("../../src/client/shared-texts")).deltaByWords(text, next));
  };
  return {
    id: ask.id,
    title: WORDING[language].title.plan("") + (plan === proposedText(ask) ? "" : ` (${edited})`),
    body: planLines(ask, plan, width),
    reply: decide("deny"),
    choices: [
      { label: choice.once, run: decide("once") },
      ...(ask.record.ctl.grantable ? [{ label: choice.task, run: decide("task") }] : []),
      { label: choice.edit, run: edit },
      { label: choice.back, run: decide("deny"), instructs: true },
    ],
  };
}
