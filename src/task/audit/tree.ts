/** A task as a tree of runs, with each one's asks, steps and effects, and the changes of owner between them. */
import { changesOf } from "../changes";
import { shortId } from "../commands";
import { oneLine } from "../plain";
import { type Rec, speakerOf } from "../records";
import { type Ask, type Item, type Run, runOf, type Step, type TaskState, textOf, titleOf } from "../state";
import { fallbackLine, hostsLine } from "../view/model-lines";
import { eventLine, nameOf, outcomeLine, type Presence, relayLine, runLine } from "../view/status-lines";
import { WORDING } from "../wording";
import { AUDIT_WORDING } from "../wording/audit";
import { AGENT_WORDING } from "../wording/model";
import { REVIEW_WORDING } from "../wording/review";
import { approvalsOf } from "./approval";
import { copiedIn } from "./copied-text";
import { changeLine, copiedLine } from "./provenance";

const MAX_TEXT_CHARS = 200;
const MAX_FILES = 10;

/** One line of the tree. Its text is other people's, which a view must make safe. */
export interface Branch {
  /** 0 for the main run, 1 for its sub-agents, and so on. */
  depth: number;
  kind: "run" | "input" | "reply" | "ask" | "step" | "event" | "detail" | "flag";
  text: string;
  /** Unset for a detail or a flag, which belongs to the line above it. */
  stamp?: { at: number; device: string };
  step?: Step;
}

export function treeOf(state: TaskState, presence: Presence): Branch[] {
  const { language, root } = state;
  const [words, review, { deleted }] = [AUDIT_WORDING[language], REVIEW_WORDING[language], WORDING[language]];
  const [approvalOf, copied] = [approvalsOf(state, presence), copiedIn(state)];
  const shares = Map.groupBy(state.timeline, (item) => runOf(state, item));
  const tree: Branch[] = [];
  const short = (text = deleted) => oneLine(text, MAX_TEXT_CHARS);
  const add = ({ depth }: Run, kind: Branch["kind"], text: string, record?: Rec, step?: Step) =>
    tree.push({
      depth,
      kind,
      text,
      step,
      stamp: record && { at: record.at, device: nameOf(presence, speakerOf(record)) },
    });

  function addRun(run: Run): void {
    const { opened } = run;
    if (opened) {
      const { prompt, credential } = opened.body ?? {};
      const holds = credential?.holds.length
        ? words.holds(credential.holds.join(", "))
        : !opened.body?.agent && words.holdsNone;
      add(run, "run", runLine(state, run), opened);
      add(run, "detail", `${words.label.prompt}: ${short(prompt)}`);
      add(
        run,
        "detail",
        [credential?.model, holds, words.key(opened.ctl.key.slice(0, 16))].filter(Boolean).join(" · "),
      );
      for (const one of copied.get(run.id) ?? []) add(run, "flag", `${words.label.copied}: ${copiedLine(state, one)}`);
    }
    for (const item of shares.get(run) ?? []) addItem(run, item);
  }

  function addAsk(run: Run, { id, record, decision, state: fate }: Ask): void {
    const card = record.body?.card;
    const what = card?.format === "diff" ? card.target : card?.action;
    add(run, "ask", `${shortId(id)} ${card?.title ?? record.ctl.tool} ${short(what)}`, record);
    if (decision) add(run, "event", eventLine(state, decision, presence) ?? "", decision);
    else add(run, "detail", fate === "open" ? words.ask.open : words.ask.void);
  }

  function addStep(run: Run, step: Step): void {
    const { by, text } = approvalOf(step);
    const line = `${shortId(step.id)} ${step.tool} ${titleOf(step)} · ${outcomeLine(state, step)}`;
    add(run, "step", by === "none" || by === "unasked" ? line : `${line} · ${text}`, step.intent ?? step.receipt, step);
    const changes = changesOf(step);
    for (const change of changes.slice(0, MAX_FILES)) add(run, "detail", changeLine(state, change));
    if (changes.length > MAX_FILES) add(run, "detail", review.more(changes.length - MAX_FILES));
    if (step.call.child && step.call.step === step) addRun(step.call.child);
  }

  function addReply(run: Run, record: Rec<"reply">): void {
    const { text, model } = record.body ?? {};
    const fallback = fallbackLine(state, record);
    if (fallback) add(run, "event", fallback, record);
    if (text) add(run, "reply", short(text) + (model ? ` · ${model}` : ""), record);
  }

  function addRoute(run: Run, record: Rec<"route">): void {
    if (!record.body) return;
    const { model, hosts, fallback, summary } = record.body;
    const { fact } = AGENT_WORDING[language];
    add(run, "event", words.route(model, hostsLine(hosts, language)), record);
    if (fallback) add(run, "detail", `${fact.fallback}: ${fallback.join(", ")}`);
    if (summary) add(run, "detail", `${fact.summary}: ${summary}`);
  }

  function addItem(run: Run, item: Item): void {
    if (item.kind === "ask") addAsk(run, item.ask);
    else if (item.kind === "step") addStep(run, item.step);
    else if (item.kind === "input") {
      const relayed = relayLine(state, item.input.latest, presence);
      add(run, "input", short(textOf(item.input)) + (relayed ? ` (${relayed})` : ""), item.input.source);
    } else if (item.kind === "reply") addReply(run, item.record);
    else if (item.kind === "event" && item.record.kind === "route") addRoute(run, item.record);
    else if (item.kind === "event" && item.record.kind !== "decision") {
      const [line, ...details] = eventLine(state, item.record, presence)?.split("\n") ?? [];
      if (line) add(run, "event", line, item.record);
      for (const detail of details) add(run, "detail", detail);
    }
  }

  const starter = relayLine(state, root, presence) ?? words.started(root.body?.user ?? "?");
  add(state.main, "run", `${words.main} ${state.main.id}, ${starter}`, root);
  add(state.main, "input", short(root.body?.goal), root);
  addRun(state.main);
  return tree;
}
