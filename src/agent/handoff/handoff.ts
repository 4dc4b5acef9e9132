/** Carries out the moves that `nextMove` in task/ownership.ts calls for. The rules are all there. */

import { messageOf, Refusal } from "../../../sync/refusal";
import { maskedChanges } from "../../task/changes";
import { needsStandbysWord, nextMove } from "../../task/ownership";
import type { Body, Draft, Route } from "../../task/records";
import { type Handoff, runningSteps, type TaskState } from "../../task/state";
import { toolObjection } from "../../task/view/environment-change";
import { WORDING } from "../../task/wording";
import { FOLLOWING_WORDING } from "../../task/wording/following";
import type { Device } from "../device/device";
import type { Task } from "../device/loaded-task";
import { providerIn } from "../models/providers";
import type { Host } from "../ports";
import { type ChainDraft, type OwnedTerm, routeDrafts, routeOn } from "../term";

/** Files that something else keeps changing would otherwise be offered for ever. */
const MAX_OFFERS = 5;
const CALLED_OFF = "The handoff was called off.";

type Target = Pick<Device, "key" | "self" | "roster" | "network">;
type TargetHost = Pick<Host, "mover" | "route" | "preview" | "handoffChecks" | "masker">;

class ModelOffer extends Refusal {
  readonly model: string;
  readonly shown: string;

  constructor(cause: string, { model, hosts }: Route) {
    const host = hosts[providerIn(model)];
    const shown = `${cause}\nIts own model is ${model} at ${host}.`;
    super(`${shown} To go on there with that, hand off with: --model ${model}`);
    this.model = model;
    this.shown = shown;
  }
}

const withdraw = (reason: string): ChainDraft => ({ kind: "withdraw", ctl: {}, body: { reason } });

/** A handoff that is called off while it waits for a command ends at once, and not when that command does. */
export async function callOff(owned: Pick<OwnedTerm, "state" | "write">): Promise<boolean> {
  const isDue = (state: TaskState) => state.handoff?.phase === "failed" && runningSteps(state).length > 0;
  return isDue(owned.state) && owned.write((state) => (isDue(state) ? [withdraw(CALLED_OFF)] : undefined));
}

/** The owner's side. Returns false while it waits for the target, unless `targetFailure` says why no answer will come. */
export async function sendHandoff(owned: OwnedTerm, targetFailure: string | undefined): Promise<boolean> {
  const { device, host, state } = owned;
  const { handoff } = state;
  if (!handoff) return false;
  const { phase, request, offer, answer } = handoff;
  const write = (draft: ChainDraft) =>
    owned.write((now) => (now.handoff === handoff && handoff.phase === phase ? [draft] : undefined)).then(() => true);

  const move = nextMove(state, device.key);
  const target = device.roster.name(request.ctl.to);
  if (move === "withdraw") {
    const declined = answer?.kind === "decline" && `${target} declined. ${answer.body?.reason}`;
    return write(withdraw(declined || CALLED_OFF));
  }
  if (!move) return targetFailure !== undefined && write(withdraw(targetFailure));

  let packed: Body<"offer">;
  let programs: string[] | undefined;
  try {
    await owned.toolbox();
    await owned.closeToolbox();
    packed = await (await host.mover()).pack(owned.state);
    programs = move === "offer" ? (await host.handoffChecks?.())?.programs(owned.state) : offer?.body?.programs;
  } catch (error) {
    return write(withdraw(messageOf(error)));
  }
  if (move === "release" && offer?.body?.manifest.hash === packed.manifest.hash) {
    const { lease, language } = owned.state;
    if (lease && needsStandbysWord(owned.state) && !(await owned.lease?.confirm()))
      return write(withdraw(FOLLOWING_WORDING[language].unconfirmed(device.roster.name(lease.standby))));
    return write({ kind: "release", ctl: { offer: offer.hash }, body: {} });
  }
  if ((handoff.offers ?? 0) >= MAX_OFFERS) {
    const which = answer?.kind === "decline" ? ` ${answer.body?.reason}` : "";
    return write(
      withdraw(`The files keep changing.${which} Stop what writes to them, or leave them out with --exclude.`),
    );
  }
  return write({ kind: "offer", ctl: { to: request.ctl.to }, body: { ...packed, programs } });
}

