/** The one message that stands for a task in a chat. */
import { checklistOf, currentItem, progressOf, progressText } from "../checklist";
import { shortId } from "../commands";
import { oneLine, plain, visible } from "../plain";
import { isPlan } from "../plan";
import { modeOf } from "../policy/policy";
import { scheduleOf } from "../scheduled-run";
import { type Ask, hasEnded, lastReply, openAsks, runningSteps, statusOf, type TaskState, titleOf } from "../state";
import { banner, eventLine, headline, nameOf, type Presence } from "../view/status-lines";
import { WORDING } from "../wording";
import { CHAT_WORDING } from "../wording/chat";
import { PLAN_WORDING } from "../wording/plan";
import { SCHEDULED_RUN_WORDING } from "../wording/scheduled-run";
import { dataOf } from "./buttons";
import { cardParts, limitOnAsk, MAX_CARD_CHARS } from "./limits";
import { type Button, type ChatMessage, cutTo, type Part, textOfParts } from "./message";

const MAX_NOTICE_CHARS = 600;
const MAX_ANSWER_CHARS = 2800;

export const hasPendingDecision = ({ pending }: TaskState, ask: string): boolean =>
  [...pending.values()].some((request) => request.kind === "decision" && request.ctl.ask === ask);

/** The ask that the message shows. */
export const shownAsk = (state: TaskState): Ask | undefined =>
  openAsks(state).find(({ id }) => !hasPendingDecision(state, id));

const answerOf = ({ main }: TaskState): string => (main.modelsTurn ? "" : (lastReply(main)?.record.body?.text ?? ""));

/** What the message may have had to cut: the open ask's text, or else the answer. */
export const wholeText = (state: TaskState): string =>
  plain(shownAsk(state)?.record.body?.card.action ?? answerOf(state));

const line = (text: string, most: number): string => cutTo(plain(oneLine(text, most)), most);

export const taskName = ({ id, root }: TaskState): string => `${shortId(id)} “${line(root.body?.goal ?? "", 100)}”`;

/** `steers` is whether the account may act. */
export function taskMessage(state: TaskState, presence: Presence, now: number, steers: boolean): ChatMessage {
  const [words, chat] = [WORDING[state.language], CHAT_WORDING[state.language]];
  const { id: task, trust, term, root } = state;
  const shows = scheduleOf(root)?.shows;
  if (shows) {
    const text = cutTo(plain(root.body?.goal ?? ""), MAX_CARD_CHARS).toWellFormed();
    return { parts: [{ text: SCHEDULED_RUN_WORDING[state.language].headline[shows], style: "bold" }, { text }] };
  }
  const facts = [headline(state, presence), nameOf(presence, term.owner), words.mode[modeOf(trust, now)]];
  const head: Part[] = [
    { text: taskName(state), style: "bold" },
    { text: line([...facts, ...(trust.readOnly ? [words.readOnly] : [])].join(" · "), 200) },
  ];
  const ask = shownAsk(state);
  const isOver = hasEnded({ status: statusOf(state) });
  const body = ask ? askBody(state, ask, steers) : isOver ? endBody(state) : progressBody(state, presence);
  const more: Button[] = [
    ...(body.isCut ? [{ label: chat.showAll, data: dataOf({ act: "show", task }) }] : []),
    ...(steers && !isOver ? [{ label: chat.stop, data: dataOf({ act: "stop", task }) }] : []),
  ];
  const parts = body.parts.filter(({ text }) => text.trim() !== "");
  return {
    parts: [...head, ...(parts.length > 0 ? [{ text: "" }] : []), ...parts].map((part) => ({
      ...part,
      text: part.text.toWellFormed(),
    })),
    buttons: [...(body.buttons ?? []), more].filter((row) => row.length > 0),
  };
}

type Body = ChatMessage & { isCut?: boolean };

function askBody(state: TaskState, ask: Ask, steers: boolean): Body {
  const { ctl, body } = ask.record;
  if (!body) return { parts: [] };
  const { card } = body;
  const chat = CHAT_WORDING[card.language];
  const title: Part = { text: line(card.title, 200), style: "bold" };
  if (ctl.boundary === null) {
    const question = plain(card.action);
    const parts = [title, { text: cutTo(question, MAX_ANSWER_CHARS) }, { text: steers ? `\n${chat.toAnswer}` : "" }];
    return { parts, isCut: question.length > MAX_ANSWER_CHARS };
  }
  const whole = cardParts(card);
  const isCut = textOfParts(whole).length > MAX_CARD_CHARS;
  const parts = isCut ? [title, { ...whole[1], text: cutTo(visible(card.action), MAX_ANSWER_CHARS) }] : whole;
  if (!steers) return { parts, isCut };
  const limit = limitOnAsk(ask);
  const ofPlan = PLAN_WORDING[card.language].choice;
  const labels = isPlan(ask) ? { ...ofPlan, deny: ofPlan.back } : WORDING[card.language].choice;
  const button = (act: "once" | "task" | "deny"): Button => ({
    label: labels[act],
    data: dataOf({ act, task: state.id, ask: ask.id }),
  });
  return {
    parts: [...parts, { text: `\n${limit ? chat.limit[limit] : chat.toInstruct}` }],
    buttons: limit ? [[button("deny")]] : [[button("once"), button("deny")], ctl.grantable ? [button("task")] : []],
    isCut,
  };
}

const noticeOf = (state: TaskState): Part => ({ text: cutTo(plain(banner(state) ?? ""), MAX_NOTICE_CHARS) });

function endBody(state: TaskState): Body {
  const answer = wholeText(state);
  const parts = [noticeOf(state), { text: cutTo(answer, MAX_ANSWER_CHARS) }];
  return { parts, isCut: answer.length > MAX_ANSWER_CHARS };
}

function progressBody(state: TaskState, presence: Presence): Body {
  const decision = state.timeline.findLast((item) => item.kind === "event" && item.record.kind === "decision");
  const decided = decision?.kind === "event" ? eventLine(state, decision.record, presence) : undefined;
  const progress = progressOf(state);
  const step = runningSteps(state)[0] ?? state.steps.at(-1);
  const parts: Part[] = [
    noticeOf(state),
    { text: line(decided ?? "", 200) },
    { text: progress ? line(`${progressText(progress)} ${currentItem(checklistOf(state))?.text ?? ""}`, 200) : "" },
    { text: step ? line(`${step.tool} ${titleOf(step)}`, 200) : "", style: "code" },
  ];
  return { parts };
}
