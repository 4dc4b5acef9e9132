/** For a step or a file: which agent, with which credential, on whose approval, on which device, after reading what. */
import { type Change, changesOf, mayHaveChangedMore } from "../changes";
import { shortId } from "../commands";
import { lineageOf } from "../fold/runs";
import { agentOf, START } from "../outside-agent";
import { oneLine } from "../plain";
import { isWithin, normalized } from "../policy/paths";
import type { Rec } from "../records";
import { attachmentsOf, type Step, type TaskState, titleOf } from "../state";
import { nameOf, outcomeLine, type Presence } from "../view/status-lines";
import { AUDIT_WORDING } from "../wording/audit";
import { REVIEW_WORDING } from "../wording/review";
import { approvalsOf } from "./approval";
import { readBefore, type Source, unasked } from "./content";
import { type Copied, copiedIn } from "./copied-text";

const MAX_LINES = 15;
/** Each provenance lists all that was read before its step, so they are given for a file's latest changes only. */
const MAX_EXPLAINED_STEPS = 50;

const iso = (at: number): string => new Date(at).toISOString();
const brief = (step: Step) => ({ step: step.id, run: step.call.run.id, tool: step.tool, title: titleOf(step) });

/** How things stood when the step began. */
function environmentAt(state: TaskState, step: Step) {
  let [term] = state.terms;
  let model: string | undefined;
  const attached: Rec[] = [state.root];
  for (const item of state.timeline) {
    if (item.kind === "step" && item.step === step) break;
    if (item.kind === "input") attached.push(item.input.source);
    if (item.kind !== "event") continue;
    const { record } = item;
    if (record.kind === "model") model = record.body?.name;
    if (record.kind === "claim" || record.kind === "seize")
      [term, model] = [state.terms.find(({ opened }) => opened === record), undefined];
  }
  const { seq = 0 } = step.intent ?? step.receipt ?? {};
  const environment = term?.environments?.findLast((record) => record.seq < seq)?.body;
  return { environment, model: model ?? environment?.model ?? null, attachments: attached.flatMap(attachmentsOf) };
}

/** Returns a function, so that what all steps share is worked out once. */
export function provenanceOf(state: TaskState, presence: Presence) {
  const [approvalOf, copied] = [approvalsOf(state, presence), copiedIn(state)];
  return (step: Step) => {
    const { run } = step.call;
    const { environment, model, attachments } = environmentAt(state, step);
    const { body, ctl } = run.opened ?? {};
    const { by, text, decisions } = approvalOf(step);
    const lineage = lineageOf(run);
    const tool = environment?.tools.find(({ name }) => name === step.tool);
    const start = run.steps.slice(0, run.steps.indexOf(step) + 1).findLast((one) => one.tool === START);
    return {
      ...brief(step),
      outcome: step.outcome,
      outcomeText: outcomeLine(state, step),
      reported: !!step.intent?.ctl.reported,
      at: iso((step.intent ?? step.receipt)?.at ?? 0),
      changes: changesOf(step),
      agent: {
        run: run.id,
        chain: lineage.map(({ id }) => id),
        name: agentOf(state, run) ?? "baton",
        profile: body?.profile ?? null,
        model: body?.agent ? null : (step.call.reply.body?.model ?? body?.model ?? model),
        prompt: body?.prompt ?? null,
      },
      credential: {
        account: body?.credential.account ?? environment?.account ?? null,
        holds: [...(body?.credential.holds ?? []), ...(tool?.holds ?? [])],
        key: ctl?.key ?? step.device,
        provider: tool?.provider ?? null,
        /** How an outside agent was started: its reach, and the keys that it was given. */
        start: start?.receipt?.body?.output ?? null,
      },
      approval: {
        by,
        text,
        decisions: decisions.map(({ hash, author, at }) => ({
          record: hash,
          device: nameOf(presence, author),
          at: iso(at),
        })),
      },
      device: nameOf(presence, step.device),
      outside: [...attachments.map(({ name }) => unasked(name)), ...readBefore(step.call)],
      copied: [...lineage, ...(step.call.child ? [step.call.child] : [])].flatMap(({ id }) => copied.get(id) ?? []),
    };
  };
}
export type Provenance = ReturnType<ReturnType<typeof provenanceOf>>;

