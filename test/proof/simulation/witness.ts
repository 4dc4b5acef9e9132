/**
 * Sees every stored record and every effect, and holds them to the rules in docs/tested.md. It reads the raw records,
 * and never asks the fold who may do what.
 */
import type { Plan } from "../../../src/agent/ports";
import type { Rec } from "../../../src/task/records";
import type { Entry } from "../../../sync/record";
import { isForced, LeaseRules } from "./lease-rules";
import type { Machine } from "./machine";
import type { World } from "./world";

/** A silent link is closed within four heartbeats. */
const STALE_LINK_MS = 8100;

const DECIDED_MS = 1000;

export interface Run {
  intent: string;
  /** The latest takeover before it, forced or by lease. */
  takeover: string | undefined;
  /** Whether the effect happened. */
  landed: boolean;
  /** Whether it may have had an effect beyond the workspace. */
  isOnline: boolean;
}

export class Witness {
  readonly records = new Map<string, Rec>();
  readonly runs = new Map<string, Run>();
  /** The devices that the task was to be handed to, or to follow to. */
  private readonly named = new Set<string | null>();
  private readonly parents = new Map<Rec, Rec | undefined>();
  private readonly storedAt = new Map<string, number>();
  private readonly running = new Map<Run, Machine>();
  /** For each takeover, and for none: the last owner record that follows it. */
  private readonly tips = new Map<string | undefined, string>();

  private readonly leases: LeaseRules;

  constructor(private readonly world: World) {
    this.leases = new LeaseRules(world, this);
  }

  stored(machine: Machine, entry: Entry): void {
    const { timeline } = this.world;
    const record = entry as unknown as Rec;
    if (record.author !== machine.key) {
      timeline.require(this.records.has(record.hash), "stored first: a record was sent before its author stored it");
      timeline.require(!this.world.isPrivate, "privacy: a private task left its device");
      timeline.require(
        machine.role !== "worker" || this.named.has(machine.key),
        "privacy: a worker got another's task",
      );
      return;
    }
    this.records.set(record.hash, record);
    this.parents.set(record, this.records.get(record.parent ?? ""));
    this.world.saw(record.kind);
    if (record.kind === "handoff") this.named.add(record.ctl.to);
    if (record.kind === "standby" && record.ctl.auto) this.named.add(record.ctl.device);
    if (machine.isPhone) this.world.saw(`phone ${record.kind}`);
    timeline.require(record.parent === null || machine.role !== "view", "one owner: a viewer took the task on");
    const ctl = () => JSON.stringify(record.ctl).replace(/([0-9a-f]{6})[0-9a-f]{10,}/g, "$1");
    timeline.tell(() => `${machine.name} writes ${record.kind} ${record.hash.slice(0, 6)} ${ctl()}`);
    this.storedAt.set(record.hash, timeline.now);
    if (record.parent === null) return;
    if (record.kind === "seize") this.checkWarning(machine, record);
    if (record.kind === "seize" && record.ctl.lease) this.leases.succeeded(machine, record);
    if (record.kind === "lease") this.world.saw(`lease ${record.ctl.phase}`);
    if (record.kind === "intent") this.checkWaking(machine, record);
    if (record.kind === "intent") this.checkRevoked(machine, record);
    const takeover = this.chainTo(record.hash).find(({ kind }) => kind === "seize")?.hash;
    timeline.require(record.parent === (this.tips.get(takeover) ?? record.parent), "one owner: the chain forked");
    this.tips.set(takeover, record.hash);
    if (record.kind === "cite" && !record.ctl.refused) {
      const author = this.world.machineOf(this.records.get(record.ctl.request)?.author);
      timeline.require(author.role !== "view", "only a person: a viewer's request was taken");
    }
  }

