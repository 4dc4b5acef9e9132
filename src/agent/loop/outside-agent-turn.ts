/** The loop's side of a run that another vendor's agent does. What the agent says and reports becomes replies. */
import { Refusal } from "../../../sync/refusal";
import { currentStream } from "../../task/messages/live";
import { agentOf } from "../../task/outside-agent";
import { MASK } from "../../task/policy/secrets";
import type { Attachment, Draft } from "../../task/records";
import type { Run } from "../../task/state";
import { OUTSIDE_AGENT_WORDING } from "../../task/wording/outside-agent";
import type { Gate } from "../gate/gate";
import { Stream } from "../gate/output";
import type { Reply } from "../ports";
import type { OwnedTerm } from "../term";
import { topGuideUpdate, withCarried } from "./guide-records";

function replyDraft({ masker }: OwnedTerm, run: Run, reply: Omit<Reply, "end">): Draft<"reply"> {
  // A call that holds the mask is refused, since it would run with it. These only describe what the agent runs.
  const calls = reply.calls.map((call) => ({
    ...call,
    arguments: masker.foreignJson(call.arguments).replaceAll(MASK, "…"),
  }));
  const ctl = { calls: calls.length, run: run.parent && run.id };
  return { kind: "reply", ctl, body: { text: masker.text(reply.text), calls } };
}

async function attach({ device, host, task }: OwnedTerm, attachment: Attachment): Promise<string> {
  const { name, hash } = attachment;
  await device.network?.fetch(task.id, attachment).catch((error) => device.platform.report("an attachment", error));
  const bytes = await device.platform.blobs.read(task.id, hash);
  const path = bytes && (await host.attach(task.id, `${hash.slice(0, 8)}-${name}`, bytes));
  return `[Attachment ${JSON.stringify(name)}: ${path ? `saved as ${path}` : "not on this device"}]`;
}

/** Records the agent's next reply, even if the task has just been stopped: what it reports has happened. */
export async function recordAgentReply(owned: OwnedTerm, run: Run, signal: AbortSignal): Promise<Reply["end"]> {
  const { device, task, state } = owned;
  const toolbox = await owned.toolbox(run);
  const { driver } = toolbox;
  if (!driver) throw new Refusal(OUTSIDE_AGENT_WORDING[state.language].absent(agentOf(state, run) ?? ""));
  // A new session is told what is on record.
  const guide = topGuideUpdate(owned, run, withCarried(owned, run, await toolbox.instructions()));
  if (guide) await owned.write(() => [guide]);
  const stream = new Stream(device, owned.masker, { task: task.id, after: currentStream(state) ?? owned.term });
  const { end, ...reply } = await driver.reply(state, {
    signal,
    onText: (text) => void (run.parent || stream.push(text, "model")),
    attach: (attachment) => attach(owned, attachment),
  });
  await owned.write(() => [replyDraft(owned, run, reply)]);
  return end;
}

/** Does the next part of ending the agent and recording all that it reported. Returns false when nothing is left to do. */
export async function endAgent(owned: OwnedTerm, run: Run, gate: Gate, why: string): Promise<boolean> {
  if (!agentOf(owned.state, run)) return false;
  const unrun = run.calls.find(({ step }) => step?.outcome !== "unknown");
  if (unrun) return gate.drop(unrun, why);
  const toolbox = await owned.toolbox(run).catch(() => undefined);
  const calls = (await toolbox?.driver?.end(owned.state)) ?? [];
  // A new reply would take the place of a step that the user has yet to settle.
  if (calls.length === 0 || run.calls.length > 0) return false;
  return owned.write(() => [replyDraft(owned, run, { text: "", calls })]);
}
