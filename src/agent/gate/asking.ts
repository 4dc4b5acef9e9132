/** Makes the ask for a call that has no warrant, and voids the one that it replaces. */

import { hasSensitiveNeed } from "../../task/boundary";
import type { Verdict } from "../../task/policy/policy";
import type { Masker } from "../../task/policy/secrets";
import type { Ask, Call, TaskState } from "../../task/state";
import { type Action, cardOf } from "../../task/view/card";
import { WORDING } from "../../task/wording";
import type { Plan } from "../ports";
import type { ChainDraft, OwnedTerm } from "../term";
import type { Planned } from "./plan-call";
import { callFields } from "./step-records";

export class AskBuilder {
  /** The input files as the last ask saw them, to show what changed if it becomes void. */
  private shown: Plan["inputs"] = [];

  constructor(private readonly owned: Pick<OwnedTerm, "device" | "host" | "masker" | "state" | "now">) {}

  /** Undefined if the user has been asked exactly this already. */
  ask(
    state: TaskState,
    call: Call,
    planned: Exclude<Planned, { is: "mistake" | "checklist" }>,
    binding: string,
    verdict?: Extract<Verdict, { is: "ask" }>,
    changes?: string,
  ): ChainDraft[] | undefined {
    const { owned } = this;
    const { masker } = owned;
    const old = call.ask;
    const isSame = old?.record.ctl.binding === binding;
    if (old?.state === "open" && isSame) return undefined;
    const voids: ChainDraft[] =
      old?.state === "open" || old?.state === "allowed"
        ? [{ kind: "void", ctl: { ask: old.id, why: isSame ? "expired" : "changed" }, body: {} }]
        : [];
    const { action, need, inputs = [] } = planned.is === "effect" ? planned.plan : planned;
    const differs = old && !isSame && old.voided !== "closed";
    const changed = differs ? masker.text(changes ?? WORDING[state.language].actionChanged) : undefined;
    const device = owned.device.self.card.name;
    const copies = planned.is === "effect" ? planned.plan.copies : undefined;
    const card = cardOf(state, {
      action: masked(action, masker, call),
      device,
      run: call.run,
      need,
      verdict,
      changed,
      copies,
    });
    this.shown = inputs;
    const expires = verdict && planned.is !== "plan" ? Math.round(owned.now + owned.host.askMs()) : null;
    const { boundary = null, grantable = false, also } = verdict ?? {};
    const sensitive = !!need && hasSensitiveNeed(need);
    const ctl = { ...callFields(call), tool: planned.tool, boundary, grantable, also, sensitive, binding, expires };
    return [...voids, { kind: "ask", ctl, body: { card, inputs: inputs.map(({ path, hash }) => ({ path, hash })) } }];
  }

  /** How a plan's input files differ from those of an ask. */
  async changesSince(ask: Ask | undefined, plan: Plan): Promise<string | undefined> {
    const before = ask?.record.body?.inputs;
    if (!before) return undefined;
    const changed: Plan["inputs"] = [
      ...plan.inputs.filter(({ path, hash }) => before.find((old) => old.path === path)?.hash !== hash),
      ...before.filter(({ path }) => !plan.inputs.some((input) => input.path === path)),
    ];
    if (changed.length === 0) return undefined;
    const { createPatch } = await import("diff");
    const lines = changed.map(({ path, text }) => {
      const old = this.shown.find((input) => input.path === path);
      const oldText = old?.hash === null ? "" : old?.text;
      const patch =
        oldText !== undefined && text !== undefined && createPatch(path, oldText, text, "", "", { timeout: 200 });
      const hunks =
        typeof patch === "string" && patch.includes("\n@@") ? patch.slice(patch.indexOf("\n@@")).trimEnd() : "";
      return WORDING[this.owned.state.language].fileChanged(path) + hunks;
    });
    return lines.join("\n");
  }
}

/** Nothing that the model wrote is hidden for its shape alone, or a card could be made to hide what it allows. */
function masked({ kind, text, target, reason, logins }: Action, masker: Masker, { reply, index }: Call): Action {
  const authored = kind === "edit" ? reply.body?.calls[index]?.arguments : text;
  return {
    kind,
    logins,
    text: masker.text(text, authored),
    target: target && masker.text(target),
    reason: reason && masker.text(reason),
  };
}