  begin(machine: Machine, plan: Omit<Plan, "execute">, call: string | undefined): Run {
    const require = this.world.timeline.require.bind(this.world.timeline);
    const last = [...this.records.values()].findLast(({ author, parent }) => author === machine.key && parent);
    const chain = this.chainTo(last?.hash);
    const intent = chain.find((record) => record.kind === "intent" && record.ctl.call === call);
    const takeover = chain.find(({ kind }) => kind === "seize");
    const run = { intent: intent?.hash ?? "", takeover: takeover?.hash, landed: false, isOnline: false };
    require(intent?.author === machine.key && !this.runs.has(run.intent), "intent first: an effect has no intent");
    if (!intent) return run;
    this.world.timeline.tell(`${machine.name} runs ${plan.action.text}`);

    const opening = chain.findIndex(({ kind }) => kind === "claim" || kind === "seize" || kind === "create");
    const opened = chain[opening];
    require((opened.kind === "create" ? opened.ctl.owner : opened.author) === machine.key, "one owner: not its term");
    const rivals = [...this.running].filter(([other, host]) => host !== machine && other.takeover === run.takeover);
    require(rivals.length === 0, "one owner: two executors");
    require(this.isInScope(intent.ctl.run, plan, chain), "scope: a sub-agent did more than it was given");
    const depth = (records: Rec[]) => records.filter(isForced).length;
    require(depth(this.chainTo(machine.state?.head)) === depth(chain), "one owner: it runs on after a takeover");

    const landed = chain.filter((record) => this.runs.get(record.hash)?.landed);
    const taken = (records: Rec[]) =>
      records.flatMap(
        (cite) => (cite.kind === "cite" && !cite.ctl.refused && this.records.get(cite.ctl.request)) || [],
      );
    const before = landed.find((record) => record.kind === "intent" && record.ctl.call === intent.ctl.call);
    const retried = taken(chain.slice(0, before && chain.indexOf(before))).some(
      (request) => request.kind === "resolve" && request.ctl.how === "retry",
    );
    const present = Object.values(machine.disk.files);
    const isUndone =
      before &&
      !this.runs.get(before.hash)?.isOnline &&
      !present.includes(before.hash) &&
      this.leases.wasCut(before, chain);
    require(!before ||
      retried ||
      isUndone ||
      plan.check === "repeat", "no repeat: an effect ran again without the user's word");

    const owed = landed.filter((record) => this.runs.get(record.hash)?.takeover === run.takeover);
    const isThere = (record: Rec<"intent">) => record.body?.check === "repeat" || present.includes(record.hash);
    require(owed.every(isThere), "right files: a step ran on stale files");

    const said = taken(chain.slice(0, opening));
    const stop = said.findIndex(({ kind }) => kind === "stop");
    const since = stop < 0 ? said : said.slice(0, stop);
    const resumed = since.some(({ kind }) => kind === "resume" || kind === "input");
    require(resumed || (stop < 0 && !this.leases.mustPause(opened)), "stop: a step ran on a task that was not resumed");
    const naming = chain
      .slice(opening + 1)
      .find(({ kind }) => kind === "standby" || kind === "claim" || kind === "seize");
    const isSafe = said.some((request) => request.kind === "mode" && request.ctl.mode === "safe");
    const isGivenAhead =
      naming?.kind === "standby" && naming.ctl.device === machine.key && !!naming.ctl.allow && stop < 0 && !isSafe;
    require(plan.check === "repeat" ||
      isGivenAhead ||
      this.isApproved(intent, plan, since, chain), "approval: none covers a step");
    this.leases.began(chain);

    this.runs.set(run.intent, run);
    this.running.set(run, machine);
    if (plan.need.boundaries.includes("network")) this.reachOut(run);
    return run;
  }

  /** From now on the run may have an effect that no copy of the files holds. */
  reachOut(run: Run): void {
    run.isOnline = true;
    this.leases.reachedOut(run);
  }

  /** With no run given, all that the machine was running has ended. */
  end(machine: Machine, ended?: Run): void {
    for (const [run, host] of this.running) {
      if (host !== machine || run !== (ended ?? run)) continue;
      this.running.delete(run);
      if (ended) this.leases.ended(machine, run);
    }
  }

  /** Each sub-agent in the history that ends at `head` has one close-out, after those of its own sub-agents. */
  checkCloseOuts(head: string | undefined): void {
    const open = new Map<string, string>();
    for (const { kind, ctl } of this.chainTo(head).reverse()) {
      if (kind === "delegate") open.set(ctl.childRun, ctl.parentRun);
      if (kind !== "close") continue;
      const isInOrder = open.delete(ctl.childRun) && ![...open.values()].includes(ctl.childRun);
      this.world.timeline.require(isInOrder, "close-out: one came twice, or too soon");
    }
    this.world.timeline.require(open.size === 0, "close-out: a sub-agent has none");
  }

  private isInScope(run: string | undefined, plan: Omit<Plan, "execute">, chain: Rec[]): boolean {
    const opened = chain.find((record) => record.kind === "delegate" && record.ctl.childRun === run);
    if (opened?.kind !== "delegate") return true;
    const ladder = ["read", "edit", "run"];
    const isWithin = ladder.indexOf(plan.need.boundaries[0]) <= ladder.indexOf(opened.ctl.scope[0]);
    return isWithin && this.isInScope(opened.ctl.parentRun, plan, chain);
  }

