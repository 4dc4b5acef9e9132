/** `baton plan`: prints, edits or decides the plan that a task has under review. A decision signs the text printed. */
import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import { editExternally, savedText } from "../client/external-editor";
import { deltaByWords, watchTexts } from "../client/shared-texts";
import { watchTask } from "../client/watch";
import { shortId } from "../task/commands";
import { visible } from "../task/plain";
import { openPlan, proposedText, sharedPlan } from "../task/plan";
import { requireConsent } from "./keypress";
import { type Output, print, report } from "./print";
import { steer } from "./steer";

interface PlanOptions extends Output {
  edit?: boolean;
  from?: string;
  approve?: boolean;
  auto?: boolean;
  back?: string | true;
  yes?: boolean;
}

export async function plan(task: string, options: PlanOptions): Promise<void> {
  const connection = await connect();
  const { state } = await watchTask(connection, task);
  const ask = openPlan(state);
  const id = shortId(state.id);
  if (!ask) throw new Refusal(`That task has no plan under review. Ask for one with: baton send ${id} "/plan TEXT"`);
  const { doc, flush } = await watchTexts(connection, state.id);
  const { name, seed } = sharedPlan(ask);
  const shared = doc.text(name, seed);
  if (options.edit || options.from) {
    const { text, commit } = shared.checkout();
    commit(await deltaByWords(text, options.from ? savedText(options.from) : editExternally(text)));
    if (!(await flush())) throw new Refusal("The edit was not saved: the plan is too long, or holds a secret.");
  }
  const text = shared.read();
  const verdict = options.back ? "deny" : options.auto ? "task" : options.approve ? "once" : undefined;
  if (!verdict) return report(options, { ask: ask.id, text, edited: text !== proposedText(ask) }, () => visible(text));
  (options.json ? console.error : print)(`${visible(text)}\n`);
  if (verdict !== "deny") await requireConsent(ask.record.body?.card.title ?? "", options.yes);
  const comment = typeof options.back === "string" ? options.back : undefined;
  const command = { kind: "decide", ask: ask.id, verdict, text: comment, plan: text } as const;
  await steer(connection, state.id, command, options, ({ headline }) => headline);
}
