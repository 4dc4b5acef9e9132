/**
 * Each task's shared texts on this device: its unsent draft, and a plan under review. They are stored, then sent to the
 * devices that may steer. A view opens them, and edits `doc.text(name)`.
 */

import * as z from "zod/mini";
import { base64, unbase64 } from "../../../sync/bytes";
import type { Link } from "../../../sync/link";
import { memoize, memoizeIn } from "../../../sync/memoize";
import type { Mesh } from "../../../sync/mesh";
import type { Bytes, Platform } from "../../../sync/ports";
import { TaskId } from "../../../sync/record";
import type { Roster } from "../../../sync/roster";
import { SerialQueue } from "../../../sync/serial-queue";
import { MAX_SHARED_BYTES, TextDoc } from "../../../sync/yjs/text-doc";
import { closedPlans, sharedPlan } from "../../task/plan";
import { type Ask, folderOf, isForgotten } from "../../task/state";
import type { Host } from "../ports";
import type { Task } from "./loaded-task";
import { PlanEdits } from "./plan-edits";
import { epochOf, readTexts, type StoredTexts, writeTexts } from "./stored-texts";
import type { TaskCache } from "./task-cache";

/** A new link compares the texts of so many tasks, the latest edited. Any other is compared when it is opened. */
const RECENT_TASKS = 32;
const RECENT_KEY = "recent texts";

const Digests = z.array(z.tuple([TaskId, z.string()])).check(z.maxLength(RECENT_TASKS));
const Header = z.object({ task: TaskId, epoch: z.string(), digest: z.string() });

export interface OpenTexts {
  doc: TextDoc;
  /** Stores and sends what has been merged. An edit does that by itself. Resolves to whether all is stored. */
  save(): Promise<boolean>;
  close(): void;
}

interface Loaded extends Pick<OpenTexts, "doc" | "save"> {
  task: Task;
  stored?: StoredTexts;
  edits: PlanEdits;
  /** The digest that each peer last sent, or was sent. */
  peerDigests: WeakMap<Link, string>;
}

interface Local {
  readonly platform: Platform;
  readonly roster: Roster;
  readonly taskCache: TaskCache;
  readonly host: Pick<Host, "masker"> | undefined;
}

export class SharedTexts {
  /** Each lasts for as long as its task is in memory. */
  private readonly loaded = new Map<string, Promise<Loaded>>();
  /** For each link, the tasks whose texts came before the records that they depend on. */
  private readonly early = new WeakMap<Link, Set<string>>();
  private mesh: Mesh | undefined;

  constructor(private readonly device: Local) {
    device.taskCache.unloaded.on((id) => this.loaded.delete(id));
  }

  /** For a view: it also asks the devices in reach for their edits. */
  async open(id: string): Promise<OpenTexts> {
    const texts = await this.hold(id);
    const digest = (await this.loaded.get(id))?.stored?.digest ?? "";
    for (const link of this.linksFor(id)) this.call(link, "text-digests", [[id, digest]]);
    return texts;
  }

  async hold(id: string): Promise<OpenTexts> {
    const { task, release } = await this.device.taskCache.hold(id);
    try {
      const { doc, save } = await this.load(task);
      return { doc, save, close: release };
    } catch (error) {
      release();
      throw error;
    }
  }

  async isEdited(task: Task, plan: Ask): Promise<boolean> {
    const { name, seed } = sharedPlan(plan);
    return (await this.load(task)).doc.text(name, seed).read() !== seed.text;
  }

  serve(mesh: Mesh): void {
    const { taskCache, platform } = this.device;
    this.mesh = mesh;
    const greet = (link: Link) =>
      this.recent()
        .then((recent) => this.sendDigests(link, [...recent]))
        .catch((error) => platform.report("reading shared text", error));
    mesh.linked.on(greet);
    for (const link of mesh.links) void greet(link);
    mesh.handle("text-digests", Digests, (link, digests) => this.compare(link, digests), "steer");
    mesh.handle("texts", Header, (link, header, state) => this.receive(link, header, state), "steer");
    taskCache.changed.on((id) => {
      for (const link of mesh.links)
        if (this.early.get(link)?.delete(id)) this.call(link, "text-digests", [[id, "unknown"]]);
    });
  }

  private readonly recent = memoize(
    async () => new Set<string>(JSON.parse((await this.device.platform.store.get(RECENT_KEY)) ?? "[]")),
  );

  private load(task: Task): Promise<Loaded> {
    return memoizeIn(this.loaded, task.id, async () => {
      const { platform, taskCache } = this.device;
      const found = await readTexts(platform.store, task.id);
      const doc = new TextDoc(epochOf(task.state));
      const stored = found?.epoch === doc.epoch ? found : undefined;
      if (stored) doc.load(unbase64(stored.state));
      const edits = new PlanEdits(task, doc, stored?.edits);
      const serial = new SerialQueue();
      const save = () => taskCache.with(task.id, () => serial.run(() => this.save(texts)));
      const texts: Loaded = { task, doc, save, stored, edits, peerDigests: new WeakMap() };
      doc.edited.on(() => save().catch((error) => platform.report("saving text", error)));
      task.changed.on(() => {
        if (doc.epoch === epochOf(task.state)) return edits.moveMissed();
        texts.stored = undefined;
        edits.own = {};
        doc.reset(epochOf(task.state));
      });
      edits.moveMissed();
      return texts;
    });
  }