  /** What each screen shows now must have been seen. */
  inspect(): void {
    const { machines, timeline } = this.world;
    for (const { name, device, process, state, upSince } of machines) {
      for (const { outcome, intent, settled, call } of state?.steps ?? []) {
        const happened = call.child ? call.child.closed : this.runs.get(intent?.hash ?? "")?.landed;
        const isTrue = outcome !== "ok" || !intent || settled || happened;
        timeline.require(isTrue, "honest screens: a step that never happened shows as done");
      }
      if (!device || !process.isAwake) continue;
      for (const peer of device.presence().devices) {
        if (peer.through) this.world.saw("forwarded");
        const silentMs = timeline.now - Math.max(upSince, this.world.cutOffSince(name, peer.name) ?? Infinity);
        timeline.require(!peer.online || silentMs < STALE_LINK_MS, "honest screens: a lost device shows as online");
      }
      const isFrozen = [...this.world.machineOf(device.key).disk.values.keys()].some((key) => key.startsWith("fork "));
      timeline.require(!isFrozen, "no false alarm: an honest task was frozen");
    }
  }

  /** No step starts under the grant of a device that its owner had already stored as revoked. */
  private checkRevoked({ device, process, key }: Machine, intent: Rec<"intent">): void {
    const { warrant } = intent.ctl;
    const givers = warrant.by === "grant" ? warrant.grants.map((hash) => this.records.get(hash)?.author ?? "") : [];
    // The intent may have been decided just before the revocation, and stored just after.
    const isStale = (giver: string) =>
      giver !== key && (device?.roster.parted[giver] ?? Infinity) + DECIDED_MS < intent.at;
    this.world.timeline.require(
      !process.isAlive || !givers.some(isStale),
      "revocation: a revoked device's grant was used",
    );
  }

  /** A takeover must name each step that the task shows as done, and whose work is not in the files. */
  private checkWarning({ disk }: Machine, seize: Rec<"seize">): void {
    const [, ...chain] = this.chainTo(seize.hash);
    const takeover = chain.find(({ kind }) => kind === "seize")?.hash;
    for (const record of chain) {
      const run = this.runs.get(record.hash);
      if (record.kind !== "intent" || !run?.landed || run.takeover !== takeover || record.body?.check === "repeat")
        continue;
      const isOwnedUp =
        Object.values(disk.files).includes(record.hash) ||
        seize.ctl.again?.includes(record.hash) ||
        seize.body?.lacking?.includes(record.body.title);
      this.world.timeline.require(isOwnedUp, "honest screens: a takeover lost a step's work and did not say so");
    }
  }

  /** A device that was away, and has been cut off from the task's standby since, may not use an earlier grant. */
  private checkWaking({ name, backSince, process }: Machine, intent: Rec<"intent">): void {
    const { timeline } = this.world;
    const { warrant } = intent.ctl;
    // A negative age shows that the clock was set back since, which can only have been during the sleep.
    const age = process.now() - intent.at;
    const wasDecidedAwake = age >= 0 && age < timeline.now - backSince;
    if (warrant.by !== "grant" || !wasDecidedAwake) return;
    const chain = this.chainTo(intent.hash);
    const named = chain.find(({ kind }) => kind === "standby" || kind === "claim" || kind === "seize");
    const isEarlier = (record?: Rec) => (this.storedAt.get(record?.hash ?? "") ?? Infinity) < backSince;
    if (named?.kind !== "standby" || !named.ctl.device || !isEarlier(named)) return;
    const isUnheard =
      (this.world.cutOffSince(name, this.world.machineOf(named.ctl.device).name) ?? Infinity) < backSince;
    const given = chain.find((record) => record.kind === "cite" && warrant.grants.includes(record.ctl.request));
    timeline.require(!isUnheard || !isEarlier(given), "standby: an earlier grant was used with the standby unheard");
  }

  /** `said` holds the requests taken in this term since the last stop, the latest first. */
  private isApproved(intent: Rec<"intent">, plan: Omit<Plan, "execute">, said: Rec[], chain: Rec[]): boolean {
    const safe = said.findIndex((request) => request.kind === "mode" && request.ctl.mode === "safe");
    return said.some((request, index) => {
      const stillGrants = safe < 0 || index < safe;
      if (request.kind === "create") return stillGrants && request.ctl.allow.length > 0;
      if (request.kind === "mode") return stillGrants && request.ctl.mode === "auto";
      if (request.kind === "resolve") return request.ctl.how === "retry" && intent.ctl.warrant.by === "retry";
      if (request.kind !== "decision" || request.ctl.verdict === "deny") return false;
      const ask = this.records.get(request.ctl.ask);
      if (ask?.kind !== "ask" || ask.author !== intent.author || !chain.includes(ask)) return false;
      if (request.ctl.verdict === "task" && stillGrants && [plan.need.boundaries[0], "run"].includes(ask.ctl.boundary))
        return true;
      const isAsShown = ask.body?.card.action === plan.action.text && Bun.deepEquals(ask.body.inputs, plan.inputs);
      return ask.ctl.call === intent.ctl.call && isAsShown;
    });
  }

  /** A record and its ancestors, the latest first. */
  chainTo(hash: string | undefined): Rec[] {
    const chain: Rec[] = [];
    for (let record = this.records.get(hash ?? ""); record; record = this.parents.get(record)) chain.push(record);
    return chain;
  }
}
