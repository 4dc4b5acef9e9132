/** Keeps each plan that was edited on this device, and moves the edits that miss its decision into the task's draft. */
import { TextDoc } from "../../../sync/yjs/text-doc";
import { isClosedPlan, isPlan, missedEdits, proposedText, sharedPlan } from "../../task/plan";
import type { Ask } from "../../task/state";
import { PLAN_WORDING } from "../../task/wording/plan";
import type { Task } from "./loaded-task";
import { DRAFT } from "./stored-texts";

export class PlanEdits {
  /** Each plan as of the document's last update. */
  private readonly seen = new Map<string, string>();
  private isMerging = false;

  /** `own` is by the shared text's name. It is a copy, since the first device to learn of a decision erases that text. */
  constructor(
    private readonly task: Task,
    private readonly doc: TextDoc,
    public own: Record<string, string> = {},
  ) {
    this.note(false);
    doc.updated.on(() => this.note(!this.isMerging));
  }

  /** Takes a peer's state. What the peer changed in a plan is then no edit of this device's. */
  merge(state: Uint8Array): void {
    this.isMerging = true;
    try {
      this.doc.merge(state);
    } finally {
      this.isMerging = false;
    }
    const names = Object.keys(this.own);
    if (names.length === 0) return;
    const theirs = new TextDoc("");
    theirs.load(state);
    for (const name of names) if (theirs.text(name).read() !== "") this.own[name] = this.doc.text(name).read();
  }

  /** Call it when the task has changed, and before a closed plan's text is erased. */
  moveMissed(): void {
    if (Object.keys(this.own).length === 0) return;
    for (const [name, ask] of this.plans()) {
      const edited = this.own[name];
      if (edited === undefined || !isClosedPlan(ask)) continue;
      delete this.own[name];
      const [lines, draft] = [missedEdits(ask, edited), this.doc.text(DRAFT)];
      const missed = [PLAN_WORDING[this.task.state.language].missedEdits, ...lines].join("\n");
      if (lines.length > 0 && !draft.read().includes(missed))
        draft.write([draft.read(), missed].filter(Boolean).join("\n\n"));
    }
  }

  /** By the shared text's name. After a handoff, the later ask stands for it. */
  private plans(): Map<string, Ask> {
    return new Map([...this.task.state.asks.values()].filter(isPlan).map((ask) => [sharedPlan(ask).name, ask]));
  }

  private note(isOwn: boolean): void {
    const { names } = this.doc;
    if (names.every((name) => name === DRAFT)) return;
    for (const [name, ask] of this.plans()) {
      const text = names.includes(name) ? this.doc.text(name).read() : "";
      const isEdit = text !== "" && text !== this.seen.get(name) && (name in this.own || text !== proposedText(ask));
      if (isOwn && isEdit) this.own[name] = text;
      this.seen.set(name, text);
    }
  }
}
