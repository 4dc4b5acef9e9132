/** The owner's answer to each request: cited, or cited as refused. */

import { may } from "../../../sync/group/roles";
import { chatObjection } from "../../task/chat/limits";
import { hasExpired, loosens, objection, tightens } from "../../task/fold/apply-request";
import { accountOf, type Refused, type Route, speakerOf } from "../../task/records";
import { attachmentsOf, isForgotten, type Request, relayedFor, type Step, type TaskState } from "../../task/state";
import { isFresh } from "../gate/approval-binding";
import { type ChainDraft, type OwnedTerm, routeOn } from "../term";

const forkAnswer = (request: string, task: string | undefined): ChainDraft[] =>
  task
    ? [
        { kind: "cite", ctl: { request }, body: {} },
        { kind: "forked", ctl: { request, task }, body: {} },
      ]
    : [{ kind: "cite", ctl: { request, refused: "bulky" }, body: {} }];

export class Citing {
  /** Requests whose attachments are on their way. */
  private readonly fetching = new Set<string>();
  private readonly fetched = new Set<string>();

  constructor(
    private readonly owned: OwnedTerm,
    private readonly wake: () => void,
  ) {}

  /** Cites one request. Returns false if none is ready. */
  async move(): Promise<boolean> {
    const request = this.next(this.owned.state);
    if (!request) return false;
    const standing = this.standingOf(request);
    const route = standing ? undefined : await this.routeAskedBy(request);
    const local = standing ?? (route === "unusable" ? route : await this.checkHere(request));
    const ask = request.kind === "decision" ? this.owned.state.asks.get(request.ctl.ask) : undefined;
    const allows = !local && ask?.state === "open" && !tightens(request);
    // Checked before the decision counts, or a stale "allow for this task" would still give its grant.
    const stale = allows && !(await isFresh(this.owned, ask).catch(() => false));
    const forks = request.kind === "fork" && !local && !objection(this.owned.state, request, this.owned.now);
    const task = forks ? await (await import("./fork")).fork(this.owned, request) : undefined;
    const reverts = request.kind === "revert" && !local && !objection(this.owned.state, request, this.owned.now);
    const reverted =
      reverts && request.body && (await (await import("./revert")).revert(this.owned, request, request.body));
    await this.owned.write((state) => {
      // The files have changed, so nothing that has come in meanwhile goes first.
      if (reverted) return [{ kind: "cite", ctl: { request: request.hash }, body: {} }, ...reverted];
      if (this.next(state) !== request) return undefined;
      if (forks) return forkAnswer(request.hash, task);
      const { now } = this.owned;
      const drafts: ChainDraft[] = [];
      if (allows && ask.state === "open" && (stale || hasExpired(ask, now)))
        drafts.push({ kind: "void", ctl: { ask: ask.id, why: stale ? "changed" : "expired" }, body: {} });
      const refused =
        this.standingOf(request) ?? objection(state, request, now) ?? local ?? (stale ? "stale" : undefined);
      drafts.push({ kind: "cite", ctl: { request: request.hash, refused }, body: {} });
      if (typeof route === "object" && !refused)
        drafts.push({ kind: "route", ctl: { request: request.hash }, body: route });
      return drafts;
    });
    return true;
  }

  /** The task's first record, then whatever takes something away, then the rest in each author's order. */
  private next(state: TaskState): Request | undefined {
    const waitingAuthors = new Set<string>();
    const ready = [...state.pending.values()].filter((request) => {
      if (!this.hasFiles(request)) waitingAuthors.add(request.author);
      const isInput =
        request.kind === "input" ||
        request.kind === "create" ||
        (request.kind === "decision" && request.ctl.verdict === "answer") ||
        (request.kind === "revise" && state.pending.has(request.ctl.input));
      return !(isInput && waitingAuthors.has(request.author));
    });
    if (state.phase === "new") return ready.find((request) => request === state.root);
    return ready.find(tightens) ?? ready[0];
  }

  /** Input counts as received only once its attachments are here. */
  private hasFiles(request: Request): boolean {
    const { device, state } = this.owned;
    const attachments = attachmentsOf(request);
    const { network } = device;
    if (attachments.length === 0 || !network || this.fetched.has(request.hash) || this.standingOf(request)) return true;
    if (isForgotten(state) || state.inputs.get(request.hash)?.state === "withdrawn") return true;
    if (this.fetching.has(request.hash)) return false;
    this.fetching.add(request.hash);
    Promise.all(attachments.map((blob) => network.fetch(state.id, blob, request.author))).then(
      () => {
        this.fetched.add(request.hash);
        this.wake();
      },
      // Tried again when the task or the links next change.
      () => this.fetching.delete(request.hash),
    );
    return false;
  }

  private standingOf(request: Request): Refused | undefined {
    const { roster } = this.owned.device;
    const account = accountOf(request);
    if (account !== undefined && roster.pollerFor(account) !== request.author) return "unpaired";
    const standing = [request.author, speakerOf(request), relayedFor(request) ?? request.author]
      .map((key) => roster.standing(key))
      .find((each) => !may(each, request.kind === "accept" || request.kind === "decline" ? "execute" : "steer"));
    if (standing === "unpaired" || standing === "revoked" || standing === "expired") return standing;
    return standing && (standing === "worker" ? "worker" : "role");
  }

  private async routeAskedBy(request: Request): Promise<Route | "unusable" | undefined> {
    if (request.kind !== "model") return undefined;
    return routeOn(this.owned.host, this.owned.state, { name: request.body?.name ?? "" }).catch(() => "unusable");
  }

  /** Objections that only this device can know of. */
  private async checkHere(request: Request): Promise<Refused | undefined> {
    const { device, host } = this.owned;
    if (accountOf(request) !== undefined) {
      if (chatObjection(this.owned.state, request)) return "forbidden";
      // The chat's own app may be open on this computer's screen.
      if (loosens(request) && host.isSendingInput?.()) return "synthetic";
    }
    const link = device.network?.mesh.linkTo(request.author);
    // A browser on this computer is within reach of the desktop tool.
    if (link?.isLocal && link.peer.kind === "phone" && loosens(request) && host.isSendingInput?.()) return "synthetic";
    if (
      request.kind === "create" &&
      (request.author !== device.key || (relayedFor(request) ?? speakerOf(request)) !== device.key)
    ) {
      if (request.body?.command) return "role";
      return (await host.offers(request.body?.folder ?? "")) ? undefined : "folder";
    }
    if (request.kind === "fork" && !host.shareEnvironment) return "unforkable";
    if (request.kind === "forget" && request.ctl.what === "history" && device.self.card.kind === "phone") {
      const { steps, term } = this.owned.state;
      const wroteHere = ({ intent }: Step) =>
        intent?.author === device.key && intent.seq > term.opened.seq && intent.ctl.boundaries.includes("edit");
      return steps.some(wroteHere) ? "unreturned" : undefined;
    }
    if (request.kind !== "handoff") return undefined;
    const { to } = request.ctl;
    await device.network?.mesh.reach([to]);
    const { standing } = device.presence().devices.find(({ key, online }) => key === to && online) ?? {};
    return standing === undefined ? "unreachable" : may(standing, "execute") ? undefined : "unfit";
  }
}
