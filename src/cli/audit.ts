import { auditLine } from "../task/audit";
import { nameOf, relayLine } from "../task/narrate";
import { plain } from "../task/plain";
import type { Item } from "../task/state";
import { connect } from "./client";
import { type Output, paint, print } from "./print";
import { indent, itemText } from "./transcript";
import { watchTask } from "./watch";

const WARRANTS = {
  default: "allowed by default",
  typed: "typed by the user",
  unasked: "done without asking, as the agent reported",
  ask: "approved for this step",
  grant: "covered by a grant",
  retry: "run again at the user's word",
};

function recordOf(item: Item) {
  if (item.kind === "step") return item.step.intent ?? item.step.receipt;
  if (item.kind === "input") return item.input.source;
  if (item.kind === "run") return item.run.opened;
  return item.kind === "ask" ? item.ask.record : item.record;
}

export async function audit(task: string, { json }: Output): Promise<void> {
  const { state, presence, entries } = await watchTask(await connect(), task);
  if (json) return print(entries.map((entry) => auditLine(entry, nameOf(presence, entry.author))).join("\n"));
  const stamp = ({ at, author }: { at: number; author: string }, note = "") =>
    paint("dim", `${new Date(at).toISOString()}  ${nameOf(presence, author)}  ${note}`.trimEnd());
  const { root } = state;
  print(
    `${stamp(root, relayLine(state, root, presence) ?? `started by ${plain(root.body?.user ?? "?")}`)}\n${indent(plain(root.body?.goal ?? ""))}`,
  );
  for (const item of state.timeline) {
    const [record, text] = [recordOf(item), itemText(state, item, presence)];
    if (record && text)
      print(`${stamp(record, record.kind === "intent" ? WARRANTS[record.ctl.warrant.by] : "")}\n${indent(text)}`);
  }
}
