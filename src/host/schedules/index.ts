/** This computer's schedules as terminals, paired devices and the assistant use them, each with its device's rights. */
import { hex } from "../../../sync/bytes";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { limitOnSchedule } from "../../task/chat/limits";
import { byPrefix } from "../../task/commands";
import type { ScheduleAction, ScheduleRequest, ScheduleView } from "../../task/messages/schedules";
import type { Language } from "../../task/records";
import { ACTIONS, type Schedule, turnedOn } from "../../task/schedule/schedule";
import { type Surroundings, scheduleView } from "../../task/schedule/view";
import { scheduleOf } from "../../task/scheduled-run";
import { localAlertsOf } from "../../task/view/alerts";
import { WORDING } from "../../task/wording";
import { CHAT_WORDING } from "../../task/wording/chat";
import type { Computer } from "../computer/computer";
import { desktopNotifier, notifyDesktop } from "../os/desktop-notification";
import type { Variables } from "../os/variables";
import { ScheduledRuns } from "./runs";
import { Scheduler } from "./scheduler";
import { termsOf } from "./terms";

export const MAX_SCHEDULES = 100;

/** The device that asks. */
export interface Asker {
  key: string;
  /** A terminal's environment. */
  variables?: Variables;
  /** Throws if a program could have made the call in a person's place. */
  requirePerson(): void;
}

export interface SchedulesContext {
  device: Device;
  computer: Computer;
  variables: Variables;
  /** Whether the system starts the daemon at login. */
  hasService(): Promise<boolean>;
  /** Whether alerts go to a phone or another channel. */
  hasOutlets(): Promise<boolean>;
}

async function surroundingsOf(context: SchedulesContext, language: Language): Promise<Surroundings> {
  const { roster, taskCache, platform } = context.device;
  await taskCache.loadList();
  return {
    language,
    now: platform.clock.now(),
    device: roster.self.name,
    nameOf: (key) => roster.name(key),
    taskOf: (id) => taskCache.summaries.get(id),
    hasService: await context.hasService(),
    notifies: !!desktopNotifier(context.variables) || (await context.hasOutlets()),
  };
}

/** No terminal follows a scheduled run, so its alerts go to this computer's desktop too. */
function notifyOfRuns({ device: { key, taskCache, platform }, variables }: SchedulesContext): void {
  const since = platform.clock.now();
  const told = new Map<string, Set<string>>();
  taskCache.touched.on(({ id, state }) => {
    // Once the user has written to it, it is a conversation that they are following.
    if (!scheduleOf(state.root) || state.root.author !== key || state.inputs.size > 0) return;
    for (const { id: alert, at, headline, detail } of localAlertsOf(state)) {
      if (at < since || told.get(id)?.has(alert)) continue;
      told.getOrInsert(id, new Set()).add(alert);
      notifyDesktop(variables, headline, detail).catch((error) => platform.report("notifying the desktop", error));
    }
  });
}

export class Schedules {
  private constructor(
    private readonly context: SchedulesContext,
    private readonly scheduler: Scheduler,
    private readonly runs: ScheduledRuns,
  ) {}

  static async open(context: SchedulesContext): Promise<Schedules> {
    const { device, computer, variables } = context;
    const runs = new ScheduledRuns(device, computer, variables, (language) => surroundingsOf(context, language));
    const scheduler = await Scheduler.open(device.platform, runs);
    notifyOfRuns(context);
    device.roster.changed.on(() => void scheduler.check());
    await scheduler.check();
    return new Schedules(context, scheduler, runs);
  }

  /** With `model`, as a model at that host may see them: no private one, and no goal that is meant for another provider. */
  async list(asker: Asker, language: Language, model?: { host?: string }): Promise<ScheduleView[]> {
    const around = await surroundingsOf(this.context, language);
    const isWithheld = ({ terms: { route } }: Schedule) =>
      model && route && !Object.values(route.hosts).includes(model.host ?? "");
    return this.visibleTo(asker)
      .filter(({ terms }) => !(model && terms.private))
      .map((one) => ({ ...scheduleView(one, around), ...(isWithheld(one) && { goal: "(with another provider)" }) }));
  }

  /** Stores a schedule that does nothing until it is approved. */
  async propose(asker: Asker, request: ScheduleRequest, language: Language, isRelayed = false): Promise<ScheduleView> {
    const { device, computer, variables } = this.context;
    const { clock, crypto } = device.platform;
    this.requireSteering(asker, language);
    const isRemote = asker.key !== device.key;
    if (isRemote && request.private) throw new Refusal("A private schedule can be made only on its own computer.");
    if (isRemote && !request.reminder && !(await computer.offers(request.folder ?? "")))
      throw new Refusal(WORDING[language].refused.folder);
    const at = clock.now();
    const terms = await termsOf(computer, request, asker.variables ?? variables, at);
    const id = hex(crypto.random(4));
    const proposal = { by: asker.key, at, isRelayed };
    const schedule: Schedule = { id, terms, state: "proposed", proposal, through: at, history: [] };
    await this.scheduler.change(id, (namesake) => {
      if (namesake) throw new Refusal("Its id was taken. Try again.");
      if (this.scheduler.all.length >= MAX_SCHEDULES)
        throw new Refusal(`A computer keeps at most ${MAX_SCHEDULES} schedules. Remove one first.`);
      return schedule;
    });
    if (asker.variables) this.runs.shells.set(id, asker.variables);
    return scheduleView(schedule, await surroundingsOf(this.context, language));
  }

  async change(asker: Asker, prefix: string, action: ScheduleAction, language: Language): Promise<ScheduleView> {
    const { clock } = this.context.device.platform;
    const { shells } = this.runs;
    const find = () => byPrefix(this.visibleTo(asker), prefix, "schedule", "See the list with: baton schedule");
    let schedule = find();
    await this.scheduler.change(schedule.id, () => {
      this.requireSteering(asker, language);
      schedule = find();
      const { id, state } = schedule;
      const turnsOn = action === "approve" || action === "resume";
      // A second tap changes nothing.
      if (state === (turnsOn ? "active" : "paused") && action !== "remove") return schedule;
      if (!ACTIONS[state].includes(action))
        throw new Refusal(`Schedule ${id} is ${state}. You can ${ACTIONS[state].join(" or ")} it.`);
      if (action === "remove") return void shells.delete(id);
      if (turnsOn) asker.requirePerson();
      const limit = turnsOn && this.context.device.roster.isChat(asker.key) && limitOnSchedule(schedule.terms);
      if (limit) throw new Refusal(CHAT_WORDING[language].limit[limit]);
      schedule = turnsOn ? turnedOn(schedule, asker.key, clock.now()) : { ...schedule, state: "paused" };
      if (turnsOn && asker.variables && !shells.has(id)) shells.set(id, asker.variables);
      return schedule;
    });
    const latest = this.scheduler.all.find(({ id }) => id === schedule.id) ?? { ...schedule, state: "ended" };
    return scheduleView(latest, await surroundingsOf(this.context, language));
  }

  private visibleTo({ key }: Asker): Schedule[] {
    return this.scheduler.all.filter(({ terms }) => !terms.private || key === this.context.device.key);
  }

  private requireSteering({ key }: Asker, language: Language): void {
    if (!this.runs.maySteer(key)) throw new Refusal(WORDING[language].refused.role);
  }
}
