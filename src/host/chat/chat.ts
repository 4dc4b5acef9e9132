/** One paired account's chat with the bot: who it is, and the way to write to it. */
import { messageOf } from "../../../sync/refusal";
import { VisibleTasks } from "../../agent/assistant/visible-tasks";
import type { Device } from "../../agent/device/device";
import { type ChatMessage, messagesOf } from "../../task/chat/message";
import type { Upload } from "../../task/messages/screen";
import { plain } from "../../task/plain";
import type { Masker } from "../../task/policy/secrets";
import type { Attachment } from "../../task/records";
import type { Outbox } from "./outbox";
import type { Account, Subject } from "./saved";
import type { Service } from "./services";
import type { Channel } from "./services/channel";

/** The assistant's longest reply fits. */
const MAX_MESSAGES_A_TEXT = 6;
const MAX_SUBJECTS = 300;
const SENDING_MS = 5000;

/** What the chats of one bot share. */
export interface Line {
  device: Device;
  masker: Masker;
  service: Service;
  channel: Channel;
  outbox: Outbox;
  save(): Promise<void>;
  attach(task: string, files: Upload[]): Promise<Attachment[]>;
}

export class Chat {
  private sending: Promise<unknown> | undefined;

  constructor(
    readonly line: Line,
    readonly key: string,
    readonly user: string,
    readonly saved: Account,
  ) {}

  /** Asked at each call, since a pass can end while a message waits. */
  get mayView(): boolean {
    return this.line.device.roster.may(this.key, "view");
  }

  get steers(): boolean {
    return this.line.device.roster.may(this.key, "steer");
  }

  sees(task: string): boolean {
    const { taskCache } = this.line.device;
    return this.mayView && taskCache.shares(task, this.key) && !taskCache.summaries.get(task)?.forgotten;
  }

  visible(): VisibleTasks {
    return new VisibleTasks(this.line.device, this.key, this.saved.language, "person");
  }

  /** Spells the commands that one of baton's own sentences names as they are typed at this service. */
  respelt(sentence: string): string {
    return sentence.replace(
      /(?<=^|\s)\/(?=(status|stop|open|new|model|clear|schedules)\b(?!\/))/g,
      this.line.service.slash,
    );
  }

  /** Queues a text. A reply to it goes to the task that it is `about`. */
  say(text: string, about?: Omit<Subject, "message">): void {
    const { outbox, masker } = this.line;
    for (const message of messagesOf(plain(masker.known(text)), MAX_MESSAGES_A_TEXT))
      outbox.add(async () => {
        if (about ? !this.sees(about.task) : !this.mayView) return false;
        await this.send(message, about);
        await this.line.save();
        return true;
      });
  }

  /** Sends at once, and returns the message's id. The caller saves. */
  send(message: ChatMessage, about?: Omit<Subject, "message">): Promise<string> {
    const { saved } = this;
    const sending = this.noting(this.line.channel.send(this.user, message)).then((sent) => {
      saved.newest = sent;
      if (about) saved.subjects = [...saved.subjects, { message: sent.id, ...about }].slice(-MAX_SUBJECTS);
      return sent.id;
    });
    this.sending = sending;
    return sending;
  }

  /** The user may see a message, and answer it, before the service has told the bot its id. */
  async awaitSending(): Promise<void> {
    await Promise.race([Promise.allSettled([this.sending]), Bun.sleep(SENDING_MS)]);
  }

  edit(id: string, message: ChatMessage): Promise<void> {
    return this.noting(this.line.channel.edit(this.user, id, message));
  }

  subjectOf(message: string | undefined): Subject | undefined {
    return this.saved.subjects.find((subject) => subject.message === message);
  }

  private async noting<T>(call: Promise<T>): Promise<T> {
    const { device, masker } = this.line;
    const note = (error: string | null) => {
      this.saved.last = { at: device.platform.clock.now(), error };
    };
    call.then(
      () => note(null),
      (error) => note(masker.text(messageOf(error))),
    );
    return call;
  }
}
