/** The assistant's part in schedules. Its model may list, propose, pause and remove. Only a typed command turns one on. */
import { Refusal } from "../../../sync/refusal";
import { byPrefix } from "../../task/commands";
import type { Exchange } from "../../task/messages/assistant";
import { ScheduleAction, type ScheduleRequest, type ScheduleView } from "../../task/messages/schedules";
import type { Language } from "../../task/records";
import { cardText, changeLine, scheduleLine } from "../../task/view/schedule-text";
import { SCHEDULE_WORDING } from "../../task/wording/schedule";
import type { Model } from "../ports";

type Act = Exchange["acts"][number];

/** This computer's schedules, with the rights of the device that spoke. */
export interface SpeakersSchedules {
  /** With `model`, only what that may be shown. */
  list(language: Language, model?: Pick<Model, "host">): Promise<ScheduleView[]>;
  propose(request: ScheduleRequest, language: Language, isRelayed?: boolean): Promise<ScheduleView>;
  change(id: string, action: ScheduleAction, language: Language): Promise<ScheduleView>;
}

const actOn = ({ id }: ScheduleView, text: string): Act => ({ task: "", schedule: id, text });

/** What a model may put on a card. Whatever reaches further, the user has to type. */
export const isProposable = (boundary: string): boolean => /^(edit|run|network(:.+)?)$/.test(boundary);

const proposalText = (view: ScheduleView, language: Language): string =>
  `${cardText(view)}\n${SCHEDULE_WORDING[language].proposed}: /schedules approve ${view.id}`;

export class ScheduleActions {
  constructor(
    private readonly schedules: SpeakersSchedules,
    private readonly language: Language,
    private readonly model: Pick<Model, "host">,
    /** The speaker's time zone. */
    private readonly zone: string,
  ) {}

  async list() {
    const all = await this.schedules.list(this.language, this.model);
    return all.map(({ id, goal, when, state, status, history }) => {
      return { id, goal, when, state, status, lastDueTimes: history.slice(0, 3).map(({ text }) => text) };
    });
  }

  async propose(request: ScheduleRequest): Promise<Act> {
    // The card would show a command's name, and not what it stands for.
    if (request.goal.startsWith("/") && !request.reminder)
      throw new Refusal("Slash commands are the user's alone. Say in words what the task is to do.");
    const view = await this.schedules.propose({ ...request, zone: request.zone ?? this.zone }, this.language, true);
    return actOn(view, proposalText(view, this.language));
  }

  async change(wanted: string, action: "pause" | "remove"): Promise<Act> {
    const { schedules, language } = this;
    const shown = byPrefix(await schedules.list(language, this.model), wanted, "schedule", "List them first.");
    const view = await schedules.change(shown.id, action, language);
    return actOn(view, changeLine({ ...view, goal: shown.goal }, action, language));
  }
}

/** `/schedules`, `/schedules ID` and `/schedules ACTION ID`. */
export async function schedulesCommand(
  schedules: SpeakersSchedules,
  rest: string,
  language: Language,
): Promise<Partial<Exchange>> {
  const words = SCHEDULE_WORDING[language];
  const [first = "", id, ...more] = rest.toLowerCase().split(/\s+/);
  const { data: action } = ScheduleAction.safeParse(first);
  if (more.length > 0 || !action !== !id)
    throw new Refusal(`Give /schedules alone, with an id, or with ${ScheduleAction.options.join(", ")} and an id.`);
  if (action && id) {
    const view = await schedules.change(id, action, language);
    return { acts: [actOn(view, changeLine(view, action, language))] };
  }
  const all = await schedules.list(language);
  if (first === "") return { reply: all.map(scheduleLine).join("\n") || `${words.none} ${words.howTo}` };
  const view = byPrefix(all, first, "schedule", "See the list with: /schedules");
  return { acts: [actOn(view, view.state === "proposed" ? proposalText(view, language) : cardText(view))] };
}
