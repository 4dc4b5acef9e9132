/** A schedule's card, status and history, made once for every view. */
import { shortId } from "../commands";
import type { ScheduleView } from "../messages/schedules";
import { oneLine, visible } from "../plain";
import type { Language } from "../records";
import { timeIn } from "../scheduled-run";
import { grantLabel } from "../view/card";
import { budgetLine } from "../view/status-lines";
import type { Summary } from "../view/summary";
import { WORDING } from "../wording";
import { SCHEDULE_WORDING } from "../wording/schedule";
import { WORKTREE_WORDING } from "../wording/worktree";
import { cronOf, dueAfter, nextDue } from "./calendar";
import { ACTIONS, MAX_COUNTED, type Outcome, type Schedule, type Terms } from "./schedule";

const SHOWN_TIMES = 3;
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

/** What the computer knows besides the schedule. */
export interface Surroundings {
  language: Language;
  now: number;
  device: string;
  nameOf(key: string): string;
  taskOf(id: string): Pick<Summary, "status" | "needsUser"> | undefined;
  hasService: boolean;
  notifies: boolean;
}

function whenLine({ when, zone }: Terms, language: Language): string {
  const words = SCHEDULE_WORDING[language];
  if (when.is === "once") return words.once(timeIn(when.at, language, zone));
  if (when.is === "interval") {
    const [unit, ms] = UNITS.find(([, size]) => when.ms % size === 0) ?? UNITS[3];
    return words.every((when.ms / ms).toLocaleString(language, { style: "unit", unit, unitDisplay: "long" }));
  }
  const listed = (items: string[]) => new Intl.ListFormat(language).format(items);
  const [, minute = "", hours = "", date, days] =
    /^(\d+) ([\d,]+) (?:(\d+|L) \* \*|\* \* (\*|[\d,]+))$/.exec(when.pattern) ?? [];
  const times = listed(hours.split(",").map((hour) => `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`));
  if (date) return date === "L" ? words.monthEnd(times) : words.monthly(date, times);
  if (!days) return when.pattern;
  if (days === "*") return words.daily(times);
  if (days === "1,2,3,4,5") return words.weekdays(times);
  // 4 January 1970 was a Sunday.
  const nameOf = (day: string) =>
    new Date(Date.UTC(1970, 0, 4 + Number(day))).toLocaleString(language, { weekday: "long", timeZone: "UTC" });
  return words.weekly(listed(days.split(",").map(nameOf)), times);
}

function taskRows(terms: Terms, language: Language): [string, string | undefined][] {
  const [words, common] = [SCHEDULE_WORDING[language], WORDING[language]];
  const { folder, route, effort, agent, allow = [], standing, forbid = [], budget = {} } = terms;
  const labels = (grants: typeof allow) => grants.map((grant) => grantLabel(grant, language)).join("; ");
  const grants = [labels(allow), standing.length > 0 && words.fromConfig(labels(standing))].filter(Boolean);
  const limits = [terms.readOnly && common.readOnly, terms.safe && words.safe, ...forbid.map(common.event.forbidden)];
  return [
    [words.label.folder, terms.worktree ? `${folder}\n${WORKTREE_WORDING[language].own}` : folder],
    [
      words.label.model,
      route && `${[route.model, effort].join(" ").trim()} (${Object.values(route.hosts).join(", ")})`,
    ],
    [words.label.agent, agent],
    [words.label.grants, `${grants.join("; ") || words.onlyReads}\n${words.otherwiseAsks}`],
    [words.label.limits, limits.filter(Boolean).join("; ")],
    [words.label.budget, budgetLine(budget, language)],
  ];
}

