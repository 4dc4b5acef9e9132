/** Turns a due time into an ordinary task. A reminder, and baton's own notice about a schedule, are tasks too. */
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { languageOf } from "../../task/language";
import type { Language, ScheduledBy } from "../../task/records";
import type { Outcome, Schedule } from "../../task/schedule/schedule";
import { noticeText, type Surroundings } from "../../task/schedule/view";
import { hasEnded, statusOf } from "../../task/state";
import { account, type Computer, realFolder } from "../computer/computer";
import { checkedGrant } from "../computer/grants";
import { startTask } from "../computer/start-task";
import type { Variables } from "../os/variables";
import type { Runs } from "./scheduler";

const nonceOf = ({ id }: Schedule, due: number): string => `${id} ${due}`;

export class ScheduledRuns implements Runs {
  /** By schedule, the environment of the shell that made it. As with a task's, it is kept in memory only. */
  readonly shells = new Map<string, Variables>();

  constructor(
    private readonly device: Device,
    private readonly computer: Computer,
    private readonly daemonVariables: Variables,
    private readonly surroundings: (language: Language) => Promise<Surroundings>,
  ) {}

  get copiedAt(): number | undefined {
    return this.computer.copiedAt;
  }

  readonly maySteer = (key: string): boolean => this.device.roster.may(key, "steer");

  idOf(schedule: Schedule, due: number): string {
    return this.device.taskCache.idOf(this.device.key, nonceOf(schedule, due));
  }

  /** A frozen task never ends, and never runs again either. */
  look(id: string): ReturnType<Runs["look"]> {
    const { taskCache } = this.device;
    return taskCache.with(id, (task) => {
      if (!task.exists) return undefined;
      const { state } = task;
      const isOver = state.frozen || hasEnded({ status: statusOf(state) });
      return { at: state.root.at, isOver, needsUser: !!taskCache.summaries.get(id)?.needsUser };
    });
  }

  async start(schedule: Schedule, due: number): Promise<string> {
    const { device, computer } = this;
    const { terms, proposal } = schedule;
    const nonce = nonceOf(schedule, due);
    if (terms.reminder) return this.show(schedule, nonce, terms.goal, { due, shows: "reminder" });
    const { goal, folder, allow, route, agent, found, effort, forbid, readOnly, safe, budget, worktree } = terms;
    const variables = this.shells.get(schedule.id) ?? this.daemonVariables;
    // A path that has become a link would take the approval to a place that the card did not show.
    if (realFolder(folder) !== folder) throw new Refusal(`${folder} now leads to ${realFolder(folder)}.`);
    const moved = allow?.find((boundary) => checkedGrant(boundary, folder, variables) !== boundary);
    if (moved) throw new Refusal(`The path in the grant ${moved} now leads elsewhere.`);
    if (proposal.by !== device.key && !(await computer.offers(folder)))
      throw new Refusal(`${folder} is no longer offered to other devices. See: baton folders`);
    const spec = { goal, folder, allow, route, agent, found, effort, forbid, readOnly, safe, budget, worktree };
    const from = { model: route?.model, private: terms.private, nonce, schedule: originOf(schedule, { due }) };
    return startTask(device, computer, { ...spec, ...from }, { variables });
  }

  async notify(schedule: Schedule, outcome?: Outcome): Promise<void> {
    const due = outcome?.due ?? schedule.approval?.at ?? 0;
    const nonce = `${nonceOf(schedule, due)} notice`;
    if (await this.look(this.device.taskCache.idOf(this.device.key, nonce))) return;
    const around = await this.surroundings(languageOf(schedule.terms.goal, "en"));
    await this.show(schedule, nonce, noticeText(schedule, outcome, around), { due, shows: "notice" });
  }

  private show(schedule: Schedule, nonce: string, goal: string, occasion: Occasion): Promise<string> {
    const spec = { goal, folder: "", user: account(), readOnly: true, private: schedule.terms.private };
    return this.device.start({ ...spec, nonce, schedule: originOf(schedule, occasion) });
  }
}

type Occasion = Pick<ScheduledBy, "due" | "shows">;

function originOf({ id, approval, terms, last }: Schedule, occasion: Occasion): ScheduledBy {
  if (!approval) throw new Error("a schedule that nobody approved was due");
  return { id, ...approval, zone: terms.zone, previous: last?.at, ...occasion };
}