/** `spellings` are the ways to read the path that the user gave, the likeliest first. A folder stands for all in it. */
export function fileProvenance(state: TaskState, presence: Presence, spellings: [string, ...string[]]) {
  const workspaces = state.terms.flatMap(({ environment }) => environment?.body?.workspace ?? []);
  const paths = spellings.map(normalized).map((path) => {
    const workspace = workspaces.find((folder) => isWithin(folder, path));
    return workspace ? path.slice(workspace.length + 1) : path;
  });
  const touches = (path: string, changed: string) =>
    path === "" || isWithin(path.normalize("NFC"), changed.normalize("NFC"));
  const stepsOf = (path: string) =>
    state.steps.filter((step) => changesOf(step).some((one) => touches(path, one.path)));
  const path =
    paths.find((one) => stepsOf(one).length > 0) ?? paths.find((one) => !one.startsWith("/")) ?? spellings[0];
  const steps = stepsOf(path);
  const explained = steps.slice(-MAX_EXPLAINED_STEPS).map(provenanceOf(state, presence));
  return {
    file: path || ".",
    steps: explained.map((one) => ({ ...one, changes: one.changes.filter((change) => touches(path, change.path)) })),
    earlier: steps.slice(0, -MAX_EXPLAINED_STEPS).map(brief),
    possible: state.steps.filter(mayHaveChangedMore).map(brief),
  };
}

export const stepLine = ({ step, tool, title }: Source): string =>
  step ? `${shortId(step)} ${tool} ${oneLine(title, 100)}` : title;

export const changeLine = ({ language }: TaskState, { path, how, shared, doubted }: Change): string => {
  const words = AUDIT_WORDING[language];
  const doubts = [shared && words.shared, doubted && words.doubted].filter(Boolean).join("; ");
  return REVIEW_WORDING[language].how[how](path) + (doubts && ` (${doubts})`);
};

export const copiedLine = ({ language }: TaskState, copied: Copied): string =>
  AUDIT_WORDING[language].copied(stepLine(copied), copied.text);

/** The last few of a list that may be long. */
export function latest<T>({ language }: TaskState, items: T[], line: (item: T) => string): string[] {
  const earlier = items.length > MAX_LINES ? [AUDIT_WORDING[language].earlier(items.length - MAX_LINES)] : [];
  return [...items.slice(-MAX_LINES).map(line), ...earlier];
}

/** Its lines hold other people's text, which a view must make safe. */
export function showProvenance(
  state: TaskState,
  provenance: Provenance,
): { label: string; lines: string[]; warns: boolean }[] {
  const words = AUDIT_WORDING[state.language];
  const { agent, credential, approval, outside } = provenance;
  const joined = (...parts: (string | null | false)[]) => parts.filter(Boolean).join(" · ");
  const chain = agent.chain.map((id, depth) => (depth === 0 ? `${words.main} ${id}` : id)).join(" → ");
  const rows: Record<keyof typeof words.label, string[]> = {
    step: [joined(stepLine(provenance), provenance.outcomeText, provenance.at)],
    files: latest(state, provenance.changes, (change) => changeLine(state, change)),
    agent: [joined(chain, agent.name, agent.profile, agent.model)],
    prompt: agent.prompt ? [oneLine(agent.prompt, 300)] : [],
    credential: [
      joined(
        credential.account && words.account(credential.account),
        credential.holds.length > 0 ? words.holds(credential.holds.join(", ")) : !credential.start && words.holdsNone,
        credential.provider !== "baton" && credential.provider,
        words.key(credential.key.slice(0, 16)),
      ),
      ...(credential.start?.split("\n") ?? []),
    ],
    approval: [joined(approval.text, ...approval.decisions.map(({ at }) => at))],
    device: [provenance.device],
    outside: outside.length > 0 ? latest(state, outside, stepLine) : [words.nothingRead],
    copied: provenance.copied.map((copied) => copiedLine(state, copied)),
  };
  const labels: Record<string, string> = words.label;
  return Object.entries(rows).flatMap(([field, lines]) =>
    lines.length > 0 ? { label: labels[field] ?? field, lines, warns: field === "copied" } : [],
  );
}