function cardOf(schedule: Schedule, around: Surroundings): ScheduleView["card"] {
  const { terms, proposal, approval, voided, state } = schedule;
  const { language, device, nameOf, now } = around;
  const words = SCHEDULE_WORDING[language];
  const time = (at: number) => timeIn(at, language, terms.zone);
  const when = whenLine(terms, language);
  const vital = [words.label.when, words.label.folder, words.label.grants];
  const hasNext = terms.when.is !== "once" && state !== "paused";
  const rows: [string, string | undefined][] = [
    [
      words.label.when,
      `${when} (${terms.zone})${terms.when.is === "cron" && when === terms.when.pattern ? `\n${cronOf(terms.when).describe()}` : ""}`,
    ],
    [words.label.next, [...dueAfter(terms.when, now, hasNext ? SHOWN_TIMES : 0)].map(time).join("\n")],
    [words.label.device, terms.private ? `${device} (${words.private})` : device],
    ...(terms.reminder ? [] : taskRows(terms, language)),
    [words.label.missed, terms.catchUp === false ? words.skips : words.catchesUp],
    [words.label.proposer, proposal.isRelayed ? words.byAssistant(nameOf(proposal.by)) : undefined],
    [words.label.approver, approval && !voided ? words.on(nameOf(approval.by), time(approval.at)) : undefined],
  ];
  const notes = [
    words.needsAwake(device),
    !around.hasService && words.needsService(device),
    terms.isKeyUnsaved && words.needsKey,
    !around.notifies && words.needsNotifications,
  ];
  return {
    title: visible(terms.reminder ? words.askReminder : words.ask(device)),
    rows: rows.flatMap(([label, text]) => (text ? { label, text: visible(text), isVital: vital.includes(label) } : [])),
    notes: notes.flatMap((note) => (note && state !== "ended" ? visible(note) : [])),
  };
}

function outcomeText({ is, task = "", reason = "", isLate }: Outcome, { language, taskOf }: Surroundings): string {
  const { outcome } = SCHEDULE_WORDING[language];
  if (is === "missed") return outcome.missed;
  if (is === "skipped") return outcome.skipped(shortId(task));
  if (is === "failed") return outcome.failed(reason);
  const status = WORDING[language].status[taskOf(task)?.status ?? "queued"];
  return outcome.started(shortId(task), isLate ? `${status} (${outcome.late})` : status);
}

function outcomeLine({ terms }: Schedule, outcome: Outcome, around: Surroundings): string {
  const { count, due } = outcome;
  const times = count > 1 && SCHEDULE_WORDING[around.language].times(`${count}${count < MAX_COUNTED ? "" : "+"}`);
  const at = timeIn(due, around.language, terms.zone);
  return `${times ? `${times} ${at}` : at} · ${outcomeText(outcome, around)}`;
}

function voidLine({ voided, approval }: Schedule, { language, nameOf }: Surroundings): string {
  const words = SCHEDULE_WORDING[language];
  return voided ? `${words.state.proposed}: ${words.voided[voided](nameOf(approval?.by ?? ""))}` : words.state.proposed;
}

/** What the user is told of an outcome or, with none, of a void approval. */
export function noticeText(schedule: Schedule, outcome: Outcome | undefined, around: Surroundings): string {
  const what = outcome ? outcomeLine(schedule, outcome, around) : voidLine(schedule, around);
  return SCHEDULE_WORDING[around.language].notice(schedule.id, what, oneLine(schedule.terms.goal, 200));
}

export function scheduleView(schedule: Schedule, around: Surroundings): ScheduleView {
  const { id, terms, state, through, history, last } = schedule;
  const { language } = around;
  const words = SCHEDULE_WORDING[language];
  const next = state === "active" ? nextDue(terms.when, through) : undefined;
  const latest = history.at(-1);
  const isHeld = state === "active" && last && around.taskOf(last.task)?.needsUser;
  const hasFailed = latest?.is === "failed" || latest?.is === "missed";
  const status = [
    state === "proposed" ? voidLine(schedule, around) : state !== "active" && words.state[state],
    next && words.nextAt(timeIn(next, language, terms.zone)),
    isHeld ? words.heldBy(shortId(last.task)) : hasFailed && outcomeText(latest, around),
  ];
  return {
    id,
    device: visible(around.device),
    state,
    goal: visible(terms.goal),
    when: whenLine(terms, language),
    next: next ?? null,
    status: visible(status.filter(Boolean).join(" · ")),
    needsUser: state === "proposed" || !!isHeld || latest?.is === "failed",
    card: cardOf(schedule, around),
    history: history.toReversed().map((outcome) => {
      return {
        due: outcome.due,
        is: outcome.is,
        task: outcome.task,
        text: visible(outcomeLine(schedule, outcome, around)),
      };
    }),
    actions: ACTIONS[state],
  };
}