/** The target's side. Returns false while it waits for the owner. */
export async function receiveHandoff(device: Target, host: TargetHost, task: Task): Promise<boolean> {
  const move = nextMove(task.state, device.key);
  const { handoff } = task.state;
  const offer = handoff?.offer;
  if (!handoff || !offer?.body) return false;
  const isStill = () => nextMove(task.state, device.key) === move && task.state.handoff?.offer === offer;

  if (move === "answer") {
    const draft = await answerOffer(device, host, task.state, handoff);
    if (!draft) return false;
    try {
      await task.replica.write(() => (isStill() ? { parent: null, drafts: [draft] } : undefined));
    } catch (error) {
      // With no record to send, this is how the owner hears why.
      device.network?.mesh.linkTo(task.state.term.owner)?.close(error);
      throw error;
    }
    return true;
  }
  const { environment: accepted, route } = (handoff.answer?.kind === "accept" && handoff.answer.body) || {};
  if (move !== "claim" || !accepted) return false;
  const { kept, changes, failure } = await (await host.mover()).apply(
    task.state,
    offer.body.manifest,
    accepted.workspace,
  );
  // Release is final, so a model that has gone missing since must not stop the claim. The task will pause and say so.
  const environment = await host.preview(task.state, accepted.workspace, route?.model).catch(() => accepted);
  const drafts: ChainDraft[] = [
    { kind: "claim", ctl: {}, body: { changes: changes && maskedChanges(changes, host.masker), failure } },
    ...routeDrafts(task.state, route),
    { kind: "environment", ctl: {}, body: environment },
  ];
  if (failure) drafts.push({ kind: "halt", ctl: { as: "paused" }, body: { reason: failure } });
  else if (kept.length > 0 && task.state.phase === "active") {
    const { language, term } = task.state;
    const reason = WORDING[language].editedInMidHandoff(kept.slice(0, 20).join(", "), device.roster.name(term.owner));
    drafts.push({ kind: "halt", ctl: { as: "paused" }, body: { reason } });
  }
  await task.replica.write(() => (isStill() ? { parent: task.state.head, drafts } : undefined));
  return true;
}

/** A target that cannot follow the task's route offers its own model, which only the user can choose. */
async function routeOnTarget(host: TargetHost, state: TaskState, name: string | undefined): Promise<Route | undefined> {
  if (name !== undefined) return routeOn(host, state, { name, forHandoff: true });
  return routeOn(host, state).catch(async (refusal) => {
    const own = await routeOn(host, state, { forHandoff: true }).catch(() => undefined);
    throw own ? new ModelOffer(messageOf(refusal), own) : refusal;
  });
}

/** On the target. `notes` say what it lacks, which the user may overrule. Throws a `Refusal` for what they may not. */
export async function examineTarget(
  host: TargetHost,
  state: TaskState,
  { model, programs, withPhone }: { model?: string; programs: string[]; withPhone?: boolean },
) {
  const route = await routeOnTarget(host, state, model);
  const environment = await host.preview(state, "", route?.model);
  const objection = toolObjection(state, environment, withPhone);
  if (objection) throw new Refusal(objection);
  const notes = (await (await host.handoffChecks?.())?.examine(state, environment, programs)) ?? [];
  return { route, environment, notes };
}

async function answerOffer(
  device: Target,
  host: TargetHost,
  state: TaskState,
  { offer, request }: Handoff,
): Promise<Draft<"accept" | "decline"> | undefined> {
  const owner = device.network?.mesh.linkTo(state.term.owner);
  if (!owner || !offer?.body) return undefined;
  const ctl = { offer: offer.hash };
  try {
    if (!device.roster.may(owner.peer.key, "execute")) throw new Refusal(`${owner.peer.name} may only view here.`);
    // A worker cites its own requests, and could otherwise send files to any folder here.
    if (!device.roster.may(owner.peer.key, "steer") && !device.roster.may(request.author, "steer"))
      throw new Refusal(`${owner.peer.name} is a worker, so the handoff must be asked for on another device.`);
    (await host.handoffChecks?.())?.admit(owner.peer.name);
    const { route, environment, notes } = await examineTarget(host, state, {
      model: request.body?.model,
      programs: offer.body.programs ?? [],
      withPhone: [owner.peer, device.self.card].some(({ kind }) => kind === "phone"),
    });
    if (notes.length > 0 && !request.body?.anyway) {
      const reason = host.masker.text([...notes, WORDING[state.language].move.unfit.anyway].join(" "));
      return { kind: "decline", ctl, body: { reason, overridable: true } };
    }
    const staged = await (await host.mover()).stage(state, offer.body.manifest, owner);
    if ("workspace" in staged)
      return {
        kind: "accept",
        ctl,
        body: {
          environment: { ...environment, workspace: staged.workspace },
          route,
          notes: [...notes, ...(staged.notes ?? [])],
        },
      };
    const conflicts = staged.conflicts.map(({ path }) => path);
    const shown = `These files differ there, and nothing was overwritten:\n${host.masker.text(staged.shown ?? conflicts.join(", "))}`;
    const reason =
      `${shown}\n` +
      "Hand off again with --conflicts keep (that folder's files), take (the task's), merge (both, where no lines " +
      "clash) or markers (both, with conflict markers where they do), or choose another --dir. " +
      "For one file, give --conflicts FILE=CHOICE.";
    const versions = staged.conflicts.map((conflict) => conflict.versions);
    return { kind: "decline", ctl, body: { reason, conflicts, versions, shown } };
  } catch (error) {
    if (!owner.isOpen) return undefined;
    const changed = error instanceof Refusal && error.code === "changed";
    const body = {
      reason: host.masker.text(messageOf(error)),
      ...(error instanceof ModelOffer && { model: error.model, shown: host.masker.text(error.shown) }),
    };
    return { kind: "decline", ctl: changed ? { ...ctl, changed } : ctl, body };
  }
}
