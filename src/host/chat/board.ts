/**
 * Keeps one message for each task in a chat, made from the task's present state. Progress edits it. An edit notifies
 * nobody, so for an alert it is sent anew and the old one is deleted.
 */
import { refusalCodeOf } from "../../../sync/refusal";
import type { Task } from "../../agent/device/loaded-task";
import { shownAsk, taskMessage } from "../../task/chat/task-message";
import { hasEnded, type TaskState } from "../../task/state";
import { type Alert, alertsOf } from "../../task/view/alerts";
import { WORDING } from "../../task/wording";
import { FRESH_MS } from "../net/notifier";
import type { Chat } from "./chat";
import type { Posted } from "./saved";
import { Outage } from "./services/channel";

/** Lets the records that come together, such as a decision and the next ask, make one change. */
const SOON_MS = 200;
const PROGRESS_MS = 3000;
const MAX_POSTED = 100;
const MAX_TOLD = 8;

/** The ask that is shown, or else the newest alert that is no ask. */
function alertOf(state: TaskState): Alert | undefined {
  const [alerts, ask] = [alertsOf(state), shownAsk(state)];
  if (ask) return alerts.find(({ id }) => id === ask.id);
  return alerts.filter(({ id }) => !state.asks.has(id)).sort((a, b) => b.at - a.at)[0];
}

export class Board {
  constructor(private readonly chat: Chat) {}

  /** Takes up what happened while nothing was listening. */
  async catchUp(): Promise<void> {
    const { taskCache, platform } = this.chat.line.device;
    for (const [id, { records, isWanted, former }] of this.chat.saved.posted)
      if (isWanted || former.length > 0 || records !== taskCache.summaries.get(id)?.records) this.refresh(id, SOON_MS);
    this.refreshOpen();
    for (const { id, asks, updatedAt } of [...taskCache.summaries.values()])
      if ((asks.length > 0 || updatedAt > platform.clock.now() - FRESH_MS) && this.chat.sees(id))
        await taskCache.with(id, (task) => this.notice(task));
  }

  /** A task gets a message with its first alert. An ask counts at any age, and another alert only while it is fresh. */
  notice({ id, state }: Task): void {
    const { chat } = this;
    const posted = this.postedFor(id);
    if (!posted && !chat.sees(id)) return;
    const alert = alertOf(state);
    const oldest = Math.max(chat.saved.since, chat.line.device.platform.clock.now() - FRESH_MS);
    if (!posted && !(alert && (state.asks.has(alert.id) || alert.at >= oldest))) return;
    const { told, ask } = posted ?? this.track(id);
    const isUrgent = (alert && !told.includes(alert.id)) || ask !== shownAsk(state)?.id;
    this.refresh(id, isUrgent ? SOON_MS : PROGRESS_MS);
  }

  /** Puts the task's message at the end of the chat. */
  show(task: string): void {
    (this.postedFor(task) ?? this.track(task)).isWanted = true;
    this.refresh(task, SOON_MS);
  }

  /** Gives the task a message if it has none. */
  follow(task: string): void {
    if (this.postedFor(task)?.message) this.refresh(task);
    else this.show(task);
  }

  /** For what changes with no record: an owner that goes out of reach, or the account's role. */
  refreshOpen(): void {
    const { summaries } = this.chat.line.device.taskCache;
    for (const [id] of this.chat.saved.posted) {
      const summary = summaries.get(id);
      if (summary && !hasEnded(summary)) this.refresh(id, PROGRESS_MS);
    }
  }

  refresh(task: string, delayMs = SOON_MS): void {
    this.chat.line.outbox.add(() => this.update(task), `${this.chat.key} ${task}`, delayMs);
  }

  private postedFor(task: string): Posted | undefined {
    return this.chat.saved.posted.find(([id]) => id === task)?.[1];
  }

  /** Stored at once, so that an alert outlasts an outage and a restart. */
  private track(task: string, posted: Posted = { told: [], former: [] }): Posted {
    const { saved, line } = this.chat;
    const entry: [string, Posted] = [task, posted];
    saved.posted = [...saved.posted.filter(([id]) => id !== task), entry].slice(-MAX_POSTED);
    line.save().catch((error) => line.device.platform.report("saving a chat", error));
    return posted;
  }

  /** Returns whether it called the service. */
  private async update(task: string): Promise<boolean> {
    const { chat } = this;
    const posted = this.postedFor(task);
    if (!posted || !chat.mayView) return false;
    const isSeen = chat.sees(task);
    if (!isSeen && posted.message)
      Object.assign(posted, { message: undefined, former: [...posted.former, posted.message] });
    const hasWritten = isSeen && (await this.write(task, posted));
    const hadFormer = posted.former.length > 0;
    for (const message of posted.former) {
      await this.remove(message);
      posted.former = posted.former.slice(1);
    }
    if (!isSeen) chat.saved.posted = chat.saved.posted.filter(([id]) => id !== task);
    if (hadFormer || !isSeen) await chat.line.save();
    return hasWritten || hadFormer;
  }

  private async write(task: string, posted: Posted): Promise<boolean> {
    const { chat } = this;
    const { device } = chat.line;
    const { crypto, clock } = device.platform;
    const { message, alert, ask, records } = await device.taskCache.with(task, ({ state, replica }) => ({
      message: taskMessage(state, chat.visible().presence(), clock.now(), chat.steers),
      alert: alertOf(state)?.id,
      ask: shownAsk(state)?.id,
      records: replica.entries.length,
    }));
    const digest = crypto.hash(JSON.stringify(message));
    // A reply goes to the ask that its message was sent with, so no edit brings another.
    const isOtherAsk = !!ask && !!posted.message && ask !== chat.subjectOf(posted.message)?.ask;
    if (posted.isWanted || isOtherAsk || (alert && !posted.told.includes(alert))) {
      const former = [...posted.former, ...(posted.message ? [posted.message] : [])];
      const told = [...posted.told, ...(alert ? [alert] : [])].slice(-MAX_TOLD);
      Object.assign(posted, { message: await chat.send(message, { task, ask }), former, told, isWanted: undefined });
      this.track(task, posted);
    } else if (posted.message && digest !== posted.digest)
      await chat.edit(posted.message, message).catch((error) => {
        if (refusalCodeOf(error) !== "gone") throw error;
        posted.message = undefined;
      });
    else {
      Object.assign(posted, { ask, records });
      return false;
    }
    Object.assign(posted, { digest, ask, records });
    await chat.line.save();
    return true;
  }

  /** Telegram deletes no message that is over two days old, so such a one is emptied. */
  private async remove(message: string): Promise<void> {
    const { line, user, saved } = this.chat;
    const unlessOutage = (error: unknown) => (error instanceof Outage ? Promise.reject(error) : error);
    const failure = await line.channel.remove(user, message).catch(unlessOutage);
    if (failure && refusalCodeOf(failure) !== "gone")
      await line.channel
        .edit(user, message, { parts: [{ text: WORDING[saved.language].deleted }] })
        .catch(unlessOutage);
  }
}
