import { connect } from "../client/connect";
import { itemLine, progressIn, progressText } from "../task/checklist";
import { shortId } from "../task/commands";
import { oneLine, plain, visible } from "../task/plain";
import { modelFacts } from "../task/view/model-lines";
import { showReview } from "../task/view/review";
import { budgetLine, modelWaitNotes } from "../task/view/status-lines";
import type { TaskView } from "../task/view/view";
import { worktreeLines } from "../task/view/worktree";
import { WORDING } from "../task/wording";
import { CLI_WORDING } from "../task/wording/cli";
import { AGENT_WORDING } from "../task/wording/model";
import { SANDBOX_WORDING } from "../task/wording/sandbox";
import { type Output, paint, report, table } from "./print";
import { reviewText } from "./review";
import { askText, indent } from "./transcript";

const RECENT = 15;

export async function show(task: string, options: Output & { reasoning?: boolean }): Promise<void> {
  const view = await (await connect()).call("show", { task, recent: options.json ? undefined : RECENT });
  const { review } = view;
  report(
    options,
    view,
    () =>
      describe(view, view.omitted, options.reasoning) +
      (review ? `\n\n${reviewText(showReview(review, view.language))}` : ""),
  );
}

function section(title: string, rows: string[][], omitted = 0): string[] {
  if (rows.length === 0) return [];
  const count = rows.length + omitted;
  const heading = count > RECENT ? `${title} (the last ${RECENT} of ${count})` : title;
  return [`${paint("bold", heading)}\n${indent(table(rows.slice(-RECENT).map((row) => row.map(visible))))}`];
}

function facts(view: TaskView): string {
  const words = WORDING[view.language];
  const { environment, usage } = view;
  const providers = Map.groupBy(view.tools, ({ provider }) => provider);
  const sandbox = environment?.sandbox ? `${environment.sandbox} sandbox` : "no sandbox";
  const waitNotes = view.modelWait ? modelWaitNotes(view.modelWait, view.language, view.id) : [];
  const rows: [string, string | null | undefined][] = [
    ["Task", view.id],
    ["Status", [view.headline, ...waitNotes].join("\n")],
    ["Notice", view.notice],
    ["Fork", view.forkOf && AGENT_WORDING[view.language].forkOf(shortId(view.forkOf))],
    ["Expected", view.expect],
    ["Started", `by ${view.user} on ${view.startedOn}, ${new Date(view.createdAt).toLocaleString()}`],
    ["Agent", view.agent && `${view.agent.name} with ${view.agent.model}`],
    ...modelFacts(view, "en"),
    ["Budget", usage?.budget.steps || usage?.budget.tokens ? budgetLine(usage.budget, view.language) : null],
    [
      "Runs on",
      environment ? `${view.owner} (${environment.system}, as ${environment.account}, ${sandbox})` : view.owner,
    ],
    ["Workspace", view.workspace],
    [
      "Worktree",
      view.worktree &&
        worktreeLines({ ...view.worktree, branch: view.branch ?? view.worktree.branch }, view.language).join("\n"),
    ],
    ["Repository", view.repository && `${view.repository}${view.branch ? `, branch ${view.branch}` : ""}`],
    ["Servers", view.servers.join("\n")],
    ["Temporary", view.temporary && SANDBOX_WORDING[view.language].keptFor(view.temporary.folder, view.temporary.days)],
    [
      "Tools",
      [...providers].map(([by, tools]) => `${tools.map(({ name }) => name).join(", ")} (from ${by})`).join("\n"),
    ],
    ["Missing", view.missingTools.join("\n")],
    ["Mode", `${words.mode[view.mode]}${view.private ? ", private" : ""}`],
    ["Forbidden", [...(view.readOnly ? [words.readOnly] : []), ...view.forbid].join(", ")],
    ["Standby", view.follows ? `${view.standby}, which goes on with it if ${view.owner} is lost` : view.standby],
    ["Moved", view.followed],
    ["Bring back", view.bringBack],
    ["Suspended", view.suspended.join(", ")],
    ["Now", view.currentStep],
    ["Updated", new Date(view.updatedAt).toLocaleString()],
  ];
  return table(rows.flatMap(([label, text]) => (text ? [[paint("dim", label), plain(text)]] : [])));
}

const checklistSection = ({ checklist }: TaskView): string =>
  `${paint("bold", `Checklist ${progressText(progressIn(checklist))}`)}\n${indent(visible(checklist.map(itemLine).join("\n")))}`;

function reasoningSection({ reasoning, language }: TaskView, isOpen = false): string[] {
  if (!reasoning?.trim()) return [];
  const heading = paint("bold", AGENT_WORDING[language].reasoning);
  const hint = paint("dim", `(${CLI_WORDING[language].openReasoning})`);
  return [isOpen ? `${heading}\n${indent(plain(reasoning))}` : `${heading} ${hint}`];
}

function describe(view: TaskView, omittedSteps?: number, opensReasoning?: boolean): string {
  const words = WORDING[view.language];
  const [main, ...children] = view.runs;
  const unknown = view.steps.filter((step) => step.outcome === "unknown");
  return [
    `${paint("bold", plain(view.goal))}${view.relayed ? ` (${view.relayed})` : ""}\n${facts(view)}`,
    ...section(
      "Since it moved here",
      view.arrival.map((line) => [line]),
    ),
    ...(view.checklist.length > 0 ? [checklistSection(view)] : []),
    ...section(
      "Grants",
      view.grants.map(({ boundary, covers, device, standing }) => [
        boundary,
        `${covers} (${standing ? "from the config" : "given"} on ${device})`,
      ]),
    ),
    ...section(
      "Sub-agents",
      children.map(({ id, outcome, scope, prompt }) => [
        id,
        outcome ?? "",
        scope?.join(", ") ?? "",
        oneLine(prompt ?? "", 50),
      ]),
    ),
    ...section(
      "Steps",
      view.steps.map((step) => [
        shortId(step.id),
        step.device,
        step.outcomeText,
        `${step.run === main?.id ? "" : `${step.run} │ `}${step.tool} ${oneLine(step.title, 70)}`,
      ]),
      omittedSteps,
    ),
    ...section(
      "Input",
      view.inputs.map(({ id, state, device, relayed, text }) => [
        shortId(id),
        relayed ?? device,
        words.input[state],
        oneLine(text, 70),
      ]),
    ),
    ...section(
      "Files read",
      view.files.map(({ path, hash }) => [hash?.slice(0, 12) ?? "missing", path]),
    ),
    ...section(
      "Artifacts",
      view.artifacts.map(({ name, hash, size }) => [hash.slice(0, 12), `${size} B`, name]),
    ),
    ...section(
      "Done on an earlier owner after the takeover",
      view.abandoned.map(({ device, title, outcome }) => [device, words.outcome[outcome], title]),
    ),
    ...section(
      "Deleted",
      view.deleted.map(({ what, afterDays, heldBy }) => [
        afterDays ? words.event.redact(words.erasable[what], afterDays) : words.erasable[what],
        heldBy.length > 0 ? words.stillHeld(heldBy.join(", ")) : "",
      ]),
    ),
    ...reasoningSection(view, opensReasoning),
    ...(view.answer ? [`${paint("bold", "Answer")}\n${indent(plain(view.answer))}`] : []),
    ...view.asks.flatMap((ask) => askText(view.id, ask) ?? []),
    ...unknown.map(({ id }) => `baton resolve ${shortId(view.id)} ${shortId(id)} --done | --retry | --skip`),
  ].join("\n\n");
}