  /** Text that holds a secret is neither stored nor sent: a record would have it masked. */
  private async save(texts: Loaded): Promise<boolean> {
    const { task, doc, edits } = texts;
    const { platform, host } = this.device;
    await this.noteRecent(task.id);
    edits.moveMissed();
    for (const name of closedPlans(task.state)) if (doc.names.includes(name)) doc.text(name).write("");
    const digest = platform.crypto.hash(doc.version());
    if (digest === texts.stored?.digest) return true;
    if (doc.epoch !== epochOf(task.state) || isForgotten(task.state)) return false;
    const all = [...doc.names.map((name) => doc.text(name).read()), ...Object.values(edits.own)].join("\n");
    if (host && host.masker.within(folderOf(task.state)).text(all) !== all) return false;
    const stored = { epoch: doc.epoch, digest, state: base64(doc.state()), edits: edits.own };
    await writeTexts(platform.store, task.id, stored);
    if (stored.epoch !== doc.epoch) return false;
    texts.stored = stored;
    for (const link of this.linksFor(task.id)) this.offer(link, texts);
    return true;
  }

  private offer(link: Link, { task, stored, peerDigests }: Loaded): void {
    if (!stored || peerDigests.get(link) === stored.digest) return;
    peerDigests.set(link, stored.digest);
    this.send(link, task.id, stored);
  }

  private async noteRecent(id: string): Promise<void> {
    const recent = await this.recent();
    if ([...recent].at(-1) === id) return;
    recent.delete(id);
    for (const old of [...recent.add(id)].slice(0, -RECENT_TASKS)) recent.delete(old);
    await this.device.platform.store.set(RECENT_KEY, JSON.stringify([...recent]));
  }

  private linksFor(id: string): Link[] {
    const { roster, taskCache } = this.device;
    return [...(this.mesh?.links ?? [])].filter(
      ({ peer: { key } }) => taskCache.shares(id, key) && roster.may(key, "steer") && roster.mayThere(key, "steer"),
    );
  }

  private async sendDigests(link: Link, ids: string[]): Promise<void> {
    const digests: z.infer<typeof Digests> = [];
    for (const id of ids.filter((one) => this.linksFor(one).includes(link)))
      digests.push([id, (await readTexts(this.device.platform.store, id))?.digest ?? ""]);
    if (digests.length > 0) this.call(link, "text-digests", digests);
  }

  /** Where they differ, this side sends its state, or with none asks for the peer's. */
  private async compare(link: Link, digests: z.infer<typeof Digests>): Promise<undefined> {
    for (const [id, digest] of digests) {
      if (!this.device.taskCache.summaries.has(id)) this.defer(link, id);
      if (!this.linksFor(id).includes(link)) continue;
      const stored = await readTexts(this.device.platform.store, id);
      if (stored && stored.digest !== digest) this.send(link, id, stored);
      else if (!stored && digest) this.call(link, "text-digests", [[id, ""]]);
    }
  }

  private async receive(link: Link, theirs: z.infer<typeof Header>, state: Uint8Array): Promise<undefined> {
    const { taskCache } = this.device;
    if (!taskCache.summaries.has(theirs.task)) return this.defer(link, theirs.task);
    if (taskCache.isPrivate(theirs.task)) return;
    await taskCache.with(theirs.task, async (task) => {
      const texts = await this.load(task);
      if (theirs.epoch !== texts.doc.epoch) return this.defer(link, task.id);
      texts.edits.merge(state);
      texts.peerDigests.set(link, theirs.digest);
      const isStored = await texts.save();
      // A side that cannot store the merge must not answer: two such sides would never stop.
      if (isStored && this.linksFor(task.id).includes(link)) this.offer(link, texts);
    });
  }

  private defer(link: Link, id: string): undefined {
    const early = this.early.get(link) ?? new Set();
    if (early.size < RECENT_TASKS) this.early.set(link, early.add(id));
  }

  private send(link: Link, task: string, { epoch, digest, state }: StoredTexts): void {
    const bytes = unbase64(state);
    if (bytes.length <= MAX_SHARED_BYTES) this.call(link, "texts", { task, epoch, digest }, bytes);
  }

  /** A call, since a plain message that the peer refuses would close the link. The next comparison makes up for a failure. */
  private call(link: Link, topic: string, value: unknown, bytes?: Bytes): void {
    void Promise.allSettled([link.call(topic, { value, bytes })]);
  }
}
