/** One device as its user sees it: its tasks, its peers, and what it can ask of them. The daemon and the phone each run one. */

import * as z from "zod/mini";
import { hex } from "../../../sync/bytes";
import type { Identity } from "../../../sync/identity";
import { memoize } from "../../../sync/memoize";
import type { Platform } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import { Roster } from "../../../sync/roster";
import { Signal } from "../../../sync/signal";
import { byPrefix, type Command, draftOf, goalIn, relayedDraft, requireGoal, shortId } from "../../task/commands";
import { hasExpired } from "../../task/fold/apply-request";
import { extendLive, isStreamOver, type Live, type LivePiece } from "../../task/messages/live";
import { commandLine, oneLine } from "../../task/plain";
import { openPlan } from "../../task/plan";
import {
  Attachment,
  type Body,
  Boundary,
  Budget,
  Continues,
  type Ctl,
  type Draft,
  Effort,
  flawIn,
  Limit,
  type RequestKind,
  WorktreeRequest,
} from "../../task/records";
import { type Ask, folderOf, isForgotten, openAsks, statusOf } from "../../task/state";
import type { LabelledEntry, Queue, QueueEntry } from "../../task/view/resource-queues";
import type { Peer, Presence } from "../../task/view/status-lines";
import { byUrgency, type Summary } from "../../task/view/summary";
import { WORDING } from "../../task/wording";
import { PLAN_WORDING } from "../../task/wording/plan";
import type { Host } from "../ports";
import type { Task } from "./loaded-task";
import { WaitingRuns } from "./model-waits";
import type { Network } from "./network";
import { Resources } from "./resources";
import { TaskCache } from "./task-cache";

const maybe = z.optional;

export const NewTask = z.object({
  goal: z.string(),
  folder: z.string(),
  worktree: maybe(WorktreeRequest),
  user: z.string(),
  /** The key of the device that is to execute it. Unset: this one. */
  owner: maybe(z.string()),
  expect: maybe(z.string()),
  model: maybe(z.string()),
  effort: maybe(Effort),
  agent: maybe(z.string()),
  found: maybe(z.boolean()),
  command: maybe(z.array(z.string())),
  attachments: maybe(z.array(Attachment)),
  continues: maybe(Continues),
  safe: maybe(z.boolean()),
  /** The user chose the mode `ask`, so a default of the config's does not apply. */
  asks: maybe(z.boolean()),
  readOnly: maybe(z.boolean()),
  plan: maybe(z.boolean()),
  private: maybe(z.boolean()),
  forbid: maybe(z.array(Limit)),
  allow: maybe(z.array(Boundary)),
  budget: maybe(Budget),
});
export type NewTask = z.infer<typeof NewTask>;

/** Only a task's owner forks it. It chooses the `nonce`, so that the id is the same if it has to try again. */
type Forking = Pick<Body<"create">, "fork"> & { nonce?: string };
/** A task as this device has worked it out, which is more than a client may ask for. */
export type RoutedTask = NewTask &
  Pick<Body<"create">, "route"> &
  Pick<Ctl<"create">, "schedule"> & { account?: string };

export class Device {
  readonly taskCache: TaskCache;
  /** Live output, from this device or from a task's owner. A listener may return a promise to slow its source. */
  readonly streamed = new Signal<LivePiece>();
  readonly live = new Map<string, Live>();
  readonly resources: Resources;
  readonly modelWaits = new WaitingRuns();
  readonly presenceChanged = new Signal();
  /** Fires once `network` is set and before any link opens, so that other parts can register their handlers. */
  readonly networkOpened = new Signal<Network>();
  /** Set once `connect` has loaded it. A device that was never paired has none. */
  network: Network | undefined;
  private readonly stuck = new Set<string>();

