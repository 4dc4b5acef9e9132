/**
 * What a chat account may not do, whatever its role. The service can read and forge all that passes through it, so the
 * task's owner checks each such request, as does the computer that writes it.
 */
import { type Boundary, isSensitive, kindOf } from "../boundary";
import type { Card, Draft, RequestKind } from "../records";
import type { Ask, Request, TaskState } from "../state";
import { showCard } from "../view/card";
import { type Part, textOfParts } from "./message";

/** Leaves room in a message for the task's name and status. */
export const MAX_CARD_CHARS = 3400;

export type ChatLimit = "sensitive" | "long" | "elsewhere";

/** The model's text is set apart as code or by an indent, so that none of it passes for a row of baton's. */
export function cardParts(card: Card): Part[] {
  const { title, action, rows } = showCard(card);
  // The message opens with the task's goal.
  const details = rows
    .filter(({ field }) => field !== "task")
    .map(({ label, text }) => `${label}: ${text.replaceAll("\n", "\n│ ")}`);
  return [{ text: title, style: "bold" }, { text: action, style: "code" }, { text: details.join("\n") }];
}

/** Why a chat may not allow an ask. */
export function limitOnAsk({ record: { ctl, body } }: Ask): ChatLimit | undefined {
  // Only for a running step's hosts do the boundaries alone tell all.
  const { boundary, also = [], sensitive = !ctl.midStep } = ctl;
  if (sensitive || [boundary, ...also].some((one) => one && isSensitive(one))) return "sensitive";
  const isShownWhole =
    body && body.card.action.length <= MAX_CARD_CHARS && textOfParts(cardParts(body.card)).length <= MAX_CARD_CHARS;
  return isShownWhole ? undefined : "long";
}

/** Besides what is sensitive, a chat adds no folder: it reaches only those that are offered. */
const limitOnGrant = (boundary: Boundary): ChatLimit | undefined =>
  isSensitive(boundary) ? "sensitive" : ["read", "write"].includes(kindOf(boundary)) ? "elsewhere" : undefined;

/** Why a chat may not turn a schedule on. */
export const limitOnSchedule = ({ goal, allow = [] }: { goal: string; allow?: Boundary[] }): ChatLimit | undefined =>
  allow.map(limitOnGrant).find(Boolean) ?? (goal.length > MAX_CARD_CHARS ? "long" : undefined);

export function chatObjection(state: TaskState, request: Request | Draft<RequestKind>): ChatLimit | undefined {
  switch (request.kind) {
    case "decision": {
      const ask = state.asks.get(request.ctl.ask);
      if (!ask || request.ctl.verdict === "deny" || request.ctl.verdict === "answer") return undefined;
      return request.body?.plan === undefined ? limitOnAsk(ask) : "elsewhere";
    }
    case "grant":
      return limitOnGrant(request.ctl.boundary);
    case "create":
      return request.ctl.allow.length > 0 || request.ctl.private ? "elsewhere" : undefined;
    case "input":
    case "renew":
    case "stop":
    case "interrupt":
    case "resume":
    case "mode":
    case "restrict":
    case "ungrant":
    case "model":
    case "effort":
    case "compact":
    case "budget":
    case "reorder":
    case "yield":
    case "fork":
      return undefined;
    default:
      return "elsewhere";
  }
}