  private constructor(
    readonly platform: Platform,
    readonly self: Identity,
    readonly roster: Roster,
    readonly host: Host | undefined,
  ) {
    this.taskCache = new TaskCache(platform, self, roster, host);
    this.resources = new Resources(platform.clock);
    this.resources.changed.on(() => this.presenceChanged.emit());
    this.modelWaits.changed.on(() => this.presenceChanged.emit());
    roster.changed.on(() => this.presenceChanged.emit());
    host?.servers?.changed.on(() => this.presenceChanged.emit());
    this.taskCache.touched.on(({ id, state }) => {
      // A queue shows whether its holder waits for the user, so views must hear when that changes.
      const isStuck = statusOf(state) === "waiting";
      if (isStuck !== this.stuck.has(id)) {
        this.stuck[isStuck ? "add" : "delete"](id);
        if (this.queuesOf(state.term.owner)?.some(({ holder }) => holder?.task === id)) this.presenceChanged.emit();
      }
      const live = this.live.get(id);
      if (live && isStreamOver(state, live)) this.live.delete(id);
    });
    // Output can come after the record that ends it, if the record came by a faster link.
    this.taskCache.unloaded.on((id) => this.taskCache.summaries.get(id)?.busy || this.live.delete(id));
  }

  /** With no host the device only steers. Call `taskCache.open()` next, once listeners are in place. */
  static async create(platform: Platform, self: Identity, host?: Host): Promise<Device> {
    return new Device(platform, self, await Roster.load(self, platform), host);
  }

  get key(): string {
    return this.self.card.key;
  }

  /** Loads the sync code and starts dialling paired devices. */
  readonly connect = memoize(async (): Promise<Network> => {
    const [{ Network }, texts] = await Promise.all([import("./network"), this.texts()]);
    this.network = new Network(this);
    texts.serve(this.network.mesh);
    this.networkOpened.emit(this.network);
    return this.network;
  });

  /** Drafts and plans under review, which devices edit together. */
  readonly texts = memoize(async () => new (await import("./shared-texts")).SharedTexts(this));

  list(): Summary[] {
    return [...this.taskCache.summaries.values()].filter(({ forgotten }) => !forgotten).sort(byUrgency);
  }

  /** The id of the task that a prefix means. */
  find(prefix: string): string {
    if (this.taskCache.summaries.has(prefix)) return prefix;
    return byPrefix(this.taskCache.summaries.values(), prefix, "task", "See the list with: baton ls").id;
  }

  presence(): Presence {
    const mesh = this.network?.mesh;
    const devices = Object.values(this.roster.introduced).map(({ key, kind }): Peer => {
      const pass = this.roster.allowed[key];
      const trouble = mesh?.troubles.get(key);
      return {
        key,
        name: this.roster.name(key),
        kind,
        standing: this.roster.standing(key),
        role: key === this.key ? this.roster.ownRole : pass?.role,
        granted: pass?.granted?.role,
        online: key === this.key || mesh?.linkTo(key) !== undefined,
        member: pass?.member,
        through: mesh?.linkTo(key)?.through,
        expires: pass?.expires ?? null,
        seen: pass?.seen,
        parted: this.roster.parted[key],
        resources: this.queuesOf(key),
        modelWaits: key === this.key ? this.modelWaits.byTask() : this.network?.modelWaitsOf(key),
        servers: key === this.key ? this.host?.servers?.ports() : this.network?.serversOf(key),
        forwarded: key === this.key ? this.network?.forwarded : undefined,
        trouble: trouble?.message,
        mismatched: trouble?.code === "version" || trouble?.code === "outdated",
      };
    });
    return { self: this.key, devices };
  }

  /** `before` gets the new task's id before anything can run. It may store files under it, and return them to attach. */
  async start(
    spec: RoutedTask & Forking,
    before?: (id: string) => Promise<Attachment[]> | Promise<void>,
    assistant?: string,
  ): Promise<string> {
    const { owner = this.key, safe = false, readOnly = false, forbid = [], allow = [], private: own, ...rest } = spec;
    const { budget, asks, plan: plans, account, schedule, nonce = hex(this.platform.crypto.random(8)), ...body } = rest;
    const isPrompt = !body.command && !schedule?.shows;
    // A fork's text was checked where it was typed.
    if (isPrompt && !body.fork) requireGoal(body.goal);
    const { text: goal, plan = plans } = isPrompt ? goalIn(body.goal) : { text: body.goal };
    if (goal.trim() === "") throw new Refusal("A task needs a goal. Say what it should do.");
    if (plan && body.agent)
      throw new Refusal(`Plan mode is for baton's own agent. Give ${body.agent} --read-only instead.`);
    const id = this.taskCache.idOf(this.key, nonce);
    const attached = (await before?.(id)) ?? [];
    if (attached.length > 0) body.attachments = [...(body.attachments ?? []), ...attached];
    const command = body.command?.map((word) => this.mask(word, body.folder));
    const masked = {
      goal: command ? commandLine(command) : this.mask(goal, body.folder),
      expect: this.mask(body.expect, body.folder),
    };
    const ctl = {
      nonce,
      owner,
      safe,
      readOnly,
      plan: plan || undefined,
      private: own ?? false,
      forbid,
      allow,
      asks,
      budget,
      ages: true,
      account,
      schedule,
      assistant,
    };
    await this.taskCache.with(id, (task) =>
      this.post(task, () => ({ kind: "create", ctl, body: { ...body, ...masked, command } })),
    );
    return id;
  }

  /**
   * Stores a request and returns its hash. It takes effect when the owner cites it: `state.answers` then says how.
   * This works offline, and the request is delivered once. The assistant gives the key of the device that spoke to it.
   * `vet` may throw to refuse it. `account` is the chat account in whose name it is written.
   */
  request(
    id: string,
    command: Command,
    assistant?: string,
    vet?: (draft: Draft<RequestKind>) => void,
    account?: string,
  ): Promise<string> {
    return this.taskCache.with(id, async (task) => {
      const underReview = openPlan(task.state);
      const edited = underReview && (await (await this.texts()).isEdited(task, underReview)) && underReview.id;
      return this.post(task, () => {
        const words = WORDING[task.state.language];
        if (task.state.frozen) throw new Refusal(words.frozen(shortId(id)));
        if (isForgotten(task.state)) throw new Refusal(words.refused.erased);
        const text = "text" in command && this.mask(command.text, folderOf(task.state));
        const plan = command.kind === "decide" && this.mask(command.plan, folderOf(task.state));
        const masked = text ? { ...command, text } : command;
        const draft = draftOf(task.state, this.key, plan && masked.kind === "decide" ? { ...masked, plan } : masked);
        // A decision that names no text is on the plan as it was proposed, and must not drop edits in silence.
        if (draft.kind === "decision" && draft.ctl.ask === edited && draft.body.plan === undefined)
          throw new Refusal(PLAN_WORDING[task.state.language].unseenEdits(shortId(id)));
        vet?.(draft);
        if (account) Object.assign(draft.ctl, { account });
        return assistant ? relayedDraft(draft, assistant) : draft;
      });
    });
  }

  /** Someone is looking at the task, so its asks that have expired are renewed. Returns those. */
  async renewExpiredAsks({ id, state }: Task): Promise<Ask[]> {
    const expired = state.frozen ? [] : openAsks(state).filter((open) => hasExpired(open, this.platform.clock.now()));
    const mayAsk = this.roster.mayThere(state.term.owner, "steer");
    for (const ask of mayAsk ? expired : []) {
      const asked = [...state.pending.values()].some((own) => own.kind === "renew" && own.ctl.ask === ask.id);
      if (!asked) await this.request(id, { kind: "renew", ask: ask.id });
    }
    return expired;
  }

  /** Writes a record that is no part of the owner's chain. */
  async post(task: Task, make: () => Draft<RequestKind>): Promise<string> {
    const [entry] = await task.replica.write(() => {
      const draft = make();
      const flaw = flawIn(draft, false);
      if (flaw) throw new Refusal(`That cannot be sent: ${flaw}.`);
      return { parent: null, drafts: [draft] };
    });
    if (!entry) throw new Error("a request was not written");
    return entry.hash;
  }

  /** Resolves when every listener has taken the piece. */
  async stream(piece: LivePiece): Promise<void> {
    this.live.set(piece.task, extendLive(this.live.get(piece.task), piece, this.platform.clock.now()));
    await Promise.all(this.streamed.emit(piece));
  }

  private queuesOf(key: string): Queue<LabelledEntry>[] | undefined {
    const known = (entry: QueueEntry): LabelledEntry => {
      const summary = this.taskCache.summaries.get(entry.task ?? "");
      return { ...entry, goal: summary && oneLine(summary.goal, 40), stuck: summary?.status === "waiting" };
    };
    const queues = key === this.key ? this.resources.queues() : this.network?.queuesOf(key);
    return queues?.map(({ name, holder, waiters }) => ({
      name,
      holder: holder && known(holder),
      waiters: waiters.map(known),
    }));
  }

  private mask<T extends string | undefined>(text: T, folder: string): T | string {
    return text && this.host ? this.host.masker.within(folder).text(text) : text;
  }
}
